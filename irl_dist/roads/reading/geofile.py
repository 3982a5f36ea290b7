"""Any file of shapes that GeoPandas reads, as an Arrow table and shapes in WGS-84 degrees.

It is read through Arrow: pandas would round the large ids of a column that has a null.
"""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import shapely
from numpy.typing import NDArray

from irl_dist.errors import InputError
from irl_dist.roads.reading import limits

Shapes = NDArray[np.object_]
PARQUET_SUFFIXES = (".parquet", ".geoparquet", ".pq")
_GEOMETRY_NAMES = ("geometry", "wkb_geometry", "geom", "wkt")
_ROAD_LAYERS = ("edges", "roads", "lines", "gis_osm_roads_free", "gis_osm_roads_free_1")
_UNREADABLE = (pa.ArrowException, shapely.errors.ShapelyError, OSError, RuntimeError, ValueError, TypeError, KeyError)


class Features(NamedTuple):
    table: pa.Table
    shapes: Shapes | None  # one per row; None if the file has no geometry
    is_directed: bool = False  # whether the format says that each row is one direction


def read_features(path: Path, *, lines_only: bool = False) -> Features:
    """With `lines_only`, the layers of a file that hold no lines are passed over."""
    is_arrow = path.suffix.lower() in (*PARQUET_SUFFIXES, ".feather", ".arrow")
    try:
        table, column, crs = _read_arrow(path) if is_arrow else _read_gdal(path, lines_only)
        table.validate(full=True)
        column = column or find_column(table, *_GEOMETRY_NAMES)
        if column is None:
            return Features(table, None)
        shapes = _parse_shapes(table[column], path, column)
    except InputError:
        raise
    except _UNREADABLE as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"It cannot be read as a map ({cause}). Save it again, in UTF-8, as a GeoPackage or GeoParquet."
        ) from error
    return Features(table.drop_columns(column), to_degrees(shapes, crs))


def find_column(table: pa.Table, *names: str) -> str | None:
    """The table's spelling of the first of these names that it has, in any case."""
    spelled = {name.strip().lower(): name for name in reversed(table.column_names)}
    return next((spelled[name] for name in names if name in spelled), None)


def to_degrees(shapes: Shapes, crs: Any) -> Shapes:
    from pyproj import CRS, Transformer
    from pyproj.exceptions import ProjError

    try:
        if crs is not None and not CRS(crs).equals("OGC:CRS84", ignore_axis_order=True):
            transformer = Transformer.from_crs(crs, "OGC:CRS84", always_xy=True)
            shapes = shapely.transform(shapes, transformer.transform, interleaved=False)
    except ProjError as error:
        raise InputError(f"Its CRS is unusable ({error}). Set it, as with `ogr2ogr -a_srs`.") from error
    points = shapely.get_coordinates(shapes)
    is_degrees = (np.abs(points) <= (180, 90)).all(axis=1)
    if not is_degrees.all():
        x, y = points[is_degrees.argmin()]
        cause = "It names no CRS" if crs is None else "Its CRS does not fit its coordinates"
        raise InputError(
            f"{cause}, and ({x:.9g}, {y:.9g}) is no longitude and latitude. Set the right CRS, as with "
            "`ogr2ogr -a_srs EPSG:…`; a Shapefile needs its .prj file."
        )
    return shapes


def _read_arrow(path: Path) -> tuple[pa.Table, str | None, Any]:
    if path.suffix.lower() in PARQUET_SUFFIXES:
        with pq.ParquetFile(path) as file:
            limits.check_road_count(file.metadata.num_rows)
            table = file.read()
    else:
        table = pa.ipc.open_file(path).read_all()
    if b"geo" not in (table.schema.metadata or {}):
        return table, None, None
    geo = json.loads(table.schema.metadata[b"geo"])
    return table, geo["primary_column"], geo["columns"][geo["primary_column"]].get("crs", "OGC:CRS84")


def _read_gdal(path: Path, lines_only: bool) -> tuple[pa.Table, str | None, Any]:
    import pyogrio

    layers = [
        name
        for name, kind in pyogrio.list_layers(path)
        if not lines_only or "LineString" in str(kind) or kind == "Unknown"
    ] or [0]
    if lines_only:
        layers = [name for name in layers if str(name).lower() in _ROAD_LAYERS] or layers
    if len(layers) > 1:
        raise InputError(f"It has several layers ({', '.join(layers)}). Save the one meant as a file alone.")
    about = pyogrio.read_info(path, layer=layers[0])
    limits.check_road_count(about["features"])
    # A Shapefile's whole numbers of 19 digits are otherwise read as floats.
    options = {"ADJUST_TYPE": "YES"} if about["driver"] == "ESRI Shapefile" else {}
    has_id_as_key = (about["fid_column"] or "").lower() == "edge_id"
    meta, table = pyogrio.read_arrow(path, layer=layers[0], return_fids=has_id_as_key, **options)
    return table, meta["geometry_name"] or None, meta["crs"]


def _parse_shapes(column: pa.ChunkedArray, path: Path, name: str) -> Shapes:
    kind = getattr(column.type, "storage_type", column.type)
    if pa.types.is_nested(kind):
        import geopandas

        read = geopandas.read_parquet if path.suffix.lower() in PARQUET_SUFFIXES else geopandas.read_feather
        return read(path, columns=[name]).geometry.to_numpy()
    is_text = pa.types.is_string(kind) or pa.types.is_large_string(kind)
    values = np.array([value or None for value in column.cast(kind).to_pylist()], object)
    # What does not parse, such as a line of one point, becomes a missing shape, for the caller to count.
    return (shapely.from_wkt if is_text else shapely.from_wkb)(values, on_invalid="ignore")
