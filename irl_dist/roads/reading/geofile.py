"""Any file of shapes that GeoPandas reads, as an Arrow table and shapes in WGS-84 degrees.

It is read through Arrow: pandas would round the large ids of a column that has a null.
"""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import shapely
from numpy.typing import NDArray

from irl_dist.arrays import Ints
from irl_dist.columns import to_binary, to_numpy, to_strings
from irl_dist.csv_tables import read_table
from irl_dist.errors import InputError
from irl_dist.roads.reading import limits

Shapes = NDArray[np.object_]
PARQUET_SUFFIXES = (".parquet", ".geoparquet", ".pq")
_CSV_SUFFIXES = (".csv", ".tsv", ".txt", "")
_GEOMETRY_NAMES = ("geometry", "wkb_geometry", "geom", "wkt", "the_geom", "geom_way", "shape")
_ROAD_LAYERS = ("edges", "roads", "lines", "ways", "segment", "segments", "gis_osm_roads_free", "gis_osm_roads_free_1")
MAX_COLLECTIONS = 100  # In one shape. GEOS reads nested ones by recursion, and crashes on thousands.
OVERPASS_HEAD_BYTES = 2000  # Its answers open with a few lines about the server.
_NESTING_WKT = r"(?i)collection|curve|surface|0107000[02]"
_NESTING_WKB = r"\x01(\x07\x00|\xef\x03|\xd7\x07|\xbf\x0b)\x00"  # The header of a collection, in 2 to 4 dimensions.
_CURVE_WKB = r"^\x01([\x07-\x0c]\x00|[\xef-\xf4]\x03|[\xd7-\xdc]\x07|[\xbf-\xc4]\x0b)"  # or what may hold one
_HEX_WKB = r"^0[01][0-9A-Fa-f]{16}"  # as PostGIS exports it
_UNREADABLE = (pa.ArrowException, shapely.errors.ShapelyError, OSError, RuntimeError, ValueError, TypeError, KeyError)


class Features(NamedTuple):
    table: pa.Table
    shapes: Shapes | None  # one per row; None if the file has no geometry
    is_directed: bool = False  # whether the format says that each row is one direction
    lines: list[int] | None = None  # where each row begins in a CSV file

    def place(self, row: int) -> str:
        """What a message calls a row."""
        return f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"


def read_features(path: Path, *, lines_only: bool = False, headers: Collection[str] = ()) -> Features:
    """With `lines_only`, the layers of a file that hold no lines are passed over.

    A CSV file's header is the first line that names a column of shapes, or one of `headers`.
    """
    lines = None
    is_arrow = path.suffix.lower() in (*PARQUET_SUFFIXES, ".feather", ".arrow")
    try:
        if path.suffix.lower() in _CSV_SUFFIXES and not path.is_dir():
            table, lines = _read_csv(path, {*_GEOMETRY_NAMES, *headers})
            column, crs = None, path.with_suffix(".prj").read_text() if path.with_suffix(".prj").exists() else None
        else:
            table, column, crs = _read_arrow(path) if is_arrow else _read_gdal(path, lines_only)
        _check_text(table, path)
        column = column or find_column(table, *_GEOMETRY_NAMES)
        if column is None:
            return Features(table, None, lines=lines)
        shapes = _parse_shapes(table[column], path, column)
    except InputError:
        raise
    except _UNREADABLE as error:
        if path.suffix.lower() in (".json", ".geojson") and _is_from_overpass(path):
            raise InputError("It is Overpass's own JSON. Ask for [out:xml], and save the answer as .osm.") from error
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"It cannot be read as a map ({cause}). Save it again, in UTF-8, as a GeoPackage or GeoParquet."
        ) from error
    return Features(table.drop_columns(column), to_degrees(shapes, crs), lines=lines)


def _is_from_overpass(path: Path) -> bool:
    with path.open("rb") as file:
        return b'"elements"' in file.read(OVERPASS_HEAD_BYTES)


def _check_text(table: pa.Table, path: Path) -> None:
    try:
        table.validate(full=True)
    except pa.ArrowInvalid as error:
        if path.suffix.lower() != ".shp":
            raise
        raise InputError(
            f"Its text is not UTF-8, and no file names its encoding. Put a file {path.stem}.cpg beside {path.name} "
            "that holds only the encoding's name, such as GBK, CP1251 or CP1252."
        ) from error


def plain_name(header: str) -> str:
    """`Edge ID` as `edge_id`."""
    return header.strip().lower().replace(" ", "_").replace("-", "_")


def find_column(table: pa.Table, *names: str) -> str | None:
    """The table's spelling of the first of these names that it has, in any case."""
    spelled = {plain_name(name): name for name in reversed(table.column_names)}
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


def _read_csv(path: Path, headers: set[str]) -> tuple[pa.Table, list[int]]:
    found = read_table(
        path, path.name, lambda cells: not headers.isdisjoint(map(plain_name, cells)), limits.MAX_CSV_CHARACTERS
    )
    if found is None:
        raise InputError(f"It has no known header. Name a column one of {', '.join(sorted(headers))}.")
    places = {name: place for place, name in reversed(list(enumerate(found.names)))}
    columns = {name: [cell or None for cell in found.column(places[name])] for name in found.names}
    for name, cells in columns.items():
        if "name" in name.lower() and (bad := [row for row, cell in enumerate(cells) if "\ufffd" in (cell or "")]):
            raise InputError(f"Its line {found.lines[bad[0]]} is not UTF-8. Save it as CSV UTF-8.")
    return pa.Table.from_arrays([to_strings(cells) for cells in columns.values()], list(columns)), found.lines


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
    column = meta["geometry_name"] or find_column(table, "wkb_geometry")
    if column and _count(table[column].cast(pa.binary()), _CURVE_WKB).any():  # Only this reader draws arcs as lines.
        drawn = to_binary(pyogrio.raw.read(path, layer=layers[0], columns=[])[2].tolist())
        table = table.drop_columns(column).append_column(column, drawn)
    return table, column, meta["crs"]


def _count(values: pa.ChunkedArray, pattern: str) -> Ints:
    return to_numpy(pc.count_substring_regex(values.drop_null(), pattern))


def _parse_shapes(column: pa.ChunkedArray, path: Path, name: str) -> Shapes:
    kind = getattr(column.type, "storage_type", column.type)
    if pa.types.is_nested(kind):
        import geopandas

        read = geopandas.read_parquet if path.suffix.lower() in PARQUET_SUFFIXES else geopandas.read_feather
        return read(path, columns=[name]).geometry.to_numpy()
    is_text = pa.types.is_string(kind) or pa.types.is_large_string(kind)
    column = column.cast(kind)
    if is_text:  # PostGIS's text names the CRS first.
        column = pc.replace_substring_regex(column, "^SRID=4326;", "")
    if _count(column, _NESTING_WKT if is_text else _NESTING_WKB).max(initial=0) > MAX_COLLECTIONS:
        raise InputError(f"A shape holds over {MAX_COLLECTIONS} collections, which is the limit. Save plain shapes.")
    values = np.array([value or None for value in column.to_pylist()], object)
    is_text = is_text and not _count(column, _HEX_WKB).any()
    # What does not parse, such as a line of one point, becomes a missing shape, for the caller to count.
    return (shapely.from_wkt if is_text else shapely.from_wkb)(values, on_invalid="ignore")
