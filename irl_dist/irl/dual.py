"""Rank IRL's dual, solved by moving weight between pairs of constraints.

Each constraint has a signed multiplier u, in [0, C] under a b and in [-C, 0] under an a. The dual minimises
|v|, where v = sum u x. The surplus after a group is the running sum of u, less 1 after a b; it must not be
negative, and ends at 0. Then w = v / |v|, and |v| is the optimum.

Raising one multiplier and lowering another by as much keeps the total, and such moves reach every feasible
point. They see only differences of rows, so sparse features need no centring. No step calls BLAS, whose
sums depend on the number of threads.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np
from numba import njit

from irl_dist.arrays import Floats, Ints
from irl_dist.irl.programme import Programme
from irl_dist.mdp.checks import frozen, unsigned

NO_MARGIN = 1e-7  # An optimum below this share of a typical row's length is rounding: the ranks overlap.
GAP_FLOOR = 1e-10  # Share of a typical row's length below which float64 cannot show a gap.
MAX_CHECKS = 400


class Dual(NamedTuple):
    row_start: Ints
    column: Ints
    value: Floats
    row: Ints
    lowest: Floats  # Each multiplier's lower bound; the upper one is C higher.
    c: float
    u: Floats
    surplus: Floats
    v: Floats
    scratch: Floats  # One row, spread out; zero between moves.


def length(vector: Floats) -> float:
    return sqrt(np.einsum("i,i", vector, vector))


def solve_dual(programme: Programme, tolerance: float) -> tuple[Floats, bool]:
    """The vector v, zero if the ranks overlap, and whether the relative gap came within the tolerance."""
    features, row, group = programme.features, programme.row, programme.group
    demonstrators, width = features.shape
    u, surplus = _feasible_start(programme)
    lowest = np.minimum(programme.sign, 0) * programme.c
    arrays = unsigned(features.indptr), unsigned(features.indices), frozen(features.data, np.float64)
    dual = Dual(*arrays, row, lowest, programme.c, u, surplus, np.zeros(width), np.zeros(width))
    typical = length(features.data) / sqrt(demonstrators)
    transposed = features.T
    for check in range(MAX_CHECKS):
        dual.v[:] = transposed @ np.bincount(row, u, demonstrators)
        norm = length(dual.v)
        if norm <= NO_MARGIN * typical:
            return np.zeros(width), True
        scores = (features @ dual.v)[row]
        thresholds = programme.best_thresholds(scores)
        if norm - programme.objective(scores, thresholds) / norm <= tolerance * norm + GAP_FLOOR * typical:
            return dual.v, True
        # A multiplier that rests on the bound its score calls for, with room to spare, sits out.
        height = scores - thresholds[group]
        misplaced = np.where(height < 0, u < lowest + programme.c, u > lowest)
        active = np.flatnonzero(np.abs(height) <= np.abs(height[misplaced]).max(initial=0))
        active = active[np.lexsort((scores[active], group[active]))]
        active_start = np.searchsorted(group[active], np.arange(len(programme.group_start)))
        sweeps = 1 + (check * (len(row) + 500)) // max(len(active), 1)
        _sweep(dual, active, active_start, scores, min(sweeps, 5000))
    return dual.v, False


def _feasible_start(programme: Programme) -> tuple[Floats, Floats]:
    """Equal multipliers within a group. A middle rank has as much under its a as under its b."""
    sizes = np.diff(programme.group_start)
    mass = np.minimum(1, programme.c * sizes)
    surplus = np.where(np.arange(len(sizes)) % 2, 1 - mass, 0.0)
    surplus[-1] = 0
    each = np.minimum(1 / sizes, programme.c)
    return programme.sign * each[programme.group], surplus


@njit(cache=True, nogil=True)
def _sweep(dual: Dual, active: Ints, active_start: Ints, scores: Floats, sweeps: int) -> None:
    """Pair the lowest scores that can rise with the highest that can fall, within and between groups."""
    groups = len(dual.surplus)
    for sweep in range(sweeps):
        if sweep:
            for group in range(groups):
                _rescore(dual, active[active_start[group] : active_start[group + 1]], scores)
        for rising in range(groups):
            for falling in range(groups - 1, -1, -1):
                room = np.inf  # Weight moves to a later group only as far as the surplus between allows.
                for between in range(falling, rising):
                    room = min(room, dual.surplus[between])
                if room <= 0:
                    break
                moved = 0.0
                low, high = active_start[rising], active_start[falling + 1] - 1
                while low < active_start[rising + 1] and high >= active_start[falling] and moved < room:
                    up, down = active[low], active[high]
                    if scores[up] >= scores[down]:
                        break
                    up_room = dual.lowest[up] + dual.c - dual.u[up]
                    down_room = dual.u[down] - dual.lowest[down]
                    limit = min(up_room, down_room, room - moved)
                    step = _move(dual, dual.row[up], dual.row[down], limit) if limit > 0 else 0.0
                    dual.u[up] = dual.lowest[up] + dual.c if step >= up_room else dual.u[up] + step
                    dual.u[down] = dual.lowest[down] if step >= down_room else dual.u[down] - step
                    moved = room if step >= room - moved else moved + step
                    low += step < limit or step >= up_room
                    high -= step < limit or step >= down_room
                for between in range(min(rising, falling), max(rising, falling)):
                    dual.surplus[between] += moved if rising < falling else -moved


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _rescore(dual: Dual, members: Ints, scores: Floats) -> None:
    """Update these constraints' scores and sort them, by Shell's method: they are nearly in order."""
    for member in members:
        row = dual.row[member]
        score = 0.0
        for entry in range(dual.row_start[row], dual.row_start[row + 1]):
            score += dual.value[entry] * dual.v[dual.column[entry]]
        scores[member] = score
    stride = len(members)
    while stride > 1:
        stride = (stride + 1) // 3
        for last in range(stride, len(members)):
            member, place = members[last], last
            while place >= stride and scores[members[place - stride]] > scores[member]:
                members[place] = members[place - stride]
                place -= stride
            members[place] = member


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _move(dual: Dual, up: int, down: int, limit: float) -> float:
    """Add to v the multiple of row `up` less row `down`, from 0 to `limit`, that shortens it most."""
    column, value, v, scratch = dual.column, dual.value, dual.v, dual.scratch
    slope = curvature = 0.0
    for entry in range(dual.row_start[up], dual.row_start[up + 1]):
        slope -= value[entry] * v[column[entry]]
        curvature += value[entry] * value[entry]
        scratch[column[entry]] = value[entry]
    for entry in range(dual.row_start[down], dual.row_start[down + 1]):
        slope += value[entry] * v[column[entry]]
        curvature += value[entry] * (value[entry] - 2 * scratch[column[entry]])
    step = 0.0 if slope <= 0 else limit if slope >= limit * curvature else slope / curvature
    for entry in range(dual.row_start[up], dual.row_start[up + 1]):
        v[column[entry]] += step * value[entry]
        scratch[column[entry]] = 0
    for entry in range(dual.row_start[down], dual.row_start[down + 1]):
        v[column[entry]] -= step * value[entry]
    return step
