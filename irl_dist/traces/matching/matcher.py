"""Building a matcher for a network, and running it over vehicles."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from irl_dist.arrays import Floats
from irl_dist.errors import InputError
from irl_dist.roads.grid import Grid, build_grid, index_segments, sealed
from irl_dist.roads.network import Network
from irl_dist.traces.fixes import Fixes
from irl_dist.traces.matching.candidates import RADIUS_M, STEP_M, YARD_M, find_candidates
from irl_dist.traces.matching.chart import ProjectionChart, build_chart
from irl_dist.traces.matching.costs import UNITS_PER_M, turn_graphs
from irl_dist.traces.matching.labels import ROAD_MASK, build_labels, quadtree
from irl_dist.traces.matching.lattice import find_states, new_work
from irl_dist.traces.matching.model import ROAD, Matched, RouteIndex, Track
from irl_dist.traces.matching.passes import MAX_ROUTE_ROADS, PLACED, PieceRoom, write_passes

CELL_M = 32.0  # smaller cells list hardly fewer segments, and take more memory
AGREEMENT = 0.4  # the least mean cosine between true headings and moves; a blank column has about 0
PASSES_PER_FIX = 16  # room to begin with; it doubles as needed


class Matcher(NamedTuple):
    chart: ProjectionChart
    grid: Grid
    yards: Grid  # the same segments, listed as far as a yard may lie from them
    routes: RouteIndex


def build_matcher(network: Network, toll_m: Floats | float = 0.0) -> Matcher:
    """Index the network's roads and routes.

    Parameters
    ----------
    network : Network
    toll_m : [roads], optional
        How much farther a route would rather go than turn onto each road.

    Returns
    -------
    Matcher
        Plain arrays, which threads may share.
    """
    if len(network) >= ROAD_MASK:
        raise InputError(
            f"The network has {len(network):,} roads, over the matcher's limit of {ROAD_MASK - 1:,}. "
            "Clip it to the city."
        )
    grid = build_grid(network, CELL_M, RADIUS_M)
    place, level = quadtree(network.x, network.y, network.point_start)
    row = np.argsort(place, kind="stable")
    number = np.argsort(row).astype(np.int32)
    forward, backward = turn_graphs(network, grid.segments, number, toll_m)
    ahead, behind = build_labels(forward, backward, level[row])
    roads = np.empty(len(network), ROAD)
    roads["row"], roads["length_m"], roads["first_turn"] = row, network.length_m[row], network.turn_start[row]
    roads["weight"] = forward.road_cost / UNITS_PER_M / network.length_m[row]
    roads["ahead"], roads["behind"], roads["back"] = ahead.start, behind.start, -1
    turns_back = network.turn_from[network.turn_to == network.reverse[network.turn_from]]
    roads["back"][number[turns_back]] = number[network.reverse[turns_back]]
    routes = RouteIndex(roads, forward.road_cost, number[network.turn_to], ahead.entries, behind.entries)
    grid.segments["road"] = number[grid.segments["road"]]
    yards = index_segments(grid.segments, YARD_M, YARD_M)
    return Matcher(build_chart(network), grid, yards, routes)


def match_fixes(matcher: Matcher, fixes: Fixes) -> Matched:
    """Find the roads that each vehicle drove.

    Parameters
    ----------
    matcher : Matcher
        From `build_matcher`.
    fixes : Fixes
        Of any number of vehicles. A vehicle's result depends on its own fixes alone.

    Returns
    -------
    Matched
        The passes, and the pass on which each fix lies.
    """
    grid, yards, routes = sealed(matcher.grid), sealed(matcher.yards), sealed(matcher.routes)
    longest = int(np.diff(fixes.vehicle_start).max(initial=0))
    work = new_work(routes, len(grid.segments), longest)
    chosen, placed = np.empty(longest, np.int32), np.empty(longest, PLACED)
    out = Matched(
        road=np.empty(0, np.int32),
        entered_s=np.empty(0, np.float64),
        seconds=np.empty(0, np.float32),
        turn=np.empty(0, np.int32),
        pass_start=np.zeros(len(fixes.vehicle_start), np.int64),
        fix_pass=np.full(len(fixes), -1, np.int32),
    )
    count, room = 0, PASSES_PER_FIX * len(fixes) + 2 * MAX_ROUTE_ROADS
    x, y = matcher.chart.to_metres(fixes.lon, fixes.lat)
    tracks = sealed(Track(x, y, fixes.time_s, _useful_headings(fixes, x, y)))
    for vehicle, (low, high) in enumerate(pairwise(fixes.vehicle_start.tolist())):
        track = Track._make(column[low:high] for column in tracks)
        judged = find_candidates(grid, yards, routes, track, work)
        best = chosen[find_states(routes, track, work, judged, chosen) :]
        while True:
            if len(out.road) < room:
                out, piece = _with_room(out, count, room), PieceRoom(placed, np.empty(room))
            written = write_passes(routes, track, work, best, piece, out, low, count)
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
    """Headings in radians; NaN while standing, and throughout a vehicle whose headings do not follow its moves."""
    if fixes.heading is None:
        return np.full(len(fixes), np.nan, np.float32)
    heading = np.radians(fixes.heading, dtype=np.float32)
    if fixes.speed is not None:
        heading[fixes.speed <= 0] = np.nan
    east, north = np.diff(x), np.diff(y)
    step_m = np.maximum(np.sqrt(east**2 + north**2), STEP_M)
    cosine = (np.sin(heading[1:]) * east + np.cos(heading[1:]) * north) / step_m
    evidence = np.where(step_m > STEP_M, cosine - AGREEMENT, 0)
    for low, high in pairwise(fixes.vehicle_start):
        if np.nansum(evidence[low : high - 1]) <= 0:
            heading[low:high] = np.nan
    return heading
