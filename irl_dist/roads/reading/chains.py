"""Merging roads through nodes at which a driver has no choice, so that every node left is a decision."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from irl_dist import ragged
from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.columns import dense_numbers, to_arrow, to_lists, to_numpy, to_strings, whole
from irl_dist.roads.network import UNVERIFIED, Network

SEPARATORS = {"name": "; ", "source_ids": ";"}  # The columns of which a merged road keeps every value.
ID_BITS = 48  # At most 15 digits, which stay exact in JavaScript and in spreadsheets.
_GOLDEN_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def merge_chains(network: Network, banned_turns: Ints | None = None) -> Network:
    """The network with each chain as one road. `banned_turns` holds pairs of the roads given."""
    banned = np.empty((0, 2), np.int64) if banned_turns is None else banned_turns
    onward = _only_way_on(network)
    is_kept = np.bincount(network.head, minlength=2 * len(network)) == 0
    is_kept[network.head[onward < 0]] = True
    is_kept[network.head[banned[onward[banned[:, 0]] == banned[:, 1], 0]]] = True
    last, to_go, lowest_node = _follow(network, onward, is_kept)
    in_ring = ~is_kept[network.head[last]]
    if in_ring.any():  # A ring with no junction keeps one node, the same in both directions.
        is_kept[lowest_node[in_ring]] = True
        last, to_go, _ = _follow(network, onward, is_kept)

    chain = np.unique(last, return_inverse=True)[1]
    parts = np.lexsort((-to_go, chain))
    part_start = ragged.starts(np.bincount(chain))
    repeats_a_point = ~is_kept[network.tail[parts]]
    counts = np.diff(network.point_start)[parts] - repeats_a_point
    points = ragged.spans(network.point_start[parts] + repeats_a_point, counts)
    lon, lat, point_start = network.lon[points], network.lat[points], ragged.starts(counts)[part_start]
    columns = _merge_attributes(network, parts, part_start)
    columns["edge_id"] = to_arrow(_lasting_ids(lon, lat, point_start))
    banned = chain[banned[is_kept[network.head[banned[:, 0]]]]]
    return Network.from_lines(pa.table(columns), lon, lat, point_start, banned, network.credit)


def _lasting_ids(lon: Floats, lat: Floats, point_start: Ints) -> Ints:
    """A hash of each road's first, second and last point. A row number would change with the area."""
    mixed = np.zeros(len(point_start) - 1, np.uint64)
    for point in (point_start[:-1], point_start[:-1] + 1, point_start[1:] - 1):
        for axis in (lon, lat):
            mixed = (mixed + np.rint((axis[point] + 180) * 1e7).astype(np.uint64)) * _GOLDEN_MULTIPLIER
            mixed ^= mixed >> 32
    ids = (mixed >> (64 - ID_BITS)).astype(np.int64)
    order, place = np.argsort(ids, kind="stable"), np.arange(len(ids))
    ids[order] = np.maximum.accumulate(ids[order] - place) + place  # Equal hashes take the next free ids.
    return ids


def _only_way_on(network: Network) -> Ints:
    """The road that continues each road where nothing else meets them, or -1."""
    nodes = 2 * len(network)
    road = np.arange(len(network))
    entries = np.bincount(network.head, minlength=nodes)[network.head]
    exits = np.bincount(network.tail, minlength=nodes)[network.head]
    sum_of_exits = np.bincount(network.tail, road, nodes).astype(np.int64)[network.head]
    # A dead end that is drawn twice also has two ways in and two out, but both of those turn back.
    u_turns = np.bincount(network.turn_from[network.u_turn], minlength=len(network))
    is_paired = (u_turns == 1) & (network.reverse[network.reverse] == road)
    one_way = (entries == 1) & (exits == 1) & (network.reverse < 0)
    two_way = (entries == 2) & (exits == 2) & is_paired
    return np.select([one_way, two_way], [sum_of_exits, sum_of_exits - network.reverse], -1)


def _follow(network: Network, onward: Ints, is_kept: Bools) -> tuple[Ints, Ints, Ints]:
    """For each road: its chain's last road, the roads up to that one, and the lowest node on the way."""
    is_last = is_kept[network.head]
    ahead = np.where(is_last, np.arange(len(network)), onward)
    to_go, lowest_node = (~is_last).astype(np.int64), network.head.copy()
    moving = np.flatnonzero(~is_last)
    for _ in range(len(network).bit_length()):  # Each round doubles the distance looked ahead.
        to_go[moving] += to_go[ahead[moving]]
        lowest_node[moving] = np.minimum(lowest_node[moving], lowest_node[ahead[moving]])
        ahead[moving] = ahead[ahead[moving]]
        moving = moving[~is_last[ahead[moving]]]
    return ahead, to_go, lowest_node


def _merge_attributes(network: Network, parts: Ints, part_start: Ints) -> dict[str, pa.Array]:
    attributes = network.attributes
    chain = ragged.owners(part_start)
    longest = parts[np.lexsort((-network.length_m[parts], chain))[part_start[:-1]]]
    columns = {name: attributes[name].take(to_arrow(longest)) for name in attributes.column_names}
    columns["u"] = attributes["u"].take(to_arrow(parts[part_start[:-1]]))
    columns["v"] = attributes["v"].take(to_arrow(parts[part_start[1:] - 1]))
    for name in SEPARATORS.keys() & columns.keys():
        columns[name] = _join_distinct(whole(attributes[name].take(to_arrow(parts))), chain, SEPARATORS[name])
    if UNVERIFIED in columns:
        columns[UNVERIFIED] = to_arrow(np.logical_or.reduceat(network.unverified[parts], part_start[:-1]))
    return columns


def _join_distinct(texts: pa.Array, chain: Ints, separator: str) -> pa.Array:
    """Each chain's distinct values in driving order, as one text; null where it has none."""
    lists = pc.split_pattern(texts, separator)
    words = lists.flatten()
    owner = chain[to_numpy(pc.list_parent_indices(lists))].astype(np.int64)
    kept = np.sort(np.unique(owner * len(words) + dense_numbers(words)[0], return_index=True)[1])
    counts = np.bincount(owner[kept], minlength=chain[-1] + 1)
    joined = pc.binary_join(to_lists(words.take(to_arrow(kept)), ragged.starts(counts)), to_strings([separator])[0])
    return pc.if_else(to_arrow(counts > 0), joined, pa.nulls(len(joined), joined.type))
