import cvxpy as cp
import numpy as np
import pytest
from scipy.sparse import csr_array

from irl_dist.errors import InputError
from irl_dist.irl import bradley_terry, fit_apprenticeship, fit_bradley_terry, fit_max_margin_planning
from irl_dist.mdp import feature_expectations, solve_mdp

rng = np.random.default_rng(0)
STATES, START, DISCOUNT = np.repeat(np.arange(10), 3), np.full(10, 0.1), 0.9
TRANSITIONS, FEATURES = rng.dirichlet(np.full(10, 0.3), 30), rng.normal(size=(30, 4))
TRUE_WEIGHTS = np.array([1, -0.5, 0.2, 0])


def best_policy(weights):
    return solve_mdp(FEATURES @ weights, TRANSITIONS, STATES, DISCOUNT).policy


def expectations(weights):
    return feature_expectations(FEATURES, TRANSITIONS, STATES, best_policy(weights), DISCOUNT, START)


def problem():
    return FEATURES, TRANSITIONS, STATES, expectations(TRUE_WEIGHTS), DISCOUNT, START


@pytest.mark.parametrize("seed", range(3))
def test_the_apprentice_does_about_as_well_as_the_expert(seed):
    fit = fit_apprenticeship(*problem(), seed=seed, tolerance=1e-3)
    assert fit.converged
    assert TRUE_WEIGHTS @ expectations(fit.weights) >= 0.99 * TRUE_WEIGHTS @ expectations(TRUE_WEIGHTS)


def test_max_margin_planning_agrees_with_its_quadratic_programme():
    loss = 1.0 - np.isin(np.arange(30), best_policy(TRUE_WEIGHTS))
    weights, values = cp.Variable(4), cp.Variable(10)
    cp.Problem(
        cp.Minimize(5 * cp.sum_squares(weights) + START @ values - expectations(TRUE_WEIGHTS) @ weights),
        [values[STATES] >= FEATURES @ weights + loss + DISCOUNT * TRANSITIONS @ values],
    ).solve(solver="CLARABEL")
    fit = fit_max_margin_planning(*problem(), loss, regularisation=10, tolerance=3e-4)
    assert fit.converged
    assert fit.weights == pytest.approx(weights.value, abs=0.02)


def test_stopping_at_the_iteration_limit_is_reported(caplog):
    assert not fit_apprenticeship(*problem(), max_iterations=1).converged
    assert "stopped after 1 iterations" in caplog.text


def test_bradley_terry_agrees_with_logistic_regression_on_all_pairs(monkeypatch):
    monkeypatch.setattr(bradley_terry, "PAIRS_AT_ONCE", 100)
    ranks = np.arange(30) % 3 + 1
    features = 100 * (FEATURES - np.outer(ranks, TRUE_WEIGHTS))
    winners, losers = np.nonzero(ranks[:, None] < ranks)
    weights = cp.Variable(4)
    upsets = cp.logistic((features[losers] - features[winners]) @ weights)
    penalty = 0.01 / 2 * features.var(axis=0).sum() * cp.sum_squares(weights)
    cp.Problem(cp.Minimize(cp.mean(upsets) + penalty)).solve(solver="CLARABEL")
    assert fit_bradley_terry(csr_array(features), ranks) == pytest.approx(weights.value, abs=1e-5)


def test_bad_input_names_its_cause():
    with pytest.raises(InputError, match="one row for each of 30 state-action pairs"):
        fit_apprenticeship(FEATURES[:10], *problem()[1:])
    with pytest.raises(InputError, match="Give 30 losses"):
        fit_max_margin_planning(*problem(), loss=[1, 0])
    with pytest.raises(InputError, match="same features"):
        fit_bradley_terry(np.ones((4, 2)), [1, 1, 2, 2])


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e10)])
def test_bradley_terry_gives_the_same_scores_in_any_unit_and_from_any_origin(scale, offset):
    features, ranks = np.array([[9, 1], [7, 2], [8, 0], [3, 1], [1, 2], [2, 0]]), [1, 1, 1, 2, 2, 2]
    moved = fit_bradley_terry(features * scale + offset, ranks)
    assert moved * scale == pytest.approx(fit_bradley_terry(features, ranks), rel=1e-4)
