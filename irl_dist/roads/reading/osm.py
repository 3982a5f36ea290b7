"""Reading OpenStreetMap's own formats."""

from array import array
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

import numpy as np
import osmium
import pyarrow as pa

from irl_dist import ragged
from irl_dist.arrays import Ints
from irl_dist.columns import to_arrow, to_numpy, to_strings
from irl_dist.errors import InputError
from irl_dist.roads.network import OSM_CREDIT, Network
from irl_dist.roads.reading import access, limits
from irl_dist.roads.reading.chains import merge_chains
from irl_dist.roads.reading.deletions import Deletions
from irl_dist.roads.reading.forbidden import forbid
from irl_dist.roads.reading.lines import NO_STREETS, Lines, cut_into_roads
from irl_dist.roads.reading.restrictions import Restriction, kinds_for_taxis, restricted_routes, turns_through

UNITS_PER_DEGREE = 10_000_000
LONGEST_WAY_DEGREES = 0.5  # A way that starts further than this from the area is skipped unread.
MIN_PLACED_SHARE = 0.9  # Even a small extract holds more of its streets' nodes, or the ways may carry the places.
_KEEP_THE_NEWEST = "Keep only the newest, with `osmium time-filter`."


@dataclass
class _Streets:
    """The ways that a taxi may drive, gathered as the file streams by."""

    area: limits.Bounds | None
    deletions: Deletions
    done: Counter[str] = field(default_factory=Counter)
    versions: dict[int, int] = field(default_factory=dict)
    ways: dict[int, tuple[str | None, str, bool, bool, int]] = field(default_factory=dict)
    points: "array[int]" = field(default_factory=lambda: array("q"))  # node id, x, y, node id, …
    restrictions: list[Restriction] = field(default_factory=list)

    def way(self, way: Any) -> None:
        if "highway" not in way.tags or len(way.nodes) < 2:
            return
        if way in self.deletions:
            self.done["lines_deleted"] += 1
            return
        if way.id in self.versions:
            if self.versions[way.id] != way.version:
                raise InputError(f"It holds several versions of way {way.id}. {_KEEP_THE_NEWEST}")
            return
        self.versions[way.id] = way.version
        self.done["lines_read"] += 1
        if self._is_far(way.nodes[0].location):
            self.done["lines_far_from_the_area"] += 1
            return
        tags = dict(way.tags)
        forward, backward, refusal = _directions(tuple(tag for tag in tags.items() if tag[0] in access.KEYS))
        if refusal:
            self.done[f"lines_{refusal}"] += 1
            return
        for node in way.nodes:
            location = node.location
            self.points.extend((node.ref, location.x, location.y))
        self.ways[way.id] = (tags.get("name"), tags["highway"], forward, backward, len(way.nodes))
        limits.check_road_count(len(self.ways))

    def relation(self, relation: Any) -> None:
        if not relation.tags.get("type", "").startswith("restriction") or relation in self.deletions:
            return
        members: dict[tuple[str, str], list[int]] = {}
        for member in relation.members:
            members.setdefault((member.role, member.type), []).append(member.ref)
        sources, via_nodes, via_ways, targets = (
            members.get(role, []) for role in (("from", "w"), ("via", "n"), ("via", "w"), ("to", "w"))
        )
        if not (kinds := kinds_for_taxis(dict(relation.tags))):
            self.done["restrictions_not_for_taxis"] += 1
        elif not (sources and targets and (via_nodes or via_ways)):
            self.done["restrictions_off_the_network"] += 1
        else:
            node = None if via_ways else via_nodes[0]
            self.restrictions += [
                Restriction(kind, one, node, tuple(via_ways), tuple(targets)) for one in sources for kind in kinds
            ]

    def placed_share(self) -> float:
        y = np.frombuffer(self.points, np.int64)[2::3]
        return float(np.mean(np.abs(y) <= 90 * UNITS_PER_DEGREE)) if len(y) else 1.0

    def _is_far(self, place: Any) -> bool:
        if self.area is None or not place.valid():
            return False
        west, south, east, north = self.area
        return max(west - place.lon, place.lon - east, south - place.lat, place.lat - north) > LONGEST_WAY_DEGREES


@lru_cache(maxsize=4096)
def _directions(tags: tuple[tuple[str, str], ...]) -> access.OpenDirections:
    return access.legal_directions(dict(tags))


def read_osm(path: Path, file_format: str, area: limits.Bounds | None, done: Counter[str]) -> Network:
    file = osmium.io.File(path, file_format)
    try:
        deletions = Deletions(path, is_xml=file_format not in ("pbf", "o5m"))
        # Nodes are read in a pass of their own, since Overpass writes them after the ways.
        places = osmium.NodeLocationsForWays(osmium.index.create_map("flex_mem"))
        places.ignore_errors()
        nodes = osmium.FileProcessor(file, osmium.osm.NODE).with_filter(places)
        nodes.with_filter(osmium.filter.KeyFilter("barrier"))
        barriers = [node.id for node in nodes if node not in deletions and access.blocks_taxis(dict(node.tags))]
        streets = _read_streets(file, _Streets(area, deletions), places)
        if streets.placed_share() < MIN_PLACED_SHARE:  # Overpass's `out geom` puts the places inside the ways.
            streets = max(streets, _read_streets(file, _Streets(area, deletions)), key=_Streets.placed_share)
    except InputError:
        raise
    except (RuntimeError, ValueError, ExpatError, osmium.InvalidLocationError) as error:
        raise InputError(f"It is not whole OpenStreetMap data ({error}). Download it again.") from error
    if not streets.ways:
        raise limits.none_within(area) if area and streets.done["lines_far_from_the_area"] else InputError(NO_STREETS)

    lines, line_way = _as_lines(streets, file)
    done.update(streets.done)
    is_barrier = np.isin(to_numpy(lines.node_ids), barriers)[lines.node]
    network, line = cut_into_roads(lines, area, is_barrier)
    ends_at_barrier = np.isin(to_numpy(network.attributes["v"]), barriers)
    done["barriers"] += len(np.unique(network.head[ends_at_barrier]))
    routes = restricted_routes(network, line_way[line], streets.restrictions, done)
    done["roads_before_merging"] = len(network)
    return merge_chains(*forbid(network, routes + turns_through(network, ends_at_barrier), done))


def _read_streets(file: osmium.io.File, streets: _Streets, *handlers: Any) -> _Streets:
    with osmium.io.Reader(file, osmium.osm.WAY | osmium.osm.RELATION) as reader:
        if reader.header().has_multiple_object_versions:
            raise InputError(f"It holds the map's history. {_KEEP_THE_NEWEST}")
        osmium.apply(reader, osmium.filter.KeyFilter("highway", "type"), *handlers, streets)
    return streets


def _as_lines(streets: _Streets, file: osmium.io.File) -> tuple[Lines, Ints]:
    """Each run of a way's nodes that the file holds, and its way's id. Extracts omit outlying nodes."""
    points = np.array(streets.points).reshape(-1, 3)
    _place_new_nodes(points, file)
    names, highways, forward, backward, counts = zip(*streets.ways.values(), strict=True)
    way = ragged.owners(ragged.starts(np.array(counts)))
    is_placed = np.abs(points[:, 2]) <= 90 * UNITS_PER_DEGREE
    streets.done["lines_with_missing_nodes"] += len(np.unique(way[~is_placed]))
    if not is_placed.any():
        raise InputError("Its ways have no nodes. Export the nodes too; in Overpass, add `(._;>;);`.")
    run = (way + np.cumsum(~is_placed))[is_placed]
    first = np.flatnonzero(np.diff(run, prepend=-1))
    way, (node_id, x, y) = way[is_placed][first], points[is_placed].T
    if not node_id.any():  # Overpass leaves the ids out of `out tags geom`, so a node is known by its place.
        node_id = np.unique((x << 32) + y, return_inverse=True)[1]
    node_ids, node = np.unique(node_id, return_inverse=True)
    way_ids = np.array(list(streets.ways), np.int64)
    source_ids = to_arrow(way_ids).cast(pa.string())
    attributes = pa.table({"name": to_strings(names), "highway": to_strings(highways), "source_ids": source_ids})
    lines = Lines(
        attributes=attributes.take(to_arrow(way)),
        forward=np.array(forward)[way],
        backward=np.array(backward)[way],
        point_start=np.append(first, len(run)),
        lon=x / UNITS_PER_DEGREE,
        lat=y / UNITS_PER_DEGREE,
        node=node,
        node_ids=to_arrow(node_ids),
        credit=OSM_CREDIT,
    )
    return lines, way_ids[way]


def _place_new_nodes(points: Ints, file: osmium.io.File) -> None:
    """Editors give negative ids to nodes not yet uploaded, and osmium's index does not hold those."""
    is_new = points[:, 0] < 0
    if is_new.any():
        nodes = osmium.FileProcessor(file, osmium.osm.NODE)
        places = {node.id: (node.location.x, node.location.y) for node in nodes if node.id < 0}  # type: ignore[union-attr]
        points[is_new, 1:] = [places.get(node, unplaced) for node, *unplaced in points[is_new].tolist()]
