"""The cheapest way from a layer of states to each candidate of the next fix.

A score is a plain sum, so no table of pairs is needed: the old states write their scores on the hubs
ahead of them, and each candidate reads the hubs behind it. Both stop at hubs too far away to matter.

Scores are coded as integers: an era, the score and the state's place in its layer. One `min` then keeps
the best score with its state, and since each step's era is smaller, the hubs are never cleared.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from irl_dist.arrays import Floats, Ints
from irl_dist.traces.matching.candidates import CANDIDATES
from irl_dist.traces.matching.costs import U_TURN_M, UNITS_PER_M
from irl_dist.traces.matching.labels import COST_SHIFT, REACH_M, ROAD_MASK
from irl_dist.traces.matching.model import ALONG, MAX_GAP_S, STATE, TURNED_BACK, Routes, helper

TOP_SPEED_M_S = 70.0
SLACK_M = 200.0  # what GPS error, a U-turn's charge and a late timestamp add to a route
SPIKE_S = 10.0  # several fixes in a row are skipped only within this time

PLACE_BITS = 4
MAX_STATES = 1 << PLACE_BITS  # in a layer
ERA, FIRST_ERA = 1 << 32, 1 << 62
HEADROOM = 1 << 20  # cost units by which a score may be below that of its layer's first state


class Work(NamedTuple):
    states: NDArray[Any]  # STATE, layer after layer
    near: NDArray[Any]  # STATE[CANDIDATES]: the present fix's candidates, nearest first
    keys: Ints  # int64[segments + 1]: room to rank the segments near a fix
    arrival: Floats  # float64[CANDIDATES]: the score on reaching each candidate, or infinity
    direct: Ints  # int64[CANDIDATES]: the coded score at the start of its road, taken as a hub
    hubs: Ints  # int64[roads]: the coded score on leaving each hub
    era: Ints  # int64[1]


class Step(NamedTuple):
    """From the layer states[low:high] to the candidates of a fix."""

    low: int
    high: int
    fix: int
    candidates: int
    beam_m: float


def new_work(roads: int, segments: int, fixes: int) -> Work:
    return Work(
        states=np.empty((fixes + 1) * MAX_STATES, STATE),
        near=np.zeros(CANDIDATES, STATE),
        keys=np.empty(segments + 1, np.int64),
        arrival=np.empty(CANDIDATES),
        direct=np.empty(CANDIDATES, np.int64),
        hubs=np.full(roads, FIRST_ERA),
        era=np.array([FIRST_ERA]),
    )


@helper
def in_time(time_s: Floats, seen: int, fix: int) -> bool:
    """Whether a route may join the last fix explained to this one."""
    brief = fix - seen <= 2 or time_s[fix - 1] - time_s[seen] <= SPIKE_S
    return brief and time_s[fix] - time_s[seen] <= MAX_GAP_S


@helper
def arrive(routes: Routes, time_s: Floats, work: Work, step: Step, bound: float) -> float:
    """Set each candidate's arrival, hub and state before, if it may score under `bound`. Return the best."""
    work.era[0] -= ERA
    earliest, best = _write_hubs(routes, time_s, work, step, bound), math.inf
    for index in range(step.candidates):
        new = work.near[index]
        road = routes.roads[new.road]
        inside = int(new.offset_m * road.weight * UNITS_PER_M) << PLACE_BITS
        arrival, via = _without_hubs(routes, time_s, work, step, index, inside)
        worthwhile = _coded(work, step, min(bound, best + step.beam_m) - new.score) - inside
        reach, slot = _reach(min(arrival, worthwhile) - earliest), np.uint64(road.behind)
        while reach >= 0 and routes.behind[slot] >> COST_SHIFT <= reach:
            hub = routes.behind[slot] & ROAD_MASK
            coded = work.hubs[hub] + (routes.behind[slot] >> COST_SHIFT << PLACE_BITS)
            via, arrival = hub if coded < arrival else via, min(coded, arrival)
            slot += np.uint64(1)
        work.arrival[index], new.hub, new.before = math.inf, via, step.low + (arrival & (MAX_STATES - 1))
        if arrival < work.era[0] + ERA // 2:
            units = ((arrival + inside - work.era[0]) >> PLACE_BITS) - HEADROOM
            old, score = work.states[new.before], work.states[step.low].score + units * (1 / UNITS_PER_M)
            if score - old.score <= TOP_SPEED_M_S * (time_s[step.fix] - time_s[old.seen]) + SLACK_M:
                work.arrival[index], best = score, min(best, score + new.score)
    return best


@helper
def _coded(work: Work, step: Step, score: float) -> int:
    return work.era[0] + ((int((score - work.states[step.low].score) * UNITS_PER_M) + HEADROOM) << PLACE_BITS)


@helper
def _reach(spare: int) -> int:
    return min(spare >> PLACE_BITS, REACH_M * UNITS_PER_M)


@helper
def _leaving(routes: Routes, work: Work, step: Step, index: int) -> int:
    """An old state's coded score at the end of its road."""
    old = work.states[index]
    road = routes.roads[old.road]
    return _coded(work, step, old.score + (road.length_m - old.offset_m) * road.weight) + index - step.low


@helper
def _write_hubs(routes: Routes, time_s: Floats, work: Work, step: Step, bound: float) -> int:
    """Carry the old states' scores to their hubs. Return the least score with which any leaves its road."""
    hubs = work.hubs
    last_chance = earliest = _coded(work, step, bound)
    for index in range(step.low, step.high):
        old = work.states[index]
        if in_time(time_s, old.seen, step.fix):
            leaves, slot = _leaving(routes, work, step, index), np.uint64(routes.roads[old.road].ahead)
            earliest, reach = min(earliest, leaves), _reach(last_chance - leaves)
            while reach >= 0 and routes.ahead[slot] >> COST_SHIFT <= reach:
                hub, cost = routes.ahead[slot] & ROAD_MASK, routes.ahead[slot] >> COST_SHIFT
                hubs[hub] = min(hubs[hub], leaves + ((cost + routes.road_cost[hub]) << PLACE_BITS))
                slot += np.uint64(1)
    # Either end's own road may be the hub. A state already on a candidate's road has not entered it anew.
    for index in range(step.candidates):
        road = work.near[index].road
        work.direct[index] = hubs[road] - (routes.road_cost[road] << PLACE_BITS)
    for index in range(step.low, step.high):
        old = work.states[index]
        if in_time(time_s, old.seen, step.fix):
            hubs[old.road] = min(hubs[old.road], _leaving(routes, work, step, index))
    return earliest


@helper
def _without_hubs(routes: Routes, time_s: Floats, work: Work, step: Step, index: int, inside: int) -> Any:
    """The best arrival that needs no other hub than the candidate's road, dated back to that road's start."""
    new = work.near[index]
    road, arrival, via = routes.roads[new.road], work.direct[index], new.road
    for source in range(step.low, step.high):
        old = work.states[source]
        if old.road == new.road and new.offset_m >= old.offset_m:
            way, cost_m = ALONG, (new.offset_m - old.offset_m) * road.weight
        elif routes.roads[old.road].back == new.road:
            way, cost_m = TURNED_BACK, U_TURN_M + abs(new.offset_m + old.offset_m - road.length_m)
        else:
            continue
        coded = _coded(work, step, old.score + cost_m) + source - step.low - inside
        if coded < arrival and in_time(time_s, old.seen, step.fix):
            arrival, via = coded, way
    return arrival, via
