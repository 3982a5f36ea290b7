import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irl_dist.mdp.parts import solve_soft
from irl_dist.mdp.soft import SoftMdp, follow_prior

STATES, PROBLEMS = 60, 11


def random_mdp(rng, temperature):
    start = np.append(0, np.cumsum(rng.integers(0, 5, STATES)))
    prior = rng.random((start[-1], PROBLEMS), np.float32) + np.float32(0.01)
    owner = np.repeat(np.arange(STATES), np.diff(start))
    prior /= np.stack([np.bincount(owner, column, STATES) for column in prior.T], 1)[owner].astype(np.float32)
    reward = rng.normal(size=(STATES, PROBLEMS)).astype(np.float32)
    discount = rng.uniform(0.7, 0.95, (STATES, PROBLEMS)).astype(np.float32)
    return SoftMdp(start, rng.integers(STATES, size=start[-1]), prior, reward, discount, np.full(PROBLEMS, temperature))


def plain_value_iteration(mdp):
    values = np.zeros(mdp.reward.shape)
    owner = np.repeat(np.arange(STATES), np.diff(mdp.action_start))
    for _ in range(600):
        onward = np.full(values.shape, -np.inf)
        logits = np.log(mdp.prior, dtype=float) + values[mdp.action_to] / mdp.temperature
        np.logaddexp.at(onward, owner, logits)
        values = mdp.reward + mdp.discount * np.where(np.isinf(onward), 0, mdp.temperature * onward)
    return values, np.exp(logits - onward[owner])


@given(st.integers(0, 10_000), st.sampled_from([0.05, 1.0]), st.integers(1, 12))
def test_stitched_values_equal_a_one_piece_solve_whatever_the_parts(seed, temperature, parts):
    rng = np.random.default_rng(seed)
    mdp = random_mdp(rng, temperature)
    values, policy = plain_value_iteration(mdp)
    start = np.zeros(values.shape)
    for part_of_state in (np.zeros(STATES, int), rng.permutation(STATES) % parts):
        solution = solve_soft(mdp, start, part_of_state, 1e-6)
        assert solution.residual <= 1e-6
        assert solution.values == pytest.approx(values, abs=1e-4)
        assert solution.policy == pytest.approx(policy, abs=1e-3)


def test_following_the_prior_gives_the_solution_of_its_linear_system():
    mdp = random_mdp(np.random.default_rng(1), 1.0)
    moves = np.zeros((STATES, STATES))
    np.add.at(moves, (np.repeat(np.arange(STATES), np.diff(mdp.action_start)), mdp.action_to), mdp.prior[:, 0])
    exact = np.linalg.solve(np.eye(STATES) - mdp.discount[:, :1] * moves, mdp.reward[:, 0])
    assert follow_prior(mdp, 40)[:, 0] == pytest.approx(exact, abs=1e-4)
