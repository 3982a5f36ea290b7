"""From the chosen states to passes: the roads between them, where each fix lies, and the times."""

from typing import Any, NamedTuple

import numpy as np

from irl_dist.arrays import Floats, Ints
from irl_dist.traces.matching.costs import UNITS_PER_M
from irl_dist.traces.matching.labels import BLOCK, REACH_M, ROAD_BITS, ROAD_MASK
from irl_dist.traces.matching.machine import at, helper, kernel, prefetch
from irl_dist.traces.matching.model import (
    ALONG,
    MOVED,
    SKIPPED,
    STARTED,
    TURNED_BACK,
    Matched,
    RouteIndex,
    Track,
    Workspace,
)

SPUR_M = 10.0  # a piece's first or last road is dropped if GPS error can explain all that was driven on it
MAX_ROUTE_ROADS = 2 * (REACH_M * UNITS_PER_M + 1)  # between two states, if each road costs one unit

PLACED = np.dtype([("along_m", np.float64), ("fix", np.int32), ("pooled", np.int32)])


class PieceRoom(NamedTuple):
    """Room to work on one connected piece."""

    placed: Any  # PLACED: its fixes, and how far along the piece each lies
    begins_m: Floats  # float64: how far along the piece each of its roads begins


@kernel
def write_passes(
    routes: RouteIndex,
    track: Track,
    work: Workspace,
    chosen: Ints,
    piece: PieceRoom,
    out: Matched,
    first_fix: int,
    count: int,
) -> int:
    """Add a vehicle's passes to the `count` in `out`. Return the new count, or -1 if there is no room."""
    roads, states, begins_m = out.road, work.states, piece.begins_m
    end, fixes, last_offset_m = count, np.int64(0), 0.0
    zero_m = 0.0  # where offset 0 of the last road lies; before it begins, after a U-turn in mid-road
    for step in range(len(chosen)):
        state, coming = states[at(chosen[step])], states[at(chosen[min(step + 3, len(chosen) - 1)])]
        prefetch(work.candidates, states[at(chosen[min(step + 8, len(chosen) - 1)])].candidate)
        place = work.candidates[state.candidate]
        for block in range(2):
            prefetch(routes.ahead, work.candidates[coming.candidate].ahead + block * BLOCK)
            prefetch(routes.behind, work.candidates[coming.candidate].behind + block * BLOCK)
        if end + MAX_ROUTE_ROADS >= len(roads):
            return -1
        if state.kind == STARTED:
            roads[end], begins_m[0], zero_m, end = place.road, 0.0, 0.0, end + 1
        elif state.kind == MOVED and state.hub == TURNED_BACK:
            length_m = routes.roads[place.road].length_m
            apex_m = max(last_offset_m, length_m - place.offset_m)
            roads[end], begins_m[end - count], end = place.road, zero_m + apex_m, end + 1
            zero_m = zero_m + apex_m - (length_m - apex_m)
        elif state.kind == MOVED and state.hub != ALONG:
            known = end
            end = _add_route(routes, roads, end, state.hub, place.road)
            for index in range(known - count, end - count):
                road = routes.roads[at(roads[at(count + index - 1)])]
                begins_m[at(index)] = zero_m = zero_m + road.length_m
                prefetch(routes.turn_to, road.first_turn)
        last_offset_m = place.offset_m
        if state.kind != SKIPPED:
            for fix in range(state.fix, state.seen + 1):
                ahead_m = (track.x[at(fix)] - place.x) * place.east + (track.y[at(fix)] - place.y) * place.north
                fixes = _place(piece.placed, fixes, fix, zero_m + place.offset_m + ahead_m)
        if step + 1 == len(chosen) or states[chosen[step + 1]].kind == STARTED:
            if fixes > 1:  # one fix alone shows no driving
                count = _close(routes, track.time_s, piece, fixes, out, first_fix, count, end)
            end, fixes = count, np.int64(0)
    return count


@helper
def _towards(entries: Ints, slot: int, hub: int) -> int:
    """The next road on the way to a hub of this label."""
    while entries[at(slot)] & ROAD_MASK != hub:
        slot += 1
    return (entries[at(slot)] >> ROAD_BITS) & ROAD_MASK


@helper
def _add_route(routes: RouteIndex, roads: Ints, end: int, hub: int, target: int) -> int:
    """Append the roads from the last one, by the hub, to the target."""
    road, first = np.int64(roads[end - 1]), end
    while road != hub:
        road = _towards(routes.ahead, np.int64(routes.roads[at(road)].ahead), hub)
        roads[end], end = road, end + 1
    road, low = np.int64(target), end
    while road != hub or end == first:  # a lap may be its own hub
        roads[end], end = road, end + 1
        road = _towards(routes.behind, np.int64(routes.roads[at(road)].behind), hub)
    for index in range((end - low) // 2):
        roads[low + index], roads[end - 1 - index] = roads[end - 1 - index], roads[low + index]
    return end


@helper
def _place(placed: Any, count: int, fix: int, along_m: float) -> int:
    """Add a fix, pooled with those that it falls behind, so jitter averages out (isotonic regression).

    The last fix of a pool holds the pool's mean and size.
    """
    pooled = 1
    while pooled <= count and placed[count - pooled].along_m > along_m:
        pool = placed[count - pooled]
        along_m += (pool.along_m - along_m) * pool.pooled / (pool.pooled + pooled)
        pooled += pool.pooled
    placed[count].along_m, placed[count].fix, placed[count].pooled = along_m, fix, pooled
    return count + 1


@helper
def _close(
    routes: RouteIndex,
    time_s: Floats,
    piece: PieceRoom,
    fixes: int,
    out: Matched,
    first_fix: int,
    count: int,
    end: int,
) -> int:
    """Trim the piece whose roads are out.road[count:end], time its passes, and return the new count."""
    placed, begins_m = piece.placed, piece.begins_m
    for index in range(fixes - 1, 0, -1):
        if placed[index].pooled > 1:
            placed[index - 1].along_m, placed[index - 1].pooled = placed[index].along_m, placed[index].pooled - 1
    first_m, last_m = placed[0].along_m, placed[fixes - 1].along_m
    spur_m = min(SPUR_M, (last_m - first_m) / 2)
    low, high = 0, end - count - 1
    while low < high and begins_m[low + 1] <= first_m + spur_m:
        low += 1
    while low < high and begins_m[high] >= last_m - spur_m:
        high -= 1

    here, shift = low, count - low
    out.entered_s[count] = time_s[placed[0].fix]
    for index in range(fixes):
        fix, along_m = placed[index].fix, placed[index].along_m
        while here < high and begins_m[here + 1] < along_m:
            here += 1
            before = placed[index - 1]
            share = (begins_m[here] - before.along_m) / (along_m - before.along_m)
            out.entered_s[shift + here] = time_s[before.fix] + share * (time_s[fix] - time_s[before.fix])
        out.fix_pass[first_fix + fix] = shift + here

    for index in range(low, high):
        road, following = out.road[count + index], out.road[count + index + 1]
        turn = np.int64(routes.roads[at(road)].first_turn)
        for _ in range(3):  # the usual cases, without a branch
            turn += routes.turn_to[at(turn)] != following
        while routes.turn_to[at(turn)] != following:
            turn += 1
        out.road[shift + index], out.turn[shift + index] = routes.roads[at(road)].row, turn
        out.seconds[shift + index] = out.entered_s[shift + index + 1] - out.entered_s[shift + index]
    out.road[shift + high], out.turn[shift + high] = routes.roads[out.road[count + high]].row, -1
    out.seconds[shift + high] = time_s[placed[fixes - 1].fix] - out.entered_s[shift + high]
    return shift + high + 1
