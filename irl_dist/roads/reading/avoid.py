"""The roads that advice must keep out of."""

import csv
import logging
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from irl_dist import ragged
from irl_dist.arrays import Bools
from irl_dist.columns import to_numpy, whole
from irl_dist.errors import InputError
from irl_dist.roads.network import Network
from irl_dist.roads.reading import labels
from irl_dist.roads.reading.chains import SEPARATORS
from irl_dist.roads.reading.geofile import Shapes, find_column, read_features, to_degrees
from irl_dist.roads.reading.read import opened

log = logging.getLogger(__name__)

BESIDE_M = 12.0  # A line or point drawn on a map lies this near the street that it means.
MIN_SHARED_M = 50.0  # A road that crosses a line, even at 30 degrees, stays beside it for less.
MIN_INSIDE_M = 1.0  # A road that only touches an area's edge does not enter it.
_HEADERS = {
    "edge_id": ("edge_id", "edge_ids"),
    "source_ids": ("source_ids", "source_id", "osmid", "osm_id", "way_id"),
    "name": ("name", "street"),
}
_KNOWN_HEADERS = {"geometry", "wkt", *(header for headers in _HEADERS.values() for header in headers)}
_REMEDY = "Give polygons, lines or points, or a list under the header edge_id, source_id or name."


def avoided_roads(network: Network, path: str | Path) -> Bools:
    """The roads that a file's shapes cover or, if it has none, that it lists by id or name."""
    with opened(path, "--avoid") as file:
        is_list = file.suffix.lower() in (".csv", ".tsv", ".txt", "")
        table, shapes = _read_list(file) if is_list else read_features(file)[:2]
        has_shapes = shapes is not None and not shapely.is_missing(shapes).all()
        avoided = _covered(network, shapes) if shapes is not None and has_shapes else _listed(network, table)
        if not avoided.any():
            raise InputError("It covers no road. Check its city, and that longitude comes before latitude.")
        if not network.strong_core(~avoided).any():
            raise InputError("It leaves no roads on which a cab could keep driving. Avoid less.")
    log.info("Advice avoids %d of %d roads.", avoided.sum(), len(network))
    return avoided


def _read_list(path: Path) -> tuple[pa.Table, Shapes | None]:
    """The table below the first line that holds a known header, whichever separator shows it."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        for start, line in enumerate(lines):
            for separator in ",;\t|":
                header = [cell.strip().lower() for cell in next(csv.reader([line], delimiter=separator), [])]
                if _KNOWN_HEADERS.intersection(header):
                    rows = list(csv.reader(lines[start + 1 :], delimiter=separator))
                    # In a single column, a comma belongs to the name or shape, even without quotes.
                    return _as_table(header, rows if header[1:] else [[separator.join(row)] for row in rows])
    except (UnicodeError, csv.Error) as error:
        raise InputError(f"It cannot be read as UTF-8 CSV ({error}). Save it as that.") from error
    raise InputError(f"It has no known header. {_REMEDY}")


def _as_table(header: list[str], rows: list[list[str]]) -> tuple[pa.Table, Shapes | None]:
    rows = [[cell.strip() for cell in row] + [""] * len(header) for row in rows if "".join(row).strip()]
    columns = {name: [row[place] or None for row in rows] for place, name in enumerate(header)}
    shapes = None
    if texts := columns.get("geometry") or columns.get("wkt"):
        shapes = to_degrees(shapely.from_wkt(np.array(texts, object), on_invalid="ignore"), None)
    return pa.table({name: pa.array(cells, pa.string()) for name, cells in columns.items()}), shapes


def _listed(network: Network, table: pa.Table) -> Bools:
    """A row means the roads with its edge_id, failing that its source id, failing that its name."""
    avoided = np.zeros(len(network), np.bool_)
    is_left = np.ones(len(table), np.bool_)
    for key, headers in _HEADERS.items():
        if (header := find_column(table, *headers)) is None:
            continue
        lists, row = labels.distinct_lists(table[header])
        rows = to_numpy(row)
        wanted = [item for number in np.unique(rows[is_left]) for item in lists[number]]
        is_left &= np.array([not items for items in lists], np.bool_)[rows]
        if wanted:
            avoided |= _having(network, key, pa.array(wanted, pa.string()))
    if is_left.all():
        raise InputError(f"It lists no road. {_REMEDY}")
    return avoided


def _having(network: Network, key: str, wanted: pa.Array) -> Bools:
    column = network.attributes[key] if key == "edge_id" else labels.column_of(network.attributes, key)
    assert column is not None  # edge_id stands in for missing source ids, and every network has names.
    own, road = whole(column).cast(pa.string()), np.arange(len(network))
    if key in SEPARATORS:
        parts = pc.split_pattern(own, ";")
        own, road = parts.flatten(), to_numpy(pc.list_parent_indices(parts))
        own, wanted = (
            pc.utf8_lower(pc.utf8_normalize(pc.utf8_trim_whitespace(texts), "NFKD"))
            for texts in (own, pc.split_pattern(wanted, ";").flatten())
        )
    unknown = wanted.filter(pc.invert(pc.is_in(wanted, own)))
    if len(unknown):  # A misspelt street must not quietly stay open.
        raise InputError(f"No road has the {key.removesuffix('s')} {unknown[0].as_py()!r}. Correct or remove it.")
    return np.bincount(road, to_numpy(pc.is_in(own, wanted)), len(network)) > 0


def _covered(network: Network, shapes: Shapes) -> Bools:
    if (is_missing := shapely.is_missing(shapes)).any():
        raise InputError(f"Its row {is_missing.argmax() + 1} has no valid shape. Draw it or remove the row.")
    roads = shapely.linestrings(network.x, network.y, indices=ragged.owners(network.point_start))
    tree = shapely.STRtree(roads)
    # Short edges keep their course through the projection.
    shapes = shapely.transform(shapely.segmentize(shapely.make_valid(shapes), 0.01), network.project, interleaved=False)
    parts = shapely.get_parts(shapely.get_parts(shapes))
    points, lines, areas = (parts[shapely.get_dimensions(parts) == dimensions] for dimensions in range(3))
    avoided = np.zeros(len(network), np.bool_)

    marked = tree.query_nearest(points, max_distance=BESIDE_M)[1]
    avoided[marked] = avoided[network.reverse[marked][network.reverse[marked] >= 0]] = True
    beside = shapely.buffer(shapely.get_parts(shapely.line_merge(shapely.union_all(lines))), BESIDE_M, cap_style="flat")
    for zones, enough_m, enough_share in ((areas, MIN_INSIDE_M, 0.5), (beside, MIN_SHARED_M, 0.8)):
        zone, road = tree.query(zones, "intersects")
        inside_m = shapely.length(shapely.intersection(roads[road], zones[zone]))
        avoided[road[inside_m >= np.minimum(enough_m, enough_share * shapely.length(roads[road]))]] = True
    return avoided
