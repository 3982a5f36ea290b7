"""Chooses each vacant cab's route so that it avoids what other cabs have covered or will.

Of some routes sampled from the policy, a cab gets the one with the least expected minutes

    Σ_i u_i minutes_i + u_n V_n,    u_i = Π_{j < i} exp(−CATCH g_j worth_j λ_j)

where V is the planned search from the last road, λ the passengers a minute who can hail a cab at a road's end, and g
the minutes to the nearest other visit of that junction, past or claimed, and at most a passenger's patience.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from irl_dist.advice.fleet_state import ROUTE_ROADS, FleetState, claim, drop_route, time_route
from irl_dist.advice.routes import LEAST_PROBABILITY, Guide, by_slot, turns_round
from irl_dist.arrays import Floats, Ints
from irl_dist.compiling import kernel
from irl_dist.fleet.activity import MAX_SEARCH_MIN, PATIENCE_MIN
from irl_dist.planning.sampling import draw_turn, uniform
from irl_dist.roads.streets import normalised
from irl_dist.store.edition import Edition, LiveDemand

SAMPLES = 16  # Four lose about two points of the gain.
RENEW_AFTER_ROADS = 4  # By then the other cabs have moved on.
KEPT_ROADS = 2  # A renewal keeps the cab's road and the next, since the driver may already be turning.
CATCH = 0.6  # the share of a junction's passengers that no cab has met at their road's other end
OVERDUE_S = 90.0  # A claim that is this late was a silent cab's, and shows no visit.
U_TURN_MIN = MAX_SEARCH_MIN  # A sample with a U-turn wins only if all have one.


class Prospects(NamedTuple):
    """What a route is worth. With no demand, all but `policy` are zero, and the first sample stands."""

    policy: Floats  # [slots, turns], over the advised turns
    cost_min: Floats  # [slots, roads]: of driving a road
    search_min: Floats  # [slots, roads]: planned, from the start of a road
    hails_per_min: Floats  # [slots, roads]: at a road's end, weighted by their worth to the fleet

    @classmethod
    def of(cls, edition: Edition, strategy: str, demand: LiveDemand | None) -> "Prospects":
        network, planned = edition.network, edition.strategy(strategy)
        weights = (planned.probability + np.float32(LEAST_PROBABILITY)) * edition.streets.advised_turn[:, None]
        policy = by_slot(normalised(network.turn_start, weights))
        if demand is None:
            return cls(policy, *[np.zeros(planned.value.T.shape, np.float32)] * 3)
        hails = np.empty(planned.value.T.shape, np.float32)
        for slot, own in enumerate(demand.passengers_per_min.T):
            at_junction = np.bincount(np.append(network.tail, network.head), np.tile(own, 2))
            hails[slot] = np.maximum(at_junction[network.head] - own - np.append(own, 0)[network.reverse], 0)
        return cls(policy, by_slot(edition.forecast.minutes), by_slot(-planned.value), hails * demand.worth.T)


@kernel
def renew_routes(guide: Guide, prospects: Prospects, state: FleetState, numbers: Ints, slots: Ints) -> None:
    """Give a route to each of these cabs that has none, or has driven enough of it. All are vacant and on a road."""
    sample, best = np.empty(ROUTE_ROADS, np.int32), np.empty(ROUTE_ROADS, np.int32)
    due_s = np.empty(ROUTE_ROADS)
    for place, number in enumerate(numbers):
        cab, slot, first = state.cabs[number], slots[place], number * ROUTE_ROADS
        if cab.stops and cab.step < RENEW_AFTER_ROADS:
            continue
        kept = min(max(cab.stops - cab.step, 1), KEPT_ROADS)
        sample[0] = cab.road
        for stop in range(1, kept):
            sample[stop] = state.stops[first + cab.step + stop].road
        drop_route(state, guide.roads, number)
        least_min = math.inf
        for _ in range(SAMPLES):
            length, expected_min = _sample_route(guide, prospects, state, cab, slot, sample, kept, due_s)
            if expected_min < least_min:
                best[:length], cab.stops, least_min = sample[:length], length, expected_min
        for stop in range(cab.stops):
            state.stops[first + stop].road = best[stop]
            state.stops[first + stop].takes_s = 60 * guide.minutes[slot, best[stop]]
            claim(state.stops, state.junctions[guide.roads[best[stop]].head], first + stop)
        time_route(state.stops, guide.roads, cab, number)


@kernel
def _sample_route(
    guide: Guide, prospects: Prospects, state: FleetState, cab: Any, slot: int, route: Ints, kept: int, due_s: Floats
) -> tuple[int, float]:
    """Draw the roads after the first `kept`. Return the route's length and its expected minutes."""
    roads, policy, road = guide.roads, prospects.policy[slot], route[0]
    now_s = cab.time_s - 60 * guide.minutes[slot, road] * min(cab.offset_m / roads[road].length_m, 1.0)
    unlucky, expected_min = 1.0, 0.0
    for length in range(1, ROUTE_ROADS):
        now_s += 60 * guide.minutes[slot, road]
        junction, due_s[length - 1] = roads[road].head, now_s
        gap_s = _gap_s(state.stops, state.junctions[junction], now_s, cab.time_s)
        for earlier in range(length - 1):
            if roads[route[earlier]].head == junction:
                gap_s = min(gap_s, now_s - due_s[earlier])
        expected_min += unlucky * prospects.cost_min[slot, road]
        unlucky *= math.exp(-CATCH * gap_s / 60 * prospects.hails_per_min[slot, road])
        if length >= kept:
            cab.draws += 1
            turn = draw_turn(guide.turn_start, policy, road, uniform(cab.draws))
            if turn < 0:
                return length, expected_min + unlucky * MAX_SEARCH_MIN
            route[length] = guide.turn_to[turn]
            expected_min += U_TURN_MIN * turns_round(roads, route, length, route[length])
        road = route[length]
    return ROUTE_ROADS, expected_min + unlucky * prospects.search_min[slot, road]


@kernel
def _gap_s(stops: Any, junction: Any, time_s: float, now_s: float) -> float:
    """From a time to the nearest visit of a junction, past or claimed."""
    gap_s, stop = min(abs(time_s - junction.passed_s), 60 * PATIENCE_MIN), junction.claim
    while stop >= 0:
        if stops[stop].due_s > now_s - OVERDUE_S:
            gap_s = min(gap_s, abs(time_s - stops[stop].due_s))
        stop = stops[stop].next
    return gap_s
