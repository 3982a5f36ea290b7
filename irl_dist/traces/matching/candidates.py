"""Which fixes are worth judging, and the points on roads where each may have been taken."""

import math
from typing import Any

import numpy as np

from irl_dist.roads.grid import Grid
from irl_dist.traces.fixes import MAX_GAP_S
from irl_dist.traces.matching.machine import at, borrowed, helper, kernel, prefetch
from irl_dist.traces.matching.model import RouteIndex, Track, Workspace

RADIUS_M = 50.0  # a fix farther than this from every road is off the map
# Forecourts, car parks and the lanes of housing estates are on few maps. A cab that stays so long in one,
# so near a road, counts as standing on that road. A cab that drives past takes less time.
YARD_M, YARD_S = 150.0, 60.0
CANDIDATES = 8  # both sides of four streets
STEP_M = 20.0  # a fix nearer than this to where the cab stands shows only jitter…
STRAY_STEPS = 3.0  # …as does one nearer than so many times that, if either of the next two is back
BRIEF_S, BRIEF_STEP_M = 20.0, 12.0  # fixes this close in time share most of their error, so less is a move
GPS_ERROR_M = 8.0  # the standard deviation of a fix from the centre line, among buildings
AGAINST_HEADING = 3.0  # the log of the odds that a moving cab's heading is not across or against its road
# The detour that is e times less likely than none: between close fixes, its growth per metre to the fixes
# on either side, and its most.
DETOUR_M, DETOUR_SHARE, MAX_DETOUR_M = 10.0, 0.04, 90.0


@kernel
def find_candidates(grid: Grid, yards: Grid, routes: RouteIndex, track: Track, work: Workspace) -> int:
    """Fill in the fixes worth judging and their candidates. Return the number of those fixes."""
    track = Track(borrowed(track.x), borrowed(track.y), borrowed(track.time_s), borrowed(track.heading))
    count, fix, since_m = 0, np.int64(0), 0.0
    while fix < len(track.x):
        following = _next_judged(track, fix)
        until_m = distance_m(track, following, track.x[at(fix)], track.y[at(fix)])
        judged = work.judged[count]
        judged.fix, judged.until_m = fix, until_m
        judged.scale_m = min(DETOUR_M + DETOUR_SHARE * (since_m + until_m), MAX_DETOUR_M)
        count, fix, since_m = count + 1, following, until_m
    for index in range(count):  # In a loop of their own, many of these reads wait for memory at once.
        _look_up(grid, track, work.judged[index])
    first = 0
    for index in range(count):
        soon, later = work.judged[at(min(index + 1, count - 1))], work.judged[at(min(index + 4, count - 1))]
        prefetch(grid.cell_segments, later.listed)
        prefetch(grid.cell_segments, later.listed_end)
        judged = work.judged[index]
        judged.first, judged.reach_m, judged.per_error_m = first, RADIUS_M, 1 / GPS_ERROR_M
        found = _add_candidates(grid, routes, track, work, judged, np.int64(soon.listed))
        if found == 0 and _lingers(track, np.int64(judged.fix)):
            _look_up(yards, track, judged)
            judged.reach_m, judged.per_error_m = YARD_M, RADIUS_M / YARD_M / GPS_ERROR_M
            found = _add_candidates(yards, routes, track, work, judged, np.int64(judged.listed))
        first += found
    work.judged[count].fix, work.judged[count].first = fix, first
    return count


@helper
def _look_up(grid: Grid, track: Track, judged: Any) -> None:
    wrap, per_m = grid.side - 1, 1 / grid.cell_m
    row, column = math.floor(track.y[judged.fix] * per_m), math.floor(track.x[judged.fix] * per_m)
    cell = (row & wrap) * grid.side + (column & wrap)
    judged.listed, judged.listed_end = grid.cell_start[at(cell)], grid.cell_start[at(cell + 1)]


@helper
def _lingers(track: Track, fix: int) -> bool:
    """Whether the cab stays within a yard's width of this fix for longer than it takes to drive past."""
    x, y, time_s = track.x[fix], track.y[fix], track.time_s
    first = last = fix
    while (
        last + 1 < len(time_s) and time_s[last] - time_s[fix] < YARD_S and _squared(track, last + 1, x, y) < YARD_M**2
    ):
        last += 1
    while first > 0 and time_s[last] - time_s[first] < YARD_S and _squared(track, first - 1, x, y) < YARD_M**2:
        first -= 1
    return bool(time_s[last] - time_s[first] >= YARD_S)


@helper
def misfit(judged: Any, away_m: float) -> float:
    """The negative log likelihood of a GPS error: normal, with exponential tails."""
    errors = away_m * judged.per_error_m
    normal = min(errors, 2.0)
    return normal * (errors - normal / 2)


@helper
def _next_judged(track: Track, fix: int) -> int:
    """The next fix that has moved on from the mean of those since this one, or that borders a gap."""
    time_s, last = track.time_s, len(track.x) - 1
    x, y, later = track.x[at(fix)], track.y[at(fix)], fix + 1
    while later < last:
        if max(time_s[later] - time_s[later - 1], time_s[later + 1] - time_s[later]) > MAX_GAP_S:
            break
        moved = _squared(track, later, x, y)
        is_brief = time_s[later] - time_s[later - 1] < BRIEF_S
        step_m = BRIEF_STEP_M if is_brief else STEP_M
        # A cab that has only just come may be back so soon because it turned round.
        if not moved < (step_m if is_brief and later == fix + 1 else STRAY_STEPS * step_m) ** 2:
            break
        back = min(_squared(track, later + 1, x, y), _squared(track, min(later + 2, last), x, y))
        if min(moved, back) >= step_m**2:
            break
        x, y = x + (track.x[later] - x) / (later - fix + 1), y + (track.y[later] - y) / (later - fix + 1)
        later += 1
    return later


@helper
def _squared(track: Track, fix: int, x: float, y: float) -> float:
    return (track.x[at(fix)] - x) ** 2 + (track.y[at(fix)] - y) ** 2


@helper
def distance_m(track: Track, fix: int, x: float, y: float) -> float:
    return math.sqrt(_squared(track, min(fix, len(track.x) - 1), x, y))


@helper
def _add_candidates(
    grid: Grid, routes: RouteIndex, track: Track, work: Workspace, judged: Any, next_listed: int
) -> int:
    """Add the points where the distance from the fix to a road is least, and return how many.

    A segment's end counts only if the road does not come nearer beyond it. So a street cut into many short
    roads gives one candidate, and crowds out no other street. Branches are avoided, as none is predictable.
    """
    keys, count = work.keys, 0
    x, y = np.float32(track.x[judged.fix]), np.float32(track.y[judged.fix])
    for listed in range(np.int64(judged.listed), np.int64(judged.listed_end)):
        prefetch(grid.segments, grid.cell_segments[at(min(next_listed, len(grid.cell_segments) - 1))])
        next_listed += 1
        index = grid.cell_segments[at(listed)]
        segment = grid.segments[index]
        beside_m, along_m, dx, dy = _foot(segment, x, y)
        squared = np.float32(dx * dx + dy * dy)
        ends_here = (beside_m <= along_m) | (dx * segment.onward_east + dy * segment.onward_north <= np.float32(0))
        keys[at(count)] = np.int64(squared.view(np.int32)) << 32 | index  # sorts as the distance does
        count += (squared <= judged.reach_m * judged.reach_m) & (beside_m > np.float32(0)) & ends_here
        prefetch(routes.roads, segment.road)

    heading, east, north = track.heading[judged.fix], np.float32(0), np.float32(0)
    if not math.isnan(heading):
        east, north = np.sin(heading), np.cos(heading)
    for index in range(count):
        rank = other = 0
        while other < count:
            rank, other = rank + (keys[at(other)] < keys[at(index)]), other + 1
        segment = grid.segments[keys[at(index)] & 0xFFFFFFFF]
        road, new = routes.roads[segment.road], work.candidates[at(judged.first + min(rank, CANDIDATES))]
        _, along_m, dx, dy = _foot(segment, x, y)
        offset_m, away_m = segment.offset_m + along_m, np.sqrt(dx * dx + dy * dy)
        against = min(east * (east - segment.east) + north * (north - segment.north), np.float32(1))
        new.x, new.y, new.east, new.north = x - dx, y - dy, segment.east, segment.north
        new.offset_m, new.away_m = offset_m, away_m
        new.misfit_m = (misfit(judged, away_m) + AGAINST_HEADING * against) * judged.scale_m
        new.done_m, new.left_m = offset_m * road.weight, (road.length_m - offset_m) * road.weight
        new.road, new.ahead, new.behind, new.back = segment.road, road.ahead, road.behind, road.back
    return min(count, CANDIDATES)


@helper
def _foot(segment: Any, x: float, y: float) -> tuple[float, float, float, float]:
    """How far along the segment's line the point lies, the same up to its end, and the way from there."""
    dx, dy = x - segment.x, y - segment.y
    beside_m = dx * segment.east + dy * segment.north
    along_m = min(beside_m, segment.length_m)
    return beside_m, along_m, dx - along_m * segment.east, dy - along_m * segment.north
