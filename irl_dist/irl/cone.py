"""Rank IRL's primal as a cone programme in cvxpy: the reference for the dual solver."""

import cvxpy as cp
import numpy as np

from irl_dist.errors import SolverError
from irl_dist.irl.programme import Answer, Programme


def solve_cone(programme: Programme, solver: str) -> Answer:
    weights = cp.Variable(programme.features.shape[1])
    thresholds = cp.Variable(len(programme.group_start) - 1)
    slacks = cp.Variable(len(programme.row), nonneg=True)
    heights = programme.features[programme.row] @ weights - thresholds[programme.group]
    problem = cp.Problem(
        cp.Maximize(cp.sum(thresholds[::2] - thresholds[1::2]) - programme.c * cp.sum(slacks)),
        [cp.multiply(programme.sign, heights) >= -slacks, cp.diff(thresholds) <= 0, cp.norm(weights) <= 1],
    )
    try:
        problem.solve(solver=solver.upper())
    except cp.SolverError as error:
        raise SolverError(f"{solver} failed on this programme: {error} Try solver='dual'.") from error
    if weights.value is None:
        raise SolverError(f"{solver} ended with the status {problem.status}. Try solver='dual'.")
    return Answer(np.asarray(weights.value), float(problem.value), problem.status == cp.OPTIMAL)
