"""Logs in Parquet and GeoParquet."""

import json
from collections.abc import Iterator
from typing import IO, Any

import pyarrow as pa

from irl_dist.columns import to_arrow
from irl_dist.errors import InputError
from irl_dist.settings.logs import LogSettings
from irl_dist.traces.reading.files import LogFile, damaged
from irl_dist.traces.reading.header import is_header
from irl_dist.traces.reading.layout import (
    JUDGED_ROWS,
    WHOLE_TRIPS,
    Layout,
    NoLogError,
    layout_by_names,
    unknown_columns,
)
from irl_dist.traces.reading.points import is_point
from irl_dist.traces.values import numbers

# Matched passes, exports and prepared roads have the first; the table of demonstrators has the second.
_NAMES_OF_OUTPUTS = ({"edge_id"}, {"vehicle", "shift", "rank"})


def open_parquet(stream: IO[bytes], file: LogFile) -> "pa.parquet.ParquetFile":
    from pyarrow import parquet

    try:
        return parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
    except (pa.ArrowException, OSError) as error:
        raise damaged(file, error) from error


def read_parquet(
    stream: IO[bytes], file: LogFile, groups: range | None, settings: LogSettings, rows: int
) -> Iterator[tuple[pa.Table, Layout]]:
    """The cells of some row groups, or of all, by role and so many rows at a time."""
    reader = open_parquet(stream, file)
    # Spark and Hive write instants so, and Arrow shows them with no zone.
    in_utc = {column.path for column in reader.schema if column.physical_type == "INT96"}
    try:
        layout = _layout(reader, file, settings)
        wanted = [layout.names[at] for at in layout.wanted]
        place = layout.names[layout.positions["lon"]] if layout.has_points else None
        crs = _geometries(reader).get(place, {}).get("crs")
        for batch in reader.iter_batches(max(rows, 1), groups, wanted, use_threads=False):
            columns = [_plain(batch[name], name, file, name == place, name in in_utc) for name in wanted]
            table = layout.by_role(
                {at: pa.chunked_array([one]) for at, one in zip(layout.wanted, columns, strict=True)}
            )
            yield _in_degrees(table, crs) if crs else table, layout
    except (pa.ArrowException, OSError) as error:
        raise damaged(file, error) from error


def _geometries(reader: "pa.parquet.ParquetFile") -> dict[str | None, Any]:
    return json.loads((reader.schema_arrow.metadata or {}).get(b"geo", "{}")).get("columns", {})


def _layout(reader: "pa.parquet.ParquetFile", file: LogFile, settings: LogSettings) -> Layout:
    names = [name for name in reader.schema_arrow.names if not name.startswith("__index_level_")]
    if not is_header(tuple(names)) and any(own <= set(names) for own in _NAMES_OF_OUTPUTS):
        raise NoLogError("a table of roads or an output of irl-dist, with no fixes")
    layout = layout_by_names(names, file, settings)
    if layout is None and "geometry" in names and not is_header(tuple(names)):
        raise NoLogError("a map, with no column for the time")
    if layout is None:
        raise unknown_columns(file, settings, ",".join(names))
    for name in (names[at] for at in layout.wanted):
        if names.count(name) > 1:
            raise InputError(f"In {file.path}, several columns are named {name!r}. Rename all but one.")
    if layout.has_points and not _holds_points(reader, place := names[layout.positions["lon"]]):
        if place in _geometries(reader):
            raise NoLogError(WHOLE_TRIPS)
        raise unknown_columns(file, settings, ",".join(names))
    return layout


def _holds_points(reader: "pa.parquet.ParquetFile", name: str) -> bool:
    for batch in reader.iter_batches(columns=[name], use_threads=False):
        if values := _stored(batch[name]).drop_null()[:JUDGED_ROWS].to_pylist():
            return any(list(one)[:2] == ["x", "y"] if isinstance(one, dict) else is_point(one) for one in values)
    return True


def _stored(column: pa.Array) -> pa.Array:
    return column.storage if isinstance(column, pa.ExtensionArray) else column


def _plain(column: pa.Array, name: str, file: LogFile, has_points: bool, in_utc: bool) -> pa.Array:
    """A column as numbers, times or ordinary text; or as points."""
    column = _stored(column)
    kind = column.type
    if in_utc:
        return column.cast(pa.timestamp(kind.unit, "UTC"))
    if has_points and (pa.types.is_struct(kind) or pa.types.is_binary(kind) or pa.types.is_large_binary(kind)):
        return column
    if not has_points and (pa.types.is_primitive(kind) or pa.types.is_decimal(kind) or pa.types.is_dictionary(kind)):
        return column
    try:
        return column.cast(pa.string())
    except pa.ArrowException as error:
        raise InputError(
            f"In {file.path}, {name!r} holds {kind}. Save it as numbers or UTF-8 text, or give --columns."
        ) from error


def _in_degrees(table: pa.Table, crs: Any) -> pa.Table:
    from pyproj import Transformer

    degrees = Transformer.from_crs(crs, 4326, always_xy=True).transform(numbers(table["lon"]), numbers(table["lat"]))
    for role, values in zip(("lon", "lat"), degrees, strict=True):
        table = table.set_column(table.column_names.index(role), role, to_arrow(values))
    return table
