"""A simulated city with hidden demand and drivers of differing skill, written as ordinary files."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from itertools import cycle
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.csv

from irl_dist.arrays import Floats, Ints
from irl_dist.errors import InputError
from irl_dist.experiments.airport import Airport, add_airport
from irl_dist.experiments.fleet import DAY_S, HAUNTS, QUEUE_WAIT_S, QUEUES, SHIFT_S, STARTS_AFAR, Shift, record_shift
from irl_dist.experiments.streets import AVENUE_EVERY, BLOCK_M, HiddenDemand, StreetGrid, lay_streets, spread_demand

TIMEZONE = "Australia/Brisbane"  # Far from UTC, and every day has 24 hours.
ORIGIN_LON_LAT = np.array([144.0, -25.0])  # Open country: the map is nobody's town.
M_PER_DEGREE = np.array([100_950.0, 110_770.0])  # Of longitude and latitude there.
FIRST_DAY = date(2024, 3, 4)  # A Monday.
DAY_START_S = 3 * 3600  # Each file holds one service day.
FIRST_SHIFT_S = (DAY_START_S, 7 * 3600)  # Cabs leave in turn, so some are always out.
BOROUGH_BLOCKS = 28  # A larger city has a depot for each square this wide, so that trips stay short.
CABS_PER_BATCH = 250  # Bounds memory, whatever the fleet's size.
HABIT_SHARE = 0.3  # Of cabs: three for each habit in the default fleet.
HAUNTS_APART = 0.4  # Of the town's width, from each other and from a depot, so that each is a place of its own.
TREES = ("Ash", "Birch", "Cedar", "Elm", "Fig", "Gum", "Hazel", "Larch", "Maple", "Oak", "Pine", "Wattle")


@dataclass(frozen=True)
class TrueQueue:
    """The airport's queue. Positions are longitude and latitude."""

    terminal: Floats
    lot: Floats
    wait_min: float  # The mean time in the lot of cabs that stay. From drop-off to pickup takes four minutes more.


@dataclass(frozen=True)
class TrueHabit:
    """What both drivers of a cab do wrong."""

    kind: str  # "search" in a quiet place, always "queue" at the airport, or "start" each shift in a quiet place
    place: Floats  # longitude and latitude


@dataclass(frozen=True)
class City:
    """The files of a simulated city, and the truth that they hide."""

    traces: Path
    roads: Path
    timezone: str
    days: list[date]
    demand: Floats  # [roads]: the chance of a hail on one pass, averaged over the day
    vehicles: list[str]
    skill: Floats  # [vehicles, 2]: of the day and the night driver, from 0 to 1
    first_shift_s: Ints  # [vehicles]: when the day driver starts, from local midnight
    depots: Floats  # [depots, 2]: longitude and latitude
    stand: Floats  # [2]: longitude and latitude
    airport: TrueQueue | None
    habits: dict[str, TrueHabit]  # by vehicle

    def skill_at(self, vehicle: Ints, time_s: Floats) -> Floats:
        """The skill of whoever drove each cab (a position in `vehicles`) at a Unix time."""
        since_start_s = time_s - _midnight_s(self.days[0]) - self.first_shift_s[vehicle]
        return self.skill[vehicle, (since_start_s % DAY_S // SHIFT_S).astype(int)]


def simulate_city(
    folder: str | Path,
    *,
    blocks: int = 28,
    cabs: int = 30,
    days: int = 10,
    seed: int = 0,
    weekdays_only: bool = False,
    fares: bool = False,
    bookings: bool = False,
    airport: bool = False,
    habits: bool = False,
) -> City:
    """Write `roads.parquet` and `traces/DATE.csv` for a city `blocks` wide, with about 3.4 × blocks² roads.

    A cab gives about 1,550 fixes a day. More days leave the earlier days' files as they were.
    `fares` adds the meter's reading as a column, and `bookings` one that marks dispatched trips.
    `airport` adds one, where cabs queue in a lot that is off the map, most of them without giving fixes.
    `habits` gives each of the least skilled cabs one costly habit.
    """
    if blocks < AVENUE_EVERY or cabs < 1 or days < 1:
        raise InputError(
            f"Cannot simulate {blocks} blocks, {cabs} cabs and {days} days. "
            f"Ask for at least {AVENUE_EVERY} blocks, one cab and one day."
        )
    rng = np.random.default_rng(seed)
    streets = lay_streets(blocks, rng)
    demand = spread_demand(streets, blocks, rng)
    shifts = _roster(streets, demand, blocks, cabs, rng)
    site, queue = Airport.none(streets), None
    if airport:
        streets, demand, site = add_airport(streets, demand, blocks)
        terminal, lot = _lon_lat(np.array([streets.middle_xy[site.terminal], [site.lot_x, site.lot_y]]))
        queue = TrueQueue(terminal, lot, QUEUE_WAIT_S / 60)
    vehicles = [f"cab-{cab + 1:0{len(str(cabs))}}" for cab in range(cabs)]
    given = _give_habits(streets, demand, site, shifts) if habits else {}
    week = "1111100" if weekdays_only else "1111111"
    city = City(
        traces=Path(folder) / "traces",
        roads=Path(folder) / "roads.parquet",
        timezone=TIMEZONE,
        days=np.busday_offset([FIRST_DAY], np.arange(days), weekmask=week).tolist(),
        demand=demand.hail_chance.mean(axis=0),
        vehicles=vehicles,
        skill=np.array([[shift.skill for shift in pair] for pair in shifts]),
        first_shift_s=np.array([pair[0].start_s for pair in shifts]),
        depots=_lon_lat(streets.middle_xy[np.unique([pair[0].depot for pair in shifts])]),
        stand=_lon_lat(streets.middle_xy[shifts[0][0].stand]),
        airport=queue,
        habits={vehicles[cab]: habit for cab, habit in given.items()},
    )
    city.traces.mkdir(parents=True, exist_ok=True)
    _write_roads(streets, blocks, city.roads)
    columns = ["vehicle", "time", "lon", "lat", "occupied"] + ["fare"] * fares + ["booked"] * bookings
    _write_traces(city, _drive_days(city, streets, demand, site, shifts, rng), columns)
    return city


def _roster(
    streets: StreetGrid, demand: HiddenDemand, blocks: int, cabs: int, rng: np.random.Generator
) -> list[list[Shift]]:
    """Each cab's day and night shift. Depots lie on quiet avenues, and the stand on the busiest."""
    across = max(1, blocks // BOROUGH_BLOCKS)
    width_m = blocks * BLOCK_M / across
    avenues = np.flatnonzero(streets.avenue)
    avenues = avenues[np.argsort(demand.lure[:, avenues].mean(axis=0))]
    square = np.clip(streets.middle_xy[avenues] // width_m, 0, across - 1)
    boroughs, quietest = np.unique(square, axis=0, return_index=True)

    start_s = rng.integers(*FIRST_SHIFT_S, cabs).tolist()
    skill = rng.permutation(np.linspace(0, 1, 2 * cabs)).reshape(cabs, 2).tolist()
    home = np.resize(rng.permutation(len(boroughs)), cabs)
    depot, corner_m = avenues[quietest[home]].tolist(), (boroughs[home] * width_m).tolist()
    stand = int(avenues[-1])
    return [
        [
            Shift(start_s[cab] + night * SHIFT_S, skill[cab][night], depot[cab], stand, west, south, width_m)
            for night in (0, 1)
        ]
        for cab, (west, south) in enumerate(corner_m)
    ]


def _give_habits(
    streets: StreetGrid, demand: HiddenDemand, airport: Airport, shifts: list[list[Shift]]
) -> dict[int, TrueHabit]:
    """Change the shifts of the least skilled cabs, and say what each cab was given."""
    town_xy, lure = streets.middle_xy[: airport.first_road], demand.lure[:, : airport.first_road].mean(axis=0)
    taken, habits = [shifts[0][0].depot], []
    for kind, habit in (("search", HAUNTS), ("start", STARTS_AFAR)):
        apart_m = np.linalg.norm(town_xy[:, None] - town_xy[taken], axis=2).min(axis=1)
        taken.append(int(np.where(apart_m > HAUNTS_APART * np.ptp(town_xy), lure, np.inf).argmin()))
        habits.append((kind, habit, taken[-1]))
    if airport.terminal >= 0:
        habits.append(("queue", QUEUES, airport.terminal))
    poorest = np.argsort([day.skill + night.skill for day, night in shifts])[: round(HABIT_SHARE * len(shifts))]
    given = {}
    for cab, (kind, habit, road) in zip(poorest.tolist(), cycle(habits)):
        shifts[cab] = [shift._replace(habit=habit, haunt=road) for shift in shifts[cab]]
        given[cab] = TrueHabit(kind, _lon_lat(streets.middle_xy[road]))
    return given


def _drive_days(
    city: City,
    streets: StreetGrid,
    demand: HiddenDemand,
    airport: Airport,
    shifts: list[list[Shift]],
    rng: np.random.Generator,
) -> Iterator[tuple[date, pa.Table]]:
    """Each service day's fixes, a batch of cabs at a time."""
    vehicles = pa.array(city.vehicles)
    late: dict[int, pa.Table] = {}  # By batch: the ends of night shifts, which go into the next day's file.
    for day in city.days:
        start_s = _midnight_s(day) + DAY_START_S
        for first in range(0, len(shifts), CABS_PER_BATCH):
            batch = [shift for pair in shifts[first : first + CABS_PER_BATCH] for shift in pair]
            records = [record_shift(streets, demand, airport, shift, rng) for shift in batch]
            cab = np.repeat(first + np.arange(len(batch)) // 2, [len(record["time"]) for record in records])
            table = _as_logged(vehicles.take(cab), records, day)
            if first in late:
                table = pa.concat_tables([late[first], table])
            elapsed_s = table["time"].to_numpy() - start_s
            late[first] = table.filter(elapsed_s >= DAY_S)
            yield day, table.filter((elapsed_s >= 0) & (elapsed_s < DAY_S))


def _as_logged(vehicle: pa.Array, records: list[dict[str, Floats]], day: date) -> pa.Table:
    fixes = {name: np.concatenate([record[name] for record in records]) for name in records[0]}
    lon, lat = _lon_lat(np.column_stack([fixes["x"], fixes["y"]])).round(5).T
    return pa.table(
        {
            "vehicle": vehicle,
            "time": fixes["time"].astype(np.int64) + _midnight_s(day),
            "lon": lon,
            "lat": lat,
            "occupied": fixes["occupied"].astype(np.int8),
            "fare": fixes["fare"].round(2),
            "booked": fixes["booked"].astype(np.int8),
        }
    )


def _write_traces(city: City, batches: Iterator[tuple[date, pa.Table]], columns: list[str]) -> None:
    for day in city.days:
        (city.traces / f"{day}.csv").write_text(",".join(columns) + "\n")
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
    for day, table in batches:
        with (city.traces / f"{day}.csv").open("ab") as file:
            pyarrow.csv.write_csv(table.select(columns), file, options)


def _write_roads(streets: StreetGrid, blocks: int, path: Path) -> None:
    import geopandas
    import shapely

    lines = range(blocks + 1)
    rows = [f"{TREES[line % len(TREES)]} {line // len(TREES) + 1}".removesuffix(" 1") for line in lines]
    names = np.array(rows + [f"No. {line + 1}" for line in lines] + ["Airport", "Terminal"], dtype=object)
    ends = _lon_lat(streets.corner_xy)[np.column_stack([streets.tail, streets.head])]
    attributes = {
        "edge_id": np.arange(len(streets.tail)),
        "u": streets.tail,
        "v": streets.head,
        "highway": np.where(streets.avenue, "primary", "residential"),
        "name": names[streets.street] + np.where(streets.avenue, " Avenue", " Street"),
    }
    geopandas.GeoDataFrame(attributes, geometry=shapely.linestrings(ends), crs="EPSG:4326").to_parquet(path)


def _lon_lat(xy_m: Floats) -> Floats:
    return ORIGIN_LON_LAT + xy_m / M_PER_DEGREE


def _midnight_s(day: date) -> int:
    return int(datetime.combine(day, time(), ZoneInfo(TIMEZONE)).timestamp())
