"""The cheapest way between two places, by legal turns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from irl_dist.arrays import Floats, Ints
from irl_dist.roads.network import Network

U_TURN_MIN = 1000.0  # More than any way round, so a U-turn is made only where there is no other way.


class Place(NamedTuple):
    road: int
    share: float  # of the road's length, from its start


class Way(NamedTuple):
    roads: Ints
    driven: Floats  # the share of each road: 1, but for the first and the last


def both_sides(network: Network, road: int, offset_m: float) -> list[Place]:
    """The same spot in each direction in which the core has its street."""
    share, other = min(offset_m / float(network.length_m[road]), 1.0), int(network.reverse[road])
    return [Place(road, share), *([Place(other, 1 - share)] if other >= 0 and network.core[other] else [])]


def cheapest_way(
    network: Network,
    road_cost: Floats,
    origins: Sequence[Place],
    destinations: Sequence[Place],
    u_turn_cost: float = U_TURN_MIN,
) -> Way:
    """From any origin to any destination. All lie in the core, so a way exists and never leaves it."""
    # A vertex is the start of a road. Each origin is one more, with its road's turns and what is left of it.
    roads, start = len(network), network.turn_start
    own_turns = [np.arange(start[place.road], start[place.road + 1]) for place in origins]
    counts = [len(network.turn_to), *map(len, own_turns)]
    turns = np.concatenate([np.arange(counts[0]), *own_turns])
    left = np.repeat([1.0, *(1 - place.share for place in origins)], counts)
    step_cost = left * road_cost[network.turn_from[turns]] + u_turn_cost * network.u_turn[turns]
    row_start = np.append(start[:-1], np.cumsum(counts)).astype(np.int32)
    graph = csr_array((step_cost, network.turn_to[turns], row_start), shape=(roads + len(origins),) * 2)
    sources = roads + np.arange(len(origins))
    cost, before, _ = dijkstra(graph, indices=sources, min_only=True, return_predecessors=True)

    ways = [
        Way(np.array([end.road]), np.array([end.share - begin.share]))
        for begin in origins
        for end in destinations
        if begin.road == end.road and begin.share <= end.share
    ]
    if ways:
        return ways[0]
    end = min(destinations, key=lambda place: cost[place.road] + place.share * road_cost[place.road])
    backwards = [end.road]
    while backwards[-1] < roads:
        backwards.append(before[backwards[-1]])
    begin = origins[backwards.pop() - roads]
    driven = np.array([1 - begin.share, *[1.0] * (len(backwards) - 1), end.share])
    return Way(np.array([begin.road, *reversed(backwards)]), driven)
