"""A market in which the followers get their routes from a dispatcher, which sees only the cabs' positions.

Passengers, duties and rules are those of `market`, and with no follower the sums are the same. Time goes in ticks.
At each, the vacant cabs report, as do those that have just ceased to be, and the vacant followers get their routes.
A follower who has no route yet, or is not on it, takes the fleet's own turns.
"""

import heapq
import math
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.compiling import kernel
from irl_dist.judging.market import QUARTER_MIN, Driving, Market, Passengers, Sight, Sums, first_waiting, read_only
from irl_dist.judging.markets import Markets
from irl_dist.planning.sampling import draw_turn, uniform
from irl_dist.roads.geometry import distance_along
from irl_dist.roads.network import Network
from irl_dist.traces.fixes import METRES_PER_DEGREE

KEPT_ROADS = 16  # of a route: more than a cab drives between two fixes
WAITING, VACANT, OCCUPIED, DONE = range(4)

_CAB = np.dtype(
    [
        # `next_min` is when it next reaches a junction or begins a search.
        *((name, np.float64) for name in ("next_min", "entered_min", "searching_min", "ends_min")),
        ("draws", np.int64),
        *((name, np.int32) for name in ("state", "road", "step", "stops")),
        ("route", np.int32, KEPT_ROADS),
        ("follows", np.bool_),
        ("seen_vacant", np.bool_),
    ],
    align=True,
)


class LiveRoutes(Protocol):
    @property
    def start(self) -> Ints: ...

    @property
    def roads(self) -> Ints: ...


class Dispatches(Protocol):
    """What a market needs of a dispatcher."""

    def update(
        self, vehicle: ArrayLike, time: float, lat: Floats, lon: Floats, occupied: Bools, heading: Floats | None
    ) -> object: ...

    def advise(self, vehicles: ArrayLike) -> LiveRoutes: ...


class LiveConditions(NamedTuple):
    """How well the dispatcher sees the cabs, and how well they heed it."""

    tick_s: float = 20.0
    noise_m: float = 0.0  # the standard deviation of a position, east and north
    has_heading: bool = True
    obedience: float = 1.0  # the chance that a follower takes the advised turn at a junction


class _Lines(NamedTuple):
    point_start: Ints
    along_m: Floats
    x: Floats
    y: Floats
    lat: Floats
    lon: Floats


def drive_live(
    markets: Markets,
    market: Market,
    network: Network,
    dispatcher: Dispatches,
    follows: Bools,
    seed: int,
    conditions: LiveConditions,
) -> Sums:
    """Each duty's sums. The dispatcher must be new, and knows each duty as a cab of its own."""
    duties, rng = markets.duties, np.random.default_rng(abs(seed))
    cabs, sums = np.zeros(len(follows), _CAB), Sums(*np.zeros((4, len(follows))))
    cabs["next_min"], cabs["ends_min"], cabs["road"] = duties.begins_min, duties.ends_min, duties.road
    cabs["follows"], cabs["draws"] = follows, (np.arange(len(cabs)) + seed * len(cabs)) << 24
    along_m = distance_along(network.x, network.y, network.point_start)
    lines = read_only(_Lines(network.point_start, along_m, network.x, network.y, network.lat, network.lon))
    world = tuple(map(read_only, (markets.unadvised, market.passengers, market.sight)))
    taken, cursor = np.zeros(len(market.passengers.road), np.bool_), market.sight.start.copy()
    names, by_start = np.arange(len(cabs)).astype(str).astype(object), np.argsort(duties.begins_min, kind="stable")
    begins_min, tick_min = duties.begins_min[by_start], conditions.tick_s / 60
    on_duty, begun, tick = by_start[:0], 0, 0
    while len(on_duty) or begun < len(cabs):
        tick = tick + 1 if len(on_duty) else math.floor(begins_min[begun] / tick_min) + 1
        if begun < len(cabs) and begins_min[begun] < tick * tick_min:
            before, begun = begun, int(np.searchsorted(begins_min, tick * tick_min))
            on_duty = np.concatenate([on_duty, by_start[before:begun]])
        _advance(*world, taken, cursor, cabs, on_duty, tick * tick_min, conditions.obedience, sums)
        on_duty, seen, (lat, lon, heading), occupied, asking = _report(lines, cabs, on_duty, tick * tick_min)
        if conditions.noise_m:
            north, east = rng.normal(0, conditions.noise_m / METRES_PER_DEGREE, (2, len(seen)))
            lat, lon = lat + north, lon + east / np.cos(np.radians(lat))
        if len(seen):
            time_s = markets.zero_s + tick * conditions.tick_s
            dispatcher.update(names[seen], time_s, lat, lon, occupied, heading if conditions.has_heading else None)
        if len(asking):
            advice = dispatcher.advise(names[asking])
            _take_routes(cabs, asking, advice.start, advice.roads)
    return sums


@kernel
def _advance(
    driving: Driving,
    passengers: Passengers,
    sight: Sight,
    taken: Bools,
    cursor: Ints,
    cabs: Any,
    on_duty: Ints,
    until_min: float,
    obedience: float,
    sums: Sums,
) -> None:
    """Drive all cabs up to a time. Passengers are claimed in order of time."""
    queue = [(cabs[duty].next_min, duty) for duty in on_duty if cabs[duty].next_min < until_min]
    heapq.heapify(queue)
    while queue:
        now, duty = heapq.heappop(queue)
        cab = cabs[duty]
        if cab.state != VACANT:
            cab.state, cab.searching_min, cab.stops = VACANT, now, 0
        if now >= cab.ends_min or cab.road < 0:
            sums.vacant_min[duty] += max(cab.ends_min - cab.searching_min, 0.0)
            cab.state = DONE
            continue
        slots = driving.slot_of_quarter[:, int(cab.searching_min / QUARTER_MIN)]
        if now > cab.searching_min:
            junction, street = sight.head[cab.road], sight.street[cab.road]
            rider = first_waiting(sight.entries, cursor, taken, junction, street, cab.entered_min, now)
            if rider >= 0:
                taken[rider], cab.state, cab.road = True, OCCUPIED, passengers.destination[rider]
                sums.vacant_min[duty] += now - cab.searching_min
                sums.pickups[duty] += 1
                sums.occupied_min[duty] += passengers.trip_min[rider]
                sums.takings[duty] += passengers.fare[rider]
                cab.next_min = now + passengers.trip_min[rider]
            else:
                cab.road = _next_road(driving.turn_start, driving.turn_to, driving.fleet[slots[1]], cab, obedience)
        if cab.state == VACANT and cab.road >= 0:
            cab.entered_min, cab.next_min = now, now + driving.minutes[slots[0], cab.road]
        if cab.next_min < until_min:
            heapq.heappush(queue, (cab.next_min, duty))


@kernel
def _next_road(turn_start: Ints, turn_to: Ints, habits: Floats, cab: Any, obedience: float) -> int:
    """The first road left of the cab's route that it can turn into, or else one by habit. -1 at a dead end."""
    cab.draws += 1
    if uniform(~cab.draws) < obedience:
        for step in range(cab.step, cab.stops):
            for turn in range(turn_start[cab.road], turn_start[cab.road + 1]):
                if turn_to[turn] == cab.route[step]:
                    cab.step = step + 1
                    return turn_to[turn]
    cab.stops = 0
    turn = draw_turn(turn_start, habits, cab.road, uniform(cab.draws))
    return turn_to[turn] if turn >= 0 else -1


@kernel
def _report(lines: _Lines, cabs: Any, on_duty: Ints, now_min: float) -> tuple[Ints, Ints, Floats, Bools, Ints]:
    """Who is still on duty; who reports, with their latitude, longitude, heading and flag; and who asks the way."""
    seen = np.array([duty for duty in on_duty if cabs[duty].state == VACANT or cabs[duty].seen_vacant], np.int64)
    positions, occupied = np.empty((3, len(seen))), np.empty(len(seen), np.bool_)
    for row, duty in enumerate(seen):
        cab = cabs[duty]
        cab.seen_vacant = cab.state == VACANT
        point, last = lines.point_start[max(cab.road, 0)], lines.point_start[max(cab.road, 0) + 1] - 1
        share = (now_min - cab.entered_min) / (cab.next_min - cab.entered_min) if cab.seen_vacant else 0.0
        along_m = lines.along_m[point] + share * (lines.along_m[last] - lines.along_m[point])
        while point + 1 < last and lines.along_m[point + 1] <= along_m:
            point += 1
        part = (along_m - lines.along_m[point]) / max(lines.along_m[point + 1] - lines.along_m[point], 1e-9)
        positions[0, row] = lines.lat[point] + part * (lines.lat[point + 1] - lines.lat[point])
        positions[1, row] = lines.lon[point] + part * (lines.lon[point + 1] - lines.lon[point])
        east_m, north_m = lines.x[point + 1] - lines.x[point], lines.y[point + 1] - lines.y[point]
        positions[2, row], occupied[row] = math.degrees(math.atan2(east_m, north_m)) % 360, not cab.seen_vacant
    left = np.array([duty for duty in on_duty if cabs[duty].state != DONE], np.int64)
    asking = np.array([duty for duty in seen if cabs[duty].seen_vacant and cabs[duty].follows], np.int64)
    return left, seen, positions, occupied, asking


@kernel
def _take_routes(cabs: Any, asking: Ints, start: Ints, roads: Ints) -> None:
    """A driver reads a route from the road that they are really on, if it is there."""
    for row, duty in enumerate(asking):
        cab = cabs[duty]
        cab.step, cab.stops = 0, min(start[row + 1] - start[row], KEPT_ROADS)
        for step in range(cab.stops - 1, -1, -1):
            cab.route[step] = roads[start[row] + step]
            if cab.route[step] == cab.road:
                cab.step = step + 1
