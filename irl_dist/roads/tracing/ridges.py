"""The ridges of a picture, by persistent homology.

Lower a water level over the picture, and link pixels as they emerge. The links that join two islands make a
tree of highest paths. A link that closes a ring is kept if the lake inside lies deep enough below it, which
gives a cycle for each city block. The tree's branches are then plucked, but for those that are dead ends.
"""

import numpy as np

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.compiling import kernel
from irl_dist.roads.tracing.density import ROW, Picture

MIN_END_HEIGHT = 0.1  # A dead end must stand this high …
MIN_END_PIXELS = 6  # … on this many pixels of crest, which the blur of a passing street does not give.
MIN_DEPTH = 0.09  # How far a block must sink below the lowest street around it.


def find_ridges(picture: Picture) -> Ints:
    """The pairs of neighbouring pixels, by position in the picture, that lie on a ridge."""
    pixel, height, is_crest = picture
    count = len(pixel)
    # `count` stands for any pixel below the floor, and for any square that has one as a corner.
    right, above, left, below = (_find(pixel, pixel + step) for step in (1, ROW, -1, -ROW))
    ground = np.append(height, 0).astype(np.float64)
    corners = np.stack([np.arange(count), right, above, np.append(right, count)[above]])
    square = np.append(np.where((corners < count).all(axis=0), corners[0], count), count)
    bottom = np.append(ground[corners].min(axis=0), 0)

    across, upward = np.flatnonzero(right < count), np.flatnonzero(above < count)
    one, other = np.concatenate([across, upward]), np.concatenate([right[across], above[upward]])
    far_side = np.concatenate([below[across], left[upward]])
    low, high = np.minimum(ground[one], ground[other]), np.maximum(ground[one], ground[other])
    order = np.argsort(-(low + 1e-9 * high))  # Of a pixel's links, the steepest way up comes first.
    one, other, far_side, low = one[order], other[order], far_side[order], low[order]

    _, joins = _join_in_order(one, other, ground)
    rings = np.flatnonzero(~joins)[::-1]
    lake, _ = _join_in_order(square[one[rings]], square[far_side[rings]], -bottom)
    joins[rings[low[rings] - bottom[lake] > MIN_DEPTH]] = True
    links = np.column_stack([one[joins], other[joins]])
    return links[_without_twigs(links, is_crest & (height > MIN_END_HEIGHT))]


def _find(pixel: Ints, wanted: Ints) -> Ints:
    place = np.searchsorted(pixel, wanted)
    return np.where(np.append(pixel, -1)[place] == wanted, place, len(pixel))


@kernel
def _join_in_order(one: Ints, other: Ints, height: Floats) -> tuple[Ints, Bools]:
    """For each link in turn: the lower summit of the sets at its ends, and whether those sets were two."""
    summit = np.arange(len(height))
    lower, joins = np.empty(len(one), np.int64), np.empty(len(one), np.bool_)
    for link in range(len(one)):
        first, second = one[link], other[link]
        while summit[first] != first:
            summit[first] = summit[summit[first]]
            first = summit[first]
        while summit[second] != second:
            summit[second] = summit[summit[second]]
            second = summit[second]
        if height[first] < height[second]:
            first, second = second, first
        summit[second] = first
        lower[link], joins[link] = second, first != second
    return lower, joins


def _without_twigs(links: Ints, is_high: Bools) -> Bools:
    """Which links are left when each branch is plucked from its tip until it proves to be a dead end."""
    degree = np.bincount(links.ravel(), minlength=len(is_high))
    # The sum of a leaf's link numbers is its one link.
    link_sum = np.bincount(links.ravel(), np.arange(len(links)).repeat(2), len(is_high)).astype(np.int64)
    high_behind = np.zeros(len(is_high), np.int64)
    is_left = np.ones(len(links), np.bool_)
    leaves = np.flatnonzero(degree == 1)
    while len(leaves):
        plucked = link_sum[leaves]
        stems = links[plucked].sum(axis=1) - leaves
        is_left[plucked] = False
        np.subtract.at(degree, stems, 1)
        np.subtract.at(link_sum, stems, plucked)
        np.maximum.at(high_behind, stems, high_behind[leaves] + is_high[leaves])
        leaves = np.sort(stems[(degree[stems] == 1) & (high_behind[stems] < MIN_END_PIXELS)])
        leaves = leaves[np.diff(leaves, prepend=-1) > 0]
    return is_left
