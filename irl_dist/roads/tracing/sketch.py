"""Streets from the fixes alone: ridges of their density, directed by the steps between them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import shapely
from scipy.spatial import KDTree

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
from irl_dist.roads.tracing.marks import IN_LINE_COSINE, StepMarks, mark_steps
from irl_dist.roads.tracing.ridges import find_ridges

REACH_M = 400 * limits.MAX_SPAN_KM  # Fixes further from the middle would take the network past its limit.
MIN_STEP_S = 4.0  # Between closer fixes, the error is as long as the step.
VOTE_REACH_M = 20.0  # A step this near a street's centre line tells its direction.
MIN_OPPOSING_SHARE = 0.15  # Loops round a block make up to this share of a one-way street's steps seem wrong.
MIN_TRAFFIC_SHARE = 0.01  # Of the streets at its ends. This share of their fixes stray far enough to draw it.
MIN_PASSES = 3  # One bad fix can draw a route into a street and out again.
MIN_NEEDED_SHARE = 0.15  # Of the passes at a doubtful road's ends. Bad fixes force fewer routes along it.
MIN_ISLAND_M = 1000.0  # Less, with no link to the rest, is a yard or a car park.
TOO_FEW = "The fixes are too few to trace streets. Give more days, or --roads."


class Sketch(NamedTuple):
    """Every street that the fixes suggest, open both ways."""

    streets: Lines
    network: Network  # street k is road 2k as it is drawn, and road 2k + 1 the other way
    is_doubtful: Bools  # [roads]: whether too few steps run along it


def sketch_streets(lon: Floats, lat: Floats, time_s: Floats, track: Ints, is_lost: Bools) -> Sketch:
    """The streets that fixes trace out.

    Parameters
    ----------
    lon, lat, time_s, track : [fixes]
        Sorted by track, and then by time.
    is_lost : [fixes]
        Whether the step from this fix to the next had no route on an earlier sketch.
    """
    if not len(lon):
        raise InputError(TOO_FEW)
    some = slice(None, None, len(lon) // 10_000 + 1)
    centre = (round(float(np.quantile(axis[some], 0.5, method="lower")), 2) for axis in (lon, lat))
    projection = Projection(*centre)
    x, y = projection.to_metres(lon, lat)
    is_new = np.diff(time_s // MIN_STEP_S, prepend=-np.inf) != 0
    is_used = is_new & (np.hypot(x, y) < REACH_M)
    marks = mark_steps(x[is_used] + 1j * y[is_used], time_s[is_used], track[is_used], is_lost[is_used])

    pixel, mark_pixel = np.unique(pixel_of(marks.place), return_inverse=True)
    picture = draw(pixel, np.bincount(mark_pixel, marks.weight).astype(np.float32))
    links = find_ridges(picture)
    shapes = trace_streets(centre_of(picture.pixel), links) if len(links) else np.empty(0, object)
    if not len(shapes):
        raise InputError(TOO_FEW)

    ends = end_nodes(shapes)[1]
    votes = _count_steps(shapes, centre_of(pixel), mark_pixel, marks)
    traffic = votes.sum(axis=1) / shapely.length(shapes)
    is_stray = traffic < MIN_TRAFFIC_SHARE * _at_quieter_end(traffic, ends)
    is_opposed = (votes + 0.5) / (votes.sum(axis=1, keepdims=True) + 1) < MIN_OPPOSING_SHARE
    streets = _two_way_lines(shapes, ends, projection)
    return Sketch(streets, cut_into_roads(streets)[0], (is_opposed | is_stray[:, None]).ravel())


def settle_roads(sketch: Sketch, passes: Ints) -> Network:
    """The sketch's roads that cabs drive, given the number of passes along each on routes that shun doubtful ones."""
    passes, network = passes.reshape(-1, 2), sketch.network
    ends, nodes = np.stack([network.tail[::2], network.head[::2]]), len(sketch.streets.node_ids)
    needed = np.maximum(MIN_PASSES, MIN_NEEDED_SHARE * _at_quieter_end(passes.max(axis=1), ends))
    is_driven = passes.sum(axis=1) >= MIN_PASSES
    is_open = (~sketch.is_doubtful.reshape(-1, 2) & is_driven[:, None]) | (passes >= needed[:, None])

    is_kept = is_open.any(axis=1)
    part = components(ends[0, is_kept], ends[1, is_kept], nodes)[ends]
    is_kept |= is_driven & (part[0] != part[1]) & ~_is_dead_end(ends).any(axis=0)  # Cabs got across somehow.
    island = components(ends[0, is_kept], ends[1, is_kept], nodes)[ends[0]]
    is_kept &= np.bincount(island, network.length_m[::2] * is_kept)[island] >= MIN_ISLAND_M
    if not is_kept.any():
        raise InputError(TOO_FEW)

    # A street is one-way only if that cuts no part of the network off.
    is_road = is_open.ravel()
    part = components(network.tail[is_road], network.head[is_road], nodes, "strong")[ends]
    forward, backward = (is_open.T | (part[0] != part[1])) & is_kept
    return merge_chains(cut_into_roads(replace(sketch.streets, forward=forward, backward=backward))[0])


def _is_dead_end(ends: Ints) -> Bools:
    return np.bincount(ends.ravel())[ends] == 1


def _at_quieter_end(traffic: Floats, ends: Ints) -> Floats:
    """For each street, the traffic of the busiest street at the quieter of its ends, leaving out a dead end."""
    busiest = np.zeros(ends.max() + 1)
    np.maximum.at(busiest, ends.ravel(), np.tile(traffic, 2))
    return np.where(_is_dead_end(ends), busiest[ends[::-1]], busiest[ends]).min(axis=0)


def _two_way_lines(shapes: Shapes, ends: Ints, projection: Projection) -> Lines:
    x, y, point_start = points_of(shapes)
    node = np.full(len(x), -1)
    node[point_start[:-1]], node[point_start[1:] - 1] = ends
    attributes, is_open = pa.table({"name": pa.nulls(len(shapes))}), np.ones(len(shapes), np.bool_)
    lon, lat = projection.to_degrees(x, y)
    return Lines(attributes, is_open, is_open, point_start, lon, lat, node, to_arrow(np.arange(node.max() + 1)))


def _count_steps(shapes: Shapes, pixel_centre: Places, mark_pixel: Ints, marks: StepMarks) -> Floats:
    """[streets, 2]: the weight of the steps that run along each street as it is drawn, and against it."""
    points, street = shapely.get_coordinates(shapely.segmentize(shapes, PIXEL_M), return_index=True)
    place, is_piece = points @ (1, 1j), np.diff(street) == 0
    piece, street = np.diff(place)[is_piece], street[1:][is_piece]
    middle = place[:-1][is_piece] + piece / 2
    tree = KDTree(np.column_stack([middle.real, middle.imag]))
    nearest = tree.query(np.column_stack([pixel_centre.real, pixel_centre.imag]), distance_upper_bound=VOTE_REACH_M)[1]
    # A pixel far from every street gets the number after the last piece, which has no bearing.
    bearing = np.append(piece / np.abs(piece), 0).astype(np.complex64)[nearest]
    cosine = (marks.heading * bearing.conj()[mark_pixel]).real
    votes = np.flatnonzero(np.abs(cosine) > IN_LINE_COSINE)
    side = street[nearest[mark_pixel[votes]]] * 2 + (cosine[votes] < 0)
    return np.bincount(side, marks.weight[votes], 2 * len(shapes)).astype(np.float64).reshape(-1, 2)
