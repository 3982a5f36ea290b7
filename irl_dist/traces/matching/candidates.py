"""Which fixes are worth judging, and the points on roads where each may have been taken."""

import math
from typing import Any

import numpy as np

from irl_dist.arrays import Floats, Ints
from irl_dist.roads.grid import Grid
from irl_dist.traces.matching.model import MAX_GAP_S, Track, helper, prefetch

RADIUS_M = 50.0  # a fix farther than this from every road is off the map
CANDIDATES = 8
STEP_M = 20.0  # a fix nearer than this to where the cab stands shows only jitter…
STRAY_M = 60.0  # …as does one nearer than this, if either of the next two is back
GPS_ERROR_M = 8.0
AGAINST_HEADING = 3.0  # the log of the odds that a moving cab's heading is not across or against its road


@helper
def misfit(away_m: float) -> float:
    """The negative log likelihood of a GPS error: normal, with exponential tails."""
    errors = away_m / GPS_ERROR_M
    normal = min(errors, 2.0)
    return normal * (errors - normal / 2)


@helper
def next_judged(track: Track, fix: int) -> int:
    """The next fix that has moved on from the mean of those since this one, or that borders a gap."""
    time_s, last = track.time_s, len(track.x) - 1
    x, y, later = track.x[fix], track.y[fix], fix + 1
    while later < last:
        if max(time_s[later] - time_s[later - 1], time_s[later + 1] - time_s[later]) > MAX_GAP_S:
            break
        moved = _squared(track, later, x, y)
        if not moved < STRAY_M**2:
            break
        back = min(_squared(track, later + 1, x, y), _squared(track, min(later + 2, last), x, y))
        if min(moved, back) >= STEP_M**2:
            break
        x, y = x + (track.x[later] - x) / (later - fix + 1), y + (track.y[later] - y) / (later - fix + 1)
        later += 1
    return later


@helper
def _squared(track: Track, fix: int, x: float, y: float) -> float:
    return (track.x[fix] - x) ** 2 + (track.y[fix] - y) ** 2


@helper
def _cell(grid: Grid, track: Track, fix: int) -> int:
    fix, wrap, per_m = min(fix, len(track.x) - 1), grid.side - 1, 1 / grid.cell_m
    return (math.floor(track.y[fix] * per_m) & wrap) * grid.side + (math.floor(track.x[fix] * per_m) & wrap)


@helper
def find_candidates(grid: Grid, onward: Floats, track: Track, fix: int, keys: Ints, near: Any) -> int:
    """Put in `near` the points where the distance from the fix to a road is least, nearest first.

    A segment's end counts only if the road does not come nearer beyond it. So a street cut into many short
    roads gives one candidate, and crowds out no other street. Branches are avoided, as none is predictable.
    """
    prefetch(grid.cell_start, _cell(grid, track, fix + 3))
    coming = grid.cell_start[_cell(grid, track, fix + 2)]
    prefetch(grid.cell_segments, coming)
    prefetch(grid.cell_segments, coming + 16)
    x, y, cell, count = np.float32(track.x[fix]), np.float32(track.y[fix]), _cell(grid, track, fix), 0
    for listed in range(grid.cell_start[cell], grid.cell_start[cell + 1]):
        index = grid.cell_segments[np.uint64(listed)]
        beside_m, along_m, dx, dy = _foot(grid.segments[index], x, y)
        squared = np.float32(dx * dx + dy * dy)
        ends_here = (beside_m == along_m) | (dx * onward[index, 0] + dy * onward[index, 1] <= 0)
        keys[np.uint64(count)] = np.int64(squared.view(np.int32)) << 32 | index  # sorts as the distance does
        count += (squared <= np.float32(RADIUS_M**2)) & (beside_m > 0) & ends_here

    heading, east, north = track.heading[fix], np.float32(0), np.float32(0)
    if not math.isnan(heading):
        east, north = np.sin(heading), np.cos(heading)
    for rank in range(min(count, CANDIDATES)):
        least = keys[rank]
        for other in range(rank + 1, count):
            least, keys[other] = min(least, keys[other]), max(least, keys[other])
        segment, state = grid.segments[least & 0xFFFFFFFF], near[rank]
        _, along_m, dx, dy = _foot(segment, x, y)
        state.x, state.y, state.east, state.north = x - dx, y - dy, segment.east, segment.north
        state.road, state.offset_m = segment.road, segment.offset_m + along_m
        state.away_m = math.sqrt(dx * dx + dy * dy)
        against = min(east * (east - segment.east) + north * (north - segment.north), 1.0)
        state.score = misfit(state.away_m) + AGAINST_HEADING * against
    return min(count, CANDIDATES)


@helper
def _foot(segment: Any, x: float, y: float) -> tuple[float, float, float, float]:
    """How far along the segment's line the point lies, the same up to its end, and the way from there."""
    dx, dy = x - segment.x, y - segment.y
    beside_m = dx * segment.east + dy * segment.north
    along_m = min(beside_m, segment.length_m)
    return beside_m, along_m, dx - along_m * segment.east, dy - along_m * segment.north
