"""Rank IRL (Castro, Li and Zhang): the linear reward that best separates ranks of demonstrators."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from irl_dist.arrays import Floats
from irl_dist.errors import InputError, SolverError
from irl_dist.irl.dual import solve_dual
from irl_dist.irl.features import standardise
from irl_dist.irl.programme import (
    RESOLUTION,
    OverlappingRanks,
    Programme,
    as_ranks,
    build_programme,
    length,
    price_of_slack,
)
from irl_dist.mdp.checks import as_matrix

log = logging.getLogger(__name__)

TOLERANCE = 1e-5  # Share of the optimum. The weights are then within about 0.004, its root, of the best.
ROUGH_TOLERANCE = 0.5  # Enough to tell whether there is a margin at all.
SOLVERS = ("dual", "ecos", "clarabel")


@dataclass(frozen=True)
class RankFit:
    """The reward that Rank IRL found for k ranks.

    Attributes
    ----------
    weights : ndarray of shape (features,)
        Of length 1. A demonstrator's score is its features times these.
    thresholds : ndarray of shape (k - 1, 2)
        Row j - 1 holds b_j and a_j: but for slack, rank j scores at least b_j, and rank j + 1 at most a_j.
    slacks : ndarray of shape (demonstrators,)
        How far each score lies outside its rank's thresholds.
    optimum : float
        The greatest sum of margins, less C times the slack, that any weights reach.
    gap : float
        `optimum` less what these weights reach.
    status : str
        "optimal", or "inaccurate" if the gap is above the tolerance.
    c : float
        The price of slack, also where `nu` set it.
    """

    weights: Floats
    thresholds: Floats
    slacks: Floats
    optimum: float
    gap: float
    status: str
    c: float

    @property
    def margins(self) -> Floats:
        """b_j - a_j for each boundary; 0 where those two ranks overlap."""
        return self.thresholds[:, 0] - self.thresholds[:, 1]


def fit_rank_irl(
    features: Any,
    ranks: ArrayLike,
    c: float = 1.0,
    *,
    nu: float | None = None,
    tolerance: float = TOLERANCE,
    solver: str = "dual",
) -> RankFit:
    """Find the reward weights that put ranked demonstrators in order with the largest sum of margins.

    The programme is stated in `irl_dist.irl.programme`. With two ranks, `optimum` times `weights` is the
    difference between the means of each rank's 1 / C worst-placed members. So at `nu` = 1 it is the difference
    of the ranks' means if they are of one size; of a larger rank, only the n worst-placed count.

    Parameters
    ----------
    features : array_like or sparse matrix of shape (demonstrators, features)
        Each demonstrator's feature expectations.
    ranks : array_like of shape (demonstrators,)
        Whole numbers from 1, the best, to k. No rank may be empty.
    c : float
        The price of slack: at least 1 / n, where n is the smaller of the first and last ranks' sizes.
    nu : float, optional
        In place of `c`: 1 / (c n), which is about the share of a rank allowed inside the margin.
    tolerance : float
        The gap allowed, as a share of the optimum.
    solver : {"dual", "ecos", "clarabel"}
        The last two are references, which solve the primal through cvxpy. ECOS may need installing.

    Returns
    -------
    RankFit

    Raises
    ------
    OverlappingRanks
        If the optimum is 0: with all features on one scale, under a millionth of the distance between the first
        and last ranks' means.
    InputError
        If an argument is malformed, the programme is unbounded, or the solver is not installed.
    SolverError
        If the solver found neither weights that separate the ranks nor a proof that there are none.
    """
    if solver not in SOLVERS:
        raise InputError(f"There is no solver {solver!r}. Choose from {', '.join(SOLVERS)}.")
    if not 0 < tolerance < 1:
        raise InputError(f"tolerance={tolerance} is no share of the optimum. Give a number between 0 and 1.")
    matrix = as_matrix(features, "features")
    whole = as_ranks(ranks, matrix.shape[0])
    standard = standardise(matrix, whole)
    programme = build_programme(standard, price_of_slack(c, nu, whole))
    if solver == "dual":
        direction, optimum, converged = solve_dual(programme, tolerance)
    else:
        from irl_dist.irl.cone import solve_cone

        direction, optimum, converged = solve_cone(programme, solver)
    if optimum == 0:
        raise _overlap(programme)
    weights = direction / (length(direction) or 1)
    scores = (programme.features @ weights)[programme.row]
    thresholds = programme.best_thresholds(scores)
    objective = programme.objective(scores, thresholds)
    is_solved = converged and programme.is_solved(weights, objective, optimum, tolerance)
    if not is_solved and not objective > RESOLUTION * length(weights * programme.extents):
        raise _why_not_separated(programme, solver)
    slacks = np.bincount(programme.row, programme.slacks(scores, thresholds))[standard.row_of] * standard.unit
    thresholds = thresholds.reshape(-1, 2) * standard.unit + np.einsum("i,i", weights, standard.offsets)
    optimum, gap = max(optimum, objective) * standard.unit, max(optimum - objective, 0.0) * standard.unit
    if not is_solved:
        log.warning("Rank IRL stopped short of its tolerance: the gap is %.3g of %.3g.", gap, optimum)
    return RankFit(weights, thresholds, slacks, optimum, gap, "optimal" if is_solved else "inaccurate", programme.c)


def _overlap(programme: Programme) -> OverlappingRanks:
    return OverlappingRanks(
        f"The ranks overlap: at C={programme.c:.4g} no reward separates them by a millionth of the distance between "
        "their means, so weights would mean nothing. Allow more slack (a smaller c, a larger nu), prune, or add "
        "features."
    )


def _why_not_separated(programme: Programme, solver: str) -> Exception:
    """Features of very different scales can hide both a margin and the lack of one. On one scale they cannot."""
    if solve_dual(programme.levelled(), ROUGH_TOLERANCE).optimum == 0:
        return _overlap(programme)
    varying = np.flatnonzero(programme.extents)
    least, most = varying[programme.extents[varying].argmin()], programme.extents.argmax()
    return SolverError(
        f"At C={programme.c:.4g} rounding stopped the {solver} solver before it could separate the ranks. Feature "
        f"{most} spans {programme.extents[most] / programme.extents[least]:.3g} times as much as feature {least}. "
        "Rescale the features to similar ranges, or allow more slack (a smaller c, a larger nu)."
    )
