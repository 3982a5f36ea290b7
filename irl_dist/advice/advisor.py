"""One version's advice: from positions to routes, and from routes to answers."""

import hashlib
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache, cached_property, lru_cache, partial
from itertools import pairwise
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from irl_dist.advice.directions import Directions, compass
from irl_dist.advice.moments import MAX_UNIX_S, MIN_UNIX_S
from irl_dist.advice.record import Record
from irl_dist.advice.routes import Guide, Routes, by_slot, find_routes, turning_back
from irl_dist.arrays import Floats, Ints
from irl_dist.errors import InputError
from irl_dist.fleet.calendar import Calendar
from irl_dist.roads.roadmap import RoadMap, WayBack
from irl_dist.store.edition import Edition
from irl_dist.store.freshness import age_days, is_stale

REDRAW_S = 600  # A cab that asks again gets the same turns for this long, and then fresh ones.
QUARTER_S = 900  # Slots change on a quarter-hour in every time zone.
OFF_MAP_M_PER_MIN = 500.0  # in a straight line: 40 km/h on roads that are a third longer


class Question(NamedTuple):
    """One cab that asks."""

    lat: float
    lon: float
    heading: float  # or NaN
    local_s: int
    seed: int  # from `route_seed`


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

    def locate(self, lat: Floats, lon: Floats, heading: Floats) -> tuple[Ints, Floats]:
        """Each cab's road, or -1 off the map, and the metres along it."""
        roads, offsets_m, _ = self.map.snap(*self.map.project(lat, lon), heading)
        crosses = ~np.isfinite(heading) & (roads >= 0) & (self.easier_side[roads] != roads)
        offsets_m[crosses] = np.maximum(self.network.length_m[roads[crosses]] - offsets_m[crosses], 0)
        roads[crosses] = self.easier_side[roads[crosses]]
        return roads, offsets_m

    def advise(self, questions: Sequence[Question], strategy: str | None) -> list[Record | InputError]:
        """The answer to each question, or why there is none."""
        lat, lon, heading, local_s, seeds = map(np.array, zip(*questions, strict=True))
        roads, offsets_m = self.locate(lat, lon, heading)
        ways_back, refused = {}, {}
        for cab in np.flatnonzero(roads < 0).tolist():
            try:
                ways_back[cab] = way = self.way_back(lat[cab], lon[cab])
                roads[cab], offsets_m[cab] = way.road, way.offset_m
            except InputError as error:
                refused[cab] = error
        routes = find_routes(self.guide(strategy), roads, self.calendar.slots(local_s.astype(np.float64)), seeds)
        answers = self.answers(routes, local_s, offsets_m, strategy, ways_back)
        return [answer or refused[cab] for cab, answer in enumerate(answers)]

    def way_back(self, lat: float, lon: float) -> WayBack:
        way = self.map.way_back(lat, lon)
        if (other := int(self.easier_side[way.road])) == way.road:
            return way
        return way._replace(road=other, offset_m=max(float(self.network.length_m[other]) - way.offset_m, 0))

    def answers(
        self, routes: Routes, local_s: Ints, offsets_m: Floats, strategy: str | None, ways_back: dict[int, WayBack]
    ) -> list[Record | None]:
        """What `advise --json` prints for each route, or None for an empty one."""
        edition, forecast, calendar = self.edition, self.forecast, self.calendar
        slots, hours = calendar.slots(local_s.astype(np.float64)), (local_s // 3600).tolist()
        cells = routes.roads, np.repeat(slots, np.diff(routes.start))
        length_m = _rounded(self.network.length_m[routes.roads], 1)
        described = [
            Record(
                edge_id=edge_id,
                name=name,
                length_m=metres,
                minutes=minutes,
                pickup_chance=chance,
                geometry={"type": "LineString", "coordinates": line},
            )
            for (edge_id, name, line), metres, minutes, chance in zip(
                self.map.describe(routes.roads),
                length_m,
                _rounded(forecast.minutes[cells], 2),
                _rounded(forecast.chance[cells], 4),
                strict=True,
            )
        ]
        expected_min, wait_min = edition.strategy(strategy).expected_min[cells], forecast.wait_min[cells]
        # Waiting is weighed against driving on from the stand.
        waits = np.append(wait_min[:-1] < expected_min[1:], False).tolist()
        expected, chances, behind_m = _rounded(expected_min, 2), _rounded(routes.chance, 4), offsets_m.tolist()
        names, coarse = calendar.names, calendar.coarse.tolist()
        source = {"strategy": strategy or edition.strategies[0], "version": edition.version.id}
        source["last_day"] = edition.details["last_day"]
        answers: list[Record | None] = []
        for cab, ((first, end), slot) in enumerate(zip(pairwise(routes.start.tolist()), slots.tolist(), strict=True)):
            if first == end:
                answers.append(None)
                continue
            stand, way = None, ways_back.get(cab)
            if True in waits[first : end - 1]:
                place = waits.index(True, first)
                stand = Record(edge_id=described[place].edge_id, name=described[place].name)
                stand["place"] = self.directions.place(routes.roads[place])
                stand.update(wait_minutes=round(float(wait_min[place]), 2), cruising_minutes=expected[place + 1])
            answer = Record(
                route=described[first:end],
                steps=self.directions.steps(routes.roads[first:end], length_m[first:end], behind_m[cab], way),
                expected_minutes=expected[first],
                pickup_chance=chances[cab],
                stand=stand,
                off_map=way and describe_way_back(way),
                slot=names[coarse[slot]],
                fine_slot=names[slot],
                **source,
                age_days=(age := self._age_days(hours[cab])),
                stale=is_stale(age),
            )
            if way:
                answer["expected_minutes"] = round(expected[first] + answer.off_map.minutes, 2)
            answers.append(answer)
        return answers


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
