"""The cheapest way from a layer of states to each candidate of the next fix.

A score is a plain sum, so no table of pairs is needed: the old states write their scores on the hubs
ahead of them, and each candidate reads the hubs behind it. Both stop at the first block of hubs that ends
too far away to matter.

A score is coded as one integer with the state's place in its layer and the hub, so one `min` keeps all
three. Each step's codes lie below those of the steps before it, so the hubs seldom need clearing.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from irl_dist.traces.matching.costs import U_TURN_M, UNITS_PER_M
from irl_dist.traces.matching.labels import BLOCK, COST_SHIFT, END, ROAD_BITS, ROAD_MASK
from irl_dist.traces.matching.machine import at, helper, prefetch
from irl_dist.traces.matching.model import ALONG, TURNED_BACK, RouteIndex, Track, Workspace

TOP_SPEED_M_S = 70.0  # twice a motorway's, since clocks and routes both err
SLACK_M = 200.0  # what GPS error, a U-turn's charge and a late timestamp add to a route

PLACE_BITS = 4  # room for every candidate, and as many states that stand or skip
MAX_STATES = 1 << PLACE_BITS  # in a layer
SCORE_SHIFT = ROAD_BITS + PLACE_BITS
CEILING = 1 << 34  # cost units; the hubs are cleared when their scores have sunk from here to zero
MAX_SPAN = (END >> COST_SHIFT) - 1  # cost units in a route through a hub, so that END is in none


class Transition(NamedTuple):
    """From the layer states[low:high] to the candidates[first:end] of a fix."""

    low: int
    high: int
    first: int
    end: int
    fix: int
    beam_m: float


@helper
def arrive(routes: RouteIndex, track: Track, work: Workspace, step: Transition, flown: float, bound: float) -> float:
    """Write a state after the layer for each candidate, and return the best score.

    A score over `bound` may be too high, or infinite. `flown` is the best score by a straight line.
    """
    base, old_roads = math.inf, 0
    for index in range(step.low, step.high):
        old = work.states[at(index)]
        place = work.candidates[old.candidate]
        base = min(base, old.score + place.left_m)
        old_roads |= 1 << (place.road & 63) | 1 << (place.back & 63)  # a sieve, which most other roads fail
    span = int(min((bound - base) * UNITS_PER_M, MAX_SPAN))
    floor = _write_hubs(routes, work, step, base, span)

    best, hubs, nearest_m = math.inf, work.hubs, work.candidates[at(step.first)].misfit_m
    for index in range(step.end - step.first):
        place, new = work.candidates[at(step.first + index)], work.states[at(step.high + index)]
        new.score = math.inf
        # A candidate far from the fix is not tried if even a straight flight to it would hardly be the best.
        if place.misfit_m > max(best - flown + step.beam_m / 5, nearest_m + step.beam_m / 2):
            continue
        worthwhile = min(bound, best + step.beam_m) - place.misfit_m - place.done_m
        reach = min(int((worthwhile - base) * UNITS_PER_M), span)
        coded, slot = work.direct[index], np.int64(place.behind)
        cost = 0
        while cost < reach:
            prefetch(routes.behind, slot + 2 * BLOCK)
            lowest = END
            for entry in range(BLOCK):
                hub, cost = _hub_and_cost(routes.behind[at(slot + entry)])
                lowest = min(lowest, hubs[hub] + (cost << SCORE_SHIFT))
            coded, slot = _branchless_min(coded, lowest), slot + BLOCK
        units, hub = (coded >> SCORE_SHIFT) - floor, coded & ROAD_MASK
        score = base + units * (1 / UNITS_PER_M) + place.done_m if units < MAX_SPAN else math.inf
        before = step.low + ((coded >> ROAD_BITS) & (MAX_STATES - 1))
        if (old_roads >> (place.road & 63)) & 1:
            score, before, hub = _without_hubs(work, step, place, score, before, hub)
        old = work.states[at(min(before, step.high - 1))]
        if score - old.score < TOP_SPEED_M_S * (track.time_s[at(step.fix)] - track.time_s[old.seen]) + SLACK_M:
            new.score, new.before, new.hub = score + place.misfit_m, before, hub
            best = min(best, score + place.misfit_m)
    return best


@helper
def _branchless_min(first: int, second: int) -> int:
    """LLVM makes a branch of a `min` that a loop carries, and the processor would guess it wrong."""
    excess = second - first
    return first + (excess & excess >> 63)


@helper
def _hub_and_cost(entry: int) -> tuple[int, int]:
    return entry & ROAD_MASK, entry >> COST_SHIFT


@helper
def _write_hubs(routes: RouteIndex, work: Workspace, step: Transition, base: float, span: int) -> int:
    """Carry the old states' scores to their hubs. Return the cost units that stand for the score `base`."""
    hubs = work.hubs
    if work.floor[0] < 0:
        work.floor[0] = CEILING
        for hub in range(len(hubs)):
            hubs[hub] = CEILING << SCORE_SHIFT
    work.floor[0] = floor = work.floor[0] - MAX_SPAN - work.dearest_road
    for index in range(step.low, step.high):
        lag, coded = _leaving(work, step, index, base, floor)
        slot = np.int64(work.candidates[work.states[at(index)].candidate].ahead)
        cost = 0
        while cost < span - lag:
            prefetch(routes.ahead, slot + 2 * BLOCK)
            for entry in range(BLOCK):
                hub, cost = _hub_and_cost(routes.ahead[at(slot + entry)])
                hubs[hub] = min(hubs[hub], coded + ((cost + routes.road_cost[hub]) << SCORE_SHIFT) + hub)
            slot += BLOCK
    # Either end's own road may be the hub. A state already on a candidate's road has not entered it anew.
    for index in range(step.end - step.first):
        road = work.candidates[at(step.first + index)].road
        work.direct[index] = hubs[road] - (routes.road_cost[road] << SCORE_SHIFT)
    for index in range(step.low, step.high):
        road = work.candidates[work.states[at(index)].candidate].road
        hubs[road] = min(hubs[road], _leaving(work, step, index, base, floor)[1] + road)
    return floor


@helper
def _leaving(work: Workspace, step: Transition, index: int, base: float, floor: int) -> tuple[int, int]:
    """An old state's score at the end of its road: in cost units above `base`, and coded."""
    old = work.states[at(index)]
    units = int(min((old.score + work.candidates[old.candidate].left_m - base) * UNITS_PER_M, MAX_SPAN))
    return units, (floor + units) << SCORE_SHIFT | (index - step.low) << ROAD_BITS


@helper
def _without_hubs(work: Workspace, step: Transition, place: Any, score: float, before: int, hub: int) -> Any:
    """The same arrival, or a better one along the candidate's road or by a U-turn in its street."""
    for index in range(step.low, step.high):
        old = work.states[at(index)]
        origin = work.candidates[old.candidate]
        if origin.road == place.road and place.offset_m >= origin.offset_m:
            way, cost_m = ALONG, place.done_m - origin.done_m
        elif origin.back == place.road:
            way, cost_m = TURNED_BACK, U_TURN_M + abs(place.done_m - origin.left_m)
        else:
            continue
        if old.score + cost_m < score:
            score, before, hub = old.score + cost_m, index, way
    return score, before, hub
