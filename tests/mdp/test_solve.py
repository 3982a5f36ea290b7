import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.sparse import block_diag, csr_array, eye_array

from irl_dist.errors import InputError, SolverError
from irl_dist.mdp import evaluate_policy, solve_mdp
from irl_dist.mdp.bands import narrow_band
from irl_dist.mdp.model import build_mdp

seeds = st.integers(0, 10_000)


def random_mdp(rng, size, branches, acyclic=False):
    """Rows in no order, one to three for each state but the last, which is terminal."""
    states = rng.permutation(np.repeat(np.arange(size - 1), rng.integers(1, 4, size - 1)))
    rows = np.repeat(np.arange(len(states)), branches)
    targets = rng.integers(states[rows] + 1 if acyclic else 0, size, len(rows))
    chances = rng.dirichlet(np.ones(branches), len(states)).ravel()
    transitions = csr_array((chances, (rows, targets)), shape=(len(states), size))
    return rng.normal(size=len(states)), transitions, states


def linear_programme(rewards, transitions, states, discount):
    size = transitions.shape[1]
    bounds = [(None, None) if state in states else (0, 0) for state in range(size)]
    backups = discount * transitions - eye_array(size, format="csr")[states]
    return linprog(np.ones(size), A_ub=backups, b_ub=-rewards, bounds=bounds).x


def assert_optimal(solution, rewards, transitions, states, discount):
    truth = linear_programme(rewards, transitions, states, discount)
    assert solution.values == pytest.approx(truth, abs=1e-6)
    earned = evaluate_policy(rewards, transitions, states, solution.policy, discount)
    assert earned == pytest.approx(truth, abs=1e-6)
    assert solution.error_bound <= 1e-8


@given(seeds, st.sampled_from([1, 3]), st.sampled_from([0, 0.5, 0.95]), st.sampled_from(["policy", "value"]))
def test_iteration_agrees_with_the_linear_programme(seed, branches, discount, method):
    mdp = random_mdp(np.random.default_rng(seed), 20, branches)
    assert_optimal(solve_mdp(*mdp, discount, method=method), *mdp, discount)


@given(seeds, st.sampled_from([1, 3]), st.sampled_from([0.9, 1]))
def test_an_acyclic_problem_takes_one_pass_however_its_states_are_numbered(seed, branches, discount):
    rng = np.random.default_rng(seed)
    rewards, transitions, states = random_mdp(rng, 30, branches, acyclic=True)
    names = rng.permutation(30)
    mdp = rewards, transitions[:, np.argsort(names)], names[states]
    solution = solve_mdp(*mdp, discount)
    assert solution.method == "backward"
    assert solution.policy[names[-1]] == -1
    assert_optimal(solution, *mdp, discount)


@given(seeds, st.sampled_from([1, 3]), st.sampled_from(["auto", "value"]))
def test_a_discount_of_one_solves_shortest_path_problems_with_cycles(seed, branches, method):
    rng = np.random.default_rng(seed)
    cyclic, onward = random_mdp(rng, 15, branches), random_mdp(rng, 15, branches, acyclic=True)
    costs = np.abs(np.concatenate([cyclic[0], 5 * onward[0]])) + 0.1
    mdp = (
        -costs,
        csr_array(np.vstack([cyclic[1].toarray(), onward[1].toarray()])),
        np.r_[cyclic[2], onward[2]],
    )
    assert_optimal(solve_mdp(*mdp, 1, method=method), *mdp, 1)


@given(seeds, st.sampled_from(["policy", "value"]), st.sampled_from([1, 0.01]))
def test_the_error_bound_holds_at_a_loose_tolerance(seed, method, tolerance):
    mdp = random_mdp(np.random.default_rng(seed), 20, 2)
    solution = solve_mdp(*mdp, 0.95, method=method, tolerance=tolerance)
    error = np.abs(solution.values - linear_programme(*mdp, 0.95)).max()
    assert error - 1e-9 <= solution.error_bound <= tolerance


def test_a_large_problem_in_separate_parts_is_solved_at_a_discount_near_one():
    rng = np.random.default_rng(0)
    parts = [rng.dirichlet(np.full(300, 0.02), 600) for _ in range(2)]
    transitions, states = csr_array(block_diag(parts)), np.repeat(np.arange(600), 2)
    rewards = rng.normal(size=1200) + (states < 300)
    solution = solve_mdp(rewards, transitions, states, 0.9999)
    chosen = transitions[solution.policy].toarray()
    truth = np.linalg.solve(np.eye(600) - 0.9999 * chosen, rewards[solution.policy])
    assert solution.values == pytest.approx(truth, abs=1e-5)
    assert (rewards + 0.9999 * transitions @ truth <= truth[states] + 1e-8).all()
    assert solution.iterations < 100


def test_a_state_that_stays_for_nothing_is_terminal():
    gamble = [[0.5, 0.5], [0, 1], [0, 1]]
    solution = solve_mdp([-1, -3, 0], gamble, [0, 0, 1], 1)
    assert solution.values == pytest.approx([-2, 0])
    assert solve_mdp([-3, 0], gamble[1:], [0, 1], 1).method == "backward"


def test_a_free_cycle_does_not_keep_an_episode_from_ending():
    solution = solve_mdp([0, 0, 1], np.eye(3)[[1, 0, 2]], [0, 1, 1], 1)
    assert solution.values.tolist() == [1, 1, 0]
    assert solution.policy.tolist() == [0, 2, -1]


def test_tiny_rewards_give_the_same_policy():
    rewards, *dynamics = random_mdp(np.random.default_rng(1), 40, 3)
    tiny, plain = solve_mdp(rewards * 1e-12, *dynamics, 0.95), solve_mdp(rewards, *dynamics, 0.95)
    assert (tiny.policy == plain.policy).all()


def test_single_precision_and_stored_zeros_are_accepted_and_left_unchanged():
    transitions = csr_array((np.float32([0, 1 / 3, 2 / 3]), [0, 1, 2], [0, 3]), shape=(1, 3))
    solution = solve_mdp([2], transitions, [0], 1)
    assert (solution.method, solution.values[0], transitions.nnz) == ("backward", 2, 3)


def test_the_iteration_cap_is_an_error():
    with pytest.raises(SolverError, match=r"max_iterations=3 with an error bound"):
        solve_mdp(*random_mdp(np.random.default_rng(0), 20, 2), 0.99, method="value", max_iterations=3)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"rewards": [1, np.nan]}, "rewards hold NaN in row 1"),
        ({"rewards": [1]}, "one reward for each"),
        ({"rewards": ["a", "b"]}, "real numbers"),
        ({"transitions": [[0, 1], [np.nan, 1]]}, "transitions hold NaN in row 1"),
        ({"transitions": [[0, 1], [0.5, 0.4]]}, "Row 1 .* sums to 0.9"),
        ({"transitions": [[0, 0], [1, 0]]}, "Row 0 .* sums to 0,"),
        ({"transitions": [[0, 1], [1.5, -0.5]]}, "Row 1 .* negative probability -0.5"),
        (
            {"transitions": csr_array(([1.0, 1.0], [0, 7], [0, 1, 2]), shape=(2, 2))},
            "outside their 2 columns",
        ),
        ({"states": [0, 2]}, "states hold 2"),
        ({"states": [0]}, "one state for each"),
        ({"discount": 1.1}, "discount is 1.1"),
        ({"discount": np.nan}, "discount is nan"),
        ({"discount": 1}, "no policy reaches a terminal state"),
        ({"method": "backward"}, "has a cycle"),
        ({"method": "guess"}, "no method 'guess'"),
        ({"tolerance": 0}, "tolerance is 0"),
    ],
)
def test_bad_input_names_its_cause(change, cause):
    swap = {"rewards": [1, 2], "transitions": [[0, 1], [1, 0]], "states": [0, 1], "discount": 0.9}
    with pytest.raises(InputError, match=cause):
        solve_mdp(**swap | change)


@pytest.mark.parametrize("method", ["auto", "value"])
@pytest.mark.parametrize("stay", [0, 0.5])
def test_a_cycle_that_pays_for_ever_is_refused(stay, method):
    transitions = [[stay, 1 - stay, 0], [1, 0, 0], [0, 0, 1]]
    with pytest.raises(InputError, match="gains reward for ever"):
        solve_mdp([1, 1, 0], transitions, [0, 1, 1], 1, method=method)


def test_a_row_that_stays_and_pays_for_ever_is_refused():
    with pytest.raises(InputError, match="gains reward for ever"):
        solve_mdp([-1, 1], [[0.5, 0.5], [1, 0]], [0, 0], 1)


@given(seeds, st.sampled_from([0.5, 0.99]))
def test_states_may_be_stayed_in_for_any_reward_among_rows_of_any_length(seed, discount):
    rng = np.random.default_rng(seed)
    rewards, transitions, states = random_mdp(rng, 80, 3)
    onward, stays = np.eye(80)[rng.integers(80, size=40)], np.eye(80)[:40]
    mdp = (
        np.r_[rewards, rng.normal(size=80)],
        csr_array(np.vstack([transitions.toarray(), onward, stays])),
        np.r_[states, np.arange(40), np.arange(40)],
    )
    assert_optimal(solve_mdp(*mdp, discount), *mdp, discount)


@given(st.integers(0, 10_000), st.integers(0, 4), st.integers(1, 4), st.sampled_from([0.0, 0.9, 0.9999]))
def test_a_banded_mdp_gets_values_that_satisfy_bellmans_equation(seed, below, above, discount):
    rng, size = np.random.default_rng(seed), 60
    states = np.repeat(np.arange(size), rng.integers(0, 4, size))
    moves = np.arange(size) - states[:, None]
    transitions = rng.random(moves.shape) * ((-below <= moves) & (moves <= above))
    transitions /= transitions.sum(axis=1, keepdims=True)
    rewards = rng.normal(size=len(states))
    assert narrow_band(build_mdp(rewards, transitions, states, discount)[0]) == (below, above)
    solution = solve_mdp(rewards, transitions, states, discount, method="policy")
    worth = rewards + discount * transitions @ solution.values
    best = [max(worth[states == state], default=0) for state in range(size)]
    assert solution.values == pytest.approx(best, abs=1e-7)
    assert np.where(solution.policy < 0, 0, worth[solution.policy]) == pytest.approx(best, abs=1e-7)
