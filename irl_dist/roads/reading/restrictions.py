"""Turn restrictions and barriers, as the sequences of roads that no route may hold."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from irl_dist.arrays import Bools, Ints
from irl_dist.columns import to_numpy
from irl_dist.roads.network import Network
from irl_dist.roads.reading import conditions
from irl_dist.roads.reading.access import TAXI_MODES, Tags
from irl_dist.roads.reading.forbidden import Route, next_roads

MAX_VIA_ROADS = 50  # Ends the search through a malformed relation; real ones pass through a handful.
STRAIGHT_DEGREES = 30  # A bend of less is not signed as a turn.


class Restriction(NamedTuple):
    kind: str  # such as no_left_turn or only_straight_on
    from_way: int
    via_node: int | None
    via_ways: tuple[int, ...]
    to_ways: tuple[int, ...]


def kinds_for_taxis(tags: Tags) -> list[str]:
    """What a relation forbids or demands of a taxi, at any hour."""
    mode = tags.get("type", "").partition(":")[2]
    is_excepted = set(re.split(r"[;,\s]+", tags.get("except", ""))) & {*TAXI_MODES}
    if mode not in ("", "conditional", *TAXI_MODES) or is_excepted:
        return []
    kinds = []
    for key in (*(f"restriction:{mode}" for mode in TAXI_MODES), "restriction"):
        kinds += conditions.values_at_times(tags.get(key + conditions.SUFFIX, ""))
        if key in tags:  # It overrules those for wider classes of vehicle.
            kinds.append(tags[key])
            break
    return [kind for kind in kinds if kind.startswith(("no_", "only_")) and not kind.endswith("_on_red")]


def turns_through(network: Network, ends_at_barrier: Bools) -> list[Route]:
    """The turns that would pass a barrier. Turning back at one stays legal."""
    through = ends_at_barrier[network.turn_from] & ~network.u_turn
    return list(zip(network.turn_from[through].tolist(), network.turn_to[through].tolist(), strict=True))


def restricted_routes(network: Network, way: Ints, restrictions: list[Restriction], done: Counter[str]) -> list[Route]:
    """The routes that the restrictions forbid, in a network not yet merged. `way` is each road's way id."""
    graph = _Graph(network, way)
    forbidden: list[Route] = []
    for rule in restrictions:
        routes = graph.routes(rule)
        banned = routes
        if rule.kind.startswith("only_"):
            banned = _departures(network, routes) if routes else graph.turns_instead(rule)
        done["restrictions_applied" if routes or banned else "restrictions_off_the_network"] += 1
        forbidden += banned
    return forbidden


def _departures(network: Network, routes: list[Route]) -> list[Route]:
    """Every way to begin one of these routes and then leave them all."""
    begun = {route[:length] for route in routes for length in range(1, len(route) + 1)}
    longer = {(*start, road) for start in begun - {*routes} for road in next_roads(network, start[-1])}
    return sorted(longer - begun)


class _Graph:
    def __init__(self, network: Network, way: Ints) -> None:
        self.network, self.way = network, way
        self.end_node = to_numpy(network.attributes["v"])
        self.by_way = np.argsort(way, kind="stable")
        self.sorted_ways = way[self.by_way]

    def roads_of(self, way: int, ending_at: int | None = None) -> list[int]:
        first, last = (np.searchsorted(self.sorted_ways, way, side) for side in ("left", "right"))
        roads = self.by_way[first:last]
        return (roads if ending_at is None else roads[self.end_node[roads] == ending_at]).tolist()

    def routes(self, rule: Restriction) -> list[Route]:
        """Every sequence of roads that the restriction describes."""
        entries = self.roads_of(rule.from_way, rule.via_node)
        if rule.via_node is None:
            return [route for road in entries for route in self._through_ways((road,), rule)]
        turns: list[Route] = [
            (road, onward)
            for road in entries
            for onward in next_roads(self.network, road)
            if self.way[onward] in rule.to_ways
            and (self.way[onward] != rule.from_way or self._turns_back(road, onward) == ("u_turn" in rule.kind))
        ]
        # A way that runs on through the node offers several turns, and the kind says which is meant.
        if len(turns) > len(rule.to_ways):
            return [turn for turn in turns if self._side(*turn) in rule.kind] or turns
        return turns

    def turns_instead(self, rule: Restriction) -> list[Route]:
        """Where the only way allowed is closed to taxis or off the map, the other turns stay banned."""
        entries = self.roads_of(rule.from_way, rule.via_node)
        if rule.via_node is None:
            entries = [road for road in entries if set(self.way[next_roads(self.network, road)]) & {*rule.via_ways}]
        if len(entries) != 1 or any(self.roads_of(way) for way in rule.to_ways):
            return []
        return [(entries[0], onward) for onward in next_roads(self.network, entries[0])]

    def _turns_back(self, road: int, onward: int) -> bool:
        return bool(onward == self.network.reverse[road])

    def _side(self, road: int, onward: int) -> str:
        network = self.network
        points = np.array([network.point_start[road + 1] - 2, network.point_start[onward]])
        before, after = (network.x[points + 1] - network.x[points]) + 1j * (network.y[points + 1] - network.y[points])
        degrees = np.angle(after * before.conjugate(), deg=True)
        if self._turns_back(road, onward):
            return "u_turn"
        return "straight" if abs(degrees) < STRAIGHT_DEGREES else "left" if degrees > 0 else "right"

    def _through_ways(self, route: Route, rule: Restriction) -> Iterator[Route]:
        for onward in next_roads(self.network, route[-1]):
            if onward in route or self._turns_back(route[-1], onward):
                continue
            if self.way[onward] in rule.to_ways and {self.way[road] for road in route[1:]} == set(rule.via_ways):
                yield (*route, onward)
            elif self.way[onward] in rule.via_ways and len(route) <= MAX_VIA_ROADS:
                yield from self._through_ways((*route, onward), rule)
