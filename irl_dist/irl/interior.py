"""Rank IRL's primal by an interior-point method, for programmes too ill-conditioned for pairwise moves.

Clarabel is called directly, because importing cvxpy takes longer than most of these solves.
"""

import clarabel
import numpy as np
from scipy.sparse import block_array, csr_array, diags_array, eye_array

from irl_dist.irl.programme import Answer, Programme


def solve_interior(programme: Programme, scale: float) -> Answer:
    """`scale` is a rough optimum, to which the solver's tolerances are then relative."""
    count, width, groups = len(programme.row), programme.features.shape[1], len(programme.group_start) - 1
    # The variables are the weights, the thresholds and the slacks; each row is at most its limit.
    sides = diags_array(programme.sign)
    scores = sides @ programme.features[programme.row] / scale
    thresholds = sides @ eye_array(groups, format="csr")[programme.group]
    rises = eye_array(groups - 1, groups, k=1) - eye_array(groups - 1, groups)
    rows = block_array(
        [
            [-scores, thresholds, -eye_array(count)],
            [None, None, -eye_array(count)],
            [None, rises, None],
            [-eye_array(width + 1, width, k=-1), None, None],
        ],
        format="csc",
    )
    linear = 2 * count + groups - 1
    limits = np.r_[np.zeros(linear), 1, np.zeros(width)]
    costs = np.r_[np.zeros(width), np.tile([-1, 1], groups // 2), np.full(count, programme.c)]
    cones = [clarabel.NonnegativeConeT(linear), clarabel.SecondOrderConeT(width + 1)]
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_threads = False, 1
    no_square = csr_array((len(costs), len(costs))).tocsc()
    found = clarabel.DefaultSolver(no_square, costs, rows, limits, cones, settings).solve()
    solved = found.status == clarabel.SolverStatus.Solved
    return Answer(np.array(found.x[:width]), -found.obj_val_dual * scale, solved)
