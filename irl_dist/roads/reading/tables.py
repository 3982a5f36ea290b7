"""A table of lines as a network: as it is if it has edge_id, u and v, else cut, directed and merged."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from irl_dist.arrays import Bools, Ints
from irl_dist.columns import dense_numbers, to_arrow, to_binary, to_numpy, whole
from irl_dist.errors import InputError
from irl_dist.roads.network import Network
from irl_dist.roads.reading import labels, limits
from irl_dist.roads.reading.chains import merge_chains
from irl_dist.roads.reading.geofile import Features, Shapes, find_column
from irl_dist.roads.reading.junctions import drawn_backwards, join_at_shared_points, points_of
from irl_dist.roads.reading.lines import NO_STREETS, Lines, cut_into_roads

BANNED_COLUMN, CORE_COLUMN = "banned_turns", "in_core"
_IDS = ("edge_id", "u", "v")
_LINE_TYPES = (shapely.GeometryType.LINESTRING, shapely.GeometryType.LINEARRING)
MIN_DOUBLED_SHARE = 0.2  # A file that draws this share of its lines both ways has a row for each direction.


def network_of(features: Features, area: limits.Area | None, done: Counter[str]) -> Network:
    table, shapes, is_directed = features
    if shapes is None or not len(table):
        raise InputError(NO_STREETS)
    done["lines_read"] = len(table)
    if all(find_column(table, name) for name in _IDS):
        return _as_it_is(table, shapes, done)
    network, _ = cut_into_roads(_as_lines(table, shapes, is_directed, done), area)
    done["roads_before_merging"] = len(network)
    return merge_chains(network)


def _as_it_is(table: pa.Table, shapes: Shapes, done: Counter[str]) -> Network:
    (edge_id,), (u, v) = _id_columns(table, "edge_id"), _id_columns(table, "u", "v")
    number = dense_numbers(edge_id)[0]
    if (is_repeat := number != np.arange(len(number))).any():
        raise InputError(
            f"The edge_id {edge_id[is_repeat.argmax()].as_py()!r} stands in several rows. "
            "Give each direction of each road an id of its own, or remove the column."
        )
    shapes = _single_lines(shapes)
    if (is_missing := shapely.is_missing(shapes)).any():
        raise InputError(f"Road {edge_id[is_missing.argmax()].as_py()!r} has no line. Draw it or remove its row.")
    limits.check_span(*points_of(shapes)[:2])
    columns = {"edge_id": edge_id, "u": u, "v": v}
    for key in ("name", "highway"):
        if (column := labels.column_of(table, key)) is not None:
            columns[key] = labels.label_columns(table)[key] if pa.types.is_nested(column.type) else column
    attributes = _with_plain_columns(columns, table)
    lon, lat, point_start = points_of(_from_u_to_v(shapes, u, v, done))
    done["lines_taken_as_they_are"] = len(table)
    banned = _banned_turns(table, edge_id)
    return Network.from_lines(attributes, lon, lat, point_start, banned, labels.credit_of(table))


def _as_lines(table: pa.Table, shapes: Shapes, is_directed: bool, done: Counter[str]) -> Lines:
    if labels.column_of(table, "source_ids") is None:
        table = table.append_column("source_ids", to_arrow(np.arange(len(table))))
    # OSMnx's undirected graphs keep the way of travel in `from` and `to`, and shuffle u and v.
    choices = (("from", "to", "u", "v"), ("u", "v"), ("source", "target"))
    ends = next((names[:2] for names in choices if all(find_column(table, name) for name in names)), None)
    if ends:
        shapes, row = _single_lines(shapes), np.arange(len(table))
    else:
        shapes, row = shapely.get_parts(shapes, return_index=True)
    is_line = _is_line(shapes)
    if not is_line.any():
        raise InputError(NO_STREETS)
    done["lines_without_geometry"] = len(table) - len(np.unique(row[is_line]))
    attributes = _with_plain_columns(labels.label_columns(table), table, "oneway", "reversed", "key", "length")
    table, attributes = (one.take(to_arrow(row[is_line])) for one in (table, attributes))
    shapes = shapely.force_2d(shapes[is_line])

    if ends:
        u, v = _id_columns(table, *ends)
        shapes = _from_u_to_v(shapes, u, v, done)
        tail, head = dense_numbers(u, v)
    else:
        tail = head = np.zeros(len(table), np.int32)
    drawn, opposite = _direction_codes(shapes, tail, head)
    is_doubled = np.isin(opposite, drawn) & (opposite != drawn)
    is_directed |= labels.column_of(table, "oneway") is None and bool(is_doubled.mean() >= MIN_DOUBLED_SHARE)
    forward, backward = labels.row_directions(table, is_directed, done)
    backward = backward & ~(is_doubled & np.isin(opposite, drawn[forward]))
    done["lines_already_doubled"] = int((is_doubled & forward).sum())
    is_open = forward | backward
    if not is_open.any():
        raise InputError(NO_STREETS)

    if ends:
        shapes, node_ids = shapes[is_open], pa.concat_arrays([u, v]).unique()
        lon, lat, point_start = points_of(shapes)
        node = np.full(len(lon), -1)
        node[point_start[:-1]], node[point_start[1:] - 1] = tail[is_open], head[is_open]
    else:
        shapes, node = join_at_shared_points(shapes[is_open])
        node_ids = to_arrow(np.arange(node.max() + 1))
        lon, lat, point_start = points_of(shapes)
    attributes, credit = attributes.filter(to_arrow(is_open)), labels.credit_of(table)
    return Lines(attributes, forward[is_open], backward[is_open], point_start, lon, lat, node, node_ids, credit)


def _is_line(shapes: Shapes) -> Bools:
    return np.isin(shapely.get_type_id(shapes), _LINE_TYPES) & ~shapely.is_empty(shapes)


def _single_lines(shapes: Shapes) -> Shapes:
    """One line for each row, or None. A row's parts are joined end to end, and across any gaps."""
    lines = shapes.copy()
    lines[~_is_line(shapes)] = None
    several = (shapely.get_type_id(shapes) == shapely.GeometryType.MULTILINESTRING) & ~shapely.is_empty(shapes)
    if several.any():
        parts = shapes[several]
        merged = shapely.line_merge(parts)
        parts = np.where(_is_line(merged) & (shapely.get_num_geometries(parts) > 1), merged, parts)
        points, row = shapely.get_coordinates(parts, return_index=True)
        lines[several] = shapely.linestrings(points, indices=row)
    return lines


def _from_u_to_v(shapes: Shapes, u: pa.Array, v: pa.Array, done: Counter[str]) -> Shapes:
    is_backwards = drawn_backwards(shapes, *dense_numbers(u, v))
    done["lines_turned_round"] = int(is_backwards.sum())
    shapes = shapes.copy()
    shapes[is_backwards] = shapely.reverse(shapes[is_backwards])
    return shapes


def _direction_codes(shapes: Shapes, tail: Ints, head: Ints) -> tuple[Ints, Ints]:
    """A number for each line, equal for equal lines, and the number that its opposite would have."""
    both = (to_binary(shapely.to_wkb(one)) for one in (shapes, shapely.reverse(shapes)))
    drawn, opposite = dense_numbers(*both).astype(np.int64) << 32
    return drawn + tail, opposite + head


def _id_columns(table: pa.Table, *names: str) -> list[pa.Array]:
    """Columns of ids, in one type."""
    columns = []
    for name in names:
        column = whole(table[find_column(table, name)])
        if pa.types.is_dictionary(column.type):
            column = column.dictionary_decode()
        if pc.any(column.is_null(nan_is_null=True)).as_py() or pa.types.is_nested(column.type):
            raise InputError(f"Some rows have no single {name}. Fill them in, or remove the column.")
        if pa.types.is_floating(column.type):
            largest = np.abs(to_numpy(column)).max()
            if np.spacing(largest) > 1:
                raise InputError(f"Its {name} holds rounded floats, such as {largest}. Save ids as integers or text.")
        columns.append(column)
    if len({column.type for column in columns}) == 1:
        return columns
    for common in (pa.int64(), pa.uint64()):
        try:
            return [column.cast(common) for column in columns]
        except pa.ArrowInvalid:
            continue
    return [column.cast(pa.string()) for column in columns]


def _with_plain_columns(columns: dict[str, pa.Array], table: pa.Table, *stale: str) -> pa.Table:
    """These columns, then the table's other columns of numbers, booleans or text."""
    taken = {*columns, *_IDS, BANNED_COLUMN, CORE_COLUMN, *stale}
    tests = (pa.types.is_primitive, pa.types.is_string, pa.types.is_large_string)
    for field, column in zip(table.schema, table.columns, strict=True):
        if pa.types.is_dictionary(field.type):
            column = column.cast(field.type.value_type)
        is_plain = any(test(column.type) for test in tests) and not field.name.startswith("__")
        if is_plain and field.name.strip().lower() not in taken:
            columns = columns | {field.name: column}
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def _banned_turns(table: pa.Table, edge_id: pa.Array) -> Ints | None:
    """The pairs of rows named by a column that lists, for each road, the edge_ids closed to it."""
    if (name := find_column(table, BANNED_COLUMN, BANNED_COLUMN[:10])) is None:
        return None
    lists = whole(table[name])
    if not pa.types.is_nested(lists.type):
        distinct, row = labels.distinct_lists(table[name])
        lists = pa.array(distinct, pa.list_(pa.string())).take(row)
    targets = lists.flatten().cast(pa.string())
    number = dense_numbers(pa.concat_arrays([edge_id.cast(pa.string()), targets]))[0, len(edge_id) :]
    pairs = np.column_stack([to_numpy(pc.list_parent_indices(lists)), number])
    return pairs[number < len(edge_id)]
