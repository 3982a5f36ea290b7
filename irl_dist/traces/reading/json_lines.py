"""Logs with one JSON object a line."""

import json
import re
from contextlib import suppress
from typing import Any

import pyarrow as pa

from irl_dist.columns import to_strings
from irl_dist.csv_tables import HEAD_LINES
from irl_dist.settings.logs import LogSettings
from irl_dist.traces.reading.files import LogFile
from irl_dist.traces.reading.header import candidates
from irl_dist.traces.reading.layout import Layout, NoLogError, layout_by_names, unknown_columns
from irl_dist.traces.reading.points import is_point

_START = re.compile(r'\s*(\[\s*)*\{\s*"')
_AS_WRITTEN = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)


def is_json(head: str) -> bool:
    return bool(_START.match(head))


def find_json_layout(head: str, file: LogFile, settings: LogSettings) -> Layout:
    """The keys of the first objects stand for a header."""
    records = [record for line in head.split("\n", HEAD_LINES)[:HEAD_LINES] if (record := _record(line))]
    if not records:
        raise NoLogError("JSON that is not one object a line; write it so, as `jq -c '.[]'` does, or as CSV")
    names = list(dict.fromkeys(name for record in records for name in record))
    if {"version", "strategy"} <= set(names):
        raise NoLogError("written by irl-dist")
    if layout := layout_by_names(names, file, settings):
        place = names[layout.positions["lon"]]
        if not layout.has_points or any(is_point(record.get(place)) for record in records):
            return layout
    elif {"lon", "lat"} <= candidates(tuple(names)).keys() and len(records) > 1:
        raise unknown_columns(file, settings, ",".join(names))
    raise NoLogError(f"JSON without a time, lon and lat as keys of their own, not nested; it has {names[:10]}")


def parse_json(lines: str, layout: Layout) -> tuple[pa.Table, int]:
    """The cells by role, and the number of lines that gave none."""
    # Arrow's parser is quicker, but gives up a whole block for one cut line or one number in quotes.
    parsed = [_record(line) for line in lines.split("\n") if line.strip()]
    records = [record for record in parsed if record]
    columns = {}
    for at in layout.wanted:
        values = (record.get(layout.names[at]) for record in records)
        columns[at] = pa.chunked_array([to_strings([None if one is None else str(one) for one in values])])
    return layout.by_role(columns), len(parsed) - len(records)


def _record(line: str) -> dict[str, Any] | None:
    with suppress(ValueError, RecursionError):
        if isinstance(record := _AS_WRITTEN.decode(line), dict):
            return record
    return None
