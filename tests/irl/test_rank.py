import os
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec

import numpy as np
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array, csr_matrix, random_array

from irl_dist.errors import InputError, SolverError
from irl_dist.irl import OverlappingRanks, fit_rank_irl
from irl_dist.irl.features import standardise
from irl_dist.irl.interior import solve_interior
from irl_dist.irl.programme import build_programme, price_of_slack

REFERENCE = "ecos" if find_spec("ecos") else "clarabel"
needs_ecos = pytest.mark.skipif(REFERENCE != "ecos", reason="ECOS is not installed.")
every_solver = pytest.mark.parametrize("solver", ["dual", pytest.param("ecos", marks=needs_ecos), "clarabel"])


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


@every_solver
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
    expected = optimum(*problem, **price, solver=REFERENCE)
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
    fit, reference = (fit_rank_irl(features, ranks, nu=0.95, solver=solver) for solver in ("dual", REFERENCE))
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
    assert optimum(features, ranks) == pytest.approx(optimum(features, ranks, solver=REFERENCE), rel=1e-5)


@given(problems, prices, st.booleans())
def test_the_interior_point_method_finds_the_optimum_of_the_cone_programme(problem, price, sparse):
    features, ranks = problem
    features = np.column_stack([0 * ranks, features * (np.abs(features) > 2 * sparse), -ranks])
    standard = standardise(csr_array(features), ranks)
    programme = build_programme(standard, price_of_slack(price.get("c", 1.0), price.get("nu"), ranks))
    assume(len(programme.group_start) > 3 or programme.c * len(ranks) > 2.001)  # Else the first guess is the optimum.
    answer = solve_interior(programme, 1e-6)
    scores = features[programme.row] @ answer.direction / np.linalg.norm(answer.direction)
    reached = programme.objective(scores, programme.best_thresholds(scores))
    assert answer.converged
    expected = optimum(features, ranks, **price, solver=REFERENCE)
    assert [answer.optimum * standard.unit, reached] == pytest.approx([expected] * 2, rel=1e-5)


@every_solver
def test_a_small_feature_separates_the_ranks_beside_a_large_one_that_does_not(solver):
    features = [[0.61, 3e5], [0.63, 1e5], [0.62, 5e5], [0.55, 2e5], [0.54, 6e5], [0.56, 4e5]]
    fit = fit_rank_irl(features, [1, 1, 1, 2, 2, 2], solver=solver)
    assert fit.weights == pytest.approx([1, 0], abs=1e-6)
    assert (fit.optimum, fit.status) == (pytest.approx(0.055, rel=1e-4), "optimal")


@every_solver
@settings(max_examples=15)
@given(st.floats(-250, 250))
@example(-8)
def test_every_solver_finds_the_same_weights_in_any_unit(solver, exponent):
    features = np.array([[9, 1], [7, 2], [8, 0], [3, 1], [1, 2], [2, 0]]) * 10.0**exponent
    fit = fit_rank_irl(features, [1, 1, 1, 2, 2, 2], solver=solver)
    assert fit.weights == pytest.approx(np.array([4, 1]) / 17**0.5, abs=5e-3)
    assert (fit.optimum / 10.0**exponent, fit.status) == (pytest.approx(17**0.5, rel=1e-4), "optimal")


def with_known_margin(seed, exponents):
    """Rows come in pairs that differ only in the first feature, by at least 2, so the best weights are (1, 0, ...)."""
    rng = np.random.default_rng(seed)
    lead = 1 + np.r_[0, rng.random(11)]
    others = rng.normal(size=(12, len(exponents) - 1))
    others[0] = others[1:].mean(axis=0)
    features = np.block([[lead[:, None], others], [-lead[:, None], others]]) * 10.0 ** np.array(exponents)
    return features, np.repeat([1, 2], 12), 2 * 10.0 ** exponents[0]


@every_solver
@settings(max_examples=20)
@given(st.integers(0, 10_000), st.lists(st.floats(-4, 4), min_size=2, max_size=30))
def test_features_up_to_eight_orders_of_magnitude_apart_give_the_right_weights(solver, seed, exponents):
    features, ranks, margin = with_known_margin(seed, exponents)
    fit = fit_rank_irl(features, ranks, solver=solver)
    assert fit.weights[0] == pytest.approx(1, abs=1e-4)
    assert fit.optimum - fit.gap == pytest.approx(margin, rel=1e-4)


@every_solver
@settings(max_examples=20)
@given(st.integers(0, 10_000), st.lists(st.floats(-30, 30), min_size=2, max_size=6))
def test_at_any_scales_a_fit_is_within_its_gap_or_says_that_the_solver_failed(solver, seed, exponents):
    features, ranks, margin = with_known_margin(seed, exponents)
    with suppress(SolverError):
        fit = fit_rank_irl(features, ranks, solver=solver)
        assert fit.optimum - fit.gap <= margin * (1 + 1e-4) + 1e-15 * fit.optimum
        assert fit.status == "inaccurate" or fit.optimum == pytest.approx(margin, rel=1e-4, abs=0)


@every_solver
@settings(max_examples=15)
@given(st.integers(0, 10_000), st.lists(st.floats(-12, 12), min_size=1, max_size=4))
def test_ranks_that_overlap_do_so_at_any_scales(solver, seed, exponents):
    features = np.random.default_rng(seed).normal(size=(20, len(exponents)))
    features[0], features[10] = features[11:].mean(axis=0), features[1:10].mean(axis=0)
    with pytest.raises(OverlappingRanks):
        fit_rank_irl(features * 10.0 ** np.array(exponents), np.repeat([1, 2], 10), solver=solver)


@given(problems, prices, st.floats(0, 0.9))
def test_empty_rows_count_as_the_same_rows_written_out(problem, price, empty_share):
    features, ranks = problem
    features = features * (np.random.default_rng(0).random((len(ranks), 1)) > empty_share)
    expected = optimum(features + 100, ranks, **price, solver=REFERENCE)
    assert optimum(csr_array(features), ranks, **price) == pytest.approx(expected, rel=2e-5, abs=1e-6)
    if expected > 1e-6:
        fit = fit_rank_irl(csr_array(features), ranks, **price)
        assert fit.margins.sum() - fit.c * fit.slacks.sum() == pytest.approx(expected, rel=3e-5, abs=1e-6)


def test_nu_of_one_counts_only_the_worst_placed_of_a_larger_rank():
    features, ranks = demonstrators(0, [20, 30], 5)
    fit = fit_rank_irl(features, ranks, nu=1, tolerance=1e-9)
    larger = features[ranks == 2]
    nearest = np.sort(larger @ fit.weights)[-20:]
    assert fit.optimum == pytest.approx(features[ranks == 1].mean(axis=0) @ fit.weights - nearest.mean())
    assert fit.optimum < np.linalg.norm(features[ranks == 1].mean(axis=0) - larger.mean(axis=0))


def test_without_ecos_its_name_gives_the_command_that_installs_it(monkeypatch):
    monkeypatch.setattr("cvxpy.installed_solvers", lambda: ["CLARABEL"])
    with pytest.raises(InputError, match=r'pip install "\.\[ecos\]"'):
        fit_rank_irl([[1], [0]], [1, 2], solver="ecos")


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


@every_solver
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
