"""Which of a file's columns holds what, and finding that in text from what a log is known to hold."""

import re
from collections.abc import Mapping, Sequence
from itertools import islice
from statistics import mode
from typing import NamedTuple

import pyarrow as pa

from irl_dist.csv_tables import HEAD_LINES, SEPARATORS, head_splits, headers, split_line
from irl_dist.errors import InputError
from irl_dist.settings.logs import LogSettings
from irl_dist.traces.reading.files import LogFile
from irl_dist.traces.reading.header import candidates, is_header
from irl_dist.traces.reading.points import is_point, split_points

JUDGED_ROWS = 7  # The first so many show how wide a row is, even if some are damaged.
_SEPARATORS = (*SEPARATORS, " ")
_COORDINATE = re.compile(r"[+−-]?\d+([.,]\d*)?([eE][+-]?\d+)?°?")
_DECIMALS = re.compile(r"\d[.,]\d{3}")
_TIME = re.compile(r"\d:\d\d|(?<![\d.])\d{9}")
_MANY_POINTS = re.compile(r"(?i)\[\s*\[[-\d., ]+\]\s*,\s*\[|LINESTRING")
_EXAMPLE = "--columns vehicle,time,lon,lat,occupied"
WHOLE_TRIPS = "a row is a whole trip or line, with many points; write one fix a row, each with its own time"


class NoLogError(Exception):
    """A file is something other than a log, and is skipped for the reason given."""


class Layout(NamedTuple):
    # By role. Where one column holds points, `lon` and `lat` share it, in the order of its coordinates.
    positions: dict[str, int]
    names: tuple[str, ...] = ()  # the header, if there is one
    separator: str | None = None  # This and the rest are for delimited text.
    skipped_lines: int = 0  # titles and the header
    width: int = 0

    @property
    def wanted(self) -> list[int]:
        return sorted(set(self.positions.values()))

    @property
    def has_points(self) -> bool:
        return self.positions["lon"] == self.positions["lat"]

    @property
    def time_name(self) -> str:
        """What the header calls the time and the date, which may state their zone."""
        places = [self.positions[role] for role in ("time", "date") if role in self.positions]
        return " ".join(self.names[at] for at in places if at < len(self.names))

    def by_role(self, columns: Mapping[int, pa.ChunkedArray]) -> pa.Table:
        """The `wanted` columns, under the names of their roles."""
        named = {role: columns[at] for role, at in self.positions.items()}
        if self.has_points:
            axes = [role for role in self.positions if role in ("lon", "lat")]
            named.update(zip(axes, split_points(named["lon"]), strict=True))
        return pa.Table.from_arrays(list(named.values()), list(named))


def named_positions(names: Sequence[str], file: LogFile) -> dict[str, int]:
    """Each role's column, by a header."""
    found = candidates(tuple(names))
    for role, positions in found.items():
        if len(positions) > 1:
            rivals = " or ".join(repr(names[at]) for at in positions)
            raise InputError(
                f"In {file.path}, the {role} could be {rivals}. Name the {len(names)} columns in order, "
                f"with _ for those to skip, as in {_EXAMPLE}."
            )
    return _with_axes({role: at for role, (at,) in found.items()})


def given_positions(settings: LogSettings) -> list[tuple[dict[str, int], int]]:
    """Each role's column by --columns, and how many there are. Then, if `lon` adjoins `lat`, with both in one."""
    apart = _with_axes({role: at for at, role in enumerate(settings.columns) if role != "_"})
    first, second = sorted((apart["lon"], apart["lat"]))
    joined = {role: at - (at >= second) for role, at in apart.items()}
    return [(apart, len(settings.columns)), (joined, len(settings.columns) - 1)][: 2 if second - first == 1 else 1]


def _with_axes(positions: dict[str, int]) -> dict[str, int]:
    at = positions.pop("position", None)
    return positions if at is None else positions | {"lon": at, "lat": at}


def layout_by_names(names: Sequence[str], file: LogFile, settings: LogSettings) -> Layout | None:
    """The layout of a format in which every column has a name."""
    if not settings.columns:
        return Layout(named_positions(names, file), tuple(names)) if is_header(tuple(names)) else None
    fitting = (positions for positions, width in given_positions(settings) if width == len(names))
    return next((Layout(positions, tuple(names)) for positions in fitting), None)


def find_layout(head: str, file: LogFile, settings: LogSettings) -> Layout:
    """The layout of delimited text that begins so."""
    if not head.strip():
        raise NoLogError("empty")
    if "\0" in head[:200] and re.search("([0-9]\0){2}[.,]\0([0-9]\0){3}", head):
        raise InputError(f"{file.path} is not {settings.encoding} text. Try --encoding utf-16.")
    if "\0ustar" in head[:300] or head.startswith(("PK\x03\x04", "Rar!", "7z\ufffd")):
        raise NoLogError("an archive that is not read; unpack it")
    if re.match(r"\s*<([?!]|html|gpx|kml|svg)", head, re.IGNORECASE):
        raise NoLogError("XML or a web page; save its fixes as CSV")
    lines = head.split("\n", 2 * HEAD_LINES)[: 2 * HEAD_LINES]
    layout = _by_columns(lines, settings) if settings.columns else _by_header(lines, file)
    if layout:
        return layout
    if "\0" in head[:200]:
        raise NoLogError("not text, Parquet or a known compression")
    rows = [line for line in lines if len(_DECIMALS.findall(line)) > 1 and _TIME.search(line)]
    if len(rows) * 2 < sum(map(bool, lines)):
        first = next((line for line in lines if line.strip()), "")
        raise NoLogError(f"no table of fixes; it begins {first[:80]!r}")
    if sum(bool(_MANY_POINTS.search(row)) for row in rows) * 2 > len(rows):
        raise InputError(f"In {file.path}, {WHOLE_TRIPS}.")
    raise unknown_columns(file, settings, rows[0] if settings.columns else next(filter(None, lines)))


def unknown_columns(file: LogFile, settings: LogSettings, line: str) -> InputError:
    if settings.columns:
        return InputError(
            f"--columns {','.join(settings.columns)} does not fit {file.path}, which holds {line[:200]!r}. "
            "Name every column in order, with _ for those to skip. A position is two columns, or one of WKT or WKB."
        )
    encoding = " If its text is garbled, give --encoding." if "\ufffd" in line else ""
    return InputError(
        f"{file.path} has no header that names a time, a longitude and a latitude: it begins {line[:200]!r}. "
        f"Name its columns in order, as in {_EXAMPLE}.{encoding}"
    )


def _width(lines: list[str], separator: str, names: Sequence[str]) -> int:
    """The cells in a row, where a trailing separator may add an empty one to the rows or to the names."""
    if lines and lines[0].count(separator) + 1 == len(names):
        return len(names)
    rows = (split_line(line, separator) for line in islice(filter(None, lines), JUDGED_ROWS))
    fitting = [len(row) for row in rows if any(row) and not any([*row[len(names) :], *names[len(row) :]])]
    return mode(fitting or [len(names)])


def _by_header(lines: list[str], file: LogFile) -> Layout | None:
    for number, separator, names in headers(lines, lambda names: is_header(tuple(names)), _SEPARATORS):
        below = lines[number + 1 :]
        rows = (split_line(line, separator) for line in below)
        if "position" in candidates(tuple(names)):  # A `location` may be an address.
            is_table = any(is_point(cell) for row in rows for cell in row)
        else:  # A title may be a sentence that holds the columns' names.
            is_table = separator != " " or any(len(row) >= len(names) for row in rows)
        if is_table:
            width = _width(below, separator, names)
            return Layout(named_positions(names, file), tuple(names), separator, number + 1, width)
    return None


def _by_columns(lines: list[str], settings: LogSettings) -> Layout | None:
    for number, separator, cells in head_splits(lines, _SEPARATORS):
        for positions, width in given_positions(settings):
            layout = Layout(positions, (), separator, number, width)
            is_place = is_point if layout.has_points else _COORDINATE.fullmatch
            if _could_be_row(cells, layout) and all(is_place(cells[positions[at]]) for at in ("lon", "lat")):
                return _from_first_row(lines, layout)
    return None


def _could_be_row(cells: list[str], layout: Layout) -> bool:
    fits = len(cells) >= layout.width and not any(cells[layout.width :])
    return fits and bool(re.search(r"\d", cells[layout.positions["time"]]))


def _from_first_row(lines: list[str], layout: Layout) -> Layout:
    """Rows from before the receiver had a position are rows all the same. Above them may stand a header."""
    assert layout.separator
    first, names = layout.skipped_lines, tuple[str, ...]()
    for number in reversed(range(first)):
        cells = split_line(lines[number], layout.separator)
        if _could_be_row(cells, layout) and cells[layout.positions["time"]][0].isdigit():
            first = number
        elif any(cells):
            names = tuple(cells) if len(cells) >= layout.width else ()
            break
    width = _width(lines[first:], layout.separator, ["_"] * layout.width)
    return layout._replace(names=names, skipped_lines=first, width=width)
