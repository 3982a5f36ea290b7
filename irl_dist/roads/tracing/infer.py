"""A road network from the fixes alone: ridges of their density, directed by the steps between them."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import shapely
from scipy.spatial import KDTree

from irl_dist import ragged
from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.columns import to_arrow
from irl_dist.errors import InputError
from irl_dist.roads.components import components
from irl_dist.roads.geometry import Places, Projection
from irl_dist.roads.network import Network
from irl_dist.roads.reading import limits
from irl_dist.roads.reading.chains import merge_chains
from irl_dist.roads.reading.geofile import Shapes
from irl_dist.roads.reading.junctions import points_of
from irl_dist.roads.reading.lines import Lines, cut_into_roads
from irl_dist.roads.tracing.centrelines import end_nodes, trace_streets
from irl_dist.roads.tracing.density import PIXEL_M, centre_of, draw, pixel_of
from irl_dist.roads.tracing.ridges import find_ridges

REACH_M = 400 * limits.MAX_SPAN_KM  # Fixes further from the middle would take the network past its limit.
MIN_STEP_S = 4.0  # Between closer fixes, the error is as long as the step.
MAX_STEP_S = 600.0  # Longer is a gap in the log.
MAX_SPEED_M_S = 45.0  # Faster is a spike.
FULL_STEP_M = 60.0  # A shorter step counts for less, so that standing cabs draw nothing.
NEARBY_STEPS = 3
STRAIGHT_STEP_S = 12.0  # So brief a step keeps to the street, and is drawn whole.
VOTE_REACH_M = 20.0
VOTE_COSINE = 0.98  # A step tells a street's direction if it is within 11 degrees of it.
MIN_OPPOSING_SHARE = 0.15  # Loops round a block make up to this share of a one-way street's steps seem wrong.
MIN_TRAFFIC_SHARE = 0.01  # Of the streets at its ends. This share of their fixes stray far enough to draw it.
MIN_ISLAND_M = 1000.0  # Less, with no link to the rest, is a yard or a car park.


class Marks(NamedTuple):
    """Places at which a cab was moving."""

    place: Places
    heading: Places  # of length 1
    weight: Floats  # 1 for a lone fix


def infer_network(lon: Floats, lat: Floats, time_s: Floats, track: Ints) -> Network:
    """The streets that fixes trace out. The fixes are sorted by track, and then by time."""
    too_few = InputError(f"The {len(lon):,} fixes are too few to trace streets. Give more days, or --roads.")
    if not len(lon):
        raise too_few
    some = slice(None, None, len(lon) // 10_000 + 1)
    centre = (round(float(np.quantile(axis[some], 0.5, method="lower")), 2) for axis in (lon, lat))
    projection = Projection(*centre)
    x, y = projection.to_metres(lon, lat)
    is_new = np.diff(time_s // MIN_STEP_S, prepend=-np.inf) != 0
    is_used = is_new & (np.hypot(x, y) < REACH_M)
    marks = _marks(x[is_used] + 1j * y[is_used], time_s[is_used], track[is_used])

    pixel, mark_pixel = np.unique(pixel_of(marks.place), return_inverse=True)
    picture = draw(pixel, np.bincount(mark_pixel, marks.weight).astype(np.float32))
    links = find_ridges(picture)
    streets = trace_streets(centre_of(picture.pixel), links) if len(links) else np.empty(0, object)
    if not len(streets):
        raise too_few
    along, against = _count_steps(streets, centre_of(pixel), mark_pixel, marks)
    is_real = _real_streets(streets, along + against)
    if not is_real.any():
        raise too_few

    streets, along, against = streets[is_real], along[is_real], against[is_real]
    tail, head = end_nodes(streets)[1]
    forward, backward = _legal_directions(along, against, tail, head)
    x, y, point_start = points_of(streets)
    node = np.full(len(x), -1)
    node[point_start[:-1]], node[point_start[1:] - 1] = tail, head
    attributes = pa.table({"name": pa.nulls(len(streets))})
    lon, lat = projection.to_degrees(x, y)
    node_ids = to_arrow(np.arange(node.max() + 1))
    return merge_chains(cut_into_roads(Lines(attributes, forward, backward, point_start, lon, lat, node, node_ids))[0])


def _marks(place: Places, time_s: Floats, track: Ints) -> Marks:
    step, step_s = np.diff(place), np.diff(time_s)
    step_m = np.abs(step)
    is_driven = (np.diff(track) == 0) & (step_s <= MAX_STEP_S) & (step_m <= MAX_SPEED_M_S * step_s)
    # The jitter of a standing cab makes steps too, but several of them lead nowhere.
    padded = np.pad(place, NEARBY_STEPS, "edge")
    progress_m = np.abs(padded[2 * NEARBY_STEPS + 1 :] - padded[: len(step)])
    is_driven &= (step_m > PIXEL_M) & (progress_m > FULL_STEP_M)
    start, step, step_s, step_m = (one[is_driven] for one in (place[:-1], step, step_s, step_m))
    is_whole = step_s <= STRAIGHT_STEP_S
    weight = np.where(is_whole, step_m / FULL_STEP_M, np.minimum(step_m / FULL_STEP_M, 1))
    counts = np.where(is_whole, np.ceil(step_m / (2 * PIXEL_M)) + 1, 2).astype(np.int64)
    of_step = ragged.owners(ragged.starts(counts))
    share = ragged.spans(np.zeros_like(counts), counts) / (counts - 1)[of_step]
    return Marks(
        start[of_step] + share * step[of_step],
        (step / step_m).astype(np.complex64)[of_step],
        (weight / counts).astype(np.float32)[of_step],
    )


def _real_streets(streets: Shapes, steps: Floats) -> Bools:
    """Which streets are neither the stray fixes of far busier ones at their ends, nor part of an islet."""
    place, node = end_nodes(streets)
    length_m = shapely.length(streets)
    busiest = np.zeros(len(place))
    np.maximum.at(busiest, node.ravel(), np.tile(steps / length_m, 2))
    is_dead_end = np.bincount(node.ravel()) == 1
    beside = np.where(is_dead_end[node], busiest[node[::-1]], busiest[node]).min(axis=0)
    is_real = steps / length_m >= MIN_TRAFFIC_SHARE * beside
    part = components(node[0, is_real], node[1, is_real], len(place))[node]
    is_real |= (part[0] != part[1]) & ~is_dead_end[node].any(axis=0)  # Cabs got across somehow.
    island = components(node[0], node[1], len(place))[node[0]]
    return is_real & (np.bincount(island, length_m * is_real)[island] >= MIN_ISLAND_M)


def _count_steps(streets: Shapes, pixel_centre: Places, mark_pixel: Ints, marks: Marks) -> Floats:
    """The weight of the steps that run along each street as it is drawn, and of those that run against it."""
    points, street = shapely.get_coordinates(shapely.segmentize(streets, PIXEL_M), return_index=True)
    place, is_piece = points @ (1, 1j), np.diff(street) == 0
    piece, street = np.diff(place)[is_piece], street[1:][is_piece]
    middle = place[:-1][is_piece] + piece / 2
    tree = KDTree(np.column_stack([middle.real, middle.imag]))
    nearest = tree.query(np.column_stack([pixel_centre.real, pixel_centre.imag]), distance_upper_bound=VOTE_REACH_M)[1]
    # A pixel far from every street gets the number after the last piece, which has no bearing.
    bearing = np.append(piece / np.abs(piece), 0).astype(np.complex64)[nearest]
    cosine = (marks.heading * bearing.conj()[mark_pixel]).real
    votes = np.flatnonzero(np.abs(cosine) > VOTE_COSINE)
    side = street[nearest[mark_pixel[votes]]] * 2 + (cosine[votes] < 0)
    return np.bincount(side, marks.weight[votes], 2 * len(streets)).astype(np.float32).reshape(-1, 2).T


def _legal_directions(along: Floats, against: Floats, tail: Ints, head: Ints) -> tuple[Bools, Bools]:
    """One way where the steps clearly say so, unless that would cut part of the network off."""
    forward, backward = ((votes + 0.5) / (along + against + 1) >= MIN_OPPOSING_SHARE for votes in (along, against))
    source, target = np.append(tail[forward], head[backward]), np.append(head[forward], tail[backward])
    component = components(source, target, max(tail.max(), head.max()) + 1, "strong")
    is_needed = component[tail] != component[head]
    return forward | is_needed, backward | is_needed
