"""OpenStreetMap's turn restrictions and barriers, as banned turns."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from irl_dist.arrays import Bools, Ints
from irl_dist.columns import to_numpy
from irl_dist.roads.network import Network
from irl_dist.roads.reading.access import TAXI_MODES, Tags

Turn = tuple[int, int]
MAX_VIA_ROADS = 50  # Ends the search through a malformed relation; real ones pass through a handful.


class Restriction(NamedTuple):
    kind: str  # such as no_left_turn or only_straight_on
    from_way: int
    via_node: int | None
    via_ways: tuple[int, ...]
    to_way: int


def kind_for_taxis(tags: Tags) -> str | None:
    """What a relation forbids or demands of a taxi. A rule for certain hours is kept at all hours."""
    mode = tags.get("type", "").partition(":")[2]
    if (mode and mode not in TAXI_MODES) or set(re.split(r"[;,\s]+", tags.get("except", ""))) & {*TAXI_MODES}:
        return None
    for key in (*(f"restriction:{mode}" for mode in TAXI_MODES), "restriction"):
        kind, _, condition = tags.get(f"{key}:conditional", "").partition("@")
        kind = tags.get(key, kind.strip() if re.search(r"\d:\d\d", condition) else "")
        if kind:
            return kind if kind.startswith(("no_", "only_")) and not kind.endswith("_on_red") else None
    return None


def turns_through(network: Network, ends_at_barrier: Bools) -> Ints:
    """The turns that would pass a barrier. Turning back at one stays legal."""
    through = ends_at_barrier[network.turn_from] & ~network.u_turn
    return np.column_stack([network.turn_from[through], network.turn_to[through]])


def restricted_turns(network: Network, way: Ints, restrictions: list[Restriction], done: Counter[str]) -> Ints:
    """The turns that the restrictions ban, in a network not yet merged. `way` is each road's way id."""
    graph = _Graph(network, way)
    banned: list[Turn] = []
    for restriction in restrictions:
        paths = graph.paths(restriction)
        if not paths:
            done["restrictions_off_the_network"] += 1
        elif len(paths) > 1 and restriction.from_way != restriction.to_way:
            done["restrictions_ambiguous"] += 1
        else:
            ban = graph.ban_leaving if restriction.kind.startswith("only_") else graph.ban_following
            held = [ban(path, banned) for path in paths]
            done["restrictions_applied" if all(held) else "restrictions_beyond_a_turn_table"] += 1
    return np.array(banned, np.int64).reshape(-1, 2)


class _Graph:
    def __init__(self, network: Network, way: Ints) -> None:
        self.network, self.way = network, way
        self.end_node = to_numpy(network.attributes["v"])
        self.by_way = np.argsort(way, kind="stable")
        self.sorted_ways = way[self.by_way]
        self.entries = np.bincount(network.turn_to[~network.u_turn], minlength=len(network))
        self.exits = np.bincount(network.turn_from[~network.u_turn], minlength=len(network))

    def next_roads(self, road: int) -> list[int]:
        return self.network.turn_to[self.network.turn_start[road] : self.network.turn_start[road + 1]].tolist()

    def paths(self, rule: Restriction) -> list[list[int]]:
        """Every sequence of roads that the restriction describes."""
        first, last = (np.searchsorted(self.sorted_ways, rule.from_way, side) for side in ("left", "right"))
        roads = self.by_way[first:last]
        if rule.via_node is None:
            return [path for road in roads.tolist() for path in self._through_ways([road], rule)]
        # A way that restricts itself has a turn back and a turn onward; the kind says which is meant.
        return [
            [road, onward]
            for road in roads[self.end_node[roads] == rule.via_node].tolist()
            for onward in self.next_roads(road)
            if self.way[onward] == rule.to_way
            and (rule.from_way != rule.to_way or (onward == self.network.reverse[road]) == ("u_turn" in rule.kind))
        ]

    def _through_ways(self, path: list[int], rule: Restriction) -> Iterator[list[int]]:
        for onward in self.next_roads(path[-1]):
            if onward in path or onward == self.network.reverse[path[-1]]:
                continue
            if self.way[onward] == rule.to_way and set(self.way[path[1:]].tolist()) == set(rule.via_ways):
                yield [*path, onward]
            elif self.way[onward] in rule.via_ways and len(path) <= MAX_VIA_ROADS:
                yield from self._through_ways([*path, onward], rule)

    def ban_following(self, path: list[int], banned: list[Turn]) -> bool:
        """Ban a turn that only those who drive the whole path take, if there is one."""
        for place, turn in enumerate(pairwise(path), start=1):
            if (self.entries[path[1:place]] == 1).all() and (self.exits[path[place:-1]] == 1).all():
                banned.append(turn)
                return True
        return False

    def ban_leaving(self, path: list[int], banned: list[Turn]) -> bool:
        """Ban each turn off the path, as far as nobody can have joined it on the way."""
        for place, (road, onward) in enumerate(pairwise(path)):
            if place and self.entries[road] > 1:
                return bool((self.exits[path[place:-1]] == 1).all())
            banned += [(road, other) for other in self.next_roads(road) if other != onward]
        return True
