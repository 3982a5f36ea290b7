"""Rank IRL's primal as a cone programme in cvxpy: the reference for the dual solver.

These solvers stop on absolute errors, so the programme is posed in units in which its optimum is not small. Scores
are measured in a unit t, and a feature whose extent e is above t gets the variable w e / t. The first t is the largest
extent. While the optimum is a small share of t, t falls, as far as the least extent.
"""

import warnings

import cvxpy as cp
import numpy as np

from irl_dist.errors import InputError, SolverError
from irl_dist.irl.programme import Answer, Programme

WELL_SCALED = 1e-3  # The least optimum, in units of t, of which the solvers' error of 1e-8 leaves five digits.
STEEPEST_FALL = 1e-4  # Of t in one step. An optimum far below this may be nothing but that error.


def solve_cone(programme: Programme, solver: str) -> Answer:
    if solver == "ecos" and cp.ECOS not in cp.installed_solvers():
        raise InputError(
            'solver="ecos" needs ECOS, which is not installed. Run `pip install ".[ecos]"` in irl-dist\'s folder, '
            'which may need a C compiler, or give solver="clarabel".'
        )
    extents = programme.extents[programme.extents > 0]
    unit, finest = (extents.max(), extents.min()) if len(extents) else (1.0, 1.0)
    while (answer := solve_in_unit(programme, solver, unit)).optimum < WELL_SCALED * unit and unit > finest:
        unit = max(finest, answer.optimum, STEEPEST_FALL * unit)
    overlaps = unit == finest and answer.optimum <= programme.least_margin * unit
    return answer._replace(optimum=0.0) if overlaps else answer


def solve_in_unit(programme: Programme, solver: str, unit: float) -> Answer:
    """One call of the solver, with scores measured in `unit`."""
    shrinkage = unit / np.maximum(programme.extents, unit)
    scaled = cp.Variable(len(shrinkage))
    thresholds = cp.Variable(len(programme.group_start) - 1)
    slacks = cp.Variable(len(programme.row), nonneg=True)
    heights = (programme.features[programme.row] * (shrinkage / unit)).tocsr() @ scaled - thresholds[programme.group]
    problem = cp.Problem(
        cp.Maximize(cp.sum(thresholds[::2] - thresholds[1::2]) - programme.prices @ slacks),
        [
            cp.multiply(programme.sign, heights) >= -slacks,
            cp.diff(thresholds) <= 0,
            cp.norm(cp.multiply(shrinkage, scaled)) <= 1,
        ],
    )
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # The fit's status tells of inaccuracy.
            problem.solve(solver=solver.upper())
    except cp.SolverError as error:
        raise SolverError(f"{solver} failed on this programme: {error} Try solver='dual'.") from error
    if scaled.value is None:
        raise SolverError(f"{solver} ended with the status {problem.status}. Try solver='dual'.")
    return Answer(shrinkage * scaled.value, unit * float(problem.value), problem.status == cp.OPTIMAL)
