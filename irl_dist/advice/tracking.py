"""Follows cabs from position to position: which road each is on, and which junctions it has passed.

A cab is taken to be on its route for as long as some road of it fits nearly as well as the best road of the map. How
near depends on the noise of the fleet's positions, which is measured as they come.
"""

import math
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from irl_dist.advice.clock import SILENT_S
from irl_dist.advice.fleet_state import ROUTE_ROADS, FleetState, claim_route, drop_route, mean_headway_s, move_claim
from irl_dist.arrays import Bools, Ints
from irl_dist.compiling import kernel
from irl_dist.roads.grid import AGAINST_HEADING_M

LATEST_FIXES = 300  # The fleet's noise and its advised share are means over about this many positions.
TOLERANCE_NOISES = 4.0  # The mean distance from a road is about 0.7 standard deviations; one fix in 200 is farther.
MIN_TOLERANCE_M = 5.0  # Half a street's width.
MAX_TOLERANCE_M = 45.0  # Half a block, and less than driving against the route costs.
TRAIL_S = 180.0  # Between positions that are further apart, the way that a cab took cannot be guessed.
TRAIL_ROADS = 10  # As many as a cab drives in that time.
JOINED_S = 600.0  # A cab that is still at a queue after this long has joined it: driving away takes less.
MAX_SPEED_M_S = 40.0  # A faster trail was not driven: one of its positions is wrong.


class Verdict(IntEnum):
    """What became of a position."""

    TAKEN = 0
    REPEATED = 1
    LATE = 2
    AHEAD = 3
    BAD_VEHICLE = 4
    BAD_TIME = 5
    BAD_POSITION = 6
    BAD_OCCUPIED = 7
    TOO_MANY_CABS = 8


class Chart(NamedTuple):
    """The map, as tracking reads it."""

    turn_start: Ints
    turn_to: Ints
    roads: NDArray[np.void]  # of routes.ROAD
    segments: NDArray[np.void]  # of grid.SEGMENT
    segment_start: Ints  # [roads + 1]
    core: Bools  # [roads]
    easier_side: Ints  # [roads]


# `cab` is the number of its entry. `road` fits best on the whole map, or is -1, and lies `distance_m` away.
FIX = np.dtype(
    [
        *((name, np.float64) for name in ("time_s", "lat", "lon", "x", "y", "heading", "distance_m")),
        *((name, np.int32) for name in ("cab", "road", "queue")),
        ("occupied", np.bool_),
    ],
    align=True,
)


@kernel
def track(chart: Chart, state: FleetState, fixes: Any, clock_s: float, verdicts: Ints) -> None:
    """Move the cabs to these positions, which are in order of time, but for those that already have a verdict.

    The verdicts are updated.
    """
    trail, fleet = np.empty(TRAIL_ROADS, np.int32), state.fleet[0]
    for row in range(len(fixes)):
        if verdicts[row]:
            continue
        fix = fixes[row]
        cab = state.cabs[fix.cab]
        is_flag_change = fix.time_s == cab.time_s and fix.occupied != cab.occupied
        # A last position from the future was a wrong clock's, and must not shut out the right ones.
        if fix.time_s <= cab.time_s <= clock_s + SILENT_S and not is_flag_change:
            verdicts[row] = Verdict.LATE.value if fix.time_s < cab.time_s else Verdict.REPEATED.value
            continue
        road, offset_m = -1, 0.0
        if fix.road >= 0:
            fleet.positions = min(fleet.positions + 1, LATEST_FIXES)
            fleet.noise_m += (min(fix.distance_m, MAX_TOLERANCE_M) - fleet.noise_m) / fleet.positions
            fleet.advised_share += ((cab.stops > 0) - fleet.advised_share) / fleet.positions
            tolerance_m = min(max(TOLERANCE_NOISES * fleet.noise_m, MIN_TOLERANCE_M), MAX_TOLERANCE_M)
            step, offset_m = _place_on_route(chart, state.stops, cab, fix, tolerance_m)
            if step >= 0:
                road, first = state.stops[fix.cab * ROUTE_ROADS + step].road, fix.cab * ROUTE_ROADS + cab.step
                for passed in range(step - cab.step):
                    stop = state.stops[first + passed]
                    move_claim(state.junctions, state.claims, stop, -1)
                    _note_pass(state.junctions[stop.junction], cab.time_s, fix.time_s, passed, step - cab.step)
                cab.step = step
            else:
                drop_route(state, fix.cab)
                road, offset_m = _place_on_map(chart, cab, fix, tolerance_m)
                _note_trail(chart, state.junctions, cab, fix, road, trail)
        elif cab.stops:
            drop_route(state, fix.cab)
        # A cab that goes back keeps to that route for a while, or the plan might lead it to the queue again.
        goes_back = cab.is_leaving and road >= 0 and fix.queue < 0 and fix.time_s - cab.queued_s < JOINED_S
        if fix.queue != cab.queue and not goes_back:
            cab.queue, cab.queued_s, cab.is_leaving = fix.queue, fix.time_s, False
        cab.time_s, cab.heard_s, cab.occupied, cab.heading = fix.time_s, clock_s, fix.occupied, fix.heading
        cab.lat, cab.lon, cab.x, cab.y, cab.road, cab.offset_m = fix.lat, fix.lon, fix.x, fix.y, road, offset_m
        if cab.stops:
            claim_route(state, fix.cab, offset_m / chart.roads[road].length_m)


@kernel
def _fit(segments: Any, segment_start: Ints, road: int, fix: Any, east: float, north: float) -> tuple[float, float]:
    """How badly a road fits a position with this direction, which may be NaN, in metres; and the metres along it."""
    least_m, offset_m = math.inf, 0.0
    for number in range(segment_start[road], segment_start[road + 1]):
        segment = segments[number]
        dx, dy = fix.x - segment.x, fix.y - segment.y
        along_m = min(max(dx * segment.east + dy * segment.north, 0.0), segment.length_m)
        misfit_m = math.sqrt((dx - along_m * segment.east) ** 2 + (dy - along_m * segment.north) ** 2)
        if not math.isnan(east):
            misfit_m += AGAINST_HEADING_M * (1 - east * segment.east - north * segment.north) / 2
        if misfit_m < least_m:
            least_m, offset_m = misfit_m, segment.offset_m + along_m
    return least_m, offset_m


@kernel
def _place_on_route(chart: Chart, stops: Any, cab: Any, fix: Any, tolerance_m: float) -> tuple[int, float]:
    """The stop of its route that the cab is on, or -1, and the metres along that road."""
    step, offset_m = -1, 0.0
    if cab.stops and abs(fix.time_s - cab.time_s) <= SILENT_S:
        east, north = math.sin(math.radians(fix.heading)), math.cos(math.radians(fix.heading))
        least_m = _fit(chart.segments, chart.segment_start, fix.road, fix, east, north)[0] + tolerance_m
        for stop in range(cab.step, cab.stops):
            road = stops[fix.cab * ROUTE_ROADS + stop].road
            misfit_m, along_m = _fit(chart.segments, chart.segment_start, road, fix, east, north)
            has_turned_back = stop == cab.step and math.isnan(east) and along_m < cab.offset_m - 2 * tolerance_m
            if misfit_m < least_m and not has_turned_back:
                step, offset_m, least_m = stop, along_m, misfit_m - 1e-3
    return step, offset_m


@kernel
def _place_on_map(chart: Chart, cab: Any, fix: Any, tolerance_m: float) -> tuple[int, float]:
    """The road and the metres along it. With no heading, the cab's own movement picks the side of the street."""
    road, other = fix.road, chart.roads[fix.road].reverse
    if not math.isfinite(fix.heading) and other >= 0 and chart.core[other]:
        dx, dy = fix.x - cab.x, fix.y - cab.y
        moved_m = math.hypot(dx, dy) if 0 <= fix.time_s - cab.time_s <= TRAIL_S else 0.0
        is_same_street = cab.road in (road, other)
        if moved_m > tolerance_m * (1 + is_same_street):
            own_m = _fit(chart.segments, chart.segment_start, road, fix, dx / moved_m, dy / moved_m)[0]
            other_m = _fit(chart.segments, chart.segment_start, other, fix, dx / moved_m, dy / moved_m)[0]
            road = other if other_m < own_m else road
        else:
            road = cab.road if is_same_street else chart.easier_side[road]
    return road, _fit(chart.segments, chart.segment_start, road, fix, math.nan, math.nan)[1]


@kernel
def _note_trail(chart: Chart, junctions: Any, cab: Any, fix: Any, road: int, trail: Ints) -> None:
    """Note the junctions between a cab's last road and this one, by always turning towards it."""
    elapsed_s, goal = fix.time_s - cab.time_s, junctions[chart.roads[road].tail]
    if cab.road < 0 or cab.road == road or not 0 <= elapsed_s <= TRAIL_S:
        return
    here, count, left_m = cab.road, 0, MAX_SPEED_M_S * elapsed_s
    while here >= 0 and count < TRAIL_ROADS and left_m >= 0:
        trail[count], count = chart.roads[here].head, count + 1
        if chart.roads[here].head == chart.roads[road].tail:
            for passed in range(count):
                _note_pass(junctions[trail[passed]], cab.time_s, fix.time_s, passed, count)
            return
        here = _turn_towards(chart, junctions, here, goal)
        left_m -= chart.roads[here].length_m
    _note_pass(goal, cab.time_s, fix.time_s, 0, 1)


@kernel
def _turn_towards(chart: Chart, junctions: Any, road: int, goal: Any) -> int:
    """The next road that ends nearest to a junction, or -1 at a dead end."""
    nearest, least_m = -1, np.inf
    for to in chart.turn_to[chart.turn_start[road] : chart.turn_start[road + 1]]:
        end = junctions[chart.roads[to].head]
        apart_m = math.hypot(end.x - goal.x, end.y - goal.y)
        if apart_m < least_m:
            nearest, least_m = to, apart_m
    return nearest


@kernel
def _note_pass(junction: Any, since_s: float, until_s: float, place: int, count: int) -> None:
    """Note a pass of one of `count` junctions that lie evenly between two times."""
    passed_s = since_s + (until_s - since_s) * (place + 0.5) / count
    if not passed_s < junction.passed_s < passed_s + SILENT_S:
        junction.headway_s, junction.passed_s = mean_headway_s(junction, passed_s), passed_s
