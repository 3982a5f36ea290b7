"""A route as instructions that can be spoken.

All that depends on the network is in one table with a row for each road, `Signs`. `Directions.steps` reads only
the rows of a route, so the report's page can give the same directions from the same table.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from irl_dist.advice.record import Record
from irl_dist.arrays import Floats, Ints
from irl_dist.columns import whole
from irl_dist.roads.bearings import U_TURN_DEG, end_bearings, turn_deg
from irl_dist.roads.network import Network
from irl_dist.roads.roadmap import WayBack
from irl_dist.traces.values import filled

STRAIGHT_DEG = 20  # A smaller change of direction is not felt.
AHEAD_DEG = 40  # A smaller change of direction is no turn.
CLEAR_FORK_DEG = 15  # A branch that is this much straighter than the next needs no instruction.
OTHER_STREET_DEG = 25  # A branch that leaves the street counts as this much less straight.
SAME_JUNCTION_M = 20.0  # Turns that are closer are one manoeuvre, as across a divided road.
LOOKS_AHEAD_ROADS = 12  # for a name by which to tell a road; a long ramp has about half as many pieces

COMPASS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")
# The largest change of direction, in degrees, that each of OSRM's modifiers covers.
MODIFIERS = (
    (STRAIGHT_DEG, "straight"),
    (AHEAD_DEG, "slight {}"),
    (135, "{}"),
    (U_TURN_DEG, "sharp {}"),
    (180, "uturn"),
)
VERBS = {
    "straight": "Continue",
    "slight {}": "Bear {}",
    "{}": "Turn {}",
    "sharp {}": "Turn sharp {}",
    "uturn": "Make a U-turn",
    "fork": "Keep {}",
    "on ramp": "Take the ramp on the {}",
    "off ramp": "Take the exit on the {}",
    "merge": "Merge",
}
STREET, MOTORWAY, RAMP = range(3)
KINDS = {"motorway": MOTORWAY, "motorway_link": RAMP, "trunk_link": RAMP}
KIND_CHANGES = {(STREET, RAMP): "on ramp", (MOTORWAY, RAMP): "off ramp", (RAMP, MOTORWAY): "merge"}
NO_FORK = 999


class Signs(NamedTuple):
    """Each field is [roads]. Names are positions in a list that begins with "". Angles are whole degrees."""

    name: Ints
    leads_to: Ints  # the name of the next other street that the road meets
    kind: Ints  # STREET, MOTORWAY or RAMP
    enters_deg: Ints  # its bearing where it begins, clockwise from north,
    leaves_deg: Ints  # and where it ends
    onward: Ints  # the road that a driver takes next unless told otherwise, or -1
    fork_deg: Ints  # the change of direction halfway between the branches ahead, or NO_FORK


class Directions:
    def __init__(self, network: Network) -> None:
        self.names, name = _spoken_names(network)
        self.signs, self._network = _find_signs(network, name), network
        self._rows = np.column_stack([np.arange(len(network)), *self.signs]).astype(np.int32)

    def steps(
        self,
        roads: Ints,
        length_m: Sequence[float],
        behind_m: float = 0.0,
        way_back: WayBack | None = None,
        arrival: str = "Ask for a new route",
    ) -> list[Record]:
        """One step for each manoeuvre, from "depart" to "arrive".

        Parameters
        ----------
        roads, length_m
            The route, and the metres that count of each road.
        behind_m
            How many of the first road's metres the cab has already driven.
        way_back
            How a cab off the map reaches the first road.
        arrival
            What to do at the end.

        Returns
        -------
        list of Record
            Each has `instruction`, `maneuver` with OSRM's `type` and `modifier`, the `name` of the street taken
            (or ""), `distance_m` from this manoeuvre to the next, and `ahead_m` from the cab to this manoeuvre.
        """
        names, rows = self.names, self._rows[roads].tolist()
        legs = _cut_legs(rows, length_m)
        name, crossing = (names[one] for one in rows[-1][1:3])
        goal = f"{name} at {crossing}" if name and crossing else name or crossing
        steps, ahead_m, street = [], -behind_m, ""
        for number, (first, change_deg, distance_m) in enumerate(legs):
            _, own, leads_to, _, enters_deg, *_ = rows[first]
            if not own:
                leads_to = next((row[1] for row in rows[first:] if row[1] and names[row[1]] != street), leads_to)
            if not number:
                maneuver, modifier = "depart", "straight"
                where = f" on {names[own]}" if own else f" towards {names[leads_to]}" if leads_to else ""
                bound_for = f", bound for {goal or self._far_end(roads)}"
                words = f"Head {compass(enters_deg)}{where}{bound_for}"
                if way_back:
                    steps.append(_way_back_step(way_back, names[own], names[leads_to], bound_for))
                    maneuver, words = "turn", f"Head {compass(enters_deg)}{where}"
                    ahead_m += way_back.distance_m
            else:
                stays = bool(own) and names[own] == street
                maneuver, modifier, verb = _name_manoeuvre(rows[first - 1], rows[first], change_deg, stays)
                if own:
                    words = f"{verb} {'to stay on' if stays and modifier != 'uturn' else 'onto'} {names[own]}"
                else:
                    words = (
                        f"{verb} towards {names[leads_to]}" if leads_to else f"{verb}, heading {compass(enters_deg)}"
                    )
            street = names[own]
            steps.append(_step(words, maneuver, modifier, street, distance_m, ahead_m * bool(number or way_back)))
            ahead_m += distance_m
        steps.append(_step(f"{arrival} on {goal}" if goal else arrival, "arrive", "straight", name, 0.0, ahead_m))
        return steps

    def place(self, road: int) -> str:
        """Where a road is, in words that follow "wait": "on Geary Street"."""
        name, leads_to = self.names[self.signs.name[road]], self.names[self.signs.leads_to[road]]
        return f"on {name}" if name else f"on the road to {leads_to}" if leads_to else "on this route"

    def _far_end(self, roads: Ints) -> str:
        network = self._network
        first, last = network.point_start[roads[0]], network.point_start[roads[-1] + 1] - 1
        east_m, north_m = network.x[last] - network.x[first], network.y[last] - network.y[first]
        bearing = math.degrees(math.atan2(east_m, north_m))
        return f"a point {spoken_distance(math.hypot(east_m, north_m))} to the {compass(bearing)}"


def compass(bearing: float) -> str:
    """The nearest of eight directions."""
    return COMPASS[math.floor(bearing / 45 + 0.5) % 8]


def spoken_distance(metres: float) -> str:
    """As precisely as a driver can use it."""
    return f"{max(round(metres / 10), 1) * 10} m" if metres < 995 else f"{metres / 1000:.1f} km"


def _cut_legs(rows: list[list[int]], length_m: Sequence[float]) -> list[list[Any]]:
    """For each stretch between manoeuvres: its first road's place in the route, the turn into it, and its metres."""
    leg: list[Any] = [0, 0, length_m[0]]
    legs, street = [leg], rows[0][1]
    for place in range(1, len(rows)):
        _, _, _, kind_before, _, leaves_deg, onward, _ = rows[place - 1]
        road, name, _, kind, enters_deg, _, _, _ = rows[place]
        is_told = road != onward or (name and name != street) or (kind_before, kind) in KIND_CHANGES
        if is_told and kind_before == kind == STREET and name and name == street:
            is_told = abs(turn_deg(leaves_deg, enters_deg)) > STRAIGHT_DEG
        if is_told:
            change_deg, street = turn_deg(leaves_deg, enters_deg), name
            if leg[0] and leg[2] < SAME_JUNCTION_M and abs(leg[1]) <= U_TURN_DEG:
                leg[:2] = place, turn_deg(rows[leg[0]][4] - leg[1], enters_deg)
            else:
                legs.append(leg := [place, change_deg, 0.0])
        leg[2] += length_m[place]
    return legs


def _name_manoeuvre(before: list[int], after: list[int], change_deg: int, stays: bool) -> tuple[str, str, str]:
    """OSRM's type and modifier, and the words that begin the instruction."""
    shape = next(shape for limit_deg, shape in MODIFIERS if abs(change_deg) <= limit_deg)
    *_, onward, fork_deg = before
    is_ahead = abs(change_deg) <= AHEAD_DEG
    forks = is_ahead and fork_deg != NO_FORK and after[0] != onward
    side = "left" if change_deg < (fork_deg if forks else 0) else "right"
    maneuver = KIND_CHANGES.get((before[3], after[3])) if shape != "uturn" else None
    if maneuver in ("on ramp", "off ramp") and after[0] == onward:
        return maneuver, shape.format(side), "Take the ramp ahead"
    if maneuver or forks:
        maneuver = maneuver or "fork"
        return maneuver, ("slight {}" if forks else shape).format(side), VERBS[maneuver].format(side)
    maneuver = "continue" if stays else "new name" if shape == "straight" else "turn"
    return maneuver, shape.format(side), VERBS[shape].format(side)


def _way_back_step(way: WayBack, name: str, leads_to: str, bound_for: str) -> Record:
    road = name or (f"the road to {leads_to}" if leads_to else "the nearest road")
    words = f"Drive {spoken_distance(way.distance_m)} {compass(way.bearing)} to rejoin the map on {road}{bound_for}"
    return _step(words, "depart", "straight", "", way.distance_m, 0.0)


def _step(words: str, maneuver: str, modifier: str, name: str, distance_m: float, ahead_m: float) -> Record:
    return Record(
        instruction=words,
        maneuver=Record(type=maneuver, modifier=modifier),
        name=name,
        distance_m=round(10 * distance_m) / 10,
        ahead_m=round(10 * ahead_m) / 10 if ahead_m > 0 else 0.0,
    )


def _spoken_names(network: Network) -> tuple[list[str], Ints]:
    """The distinct names, beginning with "", and each road's. Control characters become spaces."""
    plain = pc.utf8_trim_whitespace(pc.replace_substring_regex(network.attributes["name"], r"[\p{Cc}\s]+", " "))
    encoded = whole(plain).dictionary_encode()
    names = ["", *encoded.dictionary.to_pylist()]
    name = filled(encoded.indices, -1) + 1
    return names, name * np.array(list(map(bool, names)))[name]


def _find_signs(network: Network, name: Ints) -> Signs:
    classes = whole(network.attributes["highway"]).dictionary_encode()
    kinds = [KINDS.get(one, STREET) for one in classes.dictionary.to_pylist()]
    kind = np.array([*kinds, STREET])[filled(classes.indices, -1)]
    enters_deg, leaves_deg = end_bearings(network)
    source, target = network.turn_from[~network.u_turn], network.turn_to[~network.u_turn]
    change_deg = turn_deg(leaves_deg[source], enters_deg[target])
    bend_deg = np.abs(change_deg) + OTHER_STREET_DEG * ((name[source] != name[target]) | (kind[source] != kind[target]))

    def least(among: Any) -> Floats:
        found = np.full(len(network), np.inf)
        np.minimum.at(found, source[among], bend_deg[among].astype(np.float64))
        return found

    def taken(among: Any) -> Ints:
        found = np.full(len(network), -1)
        found[source[among]] = target[among]
        return found

    ahead = np.abs(change_deg) <= AHEAD_DEG
    likely = ahead & (bend_deg < least(ahead)[source] + CLEAR_FORK_DEG)
    onward = taken(likely & (np.bincount(source[likely], minlength=len(network))[source] == 1))
    branches, sum_deg = (np.bincount(source[ahead], by, len(network)) for by in (None, change_deg[ahead]))
    fork_deg = np.where(branches > 1, np.ceil(sum_deg / np.maximum(branches, 1)), NO_FORK).astype(np.int32)

    other = (name[target] > 0) & (name[target] != name[source])
    leads_to = np.append(name, 0)[taken(other & (bend_deg == least(other)[source]))]
    straightest = taken(bend_deg == least(slice(None))[source])
    for _ in range(LOOKS_AHEAD_ROADS):
        untold = np.flatnonzero((leads_to == 0) & (straightest >= 0))
        leads_to[untold] = leads_to[straightest[untold]]
    return Signs(name, leads_to * (leads_to != name), kind, enters_deg, leaves_deg, onward, fork_deg)
