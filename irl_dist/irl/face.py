"""Moves all of the dual's free multipliers at once.

Pairwise moves soon find which multipliers lie off their bounds, but settle their values slowly. Conjugate
gradients do that several times faster. A block is a run of groups with a surplus between them, and
keeps its sum.
"""

import numpy as np
from scipy.sparse import csr_array

from irl_dist.arrays import Floats, Ints
from irl_dist.irl.pairs import ON_BOUND, Dual
from irl_dist.irl.programme import length

GAIN = 1e-3  # Cutting the residual further is wasted, since clipping to the bounds undoes it.


def descend_face(dual: Dual, features: csr_array, steps: int) -> None:
    free = np.flatnonzero((dual.u > dual.lowest + ON_BOUND) & (dual.u < dual.highest - ON_BOUND))
    if not len(free):
        return
    block = np.r_[0, np.cumsum(dual.surplus[:-1] <= 0)][dual.group[free]]
    rows, place = np.unique(dual.row[free], return_inverse=True)
    face, u, v = features[rows], dual.u[free], dual.spread[:, 0]
    down, up = dual.lowest[free] - u, dual.highest[free] - u
    change = np.clip(_conjugate_gradients(face, place, block, v, steps), down, up)
    # Clipping changes a block's sum, which is restored in proportion to the room left.
    excess = np.bincount(block, change)[block]
    room = np.minimum(np.where(excess > 0, change - down, up - change), np.abs(change) + np.abs(u))
    change -= excess * room / np.maximum(np.bincount(block, room)[block], ON_BOUND)
    gained = np.cumsum(np.bincount(dual.group[free], change, len(dual.surplus))) * (dual.surplus > 0)
    allowed = (dual.surplus[gained < 0] / -gained[gained < 0]).min(initial=1)
    shift = face.T @ np.bincount(place, change)
    step = np.clip(-np.einsum("i,i", v, shift) / (length(shift) ** 2 or 1), 0, allowed)
    dual.u[free] += step * change
    dual.surplus[:] = np.maximum(dual.surplus + step * gained, 0)


def _conjugate_gradients(face: csr_array, place: Ints, block: Ints, v: Floats, steps: int) -> Floats:
    """The change that shortens v most if there were no bounds. `place` is each multiplier's row of `face`."""
    sizes, transposed = np.bincount(block)[block], face.T

    def centred_scores(vector: Floats) -> Floats:
        scores = (face @ vector)[place]
        return scores - np.bincount(block, scores)[block] / sizes

    change, residual = np.zeros(len(place)), -centred_scores(v)
    direction, first = residual, length(residual)
    for _ in range(steps):
        shift = transposed @ np.bincount(place, direction)
        size, reach = length(residual), length(shift)
        if size <= GAIN * first or not reach:
            break
        change += (size / reach) ** 2 * direction
        residual = residual - (size / reach) ** 2 * centred_scores(shift)
        direction = residual + (length(residual) / size) ** 2 * direction
    return change
