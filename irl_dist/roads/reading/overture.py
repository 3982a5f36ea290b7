"""Overture's transportation segments: cut at their connectors, with their rules put into OpenStreetMap's tags."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from irl_dist import ragged
from irl_dist.arrays import Floats, Ints
from irl_dist.columns import to_arrow, to_numpy, to_strings, whole
from irl_dist.errors import InputError
from irl_dist.roads.geometry import Projection, distance_along
from irl_dist.roads.network import OSM_CREDIT, Network
from irl_dist.roads.reading import conditions, limits
from irl_dist.roads.reading.forbidden import Route, next_roads
from irl_dist.roads.reading.geofile import Shapes
from irl_dist.roads.reading.junctions import points_of
from irl_dist.roads.reading.labels import CREDIT_KEY
from irl_dist.roads.reading.lines import NO_STREETS

Rule = dict[str, Any]
DRAWN_FROM = "drawn_from"  # The column that holds the connector at which a piece is drawn to start.
CREDIT = f"{OSM_CREDIT}, Overture Maps Foundation"
AT_A_POINT_M = 0.5  # A connector this near one of its line's points is that point.
SAME_SHARE = 1e-5  # Places along a segment are rounded, so a range and its connector differ by this much.
_MODES = {"car": "motorcar", "motor_vehicle": "motor_vehicle", "vehicle": "vehicle"}  # narrowest first
_RULE_COLUMNS = ("access_restrictions", "road_flags", "subclass_rules")
_TAGS_BY_WORD = {
    "is_under_construction": {"construction": "yes"},
    "is_abandoned": {"abandoned": "yes"},
    "parking_aisle": {"service": "parking_aisle"},
    "driveway": {"service": "driveway"},
}
_LINKED = ("motorway", "trunk", "primary", "secondary", "tertiary")


def is_overture(table: pa.Table) -> bool:
    names = set(table.column_names)
    return "class" in names and not names.isdisjoint({"connectors", "connector_ids", "access_restrictions"})


@contextmanager
def as_its_schema_says() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise InputError(
            f"It looks like Overture's segments, but departs from their schema ({error!r}). "
            "Download them again as GeoParquet, and keep the nested columns as they are."
        ) from error


def as_pieces(table: pa.Table, shapes: Shapes, done: Counter[str]) -> tuple[pa.Table, Shapes]:
    """A row for each stretch of road between two connectors. A rule that closes part of one closes all of it."""
    is_road = (shapely.get_type_id(shapes) == shapely.GeometryType.LINESTRING) & ~shapely.is_empty(shapes)
    is_road &= np.array([subtype in ("road", None) for subtype in _values(table, "subtype")])
    if not is_road.any():
        raise InputError(NO_STREETS)
    done["lines_not_for_cars"] += int((~is_road).sum())
    table, shapes = table.filter(to_arrow(is_road)), shapes[is_road]
    if "connectors" in table.column_names:
        segment, start, end, ends = _between_connectors(table)
        shapes = _cut(shapes, segment, start, end)
    else:  # The lines are then joined where they share a point.
        segment, start, end, ends = np.arange(len(table)), np.zeros(len(table)), np.ones(len(table)), {}
    names = to_strings([(names or {}).get("primary") for names in _objects(table, "names")])
    columns = {"name": names.take(to_arrow(segment)), **ends, **_tag_columns(table, segment, start, end)}
    if "id" in table.column_names:
        columns["source_ids"] = table["id"].take(to_arrow(segment))
    pieces = pa.Table.from_arrays(list(columns.values()), list(columns))
    return pieces.replace_schema_metadata({CREDIT_KEY: CREDIT}), shapes


def _values(table: pa.Table, name: str) -> list[Any]:
    return table[name].to_pylist() if name in table.column_names else [None] * len(table)


def _objects(table: pa.Table, name: str) -> list[Any]:
    """A nested column's values. Formats other than Parquet hold them as JSON."""
    return [json.loads(value or "null") if isinstance(value, str) else value for value in _values(table, name)]


def _between_connectors(table: pa.Table) -> tuple[Ints, Floats, Floats, dict[str, pa.Array]]:
    """Each piece's segment, the shares of it at which the piece starts and ends, and the connectors there."""
    lists = whole(table["connectors"])
    lists = lists if pa.types.is_nested(lists.type) else pa.array(_objects(table, "connectors"))
    if not pa.types.is_struct(lists.flatten().type):
        raise InputError("Its connectors lack their places. Download a newer release of Overture's segments.")
    segment, at = to_numpy(pc.list_parent_indices(lists)), pc.struct_field(lists.flatten(), "at")
    at = to_numpy(at.cast(pa.float64()))
    order = np.lexsort((at, segment))
    first, last = order[:-1], order[1:]
    is_piece = segment[first] == segment[last]
    first, last = first[is_piece], last[is_piece]
    limits.check_road_count(len(first))
    ids = pc.struct_field(lists.flatten(), "connector_id")
    u, v = ids.take(to_arrow(first)), ids.take(to_arrow(last))
    return segment[first], at[first], at[last], {"u": u, "v": v, DRAWN_FROM: u}


def _cut(shapes: Shapes, segment: Ints, start: Floats, end: Floats) -> Shapes:
    lon, lat, point_start = points_of(shapes)
    # A metre between segments keeps the distances rising, so that one search serves them all.
    along_m = distance_along(*Projection.around(lon, lat).to_metres(lon, lat), point_start) + ragged.owners(point_start)
    first_m, last_m = along_m[point_start[segment]], along_m[point_start[segment + 1] - 1]
    start_m, end_m = (first_m + share * (last_m - first_m) for share in (start, end))
    inner = np.searchsorted(along_m, start_m + AT_A_POINT_M)
    counts = np.maximum(np.searchsorted(along_m, end_m - AT_A_POINT_M) - inner, 0) + 2
    piece_start = ragged.starts(counts)
    wanted_m = along_m[np.minimum(ragged.spans(inner - 1, counts), len(along_m) - 1)]
    for place, metres in ((piece_start[:-1], start_m), (piece_start[1:] - 1, end_m)):
        near_m = along_m[np.rint(np.interp(metres, along_m, np.arange(len(along_m)))).astype(np.int64)]
        wanted_m[place] = np.where(np.abs(near_m - metres) < AT_A_POINT_M, near_m, metres)
    lon, lat = (np.interp(wanted_m, along_m, axis) for axis in (lon, lat))
    return shapely.linestrings(lon, lat, indices=ragged.owners(piece_start))


def _tag_columns(table: pa.Table, segment: Ints, start: Floats, end: Floats) -> dict[str, pa.Array]:
    rows = list(zip(*(_objects(table, name) for name in _RULE_COLUMNS), strict=True))
    classes, subclasses = _values(table, "class"), _values(table, "subclass")
    usual = {"oneway": "no"} if "access_restrictions" in table.column_names else {}
    columns: defaultdict[str, list[str | None]] = defaultdict(lambda: [None] * len(segment))
    for piece, (row, *span) in enumerate(zip(segment.tolist(), start.tolist(), end.tolist(), strict=True)):
        rules, flags, parts = ([rule for rule in some or () if _concerns(rule, *span)] for some in rows[row])
        words = [
            subclasses[row],
            *(rule["value"] for rule in parts),
            *(one for rule in flags for one in rule["values"]),
        ]
        is_link = classes[row] in _LINKED and ("link" in words or "is_link" in words)
        tags = {"highway": f"{classes[row]}_link" if is_link else classes[row], **usual}
        for word in words:
            tags |= _TAGS_BY_WORD.get(word, {})
        for key, value in (tags | _access_tags(rules)).items():
            columns[key][piece] = value
    return {key: to_strings(values) for key, values in columns.items()}


def _concerns(rule: Rule, start: float, end: float) -> bool:
    """A rule that opens a road counts where it covers the piece; any other, where it overlaps it."""
    first, last = rule.get("between") or (0, 1)
    if rule.get("access_type", "denied") != "denied" and _users(rule.get("when") or {}) != "private":
        return first <= start + SAME_SHARE and last >= end - SAME_SHARE
    return first < end - SAME_SHARE and last > start + SAME_SHARE


def _taxi_mode(when: Rule) -> str | None:
    """The access key under which a rule's scope holds a taxi, if it does."""
    is_for_larger = any(limit["comparison"].startswith("greater") for limit in when.get("vehicle") or ())
    modes = [key for mode, key in _MODES.items() if mode in when["mode"]] if when.get("mode") else ["access"]
    return modes[0] if modes and not is_for_larger else None


def _users(when: Rule) -> str:
    """Whom a rule is for, as the access value that admits only them."""
    if "at_destination" in (when.get("using") or ()):
        return "destination"
    return "private" if when.get("using") or when.get("recognized") else "yes"


def _access_tags(rules: list[Rule]) -> dict[str, str]:
    tags: dict[str, str] = {}
    for rule in rules:
        when, is_denied = rule.get("when") or {}, rule["access_type"] == "denied"
        key, heading, users = _taxi_mode(when), when.get("heading"), _users(when)
        if key is None or (is_denied and users != "yes") or (when.get("during") and not is_denied):
            continue
        if is_denied and heading:
            # Leave given to cars, which names no direction, must not open a one-way street against its flow.
            key, value = "oneway", "yes" if heading == "backward" else "-1"
            value = value if tags.get(key, value) == value else "reversible"
        else:
            key, value = f"{key}:{heading}" if heading else key, "no" if is_denied else users
            if when.get("during"):
                key, value = key + conditions.SUFFIX, "no @ times"
        if value != "private" or key not in tags:  # Leave for a few takes none from the rest.
            tags[key] = value
    return tags


def prohibited_routes(network: Network, table: pa.Table, done: Counter[str]) -> list[Route]:
    """The routes that the segments' `prohibited_transitions` forbid, in the network of their pieces."""
    rules = [
        (segment, rule)
        for segment, some in zip(_values(table, "id"), _objects(table, "prohibited_transitions"), strict=True)
        for rule in some or ()
    ]
    if not rules:
        return []
    if DRAWN_FROM not in network.attributes.column_names:
        raise InputError("Its prohibited_transitions need the column connectors. Download Overture's segments with it.")
    walker, forbidden = _Walker(network), []
    for segment, rule in rules:
        when = rule.get("when") or {}
        if _taxi_mode(when) is None or _users(when) != "yes":
            done["restrictions_not_for_taxis"] += 1
            continue
        routes = [
            route
            for road in walker.ending_at[segment, rule["sequence"][0]["connector_id"]]
            if walker.heads(road, when.get("heading"))
            for route in walker.follow((road,), rule["sequence"])
            if walker.heads(route[-1], rule.get("final_heading"))
        ]
        done["restrictions_applied" if routes else "restrictions_off_the_network"] += 1
        forbidden += routes
    return forbidden


class _Walker:
    def __init__(self, network: Network) -> None:
        self.network = network
        self.segment, self.end = (network.attributes[name].to_pylist() for name in ("source_ids", "v"))
        self.is_forward = to_numpy(pc.equal(network.attributes["u"], network.attributes[DRAWN_FROM]))
        self.ending_at: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
        for road, place in enumerate(zip(self.segment, self.end, strict=True)):
            self.ending_at[place].append(road)

    def heads(self, road: int, heading: str | None) -> bool:
        is_loop = self.network.tail[road] == self.network.head[road]  # Its ends do not tell its heading.
        return bool(heading is None or is_loop or self.is_forward[road] == (heading == "forward"))

    def follow(self, route: Route, steps: list[Rule]) -> Iterator[Route]:
        """The ways to go on along the route's last segment to the next step's connector, and so through all steps."""
        if not steps:
            yield route
            return
        road = route[-1]
        is_there = self.end[road] == steps[0]["connector_id"]
        for onward in next_roads(self.network, road):
            if is_there and self.segment[onward] == steps[0]["segment_id"]:
                yield from self.follow((*route, onward), steps[1:])
            elif not is_there and self._goes_on(road, onward) and onward not in route:
                yield from self.follow((*route, onward), steps)

    def _goes_on(self, road: int, onward: int) -> bool:
        return self.segment[onward] == self.segment[road] and self.is_forward[onward] == self.is_forward[road]
