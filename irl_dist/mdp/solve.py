"""Optimal values and policies of finite MDPs, each with a bound on its error.

With T the Bellman operator and d = TV - V, the optimal values lie between TV + h min d and TV + h max d,
where h = discount / (1 - discount) (MacQueen's bounds). The iterative methods return the middle, and stop when
half the width is within the tolerance. With a discount of 1, h is the policy's longest expected episode.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from irl_dist.arrays import Floats, Ints
from irl_dist.errors import InputError, SolverError
from irl_dist.mdp import kernels
from irl_dist.mdp.chains import policy_values, require_ending, solve_acyclic, stopping_rows, way_out
from irl_dist.mdp.model import Mdp, build_mdp

METHODS = ("auto", "backward", "policy", "value")
ROUNDING = 4 * float(np.finfo(np.float64).eps)  # A backup's error, as a share of the largest value.
EPISODIC_TIE = 1e-12  # Share of the largest value. Rounding must not tempt a policy into a cycle worth 0.
SWEEP_GAIN = 0.03  # Sweeps under one policy end when they have cut its residual to this share.
MAX_SWEEPS = 20
SLOW_ROUNDS = 30  # After this many rounds of sweeps that fell short, exact evaluation is cheaper.

# Takes a policy, the values last backed up and their residual. Returns values, and whether they are exact.
Evaluation = Callable[[Ints, Floats, float], tuple[Floats, bool]]


@dataclass(frozen=True)
class Solution:
    values: Floats
    policy: Ints  # For each state, the number of the row to take; -1 if it has none.
    error_bound: float  # No value is further than this from the optimal one.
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

    Each state-action pair is one row: its reward, its dense or sparse row of next states' probabilities, and
    the state it belongs to. A discount of 1 needs terminal states, which have no rows or stay for 0.

    `method` is "backward" (one pass; acyclic MDPs only), "policy" or "value" iteration, or "auto". Iteration
    ends when the error bound is within `tolerance` (times the largest reward, if that is below 1) or only
    rounding is left. Raises `SolverError` at `max_iterations`.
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
    evaluate = _evaluation(mdp, method)
    values, policy = np.zeros(mdp.state_count), np.full(mdp.state_count, -1, np.int32)
    if episodic:
        policy, endless = way_out(mdp)
        require_ending(endless, "no policy reaches a terminal state from it")
        values = policy_values(mdp, policy)
    horizon = 1 if episodic else mdp.discount / (1 - mdp.discount)
    bound, exact, stalled = np.inf, False, False
    for iteration in range(1, max_iterations + 1):
        largest = max(values.max(), -values.min())
        backed_up = np.empty_like(values)
        kernels.improve(mdp, values, backed_up, policy, largest * (EPISODIC_TIE if episodic else ROUNDING))
        change = backed_up - values
        low, high = change.min(), change.max()
        residual = max(high, -low) if episodic else (high - low) / 2
        settled = stalled or not residual > ROUNDING * largest
        # Counting the steps also shows whether the policy still ends, so do it now and then.
        if episodic and (settled or residual * horizon <= tolerance or iteration % 1000 == 0):
            horizon = max(1, _ending_values(mdp.with_rewards(1.0 * ~stopping_rows(mdp)), policy).max())
        bound = horizon * (residual + ROUNDING * largest)
        if settled or bound <= tolerance:
            shift = 0 if episodic else horizon * (low + high) / 2
            return Solution(
                np.where(policy < 0, 0, backed_up + shift), policy, float(bound), iteration, method
            )
        previous, was_exact = values, exact
        values, exact = evaluate(policy, backed_up, residual)
        # Exact values rise with every true improvement.
        stalled = was_exact and exact and not (values - previous).sum() > 0
    raise SolverError(
        f"{method.capitalize()} iteration reached max_iterations={max_iterations} with an error bound of "
        f"{bound:.3g}, above the tolerance of {tolerance:.3g}. Raise either, or leave `method` out."
    )


def _ending_values(mdp: Mdp, policy: Ints) -> Floats:
    values = policy_values(mdp, policy)
    if mdp.discount == 1:
        require_ending(np.isinf(values), "it can reach a cycle that gains reward for ever")
    return values


def _evaluation(mdp: Mdp, method: str) -> Evaluation:
    """What a method does between improvements. Policy iteration only sweeps for as long as that pays."""
    slow_rounds = SLOW_ROUNDS if mdp.deterministic or mdp.discount == 1 else 0

    def evaluate(policy: Ints, values: Floats, residual: float) -> tuple[Floats, bool]:
        nonlocal slow_rounds
        if method == "value":
            return values, False
        if slow_rounds >= SLOW_ROUNDS:
            return _ending_values(mdp, policy), True
        spare = np.empty_like(values)
        for _ in range(MAX_SWEEPS):
            kernels.follow(mdp, values, spare, policy)
            values, spare = spare, values
            if np.ptp(values - spare) <= 2 * SWEEP_GAIN * residual:
                return values, False
        slow_rounds += 1
        return values, False

    return evaluate
