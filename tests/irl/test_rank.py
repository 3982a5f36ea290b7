import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.sparse import csr_array, csr_matrix, random_array

from irl_dist.errors import InputError
from irl_dist.irl import OverlappingRanks, fit_rank_irl
from irl_dist.irl.interior import solve_interior
from irl_dist.irl.programme import build_programme


def demonstrators(seed, sizes, width, lead=1.5):
    rng = np.random.default_rng(seed)
    ranks = rng.permutation(np.repeat(np.arange(len(sizes)) + 1, sizes))
    features = rng.normal(size=(len(ranks), width))
    features[:, 0] -= lead * ranks
    return features, ranks


def optimum(*problem, **options):
    try:
        return fit_rank_irl(*problem, **options).optimum
    except OverlappingRanks:
        return 0


problems = st.builds(
    demonstrators,
    st.integers(0, 10_000),
    st.lists(st.integers(1, 15), min_size=2, max_size=5),
    st.sampled_from([1, 3, 40]),
)
prices = st.sampled_from([{}, {"c": 50.0}, {"nu": 0.3}, {"nu": 0.95}, {"nu": 1}])


@pytest.mark.parametrize("solver", ["dual", "ecos", "clarabel"])
def test_points_on_a_line_give_the_gaps_between_their_ranks(solver):
    fit = fit_rank_irl([[9, 1], [7, 1], [4, 1], [3, 1], [1, 1], [0, 1]], [1, 1, 2, 2, 3, 3], solver=solver)
    assert fit.weights == pytest.approx([1, 0], abs=1e-4)
    assert fit.thresholds == pytest.approx(np.array([[7, 4], [3, 1]]), abs=1e-4)
    assert fit.margins == pytest.approx([3, 2], abs=1e-4)
    assert fit.slacks == pytest.approx(0, abs=1e-6)
    assert (fit.optimum, fit.status) == (pytest.approx(5, rel=1e-4), "optimal")


def test_a_misplaced_demonstrator_carries_the_slack():
    fit = fit_rank_irl([[5], [5], [5], [-1], [0], [0], [0], [0]], [1, 1, 1, 1, 2, 2, 2, 2], c=0.5)
    assert fit.slacks == pytest.approx([0, 0, 0, 6, 0, 0, 0, 0])
    assert fit.optimum == pytest.approx(5 - 0.5 * 6)


@given(problems, prices)
def test_the_dual_finds_the_optimum_of_the_cone_programme(problem, price):
    expected = optimum(*problem, **price, solver="ecos")
    assert optimum(*problem, **price) == pytest.approx(expected, rel=2e-5, abs=1e-6)


@given(problems, prices)
def test_a_fit_is_feasible_and_within_its_gap(problem, price):
    features, ranks = problem
    features = np.column_stack([features, -ranks])
    fit = fit_rank_irl(features, ranks, **price)
    scores = features @ fit.weights
    for rank, (floor, ceiling) in enumerate(fit.thresholds, 1):
        assert ((scores + fit.slacks)[ranks == rank] >= floor - 1e-9).all()
        assert ((scores - fit.slacks)[ranks == rank + 1] <= ceiling + 1e-9).all()
    assert (np.diff(fit.thresholds.ravel()) <= 0).all()
    assert np.linalg.norm(fit.weights) == pytest.approx(1)
    assert fit.margins.sum() - fit.c * fit.slacks.sum() == pytest.approx(fit.optimum - fit.gap)
    assert fit.gap <= 1.1e-5 * fit.optimum


def test_nu_of_one_gives_the_difference_of_the_means():
    features, ranks = demonstrators(0, [20, 20], 5)
    fit = fit_rank_irl(features, ranks, nu=1)
    difference = features[ranks == 1].mean(axis=0) - features[ranks == 2].mean(axis=0)
    assert fit.optimum * fit.weights == pytest.approx(difference)


def test_sparse_single_precision_rows_that_are_mostly_empty_match_the_reference():
    features = random_array((600, 40), density=0.01, dtype=np.float32, rng=0, format="csr")
    ranks = np.arange(600) % 2 + 1
    fit, reference = (fit_rank_irl(features, ranks, nu=0.95, solver=solver) for solver in ("dual", "ecos"))
    assert fit.weights == pytest.approx(reference.weights, abs=1e-3)


def test_repeated_entries_add_up_and_the_callers_matrix_is_left_alone():
    features = csr_matrix(([1.0, 2.0, 4.0], [0, 0, 1], [0, 2, 3]), shape=(2, 2))
    assert fit_rank_irl(features, [1, 2]).weights == pytest.approx([0.6, -0.8])
    assert features.nnz == 3


@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e12, 0), (1, 1e6)])
def test_units_and_offsets_do_not_change_the_weights(scale, offset):
    features, ranks = demonstrators(0, [10, 10, 10], 40)
    moved = fit_rank_irl(features * scale + offset, ranks)
    assert moved.weights == pytest.approx(fit_rank_irl(features, ranks).weights, abs=1e-4)


def test_features_on_very_different_scales_are_still_solved():
    features, ranks = demonstrators(0, [30, 30, 30], 60)
    features *= np.logspace(0, 4, 60)
    assert optimum(features, ranks) == pytest.approx(optimum(features, ranks, solver="ecos"), rel=1e-5)


@given(problems, prices, st.booleans())
def test_the_interior_point_method_finds_the_optimum_of_the_cone_programme(problem, price, sparse):
    features, ranks = problem
    features = np.column_stack([0 * ranks, features * (np.abs(features) > 2 * sparse), -ranks])
    programme = build_programme(features, ranks, price.get("c", 1.0), price.get("nu"))
    assume(len(programme.group_start) > 3 or programme.c * len(ranks) > 2.001)  # Else the first guess is the optimum.
    answer = solve_interior(programme, 1e-6)
    scores = features[programme.row] @ answer.direction / np.linalg.norm(answer.direction)
    reached = programme.objective(scores, programme.best_thresholds(scores))
    assert answer.converged
    assert [answer.optimum, reached] == pytest.approx([optimum(features, ranks, **price, solver="ecos")] * 2, rel=1e-5)


def test_a_narrow_margin_at_a_high_price_is_optimal_only_within_the_tolerance():
    rng = np.random.default_rng(3)
    features = rng.normal(size=(300, 60))
    ranks = 1 + np.argsort(np.argsort(features @ rng.normal(size=60))) // 60
    fit = fit_rank_irl(features * np.logspace(-3, 3, 60), ranks, c=1e4)
    assert fit.status == "optimal"
    assert fit.gap <= 1.1e-5 * fit.optimum


def test_the_default_solver_imports_no_cvxpy_and_ignores_the_thread_count():
    script = """
import hashlib, sys, numpy, scipy.sparse, irl_dist
features = scipy.sparse.random_array((200, 30_000), density=0.01, rng=0)
print(hashlib.sha1(irl_dist.fit_rank_irl(features, numpy.arange(200) % 3 + 1).weights).hexdigest())
assert "cvxpy" not in sys.modules
"""
    digests = {
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"OPENBLAS_NUM_THREADS": count})
        for count in "12"
    }
    assert len(digests) == 1


@pytest.mark.parametrize("solver", ["dual", "ecos", "clarabel"])
@pytest.mark.parametrize("features", [[[0], [2], [1], [3]], [[0], [2], [1], [1]], np.ones((4, 2)), csr_array((4, 3))])
def test_overlapping_ranks_are_refused(features, solver):
    with pytest.raises(OverlappingRanks, match="ranks overlap"):
        fit_rank_irl(features, [1, 1, 2, 2], solver=solver)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"features": [[3], [np.nan], [1], [0]]}, "NaN in row 1"),
        ({"features": csr_array([[3], [2], [np.inf], [0]])}, "infinite value .* row 2"),
        ({"features": [3, 2, 1, 0]}, "Give a matrix"),
        ({"ranks": [1, 1, 3, 3]}, "Rank 2 is empty"),
        ({"ranks": [1, 1, 1, 1]}, "Rank 2 is empty"),
        ({"ranks": [1, 1, 2, 10**15]}, "Rank 3 is empty"),
        ({"ranks": [0, 0, 1, 1]}, "rank 0"),
        ({"ranks": [1, 1.5, 2, 2]}, "rank 1.5"),
        ({"ranks": [1, np.nan, 2, 2]}, "rank NaN"),
        ({"ranks": [1, 2]}, "one rank for each row"),
        ({"c": 0.4}, "unbounded at C=0.4.* C >= 1/2"),
        ({"c": np.inf}, "C=inf is not finite"),
        ({"nu": 1.5}, "nu=1.5"),
        ({"nu": 0.5, "c": 2}, "Give one of them"),
        ({"tolerance": 0}, "tolerance=0"),
        ({"solver": "guess"}, "no solver 'guess'"),
    ],
)
def test_bad_input_names_its_cause(change, cause):
    with pytest.raises(InputError, match=cause):
        fit_rank_irl(**{"features": [[3], [2], [1], [0]], "ranks": [1, 1, 2, 2]} | change)
