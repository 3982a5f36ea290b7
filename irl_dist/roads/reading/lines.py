"""Streets as a file draws them, and how they are cut into directed roads."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from irl_dist import ragged
from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.columns import to_arrow
from irl_dist.errors import InputError
from irl_dist.roads.network import Network
from irl_dist.roads.reading import limits

NO_STREETS = "It holds no street that a taxi may drive. Give a file of a city's roads, drawn as lines."


@dataclass(frozen=True)
class Lines:
    attributes: pa.Table  # [lines]: name, highway, source_ids and others
    forward: Bools  # [lines], whether it may be driven as drawn
    backward: Bools
    point_start: Ints  # [lines + 1]
    lon: Floats  # [points]
    lat: Floats
    node: Ints  # [points], a row of node_ids, or -1 for a point that only gives shape
    node_ids: pa.Array
    credit: str = ""


def cut_into_roads(lines: Lines, area: limits.Bounds | None = None, stops: Bools | None = None) -> tuple[Network, Ints]:
    """A road for each legal direction between each two junctions, and the line from which each came.

    Lines are cut where they share a node, and at the points marked in `stops`.
    """
    line = ragged.owners(lines.point_start)
    has_node = lines.node >= 0
    is_cut = has_node & (np.bincount(lines.node + 1)[lines.node + 1] > 1)
    if stops is not None:
        is_cut |= stops
    is_cut[lines.point_start[:-1]] = is_cut[lines.point_start[1:] - 1] = True
    cuts = np.flatnonzero(is_cut)
    first, last = cuts[:-1], cuts[1:]
    is_repeated_node = (last == first + 1) & (lines.node[first] == lines.node[last])
    is_piece = (line[first] == line[last]) & ~is_repeated_node
    first, last = first[is_piece], last[is_piece]
    if area is not None and len(first):
        points = ragged.spans(first, last - first + 1)
        inside = limits.touches(area, lines.lon[points], lines.lat[points], ragged.starts(last - first + 1))
        if not inside.any():
            raise limits.none_within(area)
        first, last = first[inside], last[inside]

    legal = np.column_stack([lines.forward[line[first]], lines.backward[line[first]]])
    first, last = np.column_stack([first, last])[legal], np.column_stack([last, first])[legal]
    if not len(first):
        raise InputError(NO_STREETS)
    limits.check_road_count(len(first))
    counts = np.abs(last - first) + 1
    points = ragged.spans(first, counts, np.sign(last - first))
    lon, lat = lines.lon[points], lines.lat[points]
    limits.check_span(lon, lat)
    attributes = lines.attributes.take(to_arrow(line[first]))
    attributes = attributes.append_column("edge_id", to_arrow(np.arange(len(first))))
    for name, end in (("u", first), ("v", last)):
        attributes = attributes.append_column(name, lines.node_ids.take(to_arrow(lines.node[end])))
    return Network.from_lines(attributes, lon, lat, ragged.starts(counts), credit=lines.credit), line[first]
