"""A spatial index of the roads' straight segments, and snapping points to roads.

Square cells are wrapped onto a table of bounded size, so empty land costs no memory. Segments
from far away may share a cell's list; the distance test that every reader makes discards them.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.compiling import kernel
from irl_dist.roads.network import Network

# From (x, y), `length_m` along the unit vector (east, north). It starts `offset_m` along its road.
# The way goes on from its end in the direction `onward`, which is zero at a junction.
SEGMENT = np.dtype(
    [
        *((name, np.float32) for name in ("x", "y", "east", "north", "length_m", "offset_m")),
        *((name, np.float32) for name in ("onward_east", "onward_north")),
        ("road", np.uint32),
    ]
)
MAX_SIDE = 2048  # cells; the table of where lists start then takes at most 32 MB
AGAINST_HEADING_M = 60.0  # a road that runs against the heading counts as this much farther: a wide avenue
WRONG_SIDE_M = 0.1  # with no heading, prefer the direction that has the point on its right


class Grid(NamedTuple):
    segments: NDArray[Any]  # SEGMENT, road by road in driving order
    cell_start: Ints  # int64[side * side + 1]
    cell_segments: Ints  # uint32: the segments listed in each cell
    side: int  # a power of two
    cell_m: float


def read_only(array: ArrayLike, dtype: Any = None) -> NDArray[Any]:
    """A contiguous read-only view. Numba would compile a kernel again for a writable array."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


def sealed(fields: Any) -> Any:
    """A named tuple with its arrays made read-only, whichever way it was unpickled."""
    return fields._make(read_only(one) if isinstance(one, np.ndarray) else one for one in fields)


def build_grid(network: Network, cell_m: float = 100.0, margin_m: float = 0.0) -> Grid:
    """Index the network. A cell lists the segments that cross it, and those within `margin_m` of it.

    Of the latter it omits any that, from all of the cell, is farther than the way before or after it.
    """
    return index_segments(_segments(network), cell_m, margin_m)


def index_segments(segments: NDArray[Any], cell_m: float, margin_m: float) -> Grid:
    """A grid as from `build_grid`, which shares the segments of another."""
    ends = (
        [segments[axis], segments[axis] + segments[towards] * segments["length_m"]]
        for axis, towards in (("x", "east"), ("y", "north"))
    )
    span_m = max(map(np.ptp, ends)) + 2 * margin_m
    side = min(MAX_SIDE, 1 << int(span_m / cell_m + 1).bit_length())
    counts = np.zeros(side * side + 1, np.int64)
    _list_segments(segments, side, cell_m, margin_m, counts, np.empty(0, np.uint32))
    cell_start = np.cumsum(counts)
    cell_segments = np.empty(cell_start[-1], np.uint32)
    _list_segments(segments, side, cell_m, margin_m, cell_start, cell_segments)
    return Grid(segments, cell_start, cell_segments, side, cell_m)


def end_segments(network: Network) -> tuple[Ints, Ints]:
    """The grid's numbers for each road's first and last segment."""
    start = network.point_start - np.arange(len(network) + 1)
    return start[:-1], start[1:] - 1


def _segments(network: Network) -> NDArray[Any]:
    counts = np.diff(network.point_start) - 1
    first = np.delete(np.arange(len(network.x)), network.point_start[1:] - 1)
    east, north = np.diff(network.x)[first], np.diff(network.y)[first]
    length_m = np.sqrt(east**2 + north**2)
    before_m = np.cumsum(length_m) - length_m
    segments = np.empty(len(first), SEGMENT)
    segments["x"], segments["y"] = network.x[first], network.y[first]
    segments["east"], segments["north"] = east / np.maximum(length_m, 1e-9), north / np.maximum(length_m, 1e-9)
    segments["length_m"] = length_m
    segments["offset_m"] = before_m - np.repeat(before_m[np.cumsum(counts) - counts], counts)
    segments["road"] = np.repeat(np.arange(len(counts)), counts)
    leading, last = end_segments(network)
    source, target = network.turn_from[~network.u_turn], network.turn_to[~network.u_turn]
    only = np.bincount(source)[source] == 1
    for axis in ("east", "north"):
        onward = np.roll(segments[axis], -1)
        onward[last] = 0
        onward[last[source[only]]] = segments[axis][leading[target[only]]]
        segments[f"onward_{axis}"] = onward
    return segments


@kernel
def _list_segments(segments: Any, side: int, cell_m: float, margin_m: float, cell_end: Ints, listed: Ints) -> None:
    """Count each cell's segments if `listed` is empty. Else fill it backwards, turning ends into starts."""
    for index in range(len(segments) - 1, -1, -1):
        segment = segments[index]
        rise, run = segment.north * segment.length_m, segment.east * segment.length_m
        low, high = segment.y + min(rise, 0.0) - margin_m, segment.y + max(rise, 0.0) + margin_m
        # How far a cell reaches from its middle along either direction, with a little for rounding.
        half_m = (abs(segment.east) + abs(segment.north)) * cell_m / 2 + 0.1
        onward_half_m = (abs(segment.onward_east) + abs(segment.onward_north)) * cell_m / 2 + 0.1
        for row in range(math.floor(low / cell_m), math.floor(high / cell_m) + 1):
            enters, leaves = 0.0, 1.0  # the part of the segment near this row
            if rise != 0:
                enters = min(max((row * cell_m - margin_m - segment.y) / rise, 0.0), 1.0)
                leaves = min(max(((row + 1) * cell_m + margin_m - segment.y) / rise, 0.0), 1.0)
            west = segment.x + min(enters * run, leaves * run) - margin_m
            east = segment.x + max(enters * run, leaves * run) + margin_m
            for column in range(math.floor(west / cell_m), math.floor(east / cell_m) + 1):
                dx, dy = (column + 0.5) * cell_m - segment.x, (row + 0.5) * cell_m - segment.y
                along_m = dx * segment.east + dy * segment.north
                onward_m = (dx - run) * segment.onward_east + (dy - rise) * segment.onward_north
                past = along_m > segment.length_m + half_m and onward_m > onward_half_m
                if past or along_m < -half_m or abs(dx * segment.north - dy * segment.east) > margin_m + half_m:
                    continue
                cell = (row & (side - 1)) * side + (column & (side - 1))
                if len(listed):
                    cell_end[cell] -= 1
                    listed[cell_end[cell]] = index
                else:
                    cell_end[cell] += 1


def snap(
    grid: Grid, x: ArrayLike, y: ArrayLike, heading: ArrayLike, allowed: Bools, radius_m: float
) -> tuple[Ints, Floats, Floats]:
    """Each point's nearest allowed road within the radius, the offset along it and the distance to it.

    Parameters
    ----------
    grid : Grid
    x, y : [points]
        In the network's metres.
    heading : [points]
        Degrees from north, or NaN. It picks the direction and the carriageway.
    allowed : bool[roads]
    radius_m : float

    Returns
    -------
    road, offset_m, distance_m : [points]
        A point with no such road gets -1, NaN and infinity.
    """
    x, y, heading = (read_only(one, np.float64) for one in (x, y, heading))
    if not len(x) == len(y) == len(heading):
        raise ValueError(f"x, y and heading have {len(x)}, {len(y)} and {len(heading)} values")
    found = np.full(len(x), -1, np.int32), np.full(len(x), np.nan), np.full(len(x), np.inf)
    _snap(sealed(grid), x, y, heading, read_only(allowed, np.bool_), float(radius_m), found)
    return found


@kernel
def _snap(grid: Grid, x: Floats, y: Floats, heading: Floats, allowed: Bools, radius_m: float, found: Any) -> None:
    roads, offsets_m, distances_m = found
    wrap = grid.side - 1
    for point in range(len(x)):
        if not math.isfinite(x[point] + y[point]):
            continue
        row, column = math.floor(y[point] / grid.cell_m), math.floor(x[point] / grid.cell_m)
        east, north = math.sin(math.radians(heading[point])), math.cos(math.radians(heading[point]))
        best, ring = math.inf, 0
        while (ring - 1) * grid.cell_m <= min(best, radius_m) and 2 * ring <= grid.side:
            for up in range(-ring, ring + 1):
                for right in range(-ring, ring + 1, 1 if abs(up) == ring else 2 * ring):
                    cell = ((row + up) & wrap) * grid.side + ((column + right) & wrap)
                    for listed in range(grid.cell_start[cell], grid.cell_start[cell + 1]):
                        segment = grid.segments[grid.cell_segments[listed]]
                        dx, dy = x[point] - segment.x, y[point] - segment.y
                        along_m = min(max(dx * segment.east + dy * segment.north, 0.0), segment.length_m)
                        dx, dy = dx - along_m * segment.east, dy - along_m * segment.north
                        distance_m = math.sqrt(dx * dx + dy * dy)
                        if math.isnan(east):
                            cost = distance_m + WRONG_SIDE_M * (dx * segment.north < dy * segment.east)
                        else:
                            agreement = east * segment.east + north * segment.north
                            cost = distance_m + AGAINST_HEADING_M * (1 - agreement) / 2
                        if cost < best and distance_m <= radius_m and allowed[segment.road]:
                            best, roads[point], distances_m[point] = cost, segment.road, distance_m
                            offsets_m[point] = segment.offset_m + along_m
            ring += 1
