"""From cells to rows: typed, in WGS-84 and Unix time, and without those that cannot be fixes."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from irl_dist.arrays import Bools, Floats
from irl_dist.columns import to_arrow
from irl_dist.errors import InputError
from irl_dist.settings.logs import DATE_FROM_NAME, LogSettings
from irl_dist.traces.fixes import METRES_PER_DEGREE, OTHER, VACANT
from irl_dist.traces.reading.cells import Cells
from irl_dist.traces.reading.china import to_wgs84
from irl_dist.traces.reading.files import LogFile
from irl_dist.traces.reading.flags import BLANK, BOOKED, PLAIN_STATES, flag_values
from irl_dist.traces.reading.header import FLAG_ROLES, candidates
from irl_dist.traces.reading.times import (
    DAY_MS,
    LATEST_MS,
    PLAIN_DATES,
    Times,
    date_ms,
    read_times,
    to_instants,
)
from irl_dist.traces.tally import Tally
from irl_dist.traces.values import CodedText, numbers

MAX_RADIUS_KM = 500  # from the middle of the log: a long fare, but not another country's city
MAX_YEARS = 5  # from the middle of the log: less than the jump of a receiver's reset or week rollover
LONELY_DAYS, LONELY_ROWS = 30, 10  # A stray date has fewer rows than this within so many days.
BAD_TIME, BAD_POSITION, BAD_ID = "unreadable time", "unreadable position", "no or unreadable vehicle"
OUT_OF_RANGE, NULL_ISLAND = "position out of range", "position (0, 0)"
_TEXT = pa.dictionary(pa.int32(), pa.string())
_REQUIRED = {
    "vehicle": _TEXT,
    "time_ms": pa.int64(),
    "lon": pa.float64(),
    "lat": pa.float64(),
    "state": pa.int8(),
}
_TYPES = _REQUIRED | {"driver": _TEXT, "booked": pa.bool_()} | dict.fromkeys(("fare", "speed", "heading"), pa.float32())
_DATE_IN_NAME = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_./]?([01]\d)[-_./]?([0-3]\d)(?!\d)")


@dataclass(frozen=True)
class Reading:
    """What planning settled for the whole log, so that every chunk is read alike."""

    settings: LogSettings
    needs_flag: bool = True
    date_formats: tuple[str, ...] = PLAIN_DATES
    states: dict[str, int] | None = None  # by the flag's value; None if its values are plain
    optional: tuple[str, ...] = ()  # the optional columns that every table of rows has
    centre: tuple[float, float] | None = None  # lon, lat
    middle_ms: float | None = None
    usual_ms: tuple[float, float] = (-np.inf, np.inf)  # No time within these is a stray.

    @property
    def schema(self) -> pa.Schema:
        return pa.schema([(name, _TYPES[name]) for name in (*_REQUIRED, *self.optional)])


def vehicle_of(file: LogFile) -> str:
    """The vehicle of a file that has no such column: its name, unless that says only which day it holds."""
    *folders, name = file.path.split("/")
    for key, equals, value in (folder.partition("=") for folder in folders):
        if equals and "vehicle" in candidates((key,)):  # as partitioned Parquet is laid out
            return value
    stem = re.sub(r"(?i)(\.[a-z][a-z0-9]*)?(\.(gz|bz2|xz))?$", "", name, count=1)
    return folders[-1] if _DATE_IN_NAME.fullmatch(stem) and "/" in file.name else stem or name


def role_in(table: pa.Table, *roles: str) -> str | None:
    return next((role for role in roles if role in table.column_names), None)


def time_column(table: pa.Table) -> pa.ChunkedArray:
    return table[role_in(table, "time", "utc")]


def day_column(table: pa.Table) -> CodedText:
    """The date column, without the midnight that a database adds."""
    names, codes = CodedText.of(table["date"])
    return CodedText([re.sub("[ T]0?0:00.*", "", name) for name in names], codes)


def lonely(time_ms: Floats, least_rows: float) -> Bools:
    ordered, reach = np.sort(time_ms), LONELY_DAYS * DAY_MS
    return np.searchsorted(ordered, time_ms + reach) - np.searchsorted(ordered, time_ms - reach) < least_rows


def far_away(lon: Floats, lat: Floats, centre: tuple[float, float]) -> Bools:
    east = abs(lon - centre[0])
    east = np.minimum(east, 360 - east) * np.cos(np.radians(centre[1]))
    return east**2 + (lat - centre[1]) ** 2 > (MAX_RADIUS_KM * 1000 / METRES_PER_DEGREE) ** 2


def long_ago_or_ahead(time_ms: Floats, middle_ms: float) -> Bools:
    return abs(time_ms - middle_ms) > MAX_YEARS * 366 * DAY_MS


class _Sieve:
    """Drops each row under the first reason that applies to it."""

    def __init__(self, cells: Cells, tally: Tally) -> None:
        self.cells, self.tally, self.kept = cells, tally, np.ones(len(cells.table), np.bool_)

    def drop(self, reason: str, rows: Bools, *, is_damage: bool = False) -> None:
        if not (rows := rows & self.kept).any():
            return
        self.kept &= ~rows
        self.tally.drop(reason, int(rows.sum()))
        if is_damage:
            names = [file.name for file in self.cells.files]
            self.tally.damaged_files.update(CodedText(names, self.cells.file[rows]).counts())


def convert(cells: Cells, reading: Reading) -> tuple[pa.Table, Tally]:
    table, settings, tally = cells.table, reading.settings, Tally(flag_trusted=reading.settings.trust_flag)
    sieve = _Sieve(cells, tally)
    lon, lat = numbers(table["lon"]), numbers(table["lat"])
    unplaced = np.isnan(lon) | np.isnan(lat)
    if unplaced.any():  # A spreadsheet's empty row is only separators, and no row of the log.
        blank = [~CodedText.of(column.filter(to_arrow(unplaced))).map(bool, bool) for column in table.columns]
        sieve.kept[unplaced] = ~np.all(blank, axis=0)
    tally.rows_read = int(sieve.kept.sum())

    if "vehicle" in table.column_names:
        vehicle = CodedText.of(table["vehicle"])
    else:
        vehicle = CodedText([vehicle_of(file) for file in cells.files], cells.file)
    time_ms = _instants(cells, reading, vehicle, sieve)
    sieve.drop(BAD_POSITION, unplaced, is_damage=True)
    sieve.drop(BAD_ID, vehicle.map(lambda name: not name or "\ufffd" in name, bool), is_damage=True)
    sieve.drop(OUT_OF_RANGE, (abs(lon) > 180) | (abs(lat) > 90))
    sieve.drop(NULL_ISLAND, (abs(lon) < 1e-3) & (abs(lat) < 1e-3))
    _drop_strays(time_ms, lon, lat, reading, sieve)
    state = _states(cells, reading, sieve)

    kept = sieve.kept
    lon, lat = lon[kept], lat[kept]
    if settings.coordinates != "wgs84":
        lon, lat = to_wgs84(lon, lat, settings.coordinates)
    vehicle = vehicle.select(kept)
    tally.vehicles = set(vehicle.names)
    columns = [vehicle.to_arrow(), *map(to_arrow, (time_ms[kept].astype(np.int64), lon, lat, state[kept]))]
    columns += [_optional(table, role, kept) for role in reading.optional]
    return pa.Table.from_arrays(columns, reading.schema.names), tally


def _day_ms(cells: Cells, reading: Reading) -> Floats | float:
    """The date of rows whose time has none."""
    log_date = reading.settings.log_date
    if "date" in cells.table.column_names:
        return day_column(cells.table).map(lambda date: date_ms(date, reading.date_formats), float)
    if log_date != DATE_FROM_NAME:
        return date_ms(log_date or "", PLAIN_DATES)
    found = [_DATE_IN_NAME.findall(file.path) for file in cells.files]
    for file in (file for file, dates in zip(cells.files, found, strict=True) if not dates):
        raise InputError(f"{file.path} has no date such as 2018-01-04 in its name. Give --log-date that date.")
    return np.array([date_ms("-".join(dates[-1]), PLAIN_DATES) for dates in found])[cells.file]


def times_of(cells: Cells, reading: Reading) -> Times:
    day_ms = _day_ms(cells, reading)
    return read_times(time_column(cells.table), day_ms, reading.date_formats, reading.settings.time_format)


def _instants(cells: Cells, reading: Reading, vehicle: CodedText, sieve: _Sieve) -> Floats:
    column, settings = time_column(cells.table), reading.settings
    ms, local = times_of(cells, reading)
    sieve.drop(BAD_TIME, np.isnan(ms), is_damage=True)
    sieve.drop("stray date", abs(ms) > LATEST_MS)
    local &= sieve.kept
    if not local.any() or "utc" in cells.table.column_names:
        return ms
    if settings.timezone:
        ms[local] = to_instants(ms[local], settings.timezone, vehicle.select(local).codes)
        sieve.drop("local time skipped or repeated by a clock change", np.isnan(ms))
    elif local.sum() > 1 or len(local) == 1:
        row = int(local.argmax())
        raise InputError(
            f"{cells.files[cells.file[row]].path} has local times, such as {str(column[row])!r}. "
            "Give the city's zone, as in --timezone Asia/Shanghai."
        )
    else:  # One line lost its offset.
        sieve.drop(BAD_TIME, local, is_damage=True)
    return ms


def _drop_strays(time_ms: Floats, lon: Floats, lat: Floats, reading: Reading, sieve: _Sieve) -> None:
    if reading.centre is None or reading.middle_ms is None:
        return
    with np.errstate(over="ignore", invalid="ignore"):
        sieve.drop("far from the city", far_away(lon, lat, reading.centre))
    unusual = sieve.kept & ((time_ms < reading.usual_ms[0]) | (time_ms > reading.usual_ms[1]))
    odd_ms = time_ms[unusual]
    # The samples may have missed whole months, so a date with many rows is believed.
    unusual[unusual] = long_ago_or_ahead(odd_ms, reading.middle_ms) | lonely(odd_ms, LONELY_ROWS)
    sieve.drop("stray date", unusual)


def _states(cells: Cells, reading: Reading, sieve: _Sieve) -> NDArray[np.int8]:
    role = role_in(cells.table, *FLAG_ROLES)
    if role is None and reading.needs_flag:
        raise InputError(
            f"{cells.files[0].path} has no column that says whether the cab is occupied. "
            "Name the columns in order, with occupied or vacant among them, by --columns."
        )
    if role is None:
        return np.full(len(cells.table), VACANT, np.int8)
    states, values = reading.states or PLAIN_STATES[role], flag_values(cells.table[role])
    state = values.map(lambda value: states.get(value, OTHER), np.int8)
    if (state == OTHER).any():
        blank = values.map(lambda value: value == BLANK, bool)
        sieve.drop("no flag", blank & (state == OTHER), is_damage=True)
        others = CodedText(values.names, values.codes[sieve.kept & (state == OTHER)])
        sieve.tally.other_flags = Counter(others.counts())
    return state


def _optional(table: pa.Table, role: str, kept: Bools) -> pa.Array:
    column = table[role] if role in table.column_names else pa.nulls(len(table), pa.string())
    if role == "driver":
        return CodedText.of(column).select(kept).to_arrow()
    if role == "booked":
        return to_arrow(flag_values(column).map(lambda value: BOOKED.get(value, False), bool)[kept])
    values = numbers(column)[kept]
    # Receivers write -1, 511 and the like for "unknown".
    known = (values >= 0) & (values <= (360 if role == "heading" else 1e9))
    return to_arrow(np.where(known, values + 0.0, np.nan).astype(np.float32))
