"""Optimal values and policies of finite MDPs, each with a bound on its error.

With T the Bellman operator and d = TV - V, the optimal values lie between TV + h min d and TV + h max d,
where h = discount / (1 - discount) (MacQueen's bounds). The iterative methods return the middle, and stop
when half the width is within the tolerance. With a discount of 1, h is the policy's longest expected episode.

Policy iteration evaluates each policy in the cheapest way that the MDP allows: one walk if it is deterministic
(kernels.py), elimination if it is a narrow band (bands.py), else sweeps (sweeps.py) and, if those are slow, a
sparse solve (chains.py).
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from irl_dist.arrays import Floats, Ints
from irl_dist.errors import InputError, SolverError
from irl_dist.mdp import kernels
from irl_dist.mdp.bands import band_values, narrow_band
from irl_dist.mdp.chains import policy_values, require_ending, solve_acyclic, stopping_rows, way_out
from irl_dist.mdp.model import Mdp, build_mdp
from irl_dist.mdp.sweeps import Sweeper

METHODS = ("auto", "backward", "policy", "value")
ROUNDING = 4 * float(np.finfo(np.float64).eps)  # A backup's error, as a share of the largest value.
EPISODIC_TIE = 1e-12  # Share of the largest value. Rounding must not tempt a policy into a cycle worth 0.
ENDING_CHECKS = 1000  # Iterations between checks that an undiscounted policy still ends.


@dataclass(frozen=True)
class Solution:
    """An MDP's optimal values, and a policy that earns them.

    Attributes
    ----------
    values : ndarray of shape (states,)
    policy : ndarray of int, of shape (states,)
        The number of the row to take in each state; -1 if it has none.
    error_bound : float
        No value is further than this from the optimal one. It is 0 for a backward pass, which only rounds.
    iterations : int
    method : str
        The one that ran: "backward", "policy" or "value".
    """

    values: Floats
    policy: Ints
    error_bound: float
    iterations: int
    method: str


def solve_mdp(
    rewards: ArrayLike,
    transitions: Any,
    states: ArrayLike,
    discount: float,
    *,
    method: str = "auto",
    tolerance: float = 1e-8,
    max_iterations: int = 1_000_000,
) -> Solution:
    """Maximise the expected sum of discounted rewards.

    Each state-action pair is one row. Rows may come in any order, and states may have different numbers of them.

    Parameters
    ----------
    rewards : array_like of shape (rows,)
    transitions : array_like or sparse matrix of shape (rows, states)
        The probabilities of each row's next states. They must sum to 1 within 1e-5.
    states : array_like of int, of shape (rows,)
        The state that each row belongs to.
    discount : float
        From 0 to 1. A discount of 1 needs terminal states, which have no rows or stay for a reward of 0.
    method : {"auto", "backward", "policy", "value"}
        "backward" is one pass, for acyclic MDPs only. "auto" tries it, and else takes policy iteration.
    tolerance : float
        Iteration ends when the error bound is within this (times the largest reward, if that is below 1),
        or when only rounding is left.
    max_iterations : int

    Returns
    -------
    Solution

    Raises
    ------
    InputError
        If an argument is malformed, a state has no finite value, or "backward" meets a cycle.
    SolverError
        On reaching `max_iterations`.
    """
    if method not in METHODS:
        raise InputError(f"There is no method {method!r}. Choose from {', '.join(METHODS)}.")
    if not tolerance > 0:
        raise InputError(f"The tolerance is {tolerance}. Give a positive number.")
    mdp, order = build_mdp(rewards, transitions, states, discount)
    if method in ("auto", "backward") and (solved := solve_acyclic(mdp)):
        solution = Solution(*solved, 0.0, 1, "backward")
    elif method == "backward":
        raise InputError("The MDP has a cycle, so one backward pass cannot solve it. Leave `method` out.")
    else:
        scaled = tolerance * min(1, np.abs(mdp.rewards).max())
        solution = _iterate(mdp, "value" if method == "value" else "policy", scaled, max_iterations)
    if not np.isfinite(solution.values).all():
        raise InputError("The values overflow float64. Scale the rewards down.")
    if order is None:
        return solution
    return replace(solution, policy=np.where(solution.policy < 0, -1, order[solution.policy]))


def _iterate(mdp: Mdp, method: str, tolerance: float, max_iterations: int) -> Solution:
    episodic = mdp.discount == 1
    values, policy = _start(mdp)
    band = narrow_band(mdp) if method == "policy" else None
    sweeper = None if mdp.deterministic or band else Sweeper(mdp)
    horizon = 1 if episodic else mdp.discount / (1 - mdp.discount)
    bound, exact, stalled = np.inf, False, False
    for iteration in range(1, max_iterations + 1):
        largest = max(values.max(), -values.min())
        rounding, tie = largest * ROUNDING, largest * (EPISODIC_TIE if episodic else ROUNDING)
        previous, values = values, np.empty_like(values)
        kernels.improve(mdp, previous, values, policy, tie)
        change = values - previous
        low, high = change.min(), change.max()
        residual = max(high, -low) if episodic else (high - low) / 2
        settled = stalled or not residual > tie
        if episodic and (settled or residual * horizon <= tolerance or iteration % ENDING_CHECKS == 0):
            horizon = max(1, _ending_values(mdp.with_rewards(1.0 * ~stopping_rows(mdp)), policy).max())
        bound = float(horizon * (residual + rounding))
        if settled or bound <= tolerance:
            shift = 0 if episodic else horizon * (low + high) / 2
            values = np.where(policy < 0, 0, values + shift)
            return Solution(values, policy, bound + ROUNDING * float(abs(shift)), iteration, method)
        if method == "value":
            continue
        goal = max(tolerance / horizon, rounding)
        if sweeper and sweeper.sweep(policy, values, change.mean(), high - low, goal):
            exact = False
            continue
        # A second improvement, in place, carries news further and about halves the exact evaluations.
        # On the first, inexact values it would turn a band's states away from those already lowered.
        if exact or not band:
            kernels.improve(mdp, values, values, policy, tie)
        values = band_values(mdp, policy, band) if band else _ending_values(mdp, policy)
        stalled = exact and not (values - previous).sum() > 0  # Every true improvement raises exact values.
        exact = True
    raise SolverError(
        f"{method.capitalize()} iteration reached max_iterations={max_iterations} with an error bound of "
        f"{bound:.3g}, above the tolerance of {tolerance:.3g}. Raise either, or leave `method` out."
    )


def _start(mdp: Mdp) -> tuple[Floats, Ints]:
    """With a discount of 1, a policy that ends: improving it keeps it so, unless a cycle gains reward."""
    if mdp.discount < 1:
        return np.zeros(mdp.state_count), np.full(mdp.state_count, -1, np.int32)
    policy, endless = way_out(mdp)
    require_ending(endless, "no policy reaches a terminal state from it")
    return policy_values(mdp, policy), policy


def _ending_values(mdp: Mdp, policy: Ints) -> Floats:
    values = policy_values(mdp, policy)
    if mdp.discount == 1:
        require_ending(np.isinf(values), "it can reach a cycle that gains reward for ever")
    return values
