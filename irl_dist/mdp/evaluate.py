"""What a fixed policy earns, and which features it meets.

With P and r the transitions and rewards under the policy, its values solve (I - discount P) V = r. The discounted
visits d to the states solve (I - discount P)' d = start, and the feature expectations are d times the features. Both
systems are solved to within rounding (chains.py).
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.errors import InputError
from irl_dist.mdp.chains import (
    bellman_matrix,
    chain_values,
    require_ending,
    solve_linear,
    stopping_rows,
    way_out,
)
from irl_dist.mdp.checks import as_floats, as_indices, as_matrix
from irl_dist.mdp.model import SUM_TOLERANCE, Mdp, check_dynamics, lay_out

NEVER_ENDS = "the policy reaches no terminal state from it"


def evaluate_policy(
    rewards: ArrayLike, transitions: Any, states: ArrayLike, policy: ArrayLike, discount: float
) -> Floats:
    """Each state's value under the policy.

    Parameters
    ----------
    rewards : array_like of shape (rows,) or (rows, k)
        One reward, or k of them side by side.
    transitions, states, discount
        The MDP, as for `solve_mdp`: one row for each state-action pair.
    policy : array_like
        Integers of shape (states,), the row to take in each state and -1 where it has none; or floats of shape
        (rows,), the probability of taking each row in its state.

    Returns
    -------
    ndarray of shape (states,) or (states, k)

    Raises
    ------
    InputError
        If an argument is malformed, or the discount is 1 and the policy does not end from every state.
    """
    chain, choices = _follow(transitions, states, policy, discount)
    amounts = as_floats(rewards, "rewards")
    if amounts.ndim not in (1, 2) or len(amounts) != choices.shape[1]:
        raise InputError(
            f"The transitions have {choices.shape[1]} rows, but the rewards have shape {amounts.shape}. "
            "Give one reward, or one row of rewards, for each state-action pair."
        )
    columns = amounts.reshape(len(amounts), -1).T
    values = np.empty((len(columns), chain.state_count))
    for number, column in enumerate(columns):
        values[number] = chain_values(chain.with_rewards(choices @ column))
        require_ending(np.isinf(values[number]), NEVER_ENDS)
    return values.T if amounts.ndim == 2 else values[0]


def feature_expectations(
    features: Any, transitions: Any, states: ArrayLike, policy: ArrayLike, discount: float, start: ArrayLike
) -> Floats:
    """The expected discounted sum of features that a policy meets.

    Parameters
    ----------
    features : array_like or sparse matrix of shape (rows, features)
        For features of states, pass `features[states]`.
    transitions, states, discount
        The MDP, as for `solve_mdp`: one row for each state-action pair.
    policy : array_like
        Integers of shape (states,), the row to take in each state and -1 where it has none; or floats of shape
        (rows,), the probability of taking each row in its state.
    start : array_like of shape (states,)
        The probability of starting in each state.

    Returns
    -------
    ndarray of shape (features,)

    Raises
    ------
    InputError
        If an argument is malformed, or the discount is 1 and the policy does not end from every state.
    """
    chain, choices = _follow(transitions, states, policy, discount)
    matrix = as_matrix(features, "features")
    if matrix.shape[0] != choices.shape[1]:
        raise InputError(
            f"The transitions have {choices.shape[1]} rows, but the features have {matrix.shape[0]}. "
            "Give one row for each state-action pair; for features of states, pass features[states]."
        )
    met = choices @ matrix
    chain = chain.with_rewards(abs(met).sum(axis=1))
    if discount == 1:
        require_ending(way_out(chain)[1], NEVER_ENDS)
    flow = csr_array(bellman_matrix(chain, stopping_rows(chain)).T)
    visits = solve_linear(flow, as_distribution(start, chain.state_count))
    return met.T @ visits[chain.row_states()]


def trajectory_features(features: Any, trajectories: Sequence[ArrayLike], discount: float) -> csr_array:
    """Each trajectory's discounted sum of features. Their mean estimates the feature expectations.

    Parameters
    ----------
    features : array_like or sparse matrix of shape (rows, features)
        A row is a state, or a state-action pair.
    trajectories : sequence of array_like of int
        Each lists rows of `features` in the order met.
    discount : float
        From 0 to 1. The first step counts in full.

    Returns
    -------
    csr_array of shape (trajectories, features)

    Raises
    ------
    InputError
        If an argument is malformed, or there is no trajectory.
    """
    matrix = as_matrix(features, "features")
    if not 0 <= discount <= 1 or not len(trajectories):
        raise InputError(
            f"There are {len(trajectories)} trajectories, and the discount is {discount}. "
            "Give at least one trajectory, and a discount from 0 to 1."
        )
    lengths = [np.size(trajectory) for trajectory in trajectories]
    steps = [trajectory for trajectory, length in zip(trajectories, lengths, strict=True) if length]
    rows = as_indices(np.concatenate(steps or [np.zeros(0, int)]), "trajectories", 0, matrix.shape[0])
    starts = np.cumsum([0, *lengths])
    weights = float(discount) ** (np.arange(len(rows)) - np.repeat(starts[:-1], lengths))
    return csr_array((weights, rows, starts), shape=(len(lengths), matrix.shape[0])) @ matrix


def as_distribution(start: ArrayLike, state_count: int) -> Floats:
    chances = as_floats(start, "start probabilities")
    if chances.shape != (state_count,) or (chances < 0).any() or abs(chances.sum() - 1) > SUM_TOLERANCE:
        raise InputError(
            f"The start probabilities have shape {chances.shape} and sum to {chances.sum():.6g}. "
            f"Give {state_count} numbers, none negative, that sum to 1."
        )
    return chances


def _follow(transitions: Any, states: ArrayLike, policy: ArrayLike, discount: float) -> tuple[Mdp, csr_array]:
    """The policy's chain, with no rewards yet, and the probability of each given row in each of its rows."""
    matrix, owners = check_dynamics(transitions, states, discount)
    has_rows = np.zeros(matrix.shape[1], bool)
    has_rows[owners] = True
    acting = np.flatnonzero(has_rows)
    if np.asarray(policy).dtype.kind == "f":
        choices = _mixed_choices(as_floats(policy, "policy's probabilities"), owners, has_rows)
        chosen = choices @ matrix
    else:
        rows = _chosen_rows(as_indices(policy, "policy's rows", -1, len(owners)), owners, has_rows)
        arrays = np.ones(len(rows)), rows, np.arange(len(rows) + 1, dtype=rows.dtype)
        choices, chosen = csr_array(arrays, shape=(len(rows), len(owners))), matrix[rows]
    return lay_out(np.zeros(len(acting)), chosen, acting, discount), choices


def _chosen_rows(policy: Ints, owners: Ints, has_rows: Bools) -> Ints:
    if len(policy) != len(has_rows):
        raise InputError(f"The policy has {len(policy)} rows. Give one for each of {len(has_rows)} states.")
    wrong = np.where(policy < 0, has_rows, owners[policy] != np.arange(len(policy)))
    if wrong.any():
        raise InputError(
            f"The policy takes row {policy[wrong.argmax()]} in state {wrong.argmax()}, which lacks that row. "
            "Give row numbers of the transitions, not numbers of actions."
        )
    return policy[has_rows].astype(np.int32)


def _mixed_choices(policy: Floats, owners: Ints, has_rows: Bools) -> csr_array:
    if policy.shape != owners.shape or (policy < 0).any():
        raise InputError(
            f"The policy holds floats of shape {policy.shape}. Give {len(owners)} probabilities, one for "
            "each row and none negative, or an integer row number for each state."
        )
    totals = np.bincount(owners, policy, len(has_rows))
    wrong = np.abs(totals - has_rows) > SUM_TOLERANCE
    if wrong.any():
        raise InputError(
            f"The policy's probabilities in state {wrong.argmax()} sum to {totals[wrong.argmax()]:.6g}. "
            "Make them sum to 1."
        )
    places = (np.cumsum(has_rows) - 1)[owners], np.arange(len(owners))
    choices = csr_array((policy / totals[owners], places), shape=(has_rows.sum(), len(owners)))
    choices.eliminate_zeros()
    return choices
