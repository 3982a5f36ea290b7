"""The Viterbi search for a vehicle's likeliest states.

A sequence of states costs the routes between them plus the distance of each from its fix, all in
metres. This is Newson and Krumm's model where routes are no shorter than the straight line. Since the
cost is a plain sum, one step needs no table of pairs: the old states write their best scores on the
hubs ahead of them, and each new state reads the hubs behind it.

Besides moving, the cab may stand (which absorbs jitter), its fix may be skipped, or a new piece may start.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from irl_dist.arrays import Floats, Ints
from irl_dist.roads.grid import Grid
from irl_dist.traces.matching.candidates import (
    CANDIDATES,
    RADIUS_M,
    STEP_M,
    find_candidates,
    misfit,
    next_judged,
)
from irl_dist.traces.matching.costs import U_TURN_M, UNITS_PER_M
from irl_dist.traces.matching.labels import BLOCK, COST_SHIFT, REACH_M, ROAD_MASK
from irl_dist.traces.matching.model import (
    ALONG,
    MAX_GAP_S,
    MOVED,
    SKIPPED,
    STARTED,
    STATE,
    STOOD,
    TURNED_BACK,
    Routes,
    Track,
    helper,
    kernel,
    prefetch,
)

DETOUR_M = 10.0  # the detour that is e times less likely than none, between close fixes…
DETOUR_SHARE = 0.04  # …and how it grows with the distance between them
TOP_SPEED_M_S = 70.0
SLACK_M = 200.0  # what GPS error, a U-turn's charge and a late timestamp add to a route
SKIP_M = 120.0  # a fix is a spike if the route through it is this much longer…
SKIP_M_S = 20.0  # …plus what a cab could add by driving there and back
SPIKE_S = 10.0  # several fixes in a row are skipped only within this time
BREAK_M = 200.0  # what starting a new piece costs above skipping a fix
BEAM_M = 200.0  # a state this far behind the best is dropped; more than a U-turn, which the best may yet need
WIDE_BEAM_M = 2000.0  # when a fix is hard to reach, the one before it is done again with this beam
MAX_STATES = 16  # a state's place in its layer takes four bits of a hub's score


class Work(NamedTuple):
    states: NDArray[Any]  # STATE, layer after layer
    near: NDArray[Any]  # STATE[CANDIDATES + 1]: the present fix's candidates, nearest first
    keys: Ints  # int64[segments + 1]: room to rank the segments near a fix
    best: Ints  # int64[CANDIDATES]: each candidate's best arrival, in the form of `hubs`
    hubs: Ints  # int64[roads]: (era, score on leaving the hub, state); older eras compare as larger
    era: Ints  # int64[1]


def new_work(roads: int, segments: int, fixes: int) -> Work:
    states, near = np.empty((fixes + 1) * MAX_STATES, STATE), np.zeros(CANDIDATES + 1, STATE)
    keys, best = np.empty(segments + 1, np.int64), np.empty(CANDIDATES, np.int64)
    return Work(states, near, keys, best, np.full(roads, 1 << 62), np.array([1 << 62]))


@kernel
def find_states(grid: Grid, onward: Floats, routes: Routes, track: Track, work: Work, chosen: Ints) -> int:
    """Fill the end of `chosen` with the likeliest sequence of states, and return where it begins."""
    x, y, time_s, states = track.x, track.y, track.time_s, work.states
    low = high = fix = 0  # the last layer is states[low:high]
    leader, since_m, redone = -1, 0.0, -1
    undo = low, high, fix, leader, since_m
    while fix < len(x):
        following = next_judged(track, fix)
        after = min(following, len(x) - 1)
        until_m = _apart(x[after] - x[fix], y[after] - y[fix])
        scale_m = DETOUR_M + DETOUR_SHARE * min(since_m + until_m, 2000.0)
        count = find_candidates(grid, onward, track, fix, work.keys, work.near)
        for index in range(count):
            work.near[index].score *= scale_m
            label = routes.roads[work.near[index].road].behind
            prefetch(routes.behind, label)
            prefetch(routes.behind, label + BLOCK)

        # What the best state would cost by now, had it flown straight to this fix.
        direct, straight_m = math.inf, 0.0
        for index in range(low, high):
            state = states[index]
            apart_m = _apart(x[fix] - state.x, y[fix] - state.y)
            if _in_time(time_s, state.seen, fix) and state.score + apart_m < direct:
                direct, straight_m = state.score + apart_m, apart_m
        skip_m = SKIP_M + SKIP_M_S * min(time_s[fix] - time_s[max(fix - 1, 0)], MAX_GAP_S)
        if direct == math.inf:
            low, restart = high, 0.0
        else:
            restart = direct + skip_m + (BREAK_M if states[leader].kind != STARTED else 0.0)

        best, beam_m = math.inf, WIDE_BEAM_M if fix == redone else BEAM_M
        if count > 0:
            best = restart + work.near[0].score
            bound = min(best, direct + work.near[0].score + 0.4 * straight_m) + beam_m
            while low < high:
                best = min(best, _arrive(routes, time_s, fix, work, low, high, count, bound, beam_m))
                if best + beam_m / 2 <= bound:
                    break
                bound = best + beam_m
            if (
                low < high
                and redone < undo[2]
                and best > direct + work.near[0].score + 0.5 * straight_m + BEAM_M
            ):
                low, high, fix, leader, since_m = undo
                redone = fix
                continue
        undo = low, high, fix, leader, since_m
        limit, end = min(best, direct + skip_m) + beam_m, high

        for index in range(count):
            states[end] = work.near[index]
            state, arrival = states[end], work.best[index]
            score = _score(work, low, arrival) if low < high else math.inf
            state.kind, state.before = MOVED, low + (arrival & (MAX_STATES - 1))
            if restart < score:
                state.kind, state.before, score = STARTED, leader, restart
            state.score += score
            state.fix, state.seen = fix, following - 1
            end += state.score + state.away_m <= limit + work.near[0].away_m
        moved = end
        for index in range(low, high):
            old = states[index]
            away_m = _apart(x[fix] - old.x, y[fix] - old.y)
            if end - high == MAX_STATES or not _in_time(time_s, old.seen, fix):
                continue
            stood = away_m <= RADIUS_M + STEP_M and misfit(away_m) * scale_m < skip_m
            score = old.score + (misfit(away_m) * scale_m if stood else skip_m)
            # Skipping saves the way back from the fix too, which the other states have yet to pay.
            if score + _apart(x[after] - old.x, y[after] - old.y) - until_m > limit - BEAM_M / 2:
                continue
            if stood and _passed(states, high, moved, old, score):
                continue
            states[end] = old
            state = states[end]
            state.score, state.away_m, state.fix, state.before = score, away_m, fix, index
            state.kind, state.seen = (STOOD, following - 1) if stood else (SKIPPED, old.seen)
            end += 1

        best = math.inf
        for index in range(high, end):
            if states[index].score + states[index].away_m < best:
                best, leader = states[index].score + states[index].away_m, index
            for block in range(3):
                prefetch(routes.ahead, routes.roads[states[index].road].ahead + block * BLOCK)
        low, high, fix, since_m = high, end, following, until_m

    begin = len(chosen)
    while leader >= 0:
        begin -= 1
        chosen[begin], leader = leader, states[leader].before
    return begin


@helper
def _apart(east_m: float, north_m: float) -> float:
    return math.sqrt(east_m * east_m + north_m * north_m)


@helper
def _in_time(time_s: Floats, seen: int, fix: int) -> bool:
    """Whether a route may join the last fix explained to this one."""
    brief = fix - seen <= 2 or time_s[fix - 1] - time_s[seen] <= SPIKE_S
    return brief and time_s[fix] - time_s[seen] <= MAX_GAP_S


@helper
def _passed(states: Any, low: int, high: int, old: Any, score: float) -> bool:
    """Whether a new state on the same road makes standing pointless."""
    for index in range(low, high):
        new = states[index]
        if new.road == old.road and new.score <= score + min(new.offset_m - old.offset_m, 0.0):
            return True
    return False


@helper
def _score(work: Work, low: int, arrival: int) -> float:
    """An arrival's score in metres."""
    return work.states[low].score + (((arrival - work.era[0]) >> 4) - (1 << 20)) * (1 / UNITS_PER_M)


@helper
def _coded(work: Work, low: int, score: float) -> int:
    return work.era[0] + ((int((score - work.states[low].score) * UNITS_PER_M) + (1 << 20)) << 4)


@helper
def _arrive(
    routes: Routes,
    time_s: Floats,
    fix: int,
    work: Work,
    low: int,
    high: int,
    count: int,
    bound: float,
    beam_m: float,
) -> float:
    """Find each candidate's best arrival from the last layer, if it scores under `bound`. Return the best."""
    states, hubs = work.states, work.hubs
    work.era[0] -= 1 << 32
    never = work.era[0] + (1 << 31)
    last_chance = earliest = _coded(work, low, bound)
    for index in range(low, high):
        old = states[index]
        if _in_time(time_s, old.seen, fix):
            road = routes.roads[old.road]
            leaves = _coded(work, low, old.score + (road.length_m - old.offset_m) * road.weight) + index - low
            earliest, slot = min(earliest, leaves), np.uint64(road.ahead)
            reach = min((last_chance - leaves) >> 4, REACH_M * UNITS_PER_M)
            while reach >= 0 and routes.ahead[slot] >> COST_SHIFT <= reach:
                hub, cost = routes.ahead[slot] & ROAD_MASK, routes.ahead[slot] >> COST_SHIFT
                hubs[hub] = min(hubs[hub], leaves + ((cost + routes.road_cost[hub]) << 4))
                slot += np.uint64(1)
    for index in range(count):  # a candidate's road may itself be the hub
        new = work.near[index]
        work.best[index], new.hub = min(hubs[new.road] - (routes.road_cost[new.road] << 4), never), new.road
    for index in range(low, high):  # and so may an old state's
        old = states[index]
        if _in_time(time_s, old.seen, fix):
            road = routes.roads[old.road]
            leaves = _coded(work, low, old.score + (road.length_m - old.offset_m) * road.weight) + index - low
            hubs[old.road] = min(hubs[old.road], leaves)

    best = math.inf
    for index in range(count):
        new = work.near[index]
        road = routes.roads[new.road]
        inside = int(new.offset_m * road.weight * UNITS_PER_M) << 4
        arrival, via = work.best[index], new.hub
        for source in range(low, high):
            old = states[source]
            along_m = new.offset_m - old.offset_m
            if old.road == new.road and along_m >= 0:
                hub, score = ALONG, old.score + along_m * road.weight
            elif routes.roads[old.road].back == new.road:
                hub, score = (
                    TURNED_BACK,
                    old.score + U_TURN_M + abs(new.offset_m + old.offset_m - road.length_m),
                )
            else:
                continue
            coded = _coded(work, low, score) + source - low - inside
            if coded < arrival and _in_time(time_s, old.seen, fix):
                arrival, via = coded, hub
        worthwhile = _coded(work, low, min(bound, best + beam_m) - new.score) - inside
        reach = min((min(arrival, worthwhile) - earliest) >> 4, REACH_M * UNITS_PER_M)
        slot = np.uint64(road.behind)
        while reach >= 0 and routes.behind[slot] >> COST_SHIFT <= reach:
            hub = routes.behind[slot] & ROAD_MASK
            coded = hubs[hub] + (routes.behind[slot] >> COST_SHIFT << 4)
            via, arrival = hub if coded < arrival else via, min(coded, arrival)
            slot += np.uint64(1)
        work.best[index], new.hub = never, via
        if arrival < never:
            old, score = states[low + (arrival & (MAX_STATES - 1))], _score(work, low, arrival + inside)
            if score - old.score <= TOP_SPEED_M_S * (time_s[fix] - time_s[old.seen]) + SLACK_M:
                work.best[index], best = arrival + inside, min(best, score + new.score)
    return best
