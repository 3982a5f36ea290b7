"""One version's advice: from positions to routes, and from routes to answers."""

import hashlib
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import cache, cached_property, lru_cache, partial
from itertools import pairwise
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from irl_dist import ragged
from irl_dist.advice.directions import Directions, compass
from irl_dist.advice.moments import MAX_UNIX_S, MIN_UNIX_S
from irl_dist.advice.queues import GO_BACK, AtQueue, Queues
from irl_dist.advice.record import Record
from irl_dist.advice.routes import Guide, Routes, by_slot, find_routes, turning_back
from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.errors import InputError
from irl_dist.fleet.calendar import Calendar
from irl_dist.roads.roadmap import RoadMap, WayBack
from irl_dist.store.edition import Edition
from irl_dist.store.freshness import age_days, is_stale

REDRAW_S = 600  # A cab that asks again gets the same turns for this long, and then fresh ones.
QUARTER_S = 900  # Slots change on a quarter-hour in every time zone.
OFF_MAP_M_PER_MIN = 500.0  # in a straight line: 40 km/h on roads that are a third longer

Describe = Callable[[Ints, Ints], list[Any]]  # from roads and their slots


class Question(NamedTuple):
    """One cab that asks."""

    lat: float
    lon: float
    heading: float  # or NaN
    local_s: int
    seed: int  # from `route_seed`


class Whereabouts(NamedTuple):
    """What an answer needs to know of each cab, beside its route."""

    local_s: Ints
    offsets_m: Floats  # along its first road
    ways_back: dict[int, WayBack]  # for those off the map
    at_queue: AtQueue


class Advisor:
    """Holds all that it needs in memory, but for strategies that are not listed."""

    def __init__(self, edition: Edition, strategies: Sequence[str | None] | None = None) -> None:
        self.edition, self.network, self.forecast = edition, edition.network, edition.forecast
        self.demand = cache(edition.live)
        for name in strategies or edition.strategies:
            edition.strategy(name)
            self.demand(name or edition.strategies[0])
        self._age_days = lru_cache(maxsize=1024)(partial(_age_days, edition.details))
        self.calendar, self.map = edition.fine_calendar, RoadMap(self.network, self.forecast.core)
        self._slot_of_quarter = lru_cache(maxsize=1024)(partial(_slot_of_quarter, self.calendar))
        minutes, chance, no_policy = self.forecast.minutes, self.forecast.chance, np.zeros((0, 0))
        self._guide = Guide.of(self.network, edition.streets.advised_turn, minutes, chance, no_policy)
        self.queues = Queues(edition, self.map, self._guide)
        reverse, turns_back = self.network.reverse, turning_back(edition.streets)
        # For a cab with no heading: each road, or the other side of its street if only that needs no U-turn.
        crosses = turns_back & (reverse >= 0) & self.forecast.core[reverse] & ~turns_back[reverse]
        self.easier_side = np.where(crosses, reverse, np.arange(len(reverse))).astype(np.int32)

    @cached_property
    def directions(self) -> Directions:
        return Directions(self.network)

    def guide(self, strategy: str | None) -> Guide:
        return self._guide._replace(policy=by_slot(self.edition.strategy(strategy).probability))

    def slots_at(self, time_s: Floats) -> Ints:
        """The slots of Unix times."""
        return np.array(list(map(self._slot_of_quarter, (time_s // QUARTER_S).tolist())), np.int64)

    def locate(self, x: Floats, y: Floats, heading: Floats) -> tuple[Ints, Floats]:
        """Each cab's road, or -1 off the map, and the metres along it."""
        roads, offsets_m, _ = self.map.snap(x, y, heading)
        crosses = ~np.isfinite(heading) & (roads >= 0) & (self.easier_side[roads] != roads)
        offsets_m[crosses] = np.maximum(self.network.length_m[roads[crosses]] - offsets_m[crosses], 0)
        roads[crosses] = self.easier_side[roads[crosses]]
        return roads, offsets_m

    def find_routes(self, strategy: str | None, roads: Ints, slots: Ints, seeds: Ints, at_queue: AtQueue) -> Routes:
        routes = find_routes(self.guide(strategy), roads, slots, seeds)
        if is_planned(strategy) and len(at_queue.cabs):
            return self.with_chances(*self.queues.lead(routes.start, routes.roads, at_queue), slots)
        return routes

    def with_chances(self, start: Ints, roads: Ints, slots: Ints) -> Routes:
        """These routes, and the chance of a pickup along each."""
        cabs = ragged.owners(start)
        unlucky = np.ones(len(slots))
        np.multiply.at(unlucky, cabs, 1.0 - self.forecast.chance[roads, slots[cabs]].astype(np.float64))
        return Routes(start, roads, 1 - unlucky)

    def expected_minutes(self, strategy: str | None, roads: Ints, slots: Ints, at_queue: AtQueue) -> Floats:
        """From these roads to a pickup."""
        expected_min = self.edition.strategy(strategy).expected_min[roads, slots].astype(np.float64)
        if is_planned(strategy):
            for cab, queue, action in zip(*at_queue, strict=True):
                options = self.queues.describe(queue, action, slots[cab])
                expected_min[cab] = options["go_back" if action == GO_BACK else "stay"].minutes
        return expected_min

    def advise(
        self,
        questions: Sequence[Question],
        strategy: str | None,
        has_joined: Bools | None = None,
        describe: Describe | None = None,
    ) -> list[Record | InputError]:
        """The answer to each question, or why there is none. `has_joined` marks cabs that already wait in a queue."""
        lat, lon, heading, local_s, seeds = map(np.array, zip(*questions, strict=True))
        (x, y), slots = self.map.project(lat, lon), self.calendar.slots(local_s.astype(np.float64))
        roads, offsets_m = self.locate(x, y, heading)
        ways_back, refused = {}, {}
        for cab in np.flatnonzero(roads < 0).tolist():
            try:
                ways_back[cab] = way = self.way_back(lat[cab], lon[cab])
                roads[cab], offsets_m[cab] = way.road, way.offset_m
            except InputError as error:
                refused[cab] = error
        at_queue = self.queues.decide(self.queues.find(x, y), x, y, slots, has_joined)
        routes = self.find_routes(strategy, roads, slots, seeds, at_queue)
        answers = self.answers(strategy, routes, Whereabouts(local_s, offsets_m, ways_back, at_queue), describe)
        return [answer or refused[cab] for cab, answer in enumerate(answers)]

    def way_back(self, lat: float, lon: float) -> WayBack:
        way = self.map.way_back(lat, lon)
        if (other := int(self.easier_side[way.road])) == way.road:
            return way
        return way._replace(road=other, offset_m=max(float(self.network.length_m[other]) - way.offset_m, 0))

    def answers(
        self, strategy: str | None, routes: Routes, cabs: Whereabouts, describe: Describe | None = None
    ) -> list[Record | None]:
        """What `advise --json` prints for each route, or None if it is empty. `describe` lists its roads."""
        edition, calendar = self.edition, self.calendar
        slots, hours = calendar.slots(cabs.local_s.astype(np.float64)), (cabs.local_s // 3600).tolist()
        cells = routes.roads, np.repeat(slots, np.diff(routes.start))
        length_m = _rounded(self.network.length_m[routes.roads], 1)
        described = (describe or self.describe)(*cells)
        # Waiting is weighed against driving on from the stand.
        wait_min, cruising_min = self.forecast.wait_min[cells], edition.strategy(strategy).expected_min[cells][1:]
        waits, first_roads = (wait_min[:-1] < cruising_min).tolist(), np.append(routes.roads, 0)[routes.start[:-1]]
        expected = _rounded(self.expected_minutes(strategy, first_roads, slots, cabs.at_queue), 2)
        chances, behind_m = _rounded(routes.chance, 4), cabs.offsets_m.tolist()
        at_queue = {cab: (queue, action) for cab, queue, action in np.transpose(cabs.at_queue).tolist()}
        names, coarse = calendar.names, calendar.coarse.tolist()
        source = {"strategy": strategy or edition.strategies[0], "version": edition.version.id}
        source["last_day"] = edition.details["last_day"]
        answers: list[Record | None] = [None] * len(slots)
        for cab, ((first, end), slot) in enumerate(zip(pairwise(routes.start.tolist()), slots.tolist(), strict=True)):
            if first == end:
                continue
            stand, way, queued = None, cabs.ways_back.get(cab), at_queue.get(cab)
            if not queued and True in waits[first : end - 1]:
                place = waits.index(True, first)
                road = int(routes.roads[place])
                stand = Record(
                    edge_id=self.map.ids[road].as_py(),
                    name=self.map.names[road].as_py(),
                    place=self.directions.place(road),
                    wait_minutes=round(float(wait_min[place]), 2),
                    cruising_minutes=round(float(cruising_min[place]), 2),
                )
            answers[cab] = answer = Record(
                route=described[first:end],
                steps=self.directions.steps(routes.roads[first:end], length_m[first:end], behind_m[cab], way),
                expected_minutes=expected[cab],
                pickup_chance=chances[cab],
                stand=stand,
                queue=queued and self.queues.describe(*queued, slot),
                off_map=way and describe_way_back(way),
                slot=names[coarse[slot]],
                fine_slot=names[slot],
                **source,
                age_days=(age := self._age_days(hours[cab])),
                stale=is_stale(age),
            )
            if queued and is_planned(strategy):
                self.queues.reword(answer.steps, *queued)
            elif way:
                answer["expected_minutes"] = round(expected[cab] + answer.off_map.minutes, 2)
        return answers

    def describe(self, roads: Ints, slots: Ints) -> list[Record]:
        """Entries of an answer's `route`."""
        length_m = _rounded(self.network.length_m[roads], 1)
        figures = _rounded(self.forecast.minutes[roads, slots], 2), _rounded(self.forecast.chance[roads, slots], 4)
        return [
            Record(
                edge_id=edge_id,
                name=name,
                length_m=metres,
                minutes=minutes,
                pickup_chance=chance,
                geometry={"type": "LineString", "coordinates": line},
            )
            for (edge_id, name, line), metres, minutes, chance in zip(
                self.map.describe(roads), length_m, *figures, strict=True
            )
        ]


def is_planned(strategy: str | None) -> bool:
    """Whether a strategy is advice, and not a record of what the fleet's drivers do."""
    return strategy != "fleet"


def describe_way_back(way: WayBack) -> Record:
    return Record(
        distance_m=round(way.distance_m, 1),
        minutes=round(way.distance_m / OFF_MAP_M_PER_MIN, 2),
        bearing=round(way.bearing) % 360,
        direction=compass(way.bearing),
        lat=round(way.lat, 6),
        lon=round(way.lon, 6),
    )


def route_seed(seed: int | None, vehicle: str | None, local_s: int) -> int:
    """0, for the likeliest route, if there is neither a seed nor a vehicle."""
    if seed is None and vehicle is None:
        return 0
    text = f"{seed}" if vehicle is None else f"{seed} {vehicle} {local_s // REDRAW_S}"
    return 1 + int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=7).digest())


def _slot_of_quarter(calendar: Calendar, quarter: float) -> int:
    return int(calendar.slots(calendar.local_s(np.array([quarter * QUARTER_S])))[0])


def _age_days(details: dict[str, Any], local_hour: int) -> int:
    wall_clock = datetime.fromtimestamp(min(max(3600 * local_hour, MIN_UNIX_S), MAX_UNIX_S), UTC)
    return age_days(details, wall_clock.replace(tzinfo=ZoneInfo(details["timezone"])).timestamp())


def _rounded(values: Floats, decimals: int) -> list[float]:
    return values.astype(np.float64).round(decimals).tolist()
