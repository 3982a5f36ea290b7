"""What a table's columns say of its lines: names, classes, source ids and legal directions."""

import ast
import re
from collections import Counter
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from irl_dist.arrays import Bools
from irl_dist.columns import dense_numbers, to_arrow, to_numpy, to_strings, whole
from irl_dist.roads.network import OSM_CREDIT
from irl_dist.roads.reading import access
from irl_dist.roads.reading.chains import SEPARATORS
from irl_dist.roads.reading.geofile import find_column, plain_name

CREDIT_KEY = b"irl-dist:credit"
LABELS = ("name", "highway", "source_ids")
SPELLINGS = {
    "highway": ("highway", "fclass", "tag_value"),
    "oneway": ("oneway", "one_way"),
    "motor_vehicle": ("motor_vehicle", "motor_vehi"),  # A Shapefile cuts names to ten letters.
    "name": ("name", "street_name", "road_name", "street", "osm_name"),
    "source_ids": ("source_ids", "osmid", "osm_id", "edge_id", "link_id", "id", "objectid", "gid"),
}
_OPENS_A_WAY_BACK = re.compile(r"oneway:(?!conditional)\w+|\w+:oneway|(taxi|psv):backward")
_ONLY_IN_OSM = {"motorway_link", "trunk_link", "primary_link", "secondary_link", "living_street"}


def column_of(table: pa.Table, key: str, may_be_packed: bool = True) -> pa.ChunkedArray | None:
    """The column for a tag, under any of its names, or from the `other_tags` in which GDAL packs it."""
    if name := find_column(table, *SPELLINGS.get(key, (key, key.replace(":", "_")))):
        return table[name]
    if may_be_packed and (name := find_column(table, "other_tags")):
        found = pc.extract_regex(table[name].cast(pa.string()), f'"{key}"=>"(?P<value>[^"]*)"')
        return pc.struct_field(found, "value") if found.null_count < len(found) else None
    return None


def with_column(table: pa.Table, key: str, column: pa.Array | pa.ChunkedArray) -> pa.Table:
    """The table with this column for a tag, in place of one of the same name."""
    return table.drop_columns([name for name in table.column_names if plain_name(name) == key]).append_column(
        key, column
    )


def direction_columns(table: pa.Table) -> list[str]:
    """The plain names of the columns that speak of a line's direction as it is drawn."""
    return [plain_name(name) for name in table.column_names if re.search("one.?way|forward|backward", name.lower())]


def distinct_lists(column: pa.ChunkedArray) -> tuple[list[list[str]], pa.Array]:
    """A column's distinct values, each as a list of texts, and which of them each row holds."""
    if pa.types.is_nested(column.type):
        column = to_strings([str(items) for items in column.to_pylist()])
    coded = whole(column.cast(pa.string())).dictionary_encode(null_encoding="encode")
    return [_items(text) for text in coded.dictionary.to_pylist()], coded.indices


def _items(text: str | None) -> list[str]:
    """OSMnx writes the values of merged ways as a Python list, and pandas a gap as `nan`."""
    items = [text]
    if text and text[0] == "[" and text[-1] == "]":
        try:
            items = list(ast.literal_eval(text))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            items = [text]
    return [word for item in items if (word := str(item).strip()) not in ("", "None", "nan")]


def label_columns(table: pa.Table) -> dict[str, pa.Array]:
    """The name, class and source ids of each row, as text."""
    labels = {}
    for key in LABELS:
        if (column := column_of(table, key)) is None:
            continue
        if pa.types.is_integer(column.type):  # Ids are all distinct, and too many to visit one by one.
            labels[key] = whole(column.cast(pa.string()))
        else:
            lists, row = distinct_lists(column)
            merge = SEPARATORS[key].join if key in SEPARATORS else _most_important
            labels[key] = to_strings([merge(items) if items else None for items in lists]).take(row)
    return labels


def _most_important(classes: list[str]) -> str:
    return next((highway for highway in access.STREETS if highway in classes), classes[0])


def credit_of(table: pa.Table) -> str:
    if CREDIT_KEY in (table.schema.metadata or {}):
        return table.schema.metadata[CREDIT_KEY].decode()
    highway = find_column(table, *SPELLINGS["highway"])
    classes = {item for items in distinct_lists(table[highway])[0] for item in items} if highway else set()
    return OSM_CREDIT if classes & _ONLY_IN_OSM or find_column(table, "osmid", "osm_id") else ""


def row_directions(
    table: pa.Table, is_directed: bool, done: Counter[str], *, are_chosen: bool = False
) -> tuple[Bools, Bools, Bools]:
    """Whether a taxi may drive each row forwards, and backwards, and whether the file leaves that unverified.

    Rows that `are_chosen` were given ids as roads, so only a tag takes one off the map.
    Each mix of tags is judged once.
    """
    tags = {key: distinct_lists(column) for key, column in _tag_columns(table).items()}
    is_from_gdal = find_column(table, "other_tags") is not None  # Its layer also holds rivers and railways.
    has_directions = is_directed or is_from_gdal or ("oneway" in tags and any(tags["oneway"][0]))
    has_classes = "highway" in tags and any(tags["highway"][0])
    if is_directed:  # A row is itself one direction, whichever way its street was first drawn.
        tags = {key: value for key, value in tags.items() if not _OPENS_A_WAY_BACK.fullmatch(key)}
        tags["oneway"] = [["yes"]], to_arrow(np.zeros(len(table), np.int32))
    mix = np.zeros(len(table), np.int64)
    for lists, row in tags.values():
        mix = dense_numbers(to_arrow(mix * len(lists) + to_numpy(row)))[0].astype(np.int64)
    verdicts = []
    for example, count in zip(*np.unique(mix, return_index=True, return_counts=True)[1:], strict=True):
        values = {key: {*items} for key, (lists, row) in tags.items() if (items := lists[row[example].as_py()])}
        is_unsigned = are_chosen and bool(values.get("highway", set()) & {*access.OPENED_BY_SIGN})
        if is_unsigned and access.LISTED not in values:  # The sign that opens it may be in no column.
            values["highway"] = {"road"}
        # A row merged from several ways is open only if all of them are.
        ways = [dict(zip(values, map(str.lower, one), strict=True)) for one in product(*values.values())]
        parts = [access.legal_directions(way, osm_classes=is_from_gdal and not are_chosen) for way in ways]
        forward, backward = all(part.forward for part in parts), all(part.backward for part in parts)
        is_street = all(map(access.is_known_street, ways)) or (are_chosen and has_classes and "highway" not in values)
        verdicts.append((forward, backward, is_unsigned or not (is_street and has_directions)))
        if not (forward or backward):
            done["lines_" + (max(part.refusal for part in parts) or "no_fixed_direction")] += int(count)
    forward_rows, backward_rows, unverified = np.array(verdicts)[mix].T
    return forward_rows, backward_rows, unverified


def _tag_columns(table: pa.Table) -> dict[str, pa.ChunkedArray]:
    """The columns of the tags that decide where a taxi may drive."""
    packed = set()
    if name := find_column(table, "other_tags"):  # One pass over it saves a search for every key.
        pairs = pc.split_pattern(whole(table[name].cast(pa.string())).unique(), '","').flatten()
        packed = {key.strip('"') for key in pc.list_element(pc.split_pattern(pairs, "=>"), 0).unique().to_pylist()}
    columns = {key: column_of(table, key, key in packed) for key in sorted(access.KEYS)}
    return {key: column for key, column in columns.items() if column is not None}
