"""The roads that advice must keep out of."""

import logging
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from irl_dist import ragged
from irl_dist.arrays import Bools, Ints
from irl_dist.columns import to_numpy, to_strings, whole
from irl_dist.errors import InputError
from irl_dist.roads.network import Network
from irl_dist.roads.reading import labels, limits
from irl_dist.roads.reading.chains import SEPARATORS
from irl_dist.roads.reading.geofile import Features, Shapes, find_column, plain_name, read_features
from irl_dist.roads.reading.read import opened

log = logging.getLogger(__name__)

BESIDE_M = 12.0  # A line or point drawn on a map lies this near the street that it means.
MIN_SHARED_M = 50.0  # A road that crosses a line, even at 30 degrees, stays beside it for less.
MIN_SHARED_SHARE = 0.8  # of a road too short for that: a line drawn along it may stop short of its ends
MIN_INSIDE_M = 1.0  # A road that only touches an area's edge does not enter it.
MIN_INSIDE_SHARE = 0.5  # of a road too short for that
STRAIGHT_DEGREES = 0.01  # An edge this short keeps its course through the projection.
_OSM_HEADERS = ("osmid", "osm_id", "way_id")
_HEADERS = {
    "edge_id": ("edge_id", "edge_ids"),
    "source_ids": ("source_ids", "source_id", *_OSM_HEADERS),
    "name": ("name", "street"),
}
_REMEDY = "Give polygons, lines or points, or a list under the header edge_id, source_id or name."


def avoided_roads(network: Network, path: str | Path) -> Bools:
    """The roads that a file's shapes cover or, if it has none, that it lists by id or name.

    An entry that means no road is refused: a street that was to be closed must not quietly stay open.
    """
    with opened(path, "--avoid", limits.check_avoid_size) as file:
        features = read_features(file, headers=[header for headers in _HEADERS.values() for header in headers])
        has_shapes = features.shapes is not None and not shapely.is_missing(features.shapes).all()
        avoided = _with_copies(network, _covered(network, features) if has_shapes else _listed(network, features))
        if not network.strong_core(~avoided).any():
            raise InputError("It leaves no roads on which a cab could keep driving. Avoid less.")
    log.info("Advice avoids %d of %d roads.", avoided.sum(), len(network))
    return avoided


def _with_copies(network: Network, avoided: Bools) -> Bools:
    """Adds the copies that a restriction through a road makes of it: the same line, under another edge_id."""
    ends = (network.tail.astype(np.int64) << 32) + network.head
    near = np.flatnonzero(np.isin(ends, ends[avoided]))
    middles = np.column_stack([network.tail[near], network.mid_lon[near].round(7), network.mid_lat[near].round(7)])
    line = np.unique(middles, axis=0, return_inverse=True)[1]
    avoided[near] = np.isin(line, line[avoided[near]])
    return avoided


def _listed(network: Network, features: Features) -> Bools:
    """A row means the roads with its edge_id, failing that its source id, failing that its name."""
    table = features.table
    avoided = np.zeros(len(network), np.bool_)
    is_left = np.ones(len(table), np.bool_)
    for key, headers in _HEADERS.items():
        if (header := find_column(table, *headers)) is None:
            continue
        lists, list_of_row = labels.distinct_lists(table[header])
        numbers = to_numpy(list_of_row).tolist()
        entries = [(int(row), item) for row in np.flatnonzero(is_left) for item in lists[numbers[row]]]
        if not entries:
            continue
        if plain_name(header) in _OSM_HEADERS and not find_column(network.attributes, "source_ids", *_OSM_HEADERS):
            raise InputError(f"It lists roads by {header}, which the road file lacks. List them by edge_id or name.")
        rows, wanted = zip(*entries, strict=True)
        is_left[list(rows)] = False
        having, unknown = _having(network, key, to_strings(wanted))
        if len(unknown):
            raise InputError(
                f"No road has the {key.removesuffix('s')} {wanted[unknown[0]]!r}, which its "
                f"{features.place(rows[unknown[0]])} gives. Correct or remove it."
            )
        avoided |= having
    if is_left.all():
        raise InputError(f"It lists no road. {_REMEDY}")
    if is_left.any():
        raise InputError(f"Its {features.place(int(is_left.argmax()))} names no road. Fill it in or remove it.")
    return avoided


def _having(network: Network, key: str, wanted: pa.Array) -> tuple[Bools, Ints]:
    """The roads that have any of these values, and the places in `wanted` of those that no road has."""
    column = network.attributes[key] if key == "edge_id" else labels.column_of(network.attributes, key)
    assert column is not None  # edge_id stands in for missing source ids, and every network has names.
    (own, road), (wanted, entry) = (_words(texts, key) for texts in (whole(column).cast(pa.string()), wanted))
    having = np.bincount(road, to_numpy(pc.is_in(own, wanted)), len(network)) > 0
    return having, entry[~to_numpy(pc.is_in(wanted, own))]


def _words(texts: pa.Array, key: str) -> tuple[pa.Array, Ints]:
    """The values to compare, and the row of each. A merged road has several names and source ids."""
    if key != "name":  # pandas writes the ids of a column with gaps as 17.0.
        texts = pc.replace_substring_regex(texts, r"^(-?\d{1,15})\.0$", r"\1")
    if key not in SEPARATORS:
        return texts, np.arange(len(texts))
    parts = pc.split_pattern(texts, ";")
    words = pc.utf8_lower(pc.utf8_normalize(pc.utf8_trim_whitespace(parts.flatten()), "NFKD"))
    return words, to_numpy(pc.list_parent_indices(parts))


def _covered(network: Network, features: Features) -> Bools:
    shapes = features.shapes
    assert shapes is not None
    if (is_missing := shapely.is_missing(shapes)).any():
        raise InputError(f"Its {features.place(int(is_missing.argmax()))} has no valid shape. Draw it or remove it.")
    tree = shapely.STRtree(shapely.linestrings(network.x, network.y, indices=ragged.owners(network.point_start)))
    shapes = shapely.segmentize(shapely.make_valid(shapes), STRAIGHT_DEGREES)
    parts, row = shapely.transform(shapes, network.project, interleaved=False), np.arange(len(shapes))
    for _ in range(2):  # A collection may hold shapes of several parts.
        parts, whole_of = shapely.get_parts(parts, return_index=True)
        row = row[whole_of]
    points, lines, areas = (np.flatnonzero(shapely.get_dimensions(parts) == dimensions) for dimensions in range(3))

    point, marked = tree.query_nearest(parts[points], max_distance=BESIDE_M)
    area, entering = _inside(tree, parts[areas], MIN_INSIDE_M, MIN_INSIDE_SHARE)
    strokes = shapely.get_parts(shapely.line_merge(shapely.union_all(parts[lines])))
    stroke, beside = _inside(tree, shapely.buffer(strokes, BESIDE_M, cap_style="flat"), MIN_SHARED_M, MIN_SHARED_SHARE)
    middles = shapely.line_interpolate_point(parts[lines], 0.5, normalized=True)
    line = shapely.STRtree(strokes[stroke]).query(middles, "dwithin", MIN_INSIDE_M)[0]

    idle = np.setdiff1d(np.arange(len(shapes)), row[np.concatenate([points[point], areas[area], lines[line]])])
    if len(idle):
        others = f", nor do {len(idle) - 1} more" if len(idle) > 1 else ""
        raise InputError(
            f"Its {features.place(idle[0])} covers no road{others}. Move or remove it, and check that longitude "
            f"comes before latitude. A point or a line must lie within {BESIDE_M:.0f} m of its street."
        )
    opposite = network.reverse[marked]
    return np.isin(np.arange(len(network)), np.concatenate([marked, opposite, entering, beside]))


def _inside(tree: shapely.STRtree, zones: Shapes, enough_m: float, enough_share: float) -> tuple[Ints, Ints]:
    """The pairs of a zone and a road that runs in it for enough metres, or for enough of its length."""
    zone, road = tree.query(zones, "intersects")
    roads = tree.geometries[road]
    inside_m = shapely.length(shapely.intersection(roads, zones[zone]))
    is_enough = inside_m >= np.minimum(enough_m, enough_share * shapely.length(roads))
    return zone[is_enough], road[is_enough]
