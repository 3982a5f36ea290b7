"""Building a matcher for a network, and running it over vehicles."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from irl_dist.arrays import Floats
from irl_dist.errors import InputError
from irl_dist.roads.geometry import Projection
from irl_dist.roads.grid import Grid, build_grid, read_only, sealed
from irl_dist.roads.network import Network
from irl_dist.traces.fixes import Fixes
from irl_dist.traces.matching.arrivals import new_work
from irl_dist.traces.matching.candidates import RADIUS_M, STEP_M
from irl_dist.traces.matching.costs import UNITS_PER_M, end_segments, turn_graphs
from irl_dist.traces.matching.labels import ROAD_MASK, build_labels, crossing_levels
from irl_dist.traces.matching.lattice import find_states
from irl_dist.traces.matching.model import ROAD, Matched, Routes, Track
from irl_dist.traces.matching.passes import MAX_ROUTE_ROADS, PLACED, Piece, write_passes

CELL_M = 50.0  # smaller cells list hardly fewer segments, and take more memory
AGREEMENT = 0.4  # the least mean cosine between true headings and moves; a blank column has about 0
LOST_M = 1e8  # stands for a place that cannot be projected; beyond every road
PASSES_PER_FIX = 16  # room to begin with; it doubles as needed


class Matcher(NamedTuple):
    projection: Projection
    grid: Grid
    onward: Floats  # float32[segments, 2]: the direction in which each segment goes on; zero at a junction
    routes: Routes


def build_matcher(network: Network) -> Matcher:
    """Index the network's roads and routes. The result is plain arrays, which threads may share."""
    if len(network) >= ROAD_MASK:
        raise InputError(
            f"The network has {len(network):,} roads, over the matcher's limit of {ROAD_MASK - 1:,}. "
            "Clip it to the city."
        )
    grid = build_grid(network, CELL_M, RADIUS_M)
    forward, backward = turn_graphs(network, grid.segments)
    ahead, behind = build_labels(
        forward, backward, crossing_levels(network.x, network.y, network.point_start)
    )
    roads = np.empty(len(network), ROAD)
    roads["length_m"], roads["weight"] = network.length_m, forward.road_cost / UNITS_PER_M / network.length_m
    roads["first_turn"], roads["ahead"], roads["behind"] = network.turn_start[:-1], ahead.start, behind.start
    turns_back = network.turn_from[network.turn_to == network.reverse[network.turn_from]]
    roads["back"] = -1
    roads["back"][turns_back] = network.reverse[turns_back]
    routes = Routes(roads, forward.road_cost, network.turn_to, ahead.entries, behind.entries)
    return Matcher(network.projection, grid, _onward(network, grid.segments), routes)


def _onward(network: Network, segments: NDArray[Any]) -> Floats:
    direction = np.column_stack([segments["east"], segments["north"]])
    onward = np.roll(direction, -1, axis=0)
    first, last = end_segments(network)
    onward[last] = 0
    source, target = network.turn_from[~network.u_turn], network.turn_to[~network.u_turn]
    only = np.bincount(source)[source] == 1
    onward[last[source[only]]] = direction[first[target[only]]]
    return onward


def match_fixes(matcher: Matcher, fixes: Fixes) -> Matched:
    """The roads that each vehicle drove. A vehicle's result depends on its own fixes alone."""
    grid, onward, routes = sealed(matcher.grid), read_only(matcher.onward), sealed(matcher.routes)
    x, y = matcher.projection.to_metres(fixes.lon, fixes.lat)
    lost = ~np.isfinite(x + y)
    x[lost], y[lost] = LOST_M, LOST_M
    columns = sealed(Track(x, y, fixes.time_s, _useful_headings(fixes, x, y)))
    longest = int(np.diff(fixes.vehicle_start).max(initial=0))
    work = new_work(len(routes.roads), len(grid.segments), longest)
    chosen, placed = np.empty(longest, np.int32), np.empty(longest, PLACED)
    out = Matched(
        road=np.empty(0, np.int32),
        entered_s=np.empty(0, np.float64),
        seconds=np.empty(0, np.float32),
        turn=np.empty(0, np.int32),
        pass_start=np.zeros(len(fixes.vehicle_start), np.int64),
        fix_pass=np.full(len(fixes), -1, np.int32),
        fix_offset_m=np.full(len(fixes), np.nan, np.float32),
        fix_away_m=np.full(len(fixes), np.nan, np.float32),
    )
    count, room = 0, PASSES_PER_FIX * len(fixes) + 2 * MAX_ROUTE_ROADS
    for vehicle, (low, high) in enumerate(
        zip(fixes.vehicle_start[:-1], fixes.vehicle_start[1:], strict=True)
    ):
        track = Track._make(column[low:high] for column in columns)
        best = chosen[find_states(grid, onward, routes, track, work, chosen) :]
        while True:
            if len(out.road) < room:
                out, piece = _with_room(out, count, room), Piece(placed, np.empty(room), np.empty(room))
            written = write_passes(routes, track, work.states, best, piece, out, low, count)
            if written >= 0:
                break
            room *= 2
        out.pass_start[vehicle + 1] = count = written
    return Matched._make([*(column[:count] for column in out[:4]), *out[4:]])


def _with_room(out: Matched, count: int, room: int) -> Matched:
    """Pages that are never written take no memory."""
    columns = [np.empty(room, column.dtype) for column in out[:4]]
    for new, old in zip(columns, out, strict=False):
        new[:count] = old[:count]
    return Matched._make([*columns, *out[4:]])


def _useful_headings(fixes: Fixes, x: Floats, y: Floats) -> Floats:
    """Headings in radians; NaN while standing, and for a vehicle whose headings do not follow its moves."""
    if fixes.heading is None:
        return np.full(len(fixes), np.nan, np.float32)
    heading = np.radians(fixes.heading, dtype=np.float32)
    if fixes.speed is not None:
        heading[fixes.speed <= 0] = np.nan
    vehicle = np.repeat(np.arange(len(fixes.vehicles)), np.diff(fixes.vehicle_start))
    east, north = np.diff(x), np.diff(y)
    step_m = np.hypot(east, north)
    moves = np.flatnonzero((step_m > STEP_M) & ~np.isnan(heading[1:]) & (np.diff(vehicle) == 0))
    cosine = (np.sin(heading[moves + 1]) * east[moves] + np.cos(heading[moves + 1]) * north[moves]) / step_m[
        moves
    ]
    heading[(np.bincount(vehicle[moves], cosine - AGREEMENT, len(fixes.vehicles)) <= 0)[vehicle]] = np.nan
    return heading
