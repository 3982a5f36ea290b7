"""From cells to rows: typed, in WGS-84 and Unix time, and without those that cannot be fixes."""

from collections import Counter

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from irl_dist.arrays import Bools, Floats
from irl_dist.columns import to_arrow
from irl_dist.errors import InputError
from irl_dist.traces.fixes import OTHER, VACANT
from irl_dist.traces.reading import strays
from irl_dist.traces.reading.cells import Cells
from irl_dist.traces.reading.china import to_wgs84
from irl_dist.traces.reading.flags import BLANK, BOOKED, PLAIN_STATES, flag_values, stale_rows
from irl_dist.traces.reading.header import FLAG_ROLES
from irl_dist.traces.reading.paths import vehicle_of
from irl_dist.traces.reading.row_times import instants_ms, times_of, zone_of
from irl_dist.traces.reading.settled import Reading
from irl_dist.traces.reading.times import LATEST_MS
from irl_dist.traces.tally import Tally
from irl_dist.traces.values import ROUNDED_ID_REMEDY, CodedText, amounts, is_rounded_id, numbers

BAD_TIME, BAD_POSITION, BAD_ID = "unreadable time", "unreadable position", "no or unreadable vehicle"
OUT_OF_RANGE, NULL_ISLAND, STALE = "position out of range", "position (0, 0)", "marked as stale or invalid"
NULL_ISLAND_DEGREES = 1e-3  # A receiver with no position writes zeros, or their rounding errors.
LARGEST_VALUE = 1e9  # of a fare or a speed, in any currency or unit


class _Sieve:
    """Drops each row under the first reason that applies to it."""

    def __init__(self, cells: Cells, tally: Tally) -> None:
        self.cells, self.tally, self.kept = cells, tally, np.ones(len(cells.table), np.bool_)

    def drop(self, reason: str, rows: Bools, *, is_damage: bool = False) -> None:
        if not rows.any() or not (rows := rows & self.kept).any():
            return
        self.kept &= ~rows
        self.tally.drop(reason, int(rows.sum()))
        if is_damage:
            names = [file.name for file in self.cells.files]
            self.tally.damaged_files.update(CodedText(names, self.cells.file[rows]).counts())

    def drop_named(self, reason: str, column: CodedText, names: set[str]) -> None:
        if names:
            self.drop(reason, column.map(names.__contains__, bool), is_damage=True)


def convert(cells: Cells, reading: Reading) -> tuple[pa.Table, Tally]:
    """Rows of `reading.schema`, and what became of the others."""
    table, settings, tally = cells.table, reading.settings, Tally(flag_trusted=reading.settings.trust_flag)
    sieve = _Sieve(cells, tally)
    lon, lat = numbers(table["lon"]), numbers(table["lat"])
    unplaced = np.isnan(lon) | np.isnan(lat)
    if unplaced.any():  # A spreadsheet's empty row is only separators, and no row of the log.
        texts = (CodedText.of(column.filter(to_arrow(unplaced))) for column in table.columns)
        sieve.kept[unplaced] = np.any([text.map(bool, bool) for text in texts], axis=0)
    tally.rows_read = int(np.count_nonzero(sieve.kept))

    if reading.drops_stale and (stale := stale_rows(table)) is not None:
        sieve.drop(STALE, stale)
    if cells.role_among("vehicle"):
        vehicle = _ids(cells, "vehicle")
    else:
        vehicle = CodedText([vehicle_of(file, reading.common_names) for file in cells.files], cells.file)
    time_ms = _instants(cells, reading, vehicle, sieve)
    sieve.drop(BAD_POSITION, unplaced, is_damage=True)
    sieve.drop_named(BAD_ID, vehicle, {name for name in vehicle.names if not name or "\ufffd" in name})
    _drop_misplaced(lon, lat, reading, sieve)
    _drop_stray_dates(time_ms, reading, sieve)
    state = _states(cells, reading, sieve)

    kept = slice(None) if sieve.kept.all() else sieve.kept
    lon, lat = lon[kept], lat[kept]
    if settings.coordinates != "wgs84":
        lon, lat = to_wgs84(lon, lat, settings.coordinates)
    vehicle = vehicle.select(kept)
    tally.vehicles = set(vehicle.names)
    columns = [vehicle.to_arrow(), *map(to_arrow, (time_ms[kept].astype(np.int64), lon, lat, state[kept]))]
    columns.append(CodedText([file.path for file in cells.files], cells.file[kept]).to_arrow())
    columns += [_optional(cells, role, kept, reading) for role in reading.optional]
    return pa.Table.from_arrays(columns, reading.schema.names), tally


def _ids(cells: Cells, role: str) -> CodedText:
    ids = CodedText.of(cells.table[role])
    if any(map(is_rounded_id, ids.names)):
        row = int(ids.map(is_rounded_id, bool).argmax())
        raise InputError(f"{cells.holds(row, role)} as a {role}, {ROUNDED_ID_REMEDY}.")
    return ids


def _instants(cells: Cells, reading: Reading, vehicle: CodedText, sieve: _Sieve) -> Floats:
    ms, local = times_of(cells, reading)
    sieve.drop(BAD_TIME, np.isnan(ms), is_damage=True)
    sieve.drop("stray date", abs(ms) > LATEST_MS)
    local &= sieve.kept
    if reading.zoneless and (sieve.kept & ~local).any():
        example = cells.holds(int((sieve.kept & ~local).argmax()), "time")
        raise InputError(f"{example} as a time, but other times are local. Give the city's zone by --timezone.")
    if not local.any():
        return ms
    if zone := zone_of(cells, reading):
        rows = slice(None) if local.all() else local
        ms[rows] = instants_ms(cells, reading, ms[rows], vehicle.select(rows).codes, zone)
        sieve.drop("local time skipped or repeated by a clock change", np.isnan(ms))
    elif local.sum() > 1 or len(local) == 1:
        row = int(local.argmax())
        raise InputError(
            f"{cells.files[cells.file[row]].path} has local times, such as {str(cells.table['time'][row])!r}. "
            "Give the city's zone, as in --timezone Asia/Shanghai."
        )
    else:  # One line lost its offset.
        sieve.drop(BAD_TIME, local, is_damage=True)
    return ms


def _drop_misplaced(lon: Floats, lat: Floats, reading: Reading, sieve: _Sieve) -> None:
    east, north = abs(lon), abs(lat)
    sieve.drop(OUT_OF_RANGE, (east > 180) | (north > 90))
    sieve.drop(NULL_ISLAND, (east < NULL_ISLAND_DEGREES) & (north < NULL_ISLAND_DEGREES))
    if reading.centre:
        with np.errstate(over="ignore", invalid="ignore"):
            sieve.drop("far from the city", strays.far_away(lon, lat, reading.centre))


def _drop_stray_dates(time_ms: Floats, reading: Reading, sieve: _Sieve) -> None:
    unusual = sieve.kept & ((time_ms < reading.usual_ms[0]) | (time_ms > reading.usual_ms[1]))
    if reading.middle_ms is not None and unusual.any():
        odd_ms = time_ms[unusual]
        # The samples may have missed whole months, so a date with many rows is believed.
        unusual[unusual] = strays.long_ago_or_ahead(odd_ms, reading.middle_ms) | strays.lonely(odd_ms)
        sieve.drop("stray date", unusual)


def _states(cells: Cells, reading: Reading, sieve: _Sieve) -> NDArray[np.int8]:
    role = cells.role_among(*FLAG_ROLES)
    if role is None and reading.needs_flag:
        raise InputError(
            f"{cells.files[0].path} has no column that says whether the cab is occupied. "
            "Name the columns in order, with occupied or vacant among them, by --columns."
        )
    if role is None:
        return np.full(len(cells.table), VACANT, np.int8)
    states, values = reading.states.get(role, PLAIN_STATES[role]), flag_values(cells.table[role])
    state = values.map(lambda value: states.get(value, OTHER), np.int8)
    if (is_other := state == OTHER).any():
        sieve.drop_named("no flag", values, {BLANK} - states.keys())
        sieve.tally.other_flags = Counter(CodedText(values.names, values.codes[sieve.kept & is_other]).counts())
    return state


def _optional(cells: Cells, role: str, kept: Bools | slice, reading: Reading) -> pa.Array:
    column = cells.table[role] if cells.role_among(role) else pa.nulls(len(cells.table), pa.string())
    if role == "driver":
        return (_ids(cells, role) if cells.role_among(role) else CodedText.of(column)).select(kept).to_arrow()
    if role == "booked":
        return to_arrow(flag_values(column).map(lambda value: BOOKED.get(value, False), bool)[kept])
    values = (amounts if role == "fare" else numbers)(column)[kept]
    if role == "heading":
        values = values * reading.heading_unit_degrees
    # Receivers write -1, 511 and the like for "unknown".
    known = (values >= 0) & (values <= (360 if role == "heading" else LARGEST_VALUE))
    return to_arrow(np.where(known, values + 0.0, np.nan).astype(np.float32))
