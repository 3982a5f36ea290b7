"""pgRouting's tables of edges, as osm2pgrouting and osm2po write them, put into OpenStreetMap's words."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from irl_dist.arrays import Floats
from irl_dist.columns import to_arrow, to_numpy, to_strings
from irl_dist.roads.reading import labels
from irl_dist.roads.reading.geofile import find_column

CLOSED_COST = 1_000_000  # osm2po's cost of a wrong way. Other writers make it negative.
_ONEWAY = {0: "no", 1: "yes", 2: "no", 3: "reversible", -1: "-1"}  # 0 is a way without the tag.
_REVERSE_COST = ("reverse_cost", "reverse_co", "rcost")  # A Shapefile cuts names to ten letters.

# A tag_id means what the import's configuration says. These are the two that come with osm2pgrouting.
_SHARED_IDS = dict(
    enumerate(("road", "motorway", "motorway_link", "road", "trunk", "trunk_link", "primary", "primary_link"), 100)
) | {108: "secondary"}
_CAR_IDS = _SHARED_IDS | {
    **dict(enumerate(("secondary_link", "tertiary", "tertiary_link", "residential", "living_street", "service"), 109)),
    117: "unclassified",
}
_DEFAULT_IDS = _SHARED_IDS | {
    **dict(enumerate(("tertiary", "residential", "living_street", "service", "track", "pedestrian", "services"), 109)),
    **dict(enumerate(("bus_guideway", "path", "cycleway", "footway", "bridleway", "track", "steps"), 116)),
    **{123: "unclassified", 124: "secondary_link", 125: "tertiary_link", 401: "road"},
    **dict.fromkeys(range(201, 205), "cycleway"),
    **dict.fromkeys(range(301, 306), "track"),
}
_EITHER_IDS = _SHARED_IDS | dict.fromkeys(range(109, 113), "road")  # Streets in both, of different classes.


def is_pgrouting(table: pa.Table) -> bool:
    has_ends = find_column(table, "source") and find_column(table, "target")
    return bool(has_ends and find_column(table, "cost", "tag_id", "class_id", "gid", *_REVERSE_COST))


def with_tags(table: pa.Table, *, has_own_codes: bool) -> pa.Table:
    if not has_own_codes and (oneway := _oneway(table)) is not None:
        table = labels.with_column(table, "oneway", oneway)
    if not find_column(table, *labels.SPELLINGS["highway"]) and (name := find_column(table, "tag_id", "class_id")):
        ids = _numbers(table, name)
        table = labels.with_column(table, "highway", _looked_up(ids, _configuration(table, ids)))
    return table


def _oneway(table: pa.Table) -> pa.Array | None:
    """By the costs where they close a direction, since pgRouting itself reads only those, else by the code."""
    by_code = None
    if name := find_column(table, "one_way"):
        words = {word.removesuffix(".0") for items in labels.distinct_lists(table[name])[0] for word in items}
        by_code = _looked_up(_numbers(table, name), _ONEWAY) if words <= {*map(str, _ONEWAY)} else None
    cost, reverse_cost = find_column(table, "cost"), find_column(table, *_REVERSE_COST)
    if not (cost and reverse_cost):
        return by_code
    forward, backward = (
        (one >= 0) & (one < CLOSED_COST) for one in (_numbers(table, cost), _numbers(table, reverse_cost))
    )
    by_cost = to_strings(["reversible", "yes", "-1", "no"]).take(to_arrow(forward + 2 * backward))
    if by_code is not None:
        return pc.if_else(to_arrow(forward & backward), by_code, by_cost)
    return None if (forward & backward).all() else by_cost  # Equal costs may only be lengths.


def _configuration(table: pa.Table, ids: Floats) -> dict[int, str]:
    found = set(ids[np.isfinite(ids)].tolist())
    if not found <= _CAR_IDS.keys():
        return _DEFAULT_IDS if found <= _DEFAULT_IDS.keys() else {}
    priority = find_column(table, "priority")  # Only the configuration for cars ranks its classes.
    return _CAR_IDS if priority and (_numbers(table, priority) > 1).any() else _EITHER_IDS


def _numbers(table: pa.Table, name: str) -> Floats:
    return to_numpy(table[name].cast(pa.float64(), safe=False).fill_null(to_arrow(np.array([np.nan]))[0]))


def _looked_up(numbers: Floats, words: dict[int, str]) -> pa.Array:
    distinct, row = np.unique(numbers, return_inverse=True)
    return to_strings([words.get(number) for number in distinct.tolist()]).take(to_arrow(row))
