"""Reads a user's list of vehicles, with or without scores."""

import logging
import re
from collections.abc import Iterator
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from irl_dist.arrays import Floats, Ints
from irl_dist.columns import to_strings
from irl_dist.csv_tables import (
    PADDING,
    SEPARATORS,
    CsvTable,
    SplitLine,
    headers,
    read_lines,
    table_below,
    without_surplus,
)
from irl_dist.errors import InputError
from irl_dist.settings.logs import LogSettings
from irl_dist.traces.reading.cells import Cells
from irl_dist.traces.reading.dates import settle_dates
from irl_dist.traces.reading.digits import check_numbers_count_time
from irl_dist.traces.reading.files import LogFile
from irl_dist.traces.reading.header import candidates
from irl_dist.traces.reading.row_times import instants_ms, zone_of
from irl_dist.traces.reading.settled import Reading
from irl_dist.traces.reading.times import GPS_ERA_MS, read_times
from irl_dist.traces.tally import Tally
from irl_dist.traces.values import ROUNDED_ID_REMEDY, amounts, doubtful_amount, is_rounded_id

log = logging.getLogger(__name__)

NAMED_VEHICLES = 5  # in a message
_SCORE = re.compile(r"(?i)(?<![a-z])(score|rating)s?(?![a-z])")
_SHIFT_START = re.compile(r"(?i)^(shift)?[\W_]*start[\W_]*?(time)?(?![a-z])")
_TIME_REMEDY = "Write times as 2008-06-04 21:00, with an offset in an hour that the clocks repeat."


class _Columns(NamedTuple):
    cells: dict[str, list[str]]  # by role
    lines: list[int]
    time_name: str = ""

    def select(self, rows: list[int]) -> "_Columns":
        cells = {role: [column[row] for row in rows] for role, column in self.cells.items()}
        return _Columns(cells, [self.lines[row] for row in rows], self.time_name)

    def refusal(self, source: str, row: int, role: str, trouble: str) -> InputError:
        return InputError(f"Line {self.lines[row]} of {source} has the {role} {self.cells[role][row][:40]!r}{trouble}")


class VehicleList(NamedTuple):
    """One entry per row whose vehicle is in the logs."""

    vehicle: Ints  # a position among the logs' vehicles
    score: Floats  # NaN where no scores were asked for
    time_s: Floats | None
    unknown: list[str]  # listed, but not in the logs


def read_vehicle_list(
    path: str, flag: str, vehicles: list[str], timezone: str, with_scores: bool = False
) -> VehicleList:
    """Read a CSV file that lists vehicles.

    Parameters
    ----------
    path : str
        A local file.
    flag : str
        The option that gave it, for messages.
    vehicles : list of str
        The logs' vehicles.
    timezone : str
        The zone of times that state none.
    with_scores : bool
        Whether to read scores and their times, which need a header. A row with a blank score is left out.

    Returns
    -------
    VehicleList
    """
    source, position = f"{flag} {path}", {name: number for number, name in enumerate(vehicles)}

    def fit(reading: _Columns) -> tuple[int, int]:
        return sum(name in position for name in reading.cells["vehicle"]), -len(reading.lines)

    columns = max(_readings(read_lines(path, source), source, vehicles, with_scores), key=fit, default=None)
    if columns is None:
        raise InputError(f"{source} has no header that names a vehicle and a score. Begin it: vehicle,score")
    names = columns.cells["vehicle"]
    unknown = [name for name in dict.fromkeys(names) if name and name not in position]
    for name in filter(is_rounded_id, unknown):
        raise columns.refusal(source, names.index(name), "vehicle", f", {ROUNDED_ID_REMEDY}.")
    rows = [row for row, name in enumerate(names) if name in position]
    if not rows:
        raise InputError(
            f"{source} lists no vehicle of the logs: it has {_some(unknown) or 'none'}, and they have "
            f"{_some(vehicles)}. Spell the ids as the logs do."
        )
    _check_unknown(columns, unknown, vehicles, source)
    for row, score in enumerate(columns.cells.get("score", ())):
        if score and not names[row]:  # as merged cells leave
            raise columns.refusal(source, row, "score", " and no vehicle. Name one on every line.")
    if with_scores and not (rows := [row for row in rows if columns.cells["score"][row]]):
        raise InputError(f"{source} has only blank scores. Give each vehicle a number.")
    kept = columns.select(rows)
    return VehicleList(
        np.array([position[name] for name in kept.cells["vehicle"]]),
        _scores(kept, source) if with_scores else np.full(len(rows), np.nan),
        _times_s(kept, source, timezone) if "time" in kept.cells else None,
        unknown,
    )


def _some(names: list[str]) -> str:
    more = ", ..." if len(names) > NAMED_VEHICLES else ""
    return ", ".join(repr(name[:40]) for name in names[:NAMED_VEHICLES]) + more


def _check_unknown(columns: _Columns, unknown: list[str], vehicles: list[str], source: str) -> None:
    """Refuse an entry that may be a misspelling, which would leave a cab unscored or among a pilot's controls."""
    names = columns.cells["vehicle"]
    if unknown and (unlisted := sorted(set(vehicles) - set(names))):
        alike = [vehicle for vehicle in unlisted if _loosely(vehicle) == _loosely(unknown[0])]
        remedy = f"Write {_some(alike)} if that is meant" if alike else "Correct it, or remove it if it did not drive"
        others = f" They lack {len(unknown)} in all: {_some(unknown)}." if unknown[1:] else ""
        raise columns.refusal(source, names.index(unknown[0]), "vehicle", f", which the logs lack. {remedy}.{others}")
    if unknown:
        log.warning("%s lists all of the logs' vehicles, and %d more: %s.", source, len(unknown), _some(unknown))


def _loosely(name: str) -> str:
    """An id without what typing and spreadsheets change: case, punctuation and leading zeros."""
    return re.sub(r"\.0+$|(?<!\d)0+(?=\d)|[\W_]", "", name.casefold())


def _roles(names: list[str], with_scores: bool) -> dict[str, list[int]]:
    """Where a header has the vehicle and, if they are wanted, the score and its time. Empty if it is no header."""
    found = candidates(tuple(_SHIFT_START.sub("time ", name) for name in names))
    scores = [at for at, name in enumerate(names) if _SCORE.search(name)]
    if "vehicle" not in found or (with_scores and not scores):
        return {}
    others = {"score": scores, "time": found.get("time"), "date": found.get("date")} if with_scores else {}
    return {"vehicle": found["vehicle"]} | {role: at for role, at in others.items() if at}


def _readings(lines: list[str], source: str, vehicles: list[str], with_scores: bool) -> Iterator[_Columns]:
    """Each way in which the file could be meant. The one that finds the most vehicles is right."""
    found = list(headers(lines, lambda names: bool(_roles(names, with_scores))))
    for header in found:
        table, roles = table_below(lines, header, source), _roles(header.cells, with_scores)
        vehicle_columns = roles.pop("vehicle")
        for role, rivals in roles.items():
            if len(rivals) > 1:
                either = " or ".join(repr(table.names[at]) for at in rivals)
                raise InputError(f"In {source}, the {role} could be {either}. Keep one of them.")
        if with_scores:
            without_surplus(table, source)
        time_name = " ".join(table.names[roles[role][0]] for role in ("time", "date") if role in roles)
        others = {role: _unpadded(table, at) for role, (at,) in roles.items()}
        for vehicle in vehicle_columns:
            yield _Columns({"vehicle": _unpadded(table, vehicle)} | others, table.lines, time_name)
    if found or with_scores:
        return
    for separator in [one for one in SEPARATORS if any(one in line for line in lines)] or [","]:
        table = table_below(lines, SplitLine(-1, separator, [""]), source)
        cells = [(cell, line) for row, line in zip(table.rows, table.lines, strict=True) for cell in row if cell]
        if len(table.rows) == 1 or len({cell for cell, _ in cells} & set(vehicles)) == len(cells):  # side by side
            table = table._replace(rows=[[cell] for cell, _ in cells], lines=[line for _, line in cells])
        names = _unpadded(table, 0)
        first = next((row for row, name in enumerate(names) if not _is_title(name, vehicles)), 0)
        yield _Columns({"vehicle": names[first:]}, table.lines[first:])


def _is_title(name: str, vehicles: list[str]) -> bool:
    """Whether a line is unlike every id, in having spaces or in having no digit."""
    return any(re.search(mark, name) and not any(re.search(mark, one) for one in vehicles) for mark in (" ", r"^\D*$"))


def _unpadded(table: CsvTable, position: int) -> list[str]:
    return [cell.strip(PADDING) for cell in table.column(position)]


def _scores(columns: _Columns, source: str) -> Floats:
    texts = columns.cells["score"]
    scores = amounts(to_strings(texts))
    if not np.isfinite(scores).all():
        raise columns.refusal(
            source, int(np.isfinite(scores).argmin()), "score", ". Write plain numbers, such as 1234.5."
        )
    if doubtful := doubtful_amount(texts):
        trouble = ", which could hold thousands or decimals. Write it without a mark for thousands, or add a 0."
        raise columns.refusal(source, texts.index(doubtful), "score", trouble)
    return scores


def _times_s(columns: _Columns, source: str, timezone: str) -> Floats:
    texts, settings = columns.cells["time"], LogSettings(timezone=timezone)
    if "date" in columns.cells:
        dated = zip(columns.cells["date"], texts, strict=True)
        texts = [f"{day} {time}" if re.match(r"\d\d?:", time) else time for day, time in dated]
    table, everyone = pa.table([to_strings(texts)], ["time"]), np.zeros(len(texts), np.int32)
    cells = Cells(table, [LogFile(source, source, 0)], everyone, columns.time_name)
    try:
        check_numbers_count_time(cells, settings)
        formats = settle_dates([cells], 1, settings, Tally())
    except InputError:
        trouble = f", and its times do not tell the day from the month, or are bare digits. {_TIME_REMEDY}"
        raise columns.refusal(source, 0, "time", trouble) from None
    time_ms, local = read_times(table["time"], np.nan, formats, None)
    # A number that gives so early a date is something else, such as a spreadsheet's count of days.
    time_ms = np.where(time_ms < GPS_ERA_MS, np.nan, time_ms)
    if (local := local & ~np.isnan(time_ms)).any():
        zone = zone_of(cells, reading := Reading(settings)) or ZoneInfo(timezone)
        time_ms[local] = instants_ms(cells, reading, time_ms[local], everyone[local], zone)
    if np.isnan(time_ms).any():
        raise columns.refusal(source, int(np.isnan(time_ms).argmax()), "time", f". {_TIME_REMEDY}")
    return time_ms / 1000
