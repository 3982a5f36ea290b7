"""A table of lines as a network: under its own ids if it has edge_id, u and v, else cut, directed and merged."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import shapely

from irl_dist.arrays import Ints
from irl_dist.columns import dense_numbers, to_arrow, to_binary
from irl_dist.errors import InputError
from irl_dist.roads.network import UNVERIFIED, Network
from irl_dist.roads.reading import labels, limits, overture, pgrouting, rows
from irl_dist.roads.reading.chains import merge_chains
from irl_dist.roads.reading.dialects import in_osm_words
from irl_dist.roads.reading.edges import network_of_edges
from irl_dist.roads.reading.forbidden import forbid
from irl_dist.roads.reading.geofile import Features, Shapes, find_column
from irl_dist.roads.reading.junctions import join_at_shared_points, points_of
from irl_dist.roads.reading.lines import NO_STREETS, Lines, cut_into_roads
from irl_dist.settings.roads import RoadSettings


def network_of(features: Features, area: limits.Bounds | None, settings: RoadSettings, done: Counter[str]) -> Network:
    table, shapes, is_directed, _ = features
    if shapes is None or not len(table):
        raise InputError(NO_STREETS)
    done["lines_read"] = len(table)
    if all(find_column(table, name) for name in rows.IDS):
        return network_of_edges(table, shapes, settings, done)
    if overture.is_overture(table):
        return _network_of_segments(table, shapes, area, done)
    if pgrouting.is_pgrouting(table):
        table = pgrouting.with_tags(table, has_own_codes=bool(settings.direction_column or settings.direction_codes))
    table = in_osm_words(table, settings, is_directed)
    network, _ = cut_into_roads(_as_lines(table, shapes, is_directed, done), area)
    done["roads_before_merging"] = len(network)
    return merge_chains(network)


def _network_of_segments(table: pa.Table, shapes: Shapes, area: limits.Bounds | None, done: Counter[str]) -> Network:
    with overture.as_its_schema_says():
        pieces = overture.as_pieces(table, shapes, done)
    network, _ = cut_into_roads(_as_lines(*pieces, False, done), area)
    done["roads_before_merging"] = len(network)
    with overture.as_its_schema_says():
        routes = overture.prohibited_routes(network, table, done)
    kept = [name for name in network.attributes.column_names if name in (*rows.IDS, *labels.LABELS, UNVERIFIED)]
    return merge_chains(*forbid(replace(network, attributes=network.attributes.select(kept)), routes, done))


def _as_lines(table: pa.Table, shapes: Shapes, is_directed: bool, done: Counter[str]) -> Lines:
    if labels.column_of(table, "source_ids") is None:
        table = table.append_column("source_ids", to_arrow(np.arange(len(table))))
    # OSMnx's undirected graphs keep the way of travel in `from` and `to`, and shuffle u and v.
    choices = (("from", "to", "u", "v"), ("u", "v"), ("source", "target"))
    ends = next((names[:2] for names in choices if all(find_column(table, name) for name in names)), None)
    if ends:
        shapes, row = rows.single_lines(shapes), np.arange(len(table))
    else:
        shapes, row = shapely.get_parts(shapes, return_index=True)
    is_line = rows.is_line(shapes)
    if not is_line.any():
        raise InputError(NO_STREETS)
    done["lines_without_geometry"] = len(table) - len(np.unique(row[is_line]))
    attributes = rows.with_plain_columns(labels.label_columns(table), table, "oneway", "reversed", "key", "length")
    table, attributes = (one.take(to_arrow(row[is_line])) for one in (table, attributes))
    shapes = shapely.force_2d(shapes[is_line])

    if ends:
        u, v = rows.id_columns(table, *ends)
        shapes = rows.from_u_to_v(shapes, u, v, done)
        tail, head = dense_numbers(u, v)
    else:
        tail = head = np.zeros(len(table), np.int32)
    drawn, opposite = _direction_codes(shapes, tail, head)
    is_doubled = rows.among(opposite, drawn) & (opposite != drawn)
    is_directed |= labels.column_of(table, "oneway") is None and bool(is_doubled.mean() >= rows.MIN_DOUBLED_SHARE)
    forward, backward, unverified = labels.row_directions(table, is_directed, done)
    backward = backward & ~(is_doubled & rows.among(opposite, drawn[forward]))
    done["lines_already_doubled"] = int((is_doubled & forward).sum())
    is_open = forward | backward
    if not is_open.any():
        raise InputError(NO_STREETS)

    if ends:
        shapes, node_ids = shapes[is_open], pa.concat_arrays([u, v]).unique()
        lon, lat, point_start = points_of(shapes)
        node = np.full(len(lon), -1)
        node[point_start[:-1]], node[point_start[1:] - 1] = tail[is_open], head[is_open]
    else:
        shapes, node = join_at_shared_points(shapes[is_open])
        node_ids = to_arrow(np.arange(node.max() + 1))
        lon, lat, point_start = points_of(shapes)
    if unverified[is_open].any():
        attributes = attributes.append_column(UNVERIFIED, to_arrow(unverified))
    attributes, credit = attributes.filter(to_arrow(is_open)), labels.credit_of(table)
    return Lines(attributes, forward[is_open], backward[is_open], point_start, lon, lat, node, node_ids, credit)


def _direction_codes(shapes: Shapes, tail: Ints, head: Ints) -> tuple[Ints, Ints]:
    """A number for each line, equal for equal lines, and the number that its opposite would have."""
    both = (to_binary(shapely.to_wkb(one)) for one in (shapes, shapely.reverse(shapes)))
    drawn, opposite = dense_numbers(*both).astype(np.int64) << 32
    return drawn + tail, opposite + head
