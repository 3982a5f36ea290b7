"""Forbidden sequences of roads, as a table of banned turns that closes no other route.

A turn table remembers only the last road. Where a ban depends on earlier ones, the roads in between are copied: a
cab that has begun the sequence drives the copies, and the last copy lacks the turn that would complete it. Roads and
copies are the states of an Aho-Corasick automaton, so that sequences may overlap.
"""

from collections import Counter

import numpy as np

from irl_dist import ragged
from irl_dist.arrays import Bools, Ints
from irl_dist.columns import to_arrow
from irl_dist.roads.network import Network

Route = tuple[int, ...]  # roads in driving order


def next_roads(network: Network, road: int) -> list[int]:
    return network.turn_to[network.turn_start[road] : network.turn_start[road + 1]].tolist()


def forbid(network: Network, routes: list[Route], done: Counter[str]) -> tuple[Network, Ints]:
    """The network with any copies after its own roads, and the pairs (from, to) that are banned in it."""
    onward = ~network.u_turn
    entries, exits = (np.bincount(end[onward], minlength=len(network)) for end in (network.turn_to, network.turn_from))
    forbidden = {_essential_part(network, route, entries == 1, exits == 1) for route in routes}
    begun = sorted({route[:length] for route in forbidden for length in range(2, len(route))})
    begun = [route for route in begun if not any(_ends_in(route[:end], forbidden) for end in range(2, len(route) + 1))]
    if not begun:
        return network, np.array([route for route in forbidden if len(route) == 2], np.int64).reshape(-1, 2)

    roads = len(network)
    done["roads_copied_for_restrictions"] = len(begun)
    original = np.append(np.arange(roads), [route[-1] for route in begun])
    copy_after = {route: roads + number for number, route in enumerate(begun)}
    network = _with_roads(network, original)
    # Only turns from a copy, onto one, or out of a sequence's first road can be banned.
    affected = {*network.turn_from[network.turn_to >= roads].tolist(), *copy_after.values()}
    banned = []
    for road in sorted(affected | {route[0] for route in forbidden}):
        driven = begun[road - roads] if road >= roads else (road,)
        for target in next_roads(network, road):
            route = (*driven, int(original[target]))
            reached = next((copy_after[end] for end in _endings(route) if end in copy_after), route[-1])
            if target != reached or _ends_in(route, forbidden):
                banned.append((road, target))
    return network, np.array(banned, np.int64).reshape(-1, 2)


def _endings(route: Route) -> list[Route]:
    """The longest first."""
    return [route[start:] for start in range(len(route) - 1)]


def _ends_in(route: Route, forbidden: set[Route]) -> bool:
    return not forbidden.isdisjoint(_endings(route))


def _essential_part(network: Network, route: Route, has_one_entry: Bools, has_one_exit: Bools) -> Route:
    """The route without the roads at its ends that a cab cannot help driving, unless it turns back."""
    while len(route) > 2 and has_one_entry[route[1]] and network.reverse[route[1]] != route[0]:
        route = route[1:]
    while len(route) > 2 and has_one_exit[route[-2]] and network.reverse[route[-2]] != route[-1]:
        route = route[:-1]
    return route


def _with_roads(network: Network, roads: Ints) -> Network:
    counts = np.diff(network.point_start)[roads]
    points = ragged.spans(network.point_start[roads], counts)
    attributes = network.attributes.take(to_arrow(roads))
    lon, lat = network.lon[points], network.lat[points]
    return Network.from_lines(attributes, lon, lat, ragged.starts(counts), credit=network.credit)
