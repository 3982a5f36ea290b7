"""Turns a policy into routes that do not circle."""

from typing import NamedTuple

import numpy as np

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.compiling import kernel
from irl_dist.fleet.activity import MAX_SEARCH_MIN
from irl_dist.judging.simulation import World
from irl_dist.planning.sampling import uniform
from irl_dist.roads.network import Network

MIN_ROADS, MAX_ROADS = 3, 512
EVEN_CHANCE = 0.5
SAME_JUNCTION = 0.02  # A turn back to a junction on the route is a last resort.
LEAST_PROBABILITY = 1e-30  # Lets a cab leave by a turn that a greedy policy never takes.


class Routes(NamedTuple):
    start: Ints  # [cabs + 1]: where each route begins in `roads`; a cab that is on no road has an empty one
    roads: Ints
    chance: Floats  # [cabs]: of a pickup along the whole route


def find_routes(world: World, head: Ints, core: Bools, roads: Ints, slots: Ints, seeds: Ints) -> Routes:
    """From each road up to an even chance of a pickup: by the likeliest turns, or sampled where the seed is not 0."""
    start, chance = np.zeros(len(roads) + 1, np.int64), np.zeros(len(roads))
    routes = np.empty(32 * len(roads) + MAX_ROADS, np.int32)
    cabs = roads.astype(np.int64), slots.astype(np.int64), seeds.astype(np.int64)
    done = 0
    while (done := _find_routes(world, head, core, *cabs, done, Routes(start, routes, chance))) < len(roads):
        routes = np.concatenate([routes, routes])
    return Routes(start, routes[: start[-1]], chance)


def compile_routes(network: Network) -> None:
    """Put the kernel in Numba's cache, so that an installation's first `advise` is as quick as the rest."""
    nothing, no_cabs = np.zeros((0, 1)), np.zeros(0, np.int64)
    find_routes(World.of(network, nothing, nothing, nothing), network.head.copy(), network.core.copy(), *[no_cabs] * 3)


@kernel
def _find_routes(
    world: World, head: Ints, core: Bools, roads: Ints, slots: Ints, seeds: Ints, first: int, routes: Routes
) -> int:
    """Fill in routes from the cab `first` until the room runs out, and return the next cab."""
    # Marks are cab numbers from 1, so they never need clearing.
    tried, passed = np.zeros(len(head), np.int32), np.zeros(2 * len(head), np.int32)
    unlucky, elapsed = np.ones(MAX_ROADS + 1), np.zeros(MAX_ROADS + 1)
    for cab in range(first, len(roads)):
        route, slot, road, length = routes.roads[routes.start[cab] :], slots[cab], roads[cab], 0
        if len(route) < MAX_ROADS:
            return cab
        longest = 0  # In a small network every way may end early; the last dead end then stands.
        while road >= 0:
            route[length], tried[road], passed[head[road]] = road, cab + 1, cab + 1
            unlucky[length + 1] = unlucky[length] * (1 - world.chance[slot, road])
            elapsed[length + 1] = elapsed[length] + world.minutes[slot, road]
            length += 1
            enough = unlucky[length] <= 1 - EVEN_CHANCE or elapsed[length] >= MAX_SEARCH_MIN
            if length == MAX_ROADS or (enough and length >= MIN_ROADS):
                break
            longest = length
            while length:
                road, best = -1, 0.0
                for turn in range(world.turn_start[route[length - 1]], world.turn_start[route[length - 1] + 1]):
                    to = world.turn_to[turn]
                    weight = world.policy[slot, turn] + LEAST_PROBABILITY * core[to]
                    weight *= SAME_JUNCTION if passed[head[to]] == cab + 1 else 1.0
                    if seeds[cab]:  # The first of exponential clocks to ring is a draw by weight.
                        weight /= -np.log(uniform(seeds[cab] + turn))
                    if tried[to] != cab + 1 and weight > best:
                        road, best = to, weight
                if road >= 0:
                    break
                length -= 1  # Every way on has been tried: step back.
        length = length or longest
        routes.start[cab + 1], routes.chance[cab] = routes.start[cab] + length, 1 - unlucky[length]
    return len(roads)
