"""Rank IRL's dual, solved by moves between pairs of constraints (pairs.py) and on whole faces (face.py).

Each constraint has a signed multiplier u, in [0, C] under a b and in [-C, 0] under an a. The dual minimises
|v|, where v = sum u x. The surplus after a group is the running sum of u, less 1 after a b; it must not be
negative, and ends at 0. Then w = v / |v|, and |v| is the optimum.

Raising one multiplier and lowering another by as much keeps the total, and such moves reach every feasible
point. They see only differences of rows, so sparse features need no centring. No move calls BLAS. If the
moves have not closed the duality gap in half the time of an interior-point solve, that takes over.

It stops when |v|, less the objective of w with its best thresholds, is within the tolerance times |v|, or v is 0.
"""

from itertools import count

import numpy as np

from irl_dist.arrays import Floats, Ints
from irl_dist.irl.face import descend_face
from irl_dist.irl.pairs import ON_BOUND, Dual, sweep
from irl_dist.irl.programme import Answer, Programme, length
from irl_dist.mdp.checks import frozen, unsigned

# Work is counted in stored entries visited, never in seconds, so that a fit repeats exactly.
ROW_WORK = 10  # What a move costs besides its entries.
CHECK_WORK = 30_000  # What checking the gap costs besides its entries.
# These were fitted to timings of thirteen programmes, from 100 x 5 to 15,000 x 1,300.
INTERIOR_SWEEPS, INTERIOR_CHECKS = 11, 10  # What an interior-point solve costs besides its dense systems,
DENSE_WORK, SPARSE_WORK = 0.03, 1.7  # and what one product in building or solving those costs, over all its steps.
PATIENCE = 0.5  # The share of that cost which the moves get. Those that need more mostly need many times more.
FIRST_FACE_CHECK = 5  # Before this, too many multipliers still move on or off their bounds.


def solve_dual(programme: Programme, tolerance: float) -> Answer:
    """Stops when the gap is within `tolerance` times the optimum, or the optimum is shown to be 0."""
    features, row = programme.features, programme.row
    u, surplus = _feasible_start(programme)
    bounds = np.minimum(programme.sign, 0) * programme.prices, np.maximum(programme.sign, 0) * programme.prices
    arrays = unsigned(features.indptr), unsigned(features.indices), frozen(features.data, np.float64)
    dual = Dual(*arrays, row, programme.group, *bounds, u, surplus, np.zeros((features.shape[1], 2)))
    transposed, work = features.T, np.diff(features.indptr)[row] + ROW_WORK
    sweep_work, spent, budget = int(work.sum()), 0, PATIENCE * _interior_work(work, *features.shape)
    for check in count():
        v = dual.spread[:, 0] = transposed @ np.bincount(row, u)
        if programme.shows_overlap(v):
            return Answer(v, 0.0, True)
        norm, scores = length(v) or 1, (features @ v)[row]
        thresholds = programme.best_thresholds(scores)
        if programme.is_solved(v / norm, programme.objective(scores, thresholds) / norm, norm, tolerance):
            break
        if spent > budget:
            from irl_dist.irl.interior import solve_interior

            return solve_interior(programme, tolerance)
        active = _unsettled(dual, scores - thresholds[programme.group])
        # Weight moves within blocks of groups that share a threshold, or have a surplus between them.
        parted = (thresholds[:-1] > thresholds[1:]) & (surplus[:-1] <= 0)
        block_start = np.searchsorted(active, programme.group_start[np.r_[True, parted, True]])
        # Sweep for at least as long as a check takes, and for longer as the solve goes on.
        allowance = sweep_work + CHECK_WORK + spent // 8
        sweeps = min(1 + allowance // (int(work[active].sum()) + 1), 10 * (check + 1))
        sweep(dual, active, block_start, sweeps, check)
        spent += allowance
        if check >= FIRST_FACE_CHECK and check % 2:
            descend_face(dual, features, steps=3 * check)
    return Answer(v, norm, True)


def _interior_work(work: Ints, demonstrators: int, width: int) -> float:
    """About what an interior-point solve costs, given the work of a move on each constraint."""
    side = min(demonstrators, width)
    building = min(SPARSE_WORK * (np.minimum(work, side).astype(float) ** 2).sum(), DENSE_WORK * len(work) * side**2)
    solving = DENSE_WORK * side**2 * width
    return float(INTERIOR_SWEEPS * int(work.sum()) + INTERIOR_CHECKS * CHECK_WORK + building + solving)


def _unsettled(dual: Dual, heights: Floats) -> Ints:
    """The constraints that are no further from their threshold than the furthest with a wrong multiplier."""
    room = np.where(heights < 0, dual.highest - dual.u, dual.u - dual.lowest)
    distances = np.abs(heights)
    return np.flatnonzero(distances <= distances[room > ON_BOUND].max(initial=0))


def _feasible_start(programme: Programme) -> tuple[Floats, Floats]:
    """Equal multipliers within a group. A middle rank has as much under its a as under its b.

    If every group's empty rows can carry its whole weight, they do: v is then 0, and nothing is left to solve.
    """
    mass = np.minimum(1, programme.c * programme.sizes)
    surplus = np.where(np.arange(len(mass)) % 2, 1 - mass, 0.0)
    surplus[-1] = 0
    suffices = (np.diff(programme.features.indptr)[programme.row] == 0) & (programme.prices >= mass[programme.group])
    shares = suffices if suffices.sum() == len(mass) else programme.copies / programme.sizes[programme.group]
    return programme.sign * np.minimum(mass[programme.group] * shares, programme.prices), surplus
