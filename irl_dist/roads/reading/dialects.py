"""A vendor's or a city's columns for direction and class, put into OpenStreetMap's words."""

import logging
import re
from difflib import get_close_matches

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from irl_dist.columns import to_numpy, to_strings
from irl_dist.errors import InputError
from irl_dist.roads.reading import access, labels
from irl_dist.roads.reading.geofile import find_column, plain_name
from irl_dist.settings.roads import RoadSettings

log = logging.getLogger(__name__)

MAX_UNKNOWN_ONEWAY_SHARE = 0.02  # Less is a few mappers' slips; more is a code that is not understood.
MIN_LINES_WITH_A_TWO_WAY = 100  # No real map has this many streets and all of them one-way.
MAX_CLASSES = 200  # A column with more values holds names or ids.
MIN_KNOWN_CLASS_SHARE = 0.5  # A column holds classes if most of its rows have a word for a kind of street.
_CLASS_HEADER = re.compile("class|type|kind|categ|feature|desc|func|hierarch")
# A column of these holds the last word of each name, and a street called Trail or Creek is a street all the same.
_ENDS_OF_NAMES = {"street", "road", "highway", "freeway", "expressway", "alley", "trail", "path", "creek"}
_DIRECTION_HEADER = re.compile("one.?way|dir|flow|travel")
# Columns that OpenStreetMap's tags give, and that are never a vendor's: oneway:bicycle, or cut short to oneway_bic.
_OSM_ONEWAY_HEADER = re.compile(r":|oneway_(bi|bus|psv|taxi|foot|mo|veh|hgv|con)|(taxi|psv|motorcar|vehicle)_oneway")
_CODES_REMEDY = "Say what its values mean, as in --direction-codes 1=both,2=forward,3=backward,4=closed."


def in_osm_words(table: pa.Table, settings: RoadSettings, is_directed: bool) -> pa.Table:
    """The table with `oneway` and `highway` as far as it says them, and a mark on the classes listed."""
    return _with_classes(table if is_directed else _with_directions(table, settings), settings)


def _with_directions(table: pa.Table, settings: RoadSettings) -> pa.Table:
    if name := _named(table, "direction", settings.direction_column) or _direction_column(table, settings):
        return labels.with_column(table.drop_columns(name), "oneway", _oneway(table[name], name, settings))
    if settings.direction_codes:
        raise InputError("No column was found for --direction-codes. Name it with --direction-column.")
    return table


def _with_classes(table: pa.Table, settings: RoadSettings) -> pa.Table:
    name = _named(table, "class", settings.class_column) or _class_column(table)
    if name and settings.street_classes:
        table = labels.with_column(table, access.LISTED, _listed(table[name], name, settings.street_classes))
    elif settings.street_classes:
        raise InputError("No column was found for --street-classes. Name it with --class-column.")
    is_in_place = name in (None, find_column(table, *labels.SPELLINGS["highway"]))
    return table if is_in_place else labels.with_column(table, "highway", table[name])


def _named(table: pa.Table, role: str, wanted: str | None) -> str | None:
    if not wanted:
        return None
    if name := find_column(table, plain_name(wanted)):
        return name
    near = get_close_matches(wanted, table.column_names, n=8, cutoff=0)
    raise InputError(f"It has no column {wanted!r}, which --{role}-column names. It has {', '.join(map(repr, near))}.")


def _direction_column(table: pa.Table, settings: RoadSettings) -> str | None:
    """The column `oneway`, or else the only one whose name and values leave no doubt."""
    if (name := find_column(table, *labels.SPELLINGS["oneway"])) or find_column(table, "other_tags"):
        return name
    likely = [
        name
        for name in table.column_names
        if _DIRECTION_HEADER.search(name.lower()) and not _OSM_ONEWAY_HEADER.search(name.lower())
    ]
    clear = []
    for name in likely:
        words = {word for items in _codes(table[name])[0] for word in items}
        is_named = re.search("one.?way", name.lower()) and not words & {"t", "f"}
        if words and words <= access.ONEWAY.keys() and (is_named or words & {"ft", "tf"}):
            clear.append(name)
    if len(clear) == 1:
        return clear[0]
    if likely and not settings.direction_codes:
        log.info("If the column %r gives directions, name it with --direction-column.", likely[0])
    return None


def _codes(column: pa.ChunkedArray) -> tuple[list[list[str]], pa.Array]:
    """Like `distinct_lists`, with 1.0 as 1, and in lower case."""
    lists, row = labels.distinct_lists(column)
    return [[item.lower().removesuffix(".0") for item in items] for items in lists], row


def _oneway(column: pa.ChunkedArray, name: str, settings: RoadSettings) -> pa.Array:
    """Refuses a code that is unknown or could mean two things."""
    lists, row = _codes(column)
    words = {word for items in lists for word in items}
    if given := settings.oneway_by_code():
        if unknown := words - given.keys():
            raise InputError(f"Its column {name!r} holds {min(unknown)!r}. Add that to --direction-codes.")
        lists = [[given[word] for word in items or ({""} & given.keys())] for items in lists]
    else:
        is_unknown = np.array([not access.ONEWAY.keys() >= set(items) for items in lists])
        if is_unknown[to_numpy(row)].mean() > MAX_UNKNOWN_ONEWAY_SHARE:
            raise InputError(f"Its column {name!r} holds {min(words - access.ONEWAY.keys())!r}. {_CODES_REMEDY}")
        if words == {"t", "f"} or (words == {"f"} and all(lists) and len(row) >= MIN_LINES_WITH_A_TWO_WAY):
            raise InputError(
                f"Its column {name!r} holds only T and F: true and false, or to and from? Give "
                "--direction-codes T=forward,F=both for the first, or F=forward,T=backward for the second."
            )
        if words & {"ft", "tf"}:  # In Esri's code, N allows neither direction.
            lists = [["reversible"] if items == ["n"] else items for items in lists]
    return to_strings([str(items) if items else None for items in lists]).take(row)


def _class_column(table: pa.Table) -> str | None:
    """The column `highway`, or else the one with most words for kinds of line, if it is mostly of streets."""
    if name := find_column(table, *labels.SPELLINGS["highway"]):
        return name
    known = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if _CLASS_HEADER.search(name.lower()) and "string" in str(column.type) and not pa.types.is_nested(column.type):
            counts = pc.value_counts(column.cast(pa.string()).drop_null())
            rows = {one["values"].lower(): one["counts"] for one in counts[:MAX_CLASSES].to_pylist()}
            streets = {text for text in rows if access.names_a_street(text)} - _ENDS_OF_NAMES
            others = {text for text in rows if access.names_no_street(text)} - _ENDS_OF_NAMES
            if streets and len(counts) <= MAX_CLASSES:
                known[name] = sum(rows[text] for text in streets | others) / len(table)
    best = max(known, key=known.__getitem__, default=None)
    return best if best and known[best] >= MIN_KNOWN_CLASS_SHARE else None


def _listed(column: pa.ChunkedArray, name: str, streets: tuple[str, ...]) -> pa.Array:
    lists, row = _codes(column)
    words = {word for items in lists for word in items}
    if unknown := set(streets) - words:  # A misspelt class would quietly take its streets off the map.
        near = get_close_matches(min(unknown), words, n=8, cutoff=0)
        raise InputError(
            f"No row has the {name} {min(unknown)!r}, which --street-classes lists. "
            f"It holds {', '.join(map(repr, near))}."
        )
    return to_strings(["yes" if items and set(items) <= set(streets) else "no" for items in lists]).take(row)
