"""Turns a policy into routes that do not circle, and that turn back only where there is no other way."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.compiling import kernel
from irl_dist.fleet.activity import MAX_SEARCH_MIN
from irl_dist.planning.sampling import uniform
from irl_dist.roads.bearings import U_TURN_DEG, end_bearings
from irl_dist.roads.network import Network
from irl_dist.roads.streets import Streets

MIN_ROADS = 3  # The cab's own road and two turns: less is no route.
MAX_ROADS = 512  # Over an hour of city blocks.
EVEN_CHANCE = 0.5  # A route ends where a pickup has become as likely as not.
SAME_JUNCTION = 0.02  # A turn back to a junction on the route is a last resort.
LEAST_PROBABILITY = 1e-30  # Lets a cab leave by a turn that a greedy policy never takes.
MEDIAN_M = 30.0  # The carriageways of a divided road are closer than this, and parallel streets are not.

ROAD = np.dtype(
    [
        *((name, np.int32) for name in ("tail", "head", "reverse")),
        ("length_m", np.float32),
        *((name, np.int16) for name in ("enters_deg", "leaves_deg")),
    ]
)


class Guide(NamedTuple):
    """What routes are made from. Rows are slots, so that one route reads one row."""

    turn_start: Ints
    turn_to: Ints
    advised: Bools  # [turns]
    roads: NDArray[np.void]  # of ROAD
    minutes: Floats  # [slots, roads]
    chance: Floats  # [slots, roads]
    policy: Floats  # [slots, turns]

    @classmethod
    def of(cls, network: Network, advised: Bools, minutes: Floats, chance: Floats, policy: Floats) -> "Guide":
        """From arrays with a column per slot. Those of a stored version are not copied."""
        roads = np.empty(len(network), ROAD)
        roads["tail"], roads["head"], roads["reverse"] = network.tail, network.head, network.reverse
        roads["length_m"], (roads["enters_deg"], roads["leaves_deg"]) = network.length_m, end_bearings(network)
        turn_start, turn_to = (np.require(one, np.int32, ["C", "W"]) for one in (network.turn_start, network.turn_to))
        return cls(turn_start, turn_to, advised, roads, *map(by_slot, (minutes, chance, policy)))


class Routes(NamedTuple):
    start: Ints  # [cabs + 1]: where each route begins in `roads`; a cab that is on no road has an empty one
    roads: Ints
    chance: Floats  # [cabs]: of a pickup along the whole route


def by_slot(columns: Floats) -> Floats:
    """An array with a column per slot as one with a row per slot, of the one type that the kernels are compiled for."""
    return np.require(columns.T, np.float32, ["C", "W"])


def turning_back(streets: Streets) -> Bools:
    """[roads]: those from which every way on holds a U-turn."""
    source, target, is_u_turn = (
        one[streets.advised_turn]
        for one in (streets.network.turn_from, streets.network.turn_to, streets.network.u_turn)
    )
    turns_back = np.zeros(len(streets.network), np.bool_)
    found = source[is_u_turn]
    while len(found):
        turns_back[found] = True
        found = source[turns_back[target] & ~turns_back[source]]
    return turns_back


def find_routes(guide: Guide, roads: Ints, slots: Ints, seeds: Ints) -> Routes:
    """From each road up to an even chance of a pickup: by the likeliest turns, or sampled where the seed is not 0."""
    start, chance = np.zeros(len(roads) + 1, np.int64), np.zeros(len(roads))
    routes = np.empty(32 * len(roads) + MAX_ROADS, np.int32)
    cabs = roads.astype(np.int64), slots.astype(np.int64), seeds.astype(np.int64)
    done = 0
    while (done := _find_routes(guide, *cabs, done, Routes(start, routes, chance))) < len(roads):
        routes = np.concatenate([routes, routes])
    return Routes(start, routes[: start[-1]], chance)


def compile_routes(network: Network) -> None:
    """Put the kernel in Numba's cache, so that an installation's first `advise` is as quick as the rest."""
    nothing, no_cabs = np.zeros((0, 1)), np.zeros(0, np.int64)
    find_routes(Guide.of(network, np.zeros(0, np.bool_), nothing, nothing, nothing), *[no_cabs] * 3)


@kernel
def _find_routes(guide: Guide, roads: Ints, slots: Ints, seeds: Ints, first: int, routes: Routes) -> int:
    """Fill in routes from the cab `first` until the room runs out, and return the next cab."""
    # Marks count the attempts from 1, so they never need clearing.
    tried, passed = np.zeros(len(guide.roads), np.int32), np.zeros(2 * len(guide.roads), np.int32)
    unlucky, elapsed = np.ones(MAX_ROADS + 1), np.zeros(MAX_ROADS + 1)
    mark = 0
    for cab in range(first, len(roads)):
        route, slot, length = routes.roads[routes.start[cab] :], slots[cab], 0
        if len(route) < MAX_ROADS:
            return cab
        longest = 0  # In a small network every way may end early; the last dead end then stands.
        for may_turn_round in (False, True):
            road, mark = -1 if length else roads[cab], mark + 1
            while road >= 0:
                route[length], tried[road], passed[guide.roads[road].head] = road, mark, mark
                unlucky[length + 1] = unlucky[length] * (1 - guide.chance[slot, road])
                elapsed[length + 1] = elapsed[length] + guide.minutes[slot, road]
                length += 1
                enough = unlucky[length] <= 1 - EVEN_CHANCE or elapsed[length] >= MAX_SEARCH_MIN
                if length == MAX_ROADS or (enough and length >= MIN_ROADS):
                    break
                longest = length
                while length:
                    road, best = -1, 0.0
                    for turn in range(guide.turn_start[route[length - 1]], guide.turn_start[route[length - 1] + 1]):
                        to = guide.turn_to[turn]
                        weight = (guide.policy[slot, turn] + LEAST_PROBABILITY) * guide.advised[turn]
                        weight *= SAME_JUNCTION if passed[guide.roads[to].head] == mark else 1.0
                        if seeds[cab]:  # The first of exponential clocks to ring is a draw by weight.
                            weight /= -np.log(uniform(seeds[cab] + turn))
                        if tried[to] == mark or weight <= best:
                            continue
                        if may_turn_round or not turns_round(guide.roads, route, length, to):
                            road, best = to, weight
                    if road >= 0:
                        break
                    length -= 1  # Every way on has been tried: step back.
        length = length or longest
        routes.start[cab + 1], routes.chance[cab] = routes.start[cab] + length, 1 - unlucky[length]
    return len(roads)


@kernel(inline="always")
def turns_round(roads: Any, route: Ints, length: int, to: int) -> bool:
    """Whether `to`, after the first `length` roads of a route, ends a U-turn across a divided road or at its tip.

    A U-turn on a single street does not count: it is advised only where there is no other way.
    """
    between_m, is_u_turn = 0.0, False
    while length > 0 and between_m < MEDIAN_M and not is_u_turn and roads[route[length - 1]].reverse != to:
        length -= 1
        apart_deg = abs(roads[to].enters_deg - roads[route[length]].leaves_deg)
        is_u_turn = U_TURN_DEG < apart_deg < 360 - U_TURN_DEG
        between_m += roads[route[length]].length_m
    return is_u_turn
