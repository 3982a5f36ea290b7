"""Chooses each vacant cab's route so that it avoids what other cabs have covered or will.

A beam search looks `PLANNED_ROADS` ahead for the way with the least expected minutes

    Σ_i u_i (minutes_i − T log π_i) + u_n V_n,      u_i = Π_{j < i} exp(−h_j)
    h_j = CATCH · worth_j^a · Σ λ g / (1 + FADING_PER_MIN · t_j)

where π is the planned policy, V the planned search from the last road, and t the minutes from now. The last sum is
over the other streets at the road's end. λ is a street's passengers a minute, and g the minutes to the nearest other
visit of either of its junctions, past or claimed, the route's own included, and at most a passenger's patience.
The share a of the vacant cabs holds routes. The others pass at 1 − a times the junctions' recent rate, so g is what is
expected to be left after them. The more follow, the more a pickup counts by its worth to the whole fleet.
The cab is given the first `ROUTE_ROADS` of that way, and claims their junctions.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from irl_dist import ragged
from irl_dist.advice.fleet_state import (
    ROUTE_ROADS,
    FleetState,
    claim_route,
    drop_route,
    mean_headway_s,
    nearest_claims_s,
)
from irl_dist.advice.routes import LEAST_PROBABILITY, Guide, by_slot, turns_round
from irl_dist.arrays import Floats, Ints
from irl_dist.compiling import kernel
from irl_dist.fleet.activity import MAX_SEARCH_MIN, PATIENCE_MIN
from irl_dist.planning.sampling import draw_turn, uniform
from irl_dist.roads.streets import normalised
from irl_dist.store.edition import Edition, LiveDemand

PLANNED_ROADS = 20  # Ten lose three points of the gain, and more add nothing.
BEAM_WIDTH = 8  # Four lose about a point, and twenty add nothing.
RENEW_AFTER_ROADS = 4  # Renewing sooner gains under a point, and unsettles drivers.
KEPT_ROADS = 2  # A renewal keeps the cab's road and the next, since the driver may already be turning.
CATCH = 1.3  # Above 1, since a claim is counted on both sides of its time, and the fading lowers it again.
FADING_PER_MIN = 0.12  # Further ahead, cabs that have made no claim will have come by.
HABIT_MIN = 0.2  # T: what straying from the policy costs. Less chases the luck of the training days.
STREET_SHARE = 0.7  # of the passes of a street's two junctions: a cab that drives along it is counted at both
TIE_MIN = 0.05  # Ways that differ by less are chosen between at random.
OVERDUE_S = 90.0  # A claim that is this late was a silent cab's, and shows no visit.
U_TURN_MIN = MAX_SEARCH_MIN  # A way with a U-turn wins only if all have one.

_WAY = np.dtype(
    [
        *((name, np.float64) for name in ("spent_min", "unlucky")),
        ("met", np.int64),  # a bit for each of its junctions, by the remainder of their number
        *((name, np.int32, PLANNED_ROADS) for name in ("roads", "junctions")),
        ("due_s", np.float32, PLANNED_ROADS),  # from now
    ]
)
_BRANCH = np.dtype([("expected_min", np.float64), ("spent_min", np.float64), ("way", np.int32), ("road", np.int32)])


class Prospects(NamedTuple):
    """What a route is worth. Rows are slots. With no demand there is only a policy, and routes are drawn from it."""

    policy: Floats  # [slots, turns], over the advised turns
    search_min: Floats  # [slots, roads]: planned, from the start of a road
    worth: Floats  # [slots, roads]: of a pickup at its end, to the whole fleet
    arm_start: Ints  # [junctions + 1]: the streets that meet at each junction,
    arm_end: Ints  # the junction at the other end of each,
    arm_per_min: Floats  # [slots, arms]: and its passengers

    @classmethod
    def of(cls, edition: Edition, strategy: str, demand: LiveDemand | None) -> "Prospects":
        network, planned = edition.network, edition.strategy(strategy)
        weights = (planned.probability + np.float32(LEAST_PROBABILITY)) * edition.streets.advised_turn[:, None]
        policy, nothing = by_slot(normalised(network.turn_start, weights)), np.zeros((0, 0), np.float32)
        if demand is None:
            return cls(policy, nothing, nothing, np.zeros(0, np.int64), np.zeros(0, np.int32), nothing)
        streets = np.flatnonzero((network.reverse < 0) | (network.reverse > np.arange(len(network))))
        tail, head = network.tail[streets], network.head[streets]
        here, there = np.append(tail, head), np.append(head, tail)
        order = np.argsort(here, kind="stable")
        road = np.tile(streets, 2)[order]
        twin, per_min = network.reverse[road], by_slot(demand.passengers_per_min)
        arms = ragged.starts(np.bincount(here)), there[order].astype(np.int32)
        arm_per_min = per_min.take(road, axis=1) + per_min.take(twin, axis=1) * (twin >= 0)
        return cls(policy, by_slot(-planned.value), by_slot(demand.worth), *arms, arm_per_min)


@kernel
def renew_routes(guide: Guide, prospects: Prospects, state: FleetState, numbers: Ints, slots: Ints) -> None:
    """Give a route to each of these cabs that has none, or has driven enough of it. All are vacant and on a road."""
    ways, branches = np.zeros((2, BEAM_WIDTH), _WAY), np.zeros(BEAM_WIDTH, _BRANCH)
    for place in range(len(numbers)):
        number, slot = numbers[place], slots[place]
        cab, first = state.cabs[number], number * ROUTE_ROADS
        if cab.stops and cab.step < RENEW_AFTER_ROADS:
            continue
        kept, start = min(max(cab.stops - cab.step, 1), KEPT_ROADS), ways[1, 0]
        start.roads[0], start.spent_min, start.unlucky, start.met = cab.road, 0.0, 1.0, 0
        for stop in range(1, kept):
            start.roads[stop] = state.stops[first + cab.step + stop].road
        drop_route(state, number)
        length = _search(guide, prospects, state, cab, slot, kept, ways, branches)
        cab.stops, best = min(length, ROUTE_ROADS), ways[length % 2, 0].roads
        for stop in range(cab.stops):
            own = state.stops[first + stop]
            own.road, own.junction, own.mark = best[stop], guide.roads[best[stop]].head, -1
            own.takes_s = 60 * guide.minutes[slot, own.road]
        claim_route(state, number, cab.offset_m / guide.roads[cab.road].length_m)


@kernel(error_model="numpy")
def _search(
    guide: Guide, prospects: Prospects, state: FleetState, cab: Any, slot: int, kept: int, ways: Any, branches: Any
) -> int:
    """Lengthen `ways[1, 0]`, and return the length reached. The row `length % 2` holds those ways, best first."""
    roads, turn_start, turn_to, minutes = guide.roads, guide.turn_start, guide.turn_to, guide.minutes[slot]
    _, search_min, worth, arm_start, arm_end, arm_per_min = prospects
    junctions, policy, advised = state.junctions, prospects.policy[slot], state.fleet[0].advised_share
    is_drawn, count = len(worth) == 0, 1
    if is_drawn:  # Each way is then a sample of its own, and the first with no U-turn stands.
        count = BEAM_WIDTH
        for number in range(1, count):
            ways[1, number] = ways[1, 0]
    entered_s = -60 * minutes[cab.road] * min(cab.offset_m / roads[cab.road].length_m, 1.0)
    for length in range(1, PLANNED_ROADS):
        found = 0
        for number in range(count):
            way, last = ways[length % 2, number], length - 1
            road = way.roads[last]
            way.junctions[last] = roads[road].head
            way.due_s[last] = (way.due_s[last - 1] if last else entered_s) + 60 * minutes[road]
            cab.draws += 1
            turns = range(turn_start[road], turn_start[road + 1])
            if is_drawn and length >= kept:
                drawn = draw_turn(turn_start, policy, road, uniform(cab.draws))
                turns = range(max(drawn, 0), drawn + 1)
            elif not is_drawn:
                junction, waiting = roads[road].head, 0.0
                gap_s, due_s = _gap_s(junctions[junction], junction, way, last, cab.time_s), max(way.due_s[last], 0)
                per_s = 1 / mean_headway_s(junctions[junction], cab.time_s)
                for arm in range(arm_start[junction], arm_start[junction + 1]):
                    far = arm_end[arm]
                    if far != roads[road].tail:
                        far_s = _gap_s(junctions[far], far, way, last, cab.time_s)
                        rivals_per_s = (
                            STREET_SHARE * (1 - advised) * (per_s + 1 / mean_headway_s(junctions[far], cab.time_s))
                        )
                        waiting += arm_per_min[slot, arm] * _left_s(min(gap_s, far_s), due_s, rivals_per_s) / 60
                fading = 1 + FADING_PER_MIN * due_s / 60
                way.spent_min += way.unlucky * (minutes[road] + TIE_MIN * uniform(cab.draws))
                way.unlucky *= math.exp(-CATCH * worth[slot, road] ** advised * waiting / fading)
            way.met |= 1 << (roads[road].head & 63)
            for turn in turns:
                to = turn_to[turn]
                if policy[turn] == 0 or (length < kept and to != way.roads[length]):
                    continue
                spent_min, ahead_min = way.spent_min, 0.0
                if not is_drawn:
                    spent_min -= way.unlucky * HABIT_MIN * math.log(policy[turn])
                    ahead_min = way.unlucky * search_min[slot, to]
                if found < BEAM_WIDTH or spent_min + ahead_min < branches[found - 1].expected_min:
                    spent_min += U_TURN_MIN * turns_round(roads, way.roads, length, to)
                    found = _insert(branches, found, spent_min + ahead_min, spent_min, number, to)
        if not found:
            return length
        count = found
        for number in range(count):
            ways[1 - length % 2, number] = ways[length % 2, branches[number].way]
            way = ways[1 - length % 2, number]
            way.roads[length], way.spent_min = branches[number].road, branches[number].spent_min
    return PLANNED_ROADS


@kernel(inline="always")
def _insert(branches: Any, count: int, expected_min: float, spent_min: float, way: int, road: int) -> int:
    """Put a branch among the best, after any that are as good, and return how many there are."""
    place = count
    while place and branches[place - 1].expected_min > expected_min:
        if place < BEAM_WIDTH:
            branches[place] = branches[place - 1]
        place -= 1
    if place < BEAM_WIDTH:
        branch = branches[place]
        branch.expected_min, branch.spent_min, branch.way, branch.road = expected_min, spent_min, way, road
    return min(count + 1, BEAM_WIDTH)


@kernel(error_model="numpy")
def _left_s(gap_s: float, due_s: float, rivals_per_s: float) -> float:
    """The mean gap that a cab will find, if rivals may pass at random until it is due. e^x is cut after its square."""
    open_s = min(due_s, gap_s)
    rivals = rivals_per_s * open_s
    return (gap_s + open_s * rivals / 2) / (1 + rivals + rivals * rivals / 2)


@kernel
def _gap_s(junction: Any, number: int, way: Any, last: int, now_s: float) -> float:
    """From the end of a way's last road to the nearest visit of a junction: past, claimed or the way's own."""
    due_s = way.due_s[last]
    gap_s = min(abs(now_s + due_s - junction.passed_s), 60 * PATIENCE_MIN)
    if junction.claimed:
        before_s, after_s = nearest_claims_s(junction.claimed, now_s + due_s)
        gap_s = min(gap_s, after_s, before_s if before_s < due_s + OVERDUE_S else math.inf)
    if way.met >> (number & 63) & 1:
        for earlier in range(last):
            if way.junctions[earlier] == number:
                gap_s = min(gap_s, due_s - way.due_s[earlier])
    return gap_s
