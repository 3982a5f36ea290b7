"""Reads a user's list of vehicles, with or without scores."""

import csv
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import pyarrow as pa

from irl_dist.arrays import Floats, Ints
from irl_dist.columns import to_strings
from irl_dist.errors import InputError
from irl_dist.settings.logs import LogSettings
from irl_dist.traces.reading.cells import Cells
from irl_dist.traces.reading.files import LogFile
from irl_dist.traces.reading.header import candidates
from irl_dist.traces.reading.layout import HEAD_LINES, SEPARATORS
from irl_dist.traces.reading.survey import settle_dates
from irl_dist.traces.reading.times import read_times, to_instants
from irl_dist.traces.tally import Tally
from irl_dist.traces.values import PADDING, numbers

log = logging.getLogger(__name__)

MAX_BYTES = 64 << 20  # a year of shifts of the largest fleets
NAMED_VEHICLES = 5
_SCORE = re.compile(r"(?i)(?<![a-z])(score|rating)s?(?![a-z])")
_SHIFT_START = re.compile(r"(?i)(shift)?[\W_]*start[\W_]*(time)?")
_TIME_REMEDY = "Write times as 2008-06-04 21:00, with an offset in an hour that the clocks repeat."

Columns = dict[str, list[str]]


class VehicleList(NamedTuple):
    """One entry per row whose vehicle is in the logs."""

    vehicle: Ints  # a position among the logs' vehicles
    score: Floats  # NaN where no scores were asked for
    time_s: Floats | None
    unknown: list[str]  # listed, but not in the logs


def read_vehicle_list(
    path: str, flag: str, vehicles: list[str], timezone: str, with_scores: bool = False
) -> VehicleList:
    """`flag` names the file in messages. Scores need a header; a row with a blank score is left out."""
    source, position = f"{flag} {path}", {name: number for number, name in enumerate(vehicles)}
    readings = _readings(_lines(path, source), source, with_scores)
    columns = max(readings, key=lambda one: sum(name in position for name in one["vehicle"]), default=None)
    if columns is None:
        raise InputError(f"{source} has no header that names a vehicle and a score. Begin it: vehicle,score")
    names = columns["vehicle"]
    unknown = [name for name in dict.fromkeys(names) if name and name not in position]
    rows = [row for row, name in enumerate(names) if name in position]
    if not rows:
        raise InputError(
            f"{source} lists no vehicle of the logs: it has {_some(unknown) or 'none'}, and they have "
            f"{_some(vehicles)}. Spell the ids as the logs do."
        )
    if unknown:
        log.warning("%s lists %d that the logs lack: %s.", source, len(unknown), _some(unknown))
    if with_scores and not (rows := [row for row in rows if columns["score"][row]]):
        raise InputError(f"{source} has only blank scores. Give each vehicle a number.")
    kept = {role: [cells[row] for row in rows] for role, cells in columns.items()}
    return VehicleList(
        np.array([position[name] for name in kept["vehicle"]]),
        _scores(kept["score"], source) if with_scores else np.full(len(rows), np.nan),
        _times_s(kept, source, timezone) if "time" in kept else None,
        unknown,
    )


def _some(names: list[str]) -> str:
    more = ", ..." if len(names) > NAMED_VEHICLES else ""
    return ", ".join(repr(name[:40]) for name in names[:NAMED_VEHICLES]) + more


def _lines(path: str, source: str) -> list[str]:
    try:
        with Path(path).expanduser().open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror}. Give a local CSV file.") from error
    if "\0" in text or len(text) > MAX_BYTES:
        raise InputError(f"{source} is not UTF-8 text of at most {MAX_BYTES >> 20} MB. Save it as CSV UTF-8.")
    return normalize("NFC", text).splitlines(keepends=True)


def _rows(lines: list[str], separator: str, source: str) -> list[list[str]]:
    try:
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        return [cells for row in rows if any(cells := [cell.strip(PADDING) for cell in row])]
    except csv.Error as error:
        raise InputError(f"{source} is not CSV: {error}. Close every quote.") from error


def _readings(lines: list[str], source: str, with_scores: bool) -> Iterator[Columns]:
    """Each way in which the file could be meant. The one that finds the most vehicles is right."""
    separators = [one for one in SEPARATORS if one != " "]  # Ids and times hold spaces.
    for separator in separators:
        for number, names in enumerate(_rows(lines[:HEAD_LINES], separator, source)):
            found = candidates(tuple("time" if _SHIFT_START.fullmatch(name) else name for name in names))
            scores = [at for at, name in enumerate(names) if _SCORE.search(name)]
            if "vehicle" not in found or (with_scores and not scores):
                continue
            wanted = {"score": scores, "time": found.get("time"), "date": found.get("date")}
            others = {role: at for role, at in wanted.items() if at and with_scores}
            for role, rivals in others.items():
                if len(rivals) > 1:
                    either = " or ".join(repr(names[at]) for at in rivals)
                    raise InputError(f"In {source}, the {role} could be {either}. Keep one of them.")
            rows = _rows(lines, separator, source)[number + 1 :]
            for row in rows if with_scores else ():
                if any(row[len(names) :]):  # as a decimal comma makes, unquoted between commas
                    raise InputError(
                        f"{source} has more cells than names in {separator.join(row)[:80]!r}. "
                        f"Quote values that hold {separator!r}."
                    )
            for vehicle in found["vehicle"]:
                positions = {"vehicle": vehicle} | {role: at for role, (at,) in others.items()}
                yield {role: ["".join(row[at : at + 1]) for row in rows] for role, at in positions.items()}
    for separator in () if with_scores else separators:
        rows = _rows(lines, separator, source)
        yield {"vehicle": rows[0] if len(rows) == 1 else [row[0] for row in rows]}


def _scores(texts: list[str], source: str) -> Floats:
    scores = numbers(to_strings(texts))
    if not np.isfinite(scores).all():
        wrong = texts[np.isfinite(scores).argmin()]
        raise InputError(f"{source} has the score {wrong[:40]!r}. Write plain numbers, such as 1234.5.")
    for mark in ",.":
        # Read as decimals, 1,050 would rank below 980.
        marked = [text for text in texts if mark in text]
        grouped = all(re.fullmatch(r"\D?[1-9]\d{0,2}[.,]\d{3}\D?", text) for text in marked)
        if marked and grouped and any(re.search(r"\d{3}", text) for text in texts if mark not in text):
            raise InputError(
                f"In {source}, the score {marked[0]!r} could hold thousands or decimals. "
                "Write numbers without a mark for thousands."
            )
    return scores


def _times_s(columns: Columns, source: str, timezone: str) -> Floats:
    texts = columns["time"]
    if "date" in columns:
        dated = zip(columns["date"], texts, strict=True)
        texts = [f"{day} {time}" if re.match(r"\d\d?:", time) else time for day, time in dated]
    table, everyone = pa.table([to_strings(texts)], ["time"]), np.zeros(len(texts), np.int32)
    try:
        formats = settle_dates([Cells(table, [LogFile(source, source, 0)], everyone)], 1, LogSettings(), Tally())
    except InputError:
        raise InputError(
            f"In {source}, times such as {texts[0]!r} do not tell the day from the month. {_TIME_REMEDY}"
        ) from None
    times = read_times(table["time"], np.nan, formats, None)
    time_ms = times.ms.copy()
    # A number that gives a date before 1980 is something else, such as a spreadsheet's count of days.
    time_ms[time_ms < 3e11] = np.nan
    if (local := times.local & ~np.isnan(time_ms)).any():
        time_ms[local] = to_instants(time_ms[local], timezone, everyone[local])
    if np.isnan(time_ms).any():
        raise InputError(f"{source} has the time {texts[np.isnan(time_ms).argmax()][:40]!r}. {_TIME_REMEDY}")
    return time_ms / 1000
