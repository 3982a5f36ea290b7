"""The ids, lines and other columns of a table's rows."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from irl_dist.arrays import Bools, Ints
from irl_dist.columns import dense_numbers, to_arrow, to_numpy, whole
from irl_dist.errors import InputError
from irl_dist.roads.network import UNVERIFIED
from irl_dist.roads.reading.geofile import Shapes, find_column, plain_name
from irl_dist.roads.reading.junctions import drawn_backwards

BANNED_COLUMN, CORE_COLUMN = "banned_turns", "in_core"
IDS = ("edge_id", "u", "v")
_LINE_TYPES = (shapely.GeometryType.LINESTRING, shapely.GeometryType.LINEARRING)
MIN_DOUBLED_SHARE = 0.2  # A file that draws this share of its lines both ways has a row for each direction.


def is_line(shapes: Shapes) -> Bools:
    return np.isin(shapely.get_type_id(shapes), _LINE_TYPES) & ~shapely.is_empty(shapes)


def single_lines(shapes: Shapes) -> Shapes:
    """One line for each row, or None. A row's parts are joined end to end, and across any gaps."""
    lines = shapes.copy()
    lines[~is_line(shapes)] = None
    several = (shapely.get_type_id(shapes) == shapely.GeometryType.MULTILINESTRING) & ~shapely.is_empty(shapes)
    if several.any():
        parts = shapes[several]
        merged = shapely.line_merge(parts)
        parts = np.where(is_line(merged) & (shapely.get_num_geometries(parts) > 1), merged, parts)
        points, row = shapely.get_coordinates(parts, return_index=True)
        lines[several] = shapely.linestrings(points, indices=row)
    return lines


def among(numbers: Ints, others: Ints) -> Bools:
    """As `np.isin`, which takes many times as long for a million scattered numbers."""
    return to_numpy(pc.is_in(to_arrow(numbers), to_arrow(others)))


def from_u_to_v(shapes: Shapes, u: pa.Array, v: pa.Array, done: Counter[str]) -> Shapes:
    is_backwards = drawn_backwards(shapes, *dense_numbers(u, v))
    done["lines_turned_round"] = int(is_backwards.sum())
    shapes = shapes.copy()
    shapes[is_backwards] = shapely.reverse(shapes[is_backwards])
    return shapes


def id_columns(table: pa.Table, *names: str) -> list[pa.Array]:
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


def with_plain_columns(columns: dict[str, pa.Array], table: pa.Table, *stale: str) -> pa.Table:
    """These columns, then the table's other columns of numbers, booleans or text."""
    taken = {*columns, *IDS, BANNED_COLUMN, CORE_COLUMN, UNVERIFIED, *stale}
    tests = (pa.types.is_primitive, pa.types.is_string, pa.types.is_large_string)
    for field, column in zip(table.schema, table.columns, strict=True):
        if pa.types.is_dictionary(field.type):
            column = column.cast(field.type.value_type)
        is_plain = any(test(column.type) for test in tests) and not field.name.startswith("__")
        if is_plain and plain_name(field.name) not in taken:
            columns = columns | {field.name: column}
    return pa.Table.from_arrays(list(columns.values()), list(columns))
