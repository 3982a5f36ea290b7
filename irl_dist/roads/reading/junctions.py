"""Where lines meet: by their node ids if they have any, else by their points."""

import numpy as np
import shapely

from irl_dist import ragged
from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.errors import InputError
from irl_dist.roads.components import components
from irl_dist.roads.geometry import Projection
from irl_dist.roads.reading.geofile import Shapes

SAME_POINT_DEGREES = 1e-7  # OpenStreetMap's precision, about a centimetre.
LOOSE_END_DEGREES = 4e-6  # Under half a metre: a line that ends so near another was meant to meet it.
FAR_FROM_NODE_M = 100.0  # No junction is this wide.


def points_of(shapes: Shapes) -> tuple[Floats, Floats, Ints]:
    lon, lat = shapely.get_coordinates(shapes).T
    return lon, lat, ragged.starts(shapely.get_num_coordinates(shapes))


def drawn_backwards(shapes: Shapes, tail: Ints, head: Ints) -> Bools:
    """Which lines run from v to u, judged by where the other lines of those nodes end."""
    lon, lat, point_start = points_of(shapes)
    ends = np.concatenate([point_start[:-1], point_start[1:] - 1])
    x, y = Projection.around(lon[ends], lat[ends]).to_metres(lon[ends], lat[ends])
    near = x + 1j * y  # the end that belongs to `node` if the line is drawn from u to v
    far, node = np.roll(near, len(tail)), np.concatenate([tail, head])

    # A node lies at one end of its first line: the end that its other lines also reach.
    in_file_order = np.arange(len(node)).reshape(2, -1).T.ravel()
    first = in_file_order[np.unique(node[in_file_order], return_index=True)[1]]
    near_miss_m, far_miss_m = (
        np.bincount(node, np.minimum(np.abs(near - end[first][node]), np.abs(far - end[first][node])))
        for end in (near, far)
    )
    is_sure = np.abs(near_miss_m - far_miss_m) >= np.abs(near - far)[first] / 4
    place = np.where(is_sure & (far_miss_m < near_miss_m), far[first], near[first])[node]
    drawn_m, turned_m = np.abs(near - place), np.abs(far - place)
    if np.mean(np.minimum(drawn_m, turned_m) > FAR_FROM_NODE_M) > 1 / 3:
        raise InputError(
            "Lines that share a node id do not meet. Correct u and v, or remove those columns, "
            "so that lines are joined where they share a point."
        )
    # A dead end could lie at either end of its street, so it decides only where the other node cannot.
    gain_m = (drawn_m - turned_m) * np.where(is_sure[node], 1, 1e-3)
    return (gain_m.reshape(2, -1).sum(axis=0) > 0) & (tail != head)


def join_at_shared_points(shapes: Shapes) -> tuple[Shapes, Ints]:
    """The lines, with a point added wherever another ends on them, and the node number of every point."""
    from scipy.spatial import KDTree

    points, _, loose, line = _loose_ends(shapes)
    ends = shapely.points(points[loose])
    end, touched = shapely.STRtree(shapes).query(ends, "dwithin", LOOSE_END_DEGREES)
    is_other = touched != line[end]
    order = np.argsort(touched[is_other], kind="stable")
    touched, group = np.unique(touched[is_other][order], return_inverse=True)
    shapes = shapes.copy()
    if len(touched):
        targets = shapely.multipoints(ends[end[is_other][order]], indices=group)
        shapes[touched] = shapely.snap(shapes[touched], targets, LOOSE_END_DEGREES)

    # Two loose ends that were snapped to each other have only changed places.
    points, node, loose, line = _loose_ends(shapes)
    one, other = KDTree(points[loose]).query_pairs(LOOSE_END_DEGREES, output_type="ndarray").T
    one, other = (node[loose[end[line[one] != line[other]]]] for end in (one, other))
    return shapes, components(one, other, node.max() + 1)[node]


def _loose_ends(shapes: Shapes) -> tuple[Floats, Ints, Ints, Ints]:
    """All points, their node numbers, the ends that no line shares, and the lines of those ends."""
    lon, lat, point_start = points_of(shapes)
    column, row = (np.round(axis / SAME_POINT_DEGREES).astype(np.int64) for axis in (lon, lat))
    _, node, uses = np.unique((column << 32) + row, return_inverse=True, return_counts=True)
    ends = np.concatenate([point_start[:-1], point_start[1:] - 1])
    loose = np.flatnonzero(uses[node[ends]] == 1)
    return np.column_stack([lon, lat]), node, ends[loose], loose % len(shapes)
