"""Ridges of pixels as smooth streets that meet at single junctions."""

import numpy as np
import shapely
from scipy.sparse import coo_array

from irl_dist.arrays import Ints
from irl_dist.roads.components import components
from irl_dist.roads.geometry import Places
from irl_dist.roads.reading.geofile import Shapes

SMOOTHING_ROUNDS = 20  # Enough to take the steps out of a diagonal of pixels, and the wobble out of a wide road.
JUNCTION_M = 25.0  # Forks closer than this are one junction.
MIN_DEAD_END_M = 50.0  # Fixes on a shorter one are within the matcher's reach of the street that it leaves.
SIMPLIFY_M = 3.0  # Well within the error of a fix.


def trace_streets(place: Places, links: Ints) -> Shapes:
    """Lines in metres from junction to junction. `links` holds pairs of rows of `place`."""
    used, links = np.unique(links, return_inverse=True)
    place = place[used]
    one, other = links.T
    neighbours = coo_array((np.ones(2 * len(links)), (links.ravel(), links[:, ::-1].ravel()))).tocsr()
    degree = neighbours.sum(axis=1)
    for _ in range(SMOOTHING_ROUNDS):
        place = (place + neighbours @ place / degree) / 2
    ends = np.stack([place[one], place[other]], axis=1)
    streets = _merged(shapely.linestrings(ends.real, ends.imag))
    node = end_nodes(streets)[1]
    is_dead_end = (np.bincount(node.ravel())[node] == 1).any(axis=0)
    streets = _merged(streets[~is_dead_end | (shapely.length(streets) >= MIN_DEAD_END_M)])
    return shapely.simplify(_with_single_junctions(streets), SIMPLIFY_M) if len(streets) else streets


def end_nodes(streets: Shapes) -> tuple[Places, Ints]:
    """The places at which streets end, and the number of each street's first and last."""
    ends = np.stack([shapely.get_coordinates(shapely.get_point(streets, end)) @ (1, 1j) for end in (0, -1)])
    return np.unique(ends, return_inverse=True)


def _merged(lines: Shapes) -> Shapes:
    return shapely.get_parts(shapely.line_merge(shapely.multilinestrings(lines))) if len(lines) else lines


def _with_single_junctions(streets: Shapes) -> Shapes:
    place, node = end_nodes(streets)
    is_short = shapely.length(streets) < JUNCTION_M
    junction = components(node[0, is_short], node[1, is_short], len(place))
    centre = np.column_stack([np.bincount(junction, axis) / np.bincount(junction) for axis in (place.real, place.imag)])
    streets, (tail, head) = streets[~is_short], junction[node[:, ~is_short]]
    points, street = shapely.get_coordinates(streets, return_index=True)
    is_first, is_last = np.diff(street, prepend=-1) != 0, np.diff(street, append=-1) != 0
    points[is_first], points[is_last] = centre[tail], centre[head]
    # Ridges bend towards a junction's busiest corner; a street runs straight into it.
    to_end_m = np.minimum(*(np.hypot(*(points - centre[end[street]]).T) for end in (tail, head)))
    is_kept = is_first | is_last | (to_end_m > JUNCTION_M)
    streets = shapely.linestrings(points[is_kept], indices=street[is_kept])
    return streets[shapely.length(streets) > 0]
