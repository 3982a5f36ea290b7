"""Advice at a queue, as at an airport: stay or go back, and the way to do either."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from irl_dist import ragged
from irl_dist.advice.directions import compass, spoken_distance
from irl_dist.advice.record import Record
from irl_dist.advice.routes import Guide, find_routes
from irl_dist.advice.ways import U_TURN_MIN
from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.roads.geometry import Places
from irl_dist.roads.roadmap import RoadMap
from irl_dist.roads.streets import cost_by_turns
from irl_dist.store.edition import Edition

AT_LOT_M = 300.0  # A cab this near the middle of the lot is in it, or can see it.
# What a cab at a queue is to do. From the lot, its route is the way that the queue moves: to the kerb.
GO_BACK, TO_LOT, IN_LOT = ACTIONS = range(3)


class AtQueue(NamedTuple):
    """The cabs of a batch that are at a queue."""

    cabs: Ints
    queue: Ints
    action: Ints


class Queues:
    def __init__(self, edition: Edition, road_map: RoadMap, guide: Guide) -> None:
        self._edition, self._guide, self._coarse = edition, guide, edition.fine_calendar.coarse
        self._described = described = edition.details.get("queues", [])
        self._kerbs, self._lots = (self._places([one[key] for one in described]) for key in ("kerb", "lot"))
        self._stays = np.ones((len(described), len(edition.calendar)), np.bool_)
        self._from_lots, self._goals = [], []
        for number, queue in enumerate(described):
            lot, kerb = (road_map.way_back(queue[key]["lat"], queue[key]["lon"]) for key in ("lot", "kerb"))
            self._from_lots.append(lot)
            self._goals += [queue["go_back"]["road"] if queue["go_back"] else lot.road, lot.road, kerb.road]
            if go_back := queue["go_back"]:
                self._stays[number] = np.greater_equal(queue["stay"]["takings_per_hour"], go_back["takings_per_hour"])

    @cached_property
    def towards(self) -> Guide:
        """A row for each queue and action. Its likeliest turns are the quickest way there, where the route ends."""
        network, open_turn, guide = self._edition.network, self._edition.streets.open_turn, self._guide
        arrives = np.zeros((len(self._goals), len(network)), np.float32)
        policy = np.zeros((len(self._goals), len(network.turn_to)), np.float32)
        for row, goal in enumerate(self._goals):
            arrives[row, goal] = arrives[row, network.reverse == goal] = 1
            turn_min = np.where(open_turn, guide.minutes[0, network.turn_from] + U_TURN_MIN * ~guide.advised, np.inf)
            policy[row] = 1 / (turn_min + cost_by_turns(network, turn_min, arrives[row] > 0)[network.turn_to])
        return guide._replace(advised=open_turn, minutes=0 * arrives, chance=arrives, policy=policy)

    def find(self, x: Floats, y: Floats) -> Ints:
        """The queue in whose reach each position lies, or -1."""
        found = np.full(len(x), -1, np.int32)
        for queue, kerb in enumerate(self._kerbs.tolist()):
            found[np.hypot(x - kerb.real, y - kerb.imag) <= self._described[queue]["reach_m"]] = queue
        return found

    def decide(self, queue: Ints, x: Floats, y: Floats, slots: Ints, has_joined: Bools | None = None) -> AtQueue:
        """By the higher takings. A cab that has joined the queue stays: its wait so far would be lost."""
        cabs = np.flatnonzero(queue >= 0)
        stays = self._stays[queue[cabs], self._coarse[slots[cabs]]] | (has_joined is not None and has_joined[cabs])
        is_in_lot = np.abs(x[cabs] + 1j * y[cabs] - self._lots[queue[cabs]]) <= AT_LOT_M
        return AtQueue(cabs, queue[cabs], np.where(stays, np.where(is_in_lot, IN_LOT, TO_LOT), GO_BACK))

    def lead(self, start: Ints, roads: Ints, at: AtQueue) -> tuple[Ints, Ints]:
        """These routes, with those of the cabs at queues replaced by the ways to where they are to go."""
        first, counts = start[:-1].copy(), start[1:] - start[:-1]
        cabs, goals = (column[counts[at.cabs] > 0] for column in (at.cabs, len(ACTIONS) * at.queue + at.action))
        led = find_routes(self.towards, roads[first[cabs]], goals, 0 * cabs)
        first[cabs], counts[cabs] = len(roads) + led.start[:-1], led.start[1:] - led.start[:-1]
        return ragged.starts(counts), np.concatenate([roads, led.roads])[ragged.spans(first, counts)]

    def describe(self, queue: int, action: int, slot: int) -> Record:
        """The key `queue` of an answer."""
        own, plain = self._described[queue], self._coarse[slot]
        options = {
            name: own[name] and Record({key: own[name][key][plain] for key in ("minutes", "takings_per_hour")})
            for name in ("stay", "go_back")
        }
        advice = "go back" if action == GO_BACK else "stay"
        return Record(advice=advice, **options, takings_unit=own["takings_unit"], lot=Record(own["lot"]))

    def reword(self, steps: list[Record], queue: int, action: int) -> None:
        """Make the directions of a route from `lead` say what it is for."""
        first, last, lot = steps[0], steps[-1], self._from_lots[queue]
        if action == IN_LOT:
            first.update(instruction="Join the queue here", distance_m=round(sum(one.distance_m for one in steps), 1))
            last["instruction"] = "Take a fare at the head of the queue"
            del steps[1:-1]
            return
        purpose = "Go back" if action == GO_BACK else "Join the queue"
        first["instruction"] = f"{purpose}: {first.instruction[0].lower()}{first.instruction[1:]}"
        if action == TO_LOT:
            where = f", {spoken_distance(lot.distance_m)} to the {compass(lot.bearing + 180)}"
            last["instruction"] = f"Wait in the lot{where if lot.distance_m > AT_LOT_M / 3 else ''}"

    def _places(self, places: list[dict[str, float]]) -> Places:
        x, y = self._edition.network.project(*(np.array([one[axis] for one in places]) for axis in ("lon", "lat")))
        return x + 1j * y
