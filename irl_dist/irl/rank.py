"""Rank IRL (Castro, Li and Zhang): the linear reward that best separates ranks of demonstrators."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from irl_dist.arrays import Floats
from irl_dist.errors import InputError, SolverError
from irl_dist.irl.dual import solve_dual
from irl_dist.irl.programme import OverlappingRanks, build_programme, length

log = logging.getLogger(__name__)

TOLERANCE = 1e-5
SOLVERS = ("dual", "ecos", "clarabel")


@dataclass(frozen=True)
class RankFit:
    weights: Floats  # One for each feature; of length 1.
    thresholds: Floats  # (k - 1) x 2: rank j scores at least b_j = [j - 1, 0], rank j + 1 at most a_j.
    slacks: Floats  # For each demonstrator, how far its score lies outside its rank's thresholds.
    optimum: float  # The sum of margins less C times the slack; from the dual, this is the length of v.
    gap: float  # `optimum` less the objective of these weights, thresholds and slacks.
    status: str  # "optimal", or "inaccurate" if the solver stopped short of its tolerance.
    c: float  # The price of slack, also where `nu` set it.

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

    `features` has one dense or sparse row for each demonstrator, and `ranks` run from 1, the best. `c` is the
    price of slack. In its place, `nu` = 1 / (c n) is about the share of a rank allowed inside the margin,
    where n is the smaller of the first and last ranks' sizes. The dual solver stops when the gap is within
    `tolerance` times the optimum; "ecos" and "clarabel" solve the primal through cvxpy.

    Raises `OverlappingRanks` if the optimum is 0.
    """
    if solver not in SOLVERS:
        raise InputError(f"There is no solver {solver!r}. Choose from {', '.join(SOLVERS)}.")
    if not 0 < tolerance < 1:
        raise InputError(f"tolerance={tolerance} is no share of the optimum. Give a number between 0 and 1.")
    programme = build_programme(features, ranks, c, nu)
    if solver == "dual":
        direction, optimum, converged = solve_dual(programme, tolerance)
    else:
        from irl_dist.irl.cone import solve_cone

        direction, optimum, converged = solve_cone(programme, solver)
    weights = direction / (length(direction) or 1)
    scores = (programme.features @ weights)[programme.row]
    thresholds = programme.best_thresholds(scores)
    objective = programme.objective(scores, thresholds)
    if converged and (optimum <= programme.least_optimum or objective <= programme.resolution):
        raise OverlappingRanks(
            f"The ranks overlap: at C={programme.c:.4g} no reward separates them, so the optimum is 0 and "
            "weights would mean nothing. Allow more slack (a smaller c, a larger nu), prune, or add features."
        )
    if not objective > 0:
        raise SolverError(
            f"At C={programme.c:.4g} the solver stopped before it could separate the ranks or show that they "
            "overlap. Allow more slack (a smaller c, a larger nu), or bring the features to similar scales."
        )
    slacks = np.bincount(programme.row, programme.slacks(scores, thresholds)).astype(np.float64)
    gap = max(optimum - objective, 0.0)
    if not converged:
        log.warning("Rank IRL stopped short of its tolerance: the gap is %.3g of %.3g.", gap, optimum)
    status = "optimal" if converged else "inaccurate"
    return RankFit(weights, thresholds.reshape(-1, 2), slacks, optimum, gap, status, programme.c)
