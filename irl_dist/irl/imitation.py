"""The paper's baselines, which learn from an expert alone and solve the MDP at every iteration."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, hstack

from irl_dist.arrays import Floats, Ints
from irl_dist.errors import InputError
from irl_dist.irl.programme import OverlappingRanks, length
from irl_dist.irl.rank import fit_rank_irl
from irl_dist.mdp import feature_expectations, solve_mdp
from irl_dist.mdp.checks import as_floats, as_matrix
from irl_dist.mdp.model import check_dynamics

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Imitation:
    """A reward that was learned from an expert.

    Attributes
    ----------
    weights : ndarray of shape (features,)
    history : ndarray of shape (iterations, features)
        Every weight vector that was tried.
    gap : float
        What was left to gain at the end, as a share; each method's `tolerance` says of what.
    converged : bool
        Whether the gap is within the tolerance.
    """

    weights: Floats
    history: Floats
    gap: float
    converged: bool


def fit_apprenticeship(
    features: Any,
    transitions: Any,
    states: ArrayLike,
    expert: ArrayLike,
    discount: float,
    start: ArrayLike,
    *,
    seed: int = 0,
    tolerance: float = 0.01,
    max_iterations: int = 200,
) -> Imitation:
    """Abbeel and Ng's (2004) apprenticeship learning, in its maximum-margin form, from a random policy.

    Each iteration separates the expert from all policies so far, and adds the best policy for those weights.
    The weights returned are those whose policy came nearest to the expert.

    Parameters
    ----------
    features : array_like or sparse matrix of shape (rows, features)
    transitions, states, discount
        The MDP, as for `solve_mdp`: one row for each state-action pair.
    expert : array_like of shape (features,)
        The expert's feature expectations.
    start : array_like of shape (states,)
        The probability of starting in each state.
    seed : int
        Of the first policy.
    tolerance : float
        It ends when the margin can shrink by no more than this times the length of `expert`.
    max_iterations : int
        Reaching it logs a warning, and leaves `converged` false.

    Returns
    -------
    Imitation

    Raises
    ------
    InputError
        If an argument is malformed, or the random policy already matches the expert.
    """
    matrix, target, expectations = _prepare(features, transitions, states, expert, discount, start)
    _require_limits(tolerance, max_iterations)
    seen = [expectations(matrix, _random_policy(transitions, states, discount, seed))]
    history: list[Floats] = []
    gap = np.inf
    while gap > tolerance and len(history) < max_iterations:
        try:
            fit = fit_rank_irl([target, *seen], [1] + [2] * len(seen), tolerance=1e-3)
        except OverlappingRanks:  # A mixture of the policies matches the expert.
            gap = 0.0
            break
        history.append(fit.weights)
        seen.append(expectations(matrix, solve_mdp(matrix @ fit.weights, transitions, states, discount).policy))
        gap = (fit.optimum - max(float(fit.weights @ (target - seen[-1])), 0)) / length(target)
    if not history:
        raise InputError("A random policy has the expert's feature expectations. Give features that differ.")
    nearest = np.linalg.norm(np.array(seen[1:]) - target, axis=1).argmin()
    return _result("Apprenticeship learning", history[nearest], history, gap, tolerance)


def fit_max_margin_planning(
    features: Any,
    transitions: Any,
    states: ArrayLike,
    expert: ArrayLike,
    discount: float,
    start: ArrayLike,
    loss: ArrayLike,
    *,
    regularisation: float = 1.0,
    tolerance: float = 0.01,
    max_iterations: int = 500,
) -> Imitation:
    """Maximum margin planning (Ratliff, Bagnell and Zinkevich, 2006).

    The weights minimise regularisation |w|^2 / 2 + max over policies of (w.features + loss) - w.expert. The
    method is Frank-Wolfe on the dual, which needs no step size.

    Parameters
    ----------
    features : array_like or sparse matrix of shape (rows, features)
    transitions, states, discount
        The MDP, as for `solve_mdp`: one row for each state-action pair.
    expert : array_like of shape (features,)
        The expert's feature expectations.
    start : array_like of shape (states,)
        The probability of starting in each state.
    loss : array_like of shape (rows,)
        How unlike the expert each state-action pair is.
    regularisation : float
        Positive.
    tolerance : float
        It ends when the duality gap is within this times the first one.
    max_iterations : int
        Reaching it logs a warning, and leaves `converged` false.

    Returns
    -------
    Imitation

    Raises
    ------
    InputError
        If an argument is malformed.
    """
    matrix, target, expectations = _prepare(features, transitions, states, expert, discount, start)
    _require_limits(tolerance, max_iterations)
    losses = as_floats(loss, "losses")
    if losses.shape != matrix.shape[:1] or not regularisation > 0:
        raise InputError(
            f"The losses have shape {losses.shape}, and the regularisation is {regularisation}. Give "
            f"{matrix.shape[0]} losses, one for each state-action pair, and a positive regularisation."
        )
    with_loss = csr_array(hstack([matrix, csr_array(losses[:, None])]))

    def worst_rival(weights: Floats) -> Floats:
        policy = solve_mdp(matrix @ weights + losses, transitions, states, discount).policy
        return expectations(with_loss, policy)

    mixture = worst_rival(np.zeros_like(target))  # Its feature expectations, then its loss.
    history: list[Floats] = []
    gaps = []
    for _ in range(max_iterations):
        history.append((target - mixture[:-1]) / regularisation)
        towards = worst_rival(history[-1]) - mixture
        gaps.append(max(history[-1] @ towards[:-1] + towards[-1], 0))
        if gaps[-1] <= tolerance * gaps[0]:
            break
        curvature = length(towards[:-1]) ** 2 / regularisation
        mixture += towards * gaps[-1] / max(curvature, gaps[-1])
    best = int(np.argmin(gaps))
    return _result("Maximum margin planning", history[best], history, gaps[best] / (gaps[0] or 1), tolerance)


def _prepare(
    features: Any, transitions: Any, states: ArrayLike, expert: ArrayLike, discount: float, start: ArrayLike
) -> tuple[csr_array, Floats, Callable[[csr_array, Ints], Floats]]:
    matrix, target = as_matrix(features, "features"), as_floats(expert, "expert's feature expectations")
    if matrix.shape != (np.size(states), target.size) or target.ndim != 1 or not target.any():
        raise InputError(
            f"The features have shape {matrix.shape}, and the expert's expectations {target.shape}. "
            f"Give one row for each of {np.size(states)} state-action pairs, and one expectation for each "
            "column, not all 0."
        )

    def expectations(counted: csr_array, policy: Ints) -> Floats:
        return feature_expectations(counted, transitions, states, policy, discount, start)

    return matrix, target, expectations


def _random_policy(transitions: Any, states: ArrayLike, discount: float, seed: int) -> Ints:
    matrix, owners = check_dynamics(transitions, states, discount)
    shuffled = np.random.default_rng(seed).permutation(len(owners))
    acting, first = np.unique(owners[shuffled], return_index=True)
    policy = np.full(matrix.shape[1], -1)
    policy[acting] = shuffled[first]
    return policy


def _require_limits(tolerance: float, max_iterations: int) -> None:
    if not (tolerance > 0 and max_iterations > 0):
        raise InputError(f"tolerance={tolerance} and max_iterations={max_iterations} must both be positive.")


def _result(method: str, weights: Floats, history: list[Floats], gap: float, tolerance: float) -> Imitation:
    if gap > tolerance:
        log.warning("%s stopped after %d iterations with a gap of %.3g.", method, len(history), gap)
    return Imitation(weights, np.array(history), float(gap), bool(gap <= tolerance))
