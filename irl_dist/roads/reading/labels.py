"""What a table's columns say of its lines: names, classes, source ids and legal directions."""

import ast
from collections import Counter
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from irl_dist.arrays import Bools
from irl_dist.columns import dense_numbers, to_arrow, to_numpy, to_strings, whole
from irl_dist.errors import InputError
from irl_dist.roads.network import OSM_CREDIT
from irl_dist.roads.reading import access
from irl_dist.roads.reading.chains import SEPARATORS
from irl_dist.roads.reading.geofile import find_column

CREDIT_KEY = b"irl-dist:credit"
_SPELLINGS = {
    "highway": ("highway", "fclass"),
    "oneway": ("oneway", "one_way", "one-way"),
    "motor_vehicle": ("motor_vehicle", "motor_vehi"),  # A Shapefile cuts names to ten letters.
    "name": ("name", "street_name", "road_name", "street"),
    "source_ids": ("source_ids", "osmid", "osm_id", "edge_id", "link_id", "id", "objectid"),
}
_ONLY_IN_OSM = {"motorway_link", "trunk_link", "primary_link", "secondary_link", "living_street"}
MAX_UNKNOWN_ONEWAY_SHARE = 0.02  # Less is a few mappers' slips; more is a code that is not understood.
MIN_LINES_WITH_A_TWO_WAY = 100  # No real map has this many streets and all of them one-way.


def column_of(table: pa.Table, key: str) -> pa.ChunkedArray | None:
    """The column for a tag, under any of its names, or from the `other_tags` in which GDAL packs it."""
    if name := find_column(table, *_SPELLINGS.get(key, (key, key.replace(":", "_")))):
        return table[name]
    if name := find_column(table, "other_tags"):
        found = pc.extract_regex(table[name].cast(pa.string()), f'"{key}"=>"(?P<value>[^"]*)"')
        return pc.struct_field(found, "value") if found.null_count < len(found) else None
    return None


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
        except (ValueError, SyntaxError, TypeError):
            items = [text]
    return [word for item in items if (word := str(item).strip()) not in ("", "None", "nan")]


def label_columns(table: pa.Table) -> dict[str, pa.Array]:
    """The name, class and source ids of each row, as text."""
    labels = {}
    for key in ("name", "highway", "source_ids"):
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
    highway = find_column(table, *_SPELLINGS["highway"])
    classes = {item for items in distinct_lists(table[highway])[0] for item in items} if highway else set()
    return OSM_CREDIT if classes & _ONLY_IN_OSM or find_column(table, "osmid", "osm_id") else ""


def row_directions(table: pa.Table, is_directed: bool, done: Counter[str]) -> tuple[Bools, Bools]:
    """Whether a taxi may drive each row forwards, and backwards. Each mix of tags is judged once."""
    columns = {key: column_of(table, key) for key in sorted(access.KEYS)}
    tags = {key: distinct_lists(column) for key, column in columns.items() if column is not None}
    if is_directed:
        tags["oneway"] = [["yes"]], to_arrow(np.zeros(len(table), np.int32))
    elif "oneway" in tags:
        tags["oneway"] = _settle_oneway(*tags["oneway"])
    mix = np.zeros(len(table), np.int64)
    for lists, row in tags.values():
        mix = dense_numbers(to_arrow(mix * len(lists) + to_numpy(row)))[0].astype(np.int64)
    osm_classes = find_column(table, "other_tags") is not None  # GDAL's layer also holds rivers and railways.
    legal = []
    for example, count in zip(*np.unique(mix, return_index=True, return_counts=True)[1:], strict=True):
        values = {key: items for key, (lists, row) in tags.items() if (items := lists[row[example].as_py()])}
        # A row merged from several ways is open only if all of them are.
        parts = [
            access.legal_directions(dict(zip(values, map(str.lower, one), strict=True)), osm_classes=osm_classes)
            for one in product(*values.values())
        ]
        legal.append((all(part.forward for part in parts), all(part.backward for part in parts)))
        if not any(legal[-1]):
            done["lines_" + (max(part.refusal for part in parts) or "no_fixed_direction")] += int(count)
    forward, backward = np.array(legal)[mix].T
    return forward, backward


def _settle_oneway(lists: list[list[str]], row: pa.Array) -> tuple[list[list[str]], pa.Array]:
    """Refuse a `oneway` column whose code is unknown or could mean two things."""
    lists = [[item.lower().removesuffix(".0") for item in items] for items in lists]
    words = {item for items in lists for item in items}
    remedy = "Write yes (as drawn), -1 (against the drawing) or no (both ways)."
    is_unknown = np.array([not access.ONEWAY.keys() >= set(items) for items in lists])
    if is_unknown[to_numpy(row)].mean() > MAX_UNKNOWN_ONEWAY_SHARE:
        raise InputError(f"Its oneway column holds {min(words - access.ONEWAY.keys())!r}. {remedy}")
    if words == {"t", "f"} and all(lists) and len(row) >= MIN_LINES_WITH_A_TWO_WAY:
        raise InputError(f"Its oneway column holds only T and F: true and false, or to and from? {remedy}")
    if words & {"ft", "tf"}:  # In Esri's code, N allows neither direction.
        lists = [["reversible"] if items == ["n"] else items for items in lists]
    return lists, row
