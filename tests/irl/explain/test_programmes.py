from itertools import combinations

import numpy as np
import pytest

from irl_dist.irl.explain import Limits, programmes
from irl_dist.irl.explain.constraints import Constraints
from irl_dist.irl.explain.search import search_weights


def random_constraints(seed, groups, rewards=3):
    rng = np.random.default_rng(seed)
    leads = rng.normal(0.2, 1, size=(2 * groups, rewards))
    return Constraints(leads, np.arange(2 * groups) // 2, rng.integers(1, 4, groups).astype(float))


def strict(constraints):
    return constraints.normalised(programmes.STRICT_MARGIN)


def brute_force(constraints):
    """With three rewards, an optimum lies where two boundaries cross."""
    boundaries = np.vstack([constraints.leads - constraints.margin, np.eye(3)])
    corners = np.array([np.cross(*pair) for pair in combinations(boundaries, 2)])
    corners /= corners.sum(axis=1, keepdims=True)
    corners = corners[corners.min(axis=1) > -1e-12]
    failed = corners @ constraints.leads.T < constraints.margin - 1e-9
    return (failed.reshape(len(corners), -1, 2).any(axis=2) @ constraints.counts).min()


@pytest.mark.parametrize("seed", range(12))
def test_the_milp_agrees_with_brute_force_even_without_a_good_seed(seed, monkeypatch):
    monkeypatch.setattr(programmes, "search_weights", lambda constraints, rng, start: start)
    constraints, start = random_constraints(seed, 20), np.eye(3)[0]
    fewest = brute_force(strict(constraints))
    assert strict(constraints).violations(programmes.fewest_violations(constraints, start, Limits())) == fewest
    assert programmes.lower_bound(strict(constraints), start, Limits()) == fewest
    loose = constraints.normalised(0)
    assert loose.violations(programmes.fewest_violations_or_ties(constraints, start, Limits())) == brute_force(loose)


@pytest.mark.parametrize("limits", [Limits(binaries=10), Limits(nodes=1, binaries=1000)])
def test_at_a_limit_the_answer_is_near_the_optimum_and_the_bound_holds(limits):
    constraints = random_constraints(0, 120)
    weights = programmes.fewest_violations(constraints, np.eye(3)[0], limits)
    fewest = brute_force(strict(constraints))
    assert strict(constraints).contested()[1] < programmes.lower_bound(strict(constraints), weights, limits) <= fewest
    assert fewest <= strict(constraints).violations(weights) <= 1.02 * fewest


def test_the_search_finds_a_narrow_optimum_among_six_rewards():
    rng = np.random.default_rng(0)
    truth, leads = rng.dirichlet(np.ones(6)), rng.normal(size=(2000, 6))
    constraints = Constraints(leads * np.sign(leads @ truth)[:, None], np.arange(2000), np.ones(2000))
    assert search_weights(constraints, rng) == pytest.approx(truth, abs=0.01)


def test_the_widest_margin_decides_between_equal_counts():
    between = Constraints(np.array([[1.0, -0.5], [-0.5, 1.0]]), np.arange(2), np.ones(2))
    assert programmes.fewest_violations(between, np.array([0.6, 0.4]), Limits()) == pytest.approx([0.5, 0.5])


def test_the_linear_programme_reaches_the_best_objective_on_a_grid():
    constraints = random_constraints(1, 30, rewards=2)

    def objective(weights):
        least = (constraints.leads @ weights).reshape(-1, 2).min(axis=1)
        return constraints.counts @ np.minimum(least, 2 * least)

    best = max(objective([share, 1 - share]) for share in np.linspace(0, 1, 501))
    assert objective(programmes.largest_total_lead(constraints, np.ones(2) / 2, Limits())) >= best - 1e-6
