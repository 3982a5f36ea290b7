"""Finding a file's separator, first row and columns from what a log is known to hold."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from statistics import mode
from typing import NamedTuple

from irl_dist.errors import InputError
from irl_dist.settings.logs import LogSettings
from irl_dist.traces.reading.files import LogFile
from irl_dist.traces.reading.header import candidates, is_header
from irl_dist.traces.values import PADDING

SEPARATORS = ("\t", ";", "|", ",", " ")  # Commas and spaces come last: they also occur within values.
HEAD_LINES = 100  # The table must begin within these.
_COORDINATE = re.compile(r"[+−-]?\d+([.,]\d*)?([eE][+-]?\d+)?°?")
_DECIMALS = re.compile(r"\d[.,]\d{3}")
_TIME = re.compile(r"\d:\d\d|(?<![\d.])\d{9}")
_EXAMPLE = "--columns vehicle,time,lon,lat,occupied"


class NoLogError(Exception):
    """A file is something other than a log, and is skipped for the reason given."""


class Layout(NamedTuple):
    separator: str
    skipped_lines: int  # titles and the header
    width: int
    positions: dict[str, int]  # by role


def named_positions(names: Sequence[str], file: LogFile) -> dict[str, int]:
    """Each role's column, by a header. A time whose name says UTC has the role `utc`."""
    found = candidates(tuple(names))
    for role, positions in found.items():
        if len(positions) > 1:
            rivals = " or ".join(repr(names[at]) for at in positions)
            raise InputError(
                f"In {file.path}, the {role} could be {rivals}. Name the {len(names)} columns in order, "
                f"with _ for those to skip, as in {_EXAMPLE}."
            )
    single = {role: at for role, (at,) in found.items()}
    if "utc" in names[single["time"]].lower():
        single["utc"] = single.pop("time")
    return single


def given_positions(settings: LogSettings) -> dict[str, int]:
    return {role: at for at, role in enumerate(settings.columns) if role != "_"}


def find_layout(head: str, file: LogFile, settings: LogSettings) -> Layout:
    """The layout of a file that begins with this text."""
    if not head.strip():
        raise NoLogError("empty")
    if "\0" in head[:200] and re.search("([0-9]\0){2}[.,]\0([0-9]\0){3}", head):
        raise InputError(f"{file.path} is not {settings.encoding} text. Try --encoding utf-16.")
    if "\0ustar" in head[:300] or head.startswith("PK\x03\x04"):
        raise NoLogError("an archive or a workbook; unpack it or save it as CSV")
    lines = head.split("\n", 2 * HEAD_LINES)[: 2 * HEAD_LINES]
    layout = _by_columns(lines, settings) if settings.columns else _by_header(lines, file)
    if layout:
        return layout
    if "\0" in head[:200]:
        raise NoLogError("not text, gzip or Parquet")
    rows = [line for line in lines if len(_DECIMALS.findall(line)) > 1 and _TIME.search(line)]
    if len(rows) * 2 < sum(map(bool, lines)) or head.lstrip()[0] in "{<":
        first = next((line for line in lines if line.strip()), "")
        raise NoLogError(f"no table of fixes; it begins {first[:80]!r}")
    raise unknown_columns(file, settings, rows[0] if settings.columns else next(filter(None, lines)))


def unknown_columns(file: LogFile, settings: LogSettings, line: str) -> InputError:
    if settings.columns:
        return InputError(
            f"--columns {','.join(settings.columns)} does not fit {file.path}, which holds {line[:200]!r}. "
            "Name every column in order, with _ for those to skip."
        )
    encoding = " If its text is garbled, give --encoding." if "\ufffd" in line else ""
    return InputError(
        f"{file.path} has no header that names a time, a longitude and a latitude: it begins {line[:200]!r}. "
        f"Name its columns in order, as in {_EXAMPLE}.{encoding}"
    )


def _cells(line: str, separator: str) -> list[str]:
    line = line[:100_000].replace("\0", "")  # within what the csv module takes
    if separator == " ":
        line = " ".join(line.split())
    return [cell.strip(PADDING) for cell in next(csv.reader([line], delimiter=separator), [])]


def _splits(lines: Iterable[str]) -> Iterator[tuple[int, str, list[str]]]:
    for number, line in enumerate(islice(lines, HEAD_LINES)):
        for separator in SEPARATORS:
            if separator in line:
                yield number, separator, _cells(line, separator)


def _width(lines: list[str], separator: str, names: list[str]) -> int:
    """The cells in a row, where a trailing separator may add an empty one to the rows or to the names."""
    if lines and lines[0].count(separator) + 1 == len(names):
        return len(names)
    rows = (_cells(line, separator) for line in islice(filter(None, lines), 7))
    fitting = [len(row) for row in rows if any(row) and not any(row[len(names) :] + names[len(row) :])]
    return mode(fitting or [len(names)])


def _by_header(lines: list[str], file: LogFile) -> Layout | None:
    for number, separator, names in _splits(line.lstrip("# ") for line in lines):
        if is_header(tuple(names)):
            below = lines[number + 1 :]
            # A title may be a sentence that holds the columns' names.
            if separator != " " or any(len(_cells(line, " ")) >= len(names) for line in below):
                width = _width(below, separator, names)
                return Layout(separator, number + 1, width, named_positions(names, file))
    return None


def _by_columns(lines: list[str], settings: LogSettings) -> Layout | None:
    positions, names = given_positions(settings), list(settings.columns)

    def could_be_row(cells: list[str]) -> bool:
        fits = len(cells) >= len(names) and not any(cells[len(names) :])
        return fits and bool(re.search(r"\d", cells[positions["time"]]))

    for number, separator, cells in _splits(lines):
        if could_be_row(cells) and all(_COORDINATE.fullmatch(cells[positions[at]]) for at in ("lon", "lat")):
            # Rows from before the receiver had a position are rows all the same.
            while number and could_be_row(above := _cells(lines[number - 1], separator)):
                if not above[positions["time"]][0].isdigit():
                    break
                number -= 1
            return Layout(separator, number, _width(lines[number:], separator, names), positions)
    return None
