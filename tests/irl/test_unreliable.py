import numpy as np
import pytest

from irl_dist.errors import InputError
from irl_dist.irl import OverlappingRanks, fit_incrementally, fit_rank_irl, prune_ranks


def mislabelled(count, wrong, rank_count=3, width=1):
    """Clusters along the first feature; the first rows claim the next rank. Returns the true ranks too."""
    truth = np.arange(count) % rank_count + 1
    features = np.random.default_rng(0).normal(scale=0.1, size=(count, width))
    features[:, 0] -= truth
    ranks = truth.copy()
    ranks[:wrong] = truth[:wrong] % rank_count + 1
    return features, ranks, truth


@pytest.mark.parametrize("method", [prune_ranks, fit_incrementally])
@pytest.mark.parametrize(("count", "wrong", "rank_count"), [(60, 4, 2), (60, 6, 3), (1500, 60, 3)])
def test_the_mislabelled_are_set_aside(method, count, wrong, rank_count):
    features, ranks, _ = mislabelled(count, wrong, rank_count)
    given = ranks.copy()
    revision = method(features, ranks)
    assert set(revision.set_aside) >= set(range(wrong))
    assert len(revision.set_aside) <= wrong + count // 100
    assert sorted([*revision.kept, *revision.set_aside]) == list(range(count))
    refit = fit_rank_irl(features[revision.kept], ranks[revision.kept])
    assert revision.fit.weights == pytest.approx(refit.weights)
    assert revision.fit.weights[0] > 0.9
    assert (ranks == given).all()


def test_spare_features_hide_wrong_ranks_at_c_of_one_but_not_with_cheaper_slack():
    features, ranks, _ = mislabelled(60, 4, rank_count=2, width=100)
    assert len(prune_ranks(features, ranks).set_aside) == 0
    assert set(prune_ranks(features, ranks, nu=0.5).set_aside[:4]) == {0, 1, 2, 3}


def test_swapping_restores_the_true_ranks():
    features, ranks, truth = mislabelled(60, 6)
    revision = prune_ranks(features, ranks, swap=True)
    assert (revision.ranks == truth).all()
    assert (sorted(revision.swapped), len(revision.set_aside)) == (list(range(6)), 0)


@pytest.mark.parametrize("method", [prune_ranks, fit_incrementally])
def test_reliable_ranks_are_all_kept(method):
    features, ranks, _ = mislabelled(30, 0)
    assert (method(features, ranks).ranks == ranks).all()


def test_pruning_takes_the_largest_slack_first_and_stops_at_its_share():
    scores = np.array([10, 9, 8, 7, -5, 0, 1, 2, 3, 30.0])
    revision = prune_ranks(scores[:, None] - 20 * np.repeat([0, 1], 5)[:, None], np.repeat([1, 2], 5), nu=0.8)
    assert revision.set_aside.tolist() == [9, 4]


def test_ranks_that_still_overlap_after_pruning_are_refused():
    with pytest.raises(OverlappingRanks):
        prune_ranks(*mislabelled(60, 6, 2)[:2], max_share=0.02)


def test_the_order_decides_which_of_two_conflicting_demonstrators_is_admitted():
    features, ranks = [[10], [0], [4], [6]], [1, 2, 1, 2]
    assert fit_incrementally(features, ranks, order=[0, 1, 2, 3]).set_aside.tolist() == [3]
    assert fit_incrementally(features, ranks, order=[0, 1, 3, 2]).set_aside.tolist() == [2]


def test_with_cheap_slack_a_demonstrator_deep_in_the_margin_is_not_admitted():
    features, ranks = [[10], [10], [0], [0], [6], [11]], [1, 1, 2, 2, 1, 1]
    assert fit_incrementally(features, ranks, c=0.5, order=range(6)).set_aside.tolist() == [4]


@pytest.mark.parametrize(
    ("method", "option", "cause"),
    [
        (prune_ranks, {"max_share": 2}, "max_share=2"),
        (prune_ranks, {"batch": 0}, "batch=0"),
        (prune_ranks, {"c": 0.01}, "unbounded"),
        (fit_incrementally, {"order": [0, 0, 1, 2, 3, 4]}, "List each of 6 once"),
    ],
)
def test_bad_options_name_their_cause(method, option, cause):
    with pytest.raises(InputError, match=cause):
        method(*mislabelled(6, 0)[:2], **option)
