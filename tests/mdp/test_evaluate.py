import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from irl_dist.errors import InputError
from irl_dist.mdp import evaluate_policy, feature_expectations, trajectory_features

SIZE = 12


def example(seed, deterministic):
    """Two rows for each state in no order, three rewards for each row, and a row chosen in each state."""
    rng = np.random.default_rng(seed)
    states = rng.permutation(np.repeat(np.arange(SIZE), 2))
    transitions = rng.dirichlet(np.ones(SIZE), 2 * SIZE)
    if deterministic:
        transitions = np.eye(SIZE)[transitions.argmax(axis=1)]
    return rng.normal(size=(2 * SIZE, 3)), transitions, states, np.unique(states, return_index=True)[1]


examples = st.builds(example, st.integers(0, 10_000), st.booleans())


@given(examples)
def test_several_rewards_are_evaluated_under_one_policy(mdp):
    rewards, transitions, _, policy = mdp
    truth = np.linalg.solve(np.eye(SIZE) - 0.9 * transitions[policy], rewards[policy])
    assert evaluate_policy(*mdp, 0.9) == pytest.approx(truth)
    assert feature_expectations(*mdp, 0.9, np.full(SIZE, 1 / SIZE)) == pytest.approx(truth.mean(axis=0))


@given(examples)
def test_a_policy_may_mix_its_rows(mdp):
    rewards, transitions, states, policy = mdp
    chances = np.where(np.isin(np.arange(2 * SIZE), policy), 0.8, 0.2)
    mixing = np.eye(SIZE)[states].T * chances
    truth = np.linalg.solve(np.eye(SIZE) - 0.9 * mixing @ transitions, mixing @ rewards)
    assert evaluate_policy(rewards, transitions, states, chances, 0.9) == pytest.approx(truth)


def test_a_long_cycle_has_its_closed_form():
    size = 2000
    ring = csr_array((np.ones(size), (np.arange(size), (np.arange(size) + 1) % size)))
    values = evaluate_policy(np.eye(1, size)[0], ring, np.arange(size), np.arange(size), 0.999)
    assert values == pytest.approx(0.999 ** (-np.arange(size) % size) / (1 - 0.999**size))


def test_undiscounted_feature_expectations_count_visits_until_the_end():
    coin = [[0.75, 0.25], [0, 1]]
    assert feature_expectations([[1], [0]], coin, [0, 1], [0, 1], 1, [1, 0]) == pytest.approx([4])
    with pytest.raises(InputError, match="reaches no terminal state"):
        feature_expectations([[1], [1]], coin, [0, 1], [0, 1], 1, [1, 0])


def test_trajectories_sum_their_discounted_features():
    summed = trajectory_features(np.eye(3), [[0, 1, 0], [], [2]], 0.5)
    assert summed.toarray().tolist() == [[1.25, 0.5, 0], [0, 0, 0], [0, 0, 1]]
    with pytest.raises(InputError, match="trajectories hold 3"):
        trajectory_features(np.eye(3), [[0, 3]], 0.5)


@pytest.mark.parametrize(
    ("policy", "discount", "cause"),
    [
        ([0, 0], 0.9, "row 0 in state 1"),
        ([-1, 2], 0.9, "row -1 in state 0"),
        ([0], 0.9, "one for each of 2 states"),
        ([0.5, 0.4, 1.0], 0.9, "state 0 sum to 0.9"),
        ([0.0, 2.0], 0.9, "Give 3 probabilities"),
        ([1, 2], 1, "reaches no terminal state"),
    ],
)
def test_a_bad_policy_names_its_cause(policy, discount, cause):
    with pytest.raises(InputError, match=cause):
        evaluate_policy([1, 1, 1], np.eye(2)[[0, 1, 0]], [0, 0, 1], policy, discount)
