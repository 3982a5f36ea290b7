"""A position in one column: a point as WKT, as WKB, or as WKB in hexadecimal digits."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from irl_dist.columns import to_arrow

_WKT = r"(?i)^\s*(?:SRID=\d+;)?POINT\s*Z?M?\s*\(\s*([^\s,)]+)[\s,]+([^\s,)]+)[^)]*\)\s*$"
_HEX_WKB = re.compile(r"(\\x|0x)?(0101000|01[eE]903|00.{6}01)[0-9A-Fa-f]{32,}$")


def is_point(value: object) -> bool:
    text = value.hex() if isinstance(value, bytes) else str(value)
    return bool(re.match(_WKT, text) or _HEX_WKB.match(text))


def split_points(column: pa.ChunkedArray) -> list[pa.ChunkedArray]:
    """The points' first and second coordinates, as text or numbers. What is no point gives no number."""
    if pa.types.is_struct(column.type):  # GeoParquet's native encoding
        return column.flatten()[:2]
    if pa.types.is_string(column.type):
        if pc.any(pc.match_substring(column, "(")).as_py():
            return [pc.replace_substring_regex(column, _WKT, group) for group in (r"\1", r"\2")]
        column = pc.replace_substring_regex(column, r"^(\\x|0x)", "")
    import shapely

    points = shapely.from_wkb(np.array(column.to_pylist(), object), on_invalid="ignore")
    points[shapely.is_empty(points)] = None
    return [pa.chunked_array([to_arrow(axis(points))]) for axis in (shapely.get_x, shapely.get_y)]
