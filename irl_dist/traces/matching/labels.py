"""Hub labels: the cheapest legal route between any two roads, from two short lists.

Each road lists a few hubs ahead of it and a few behind it, such that the cheapest route from s to
t, if it costs no more than the reach, passes a hub that is ahead of s and behind t, or is s or t.
They are found by pruned searches from each road in order of importance (pruned landmark labelling).
As the reach is bounded, time and memory grow in step with the network.

An entry is one integer: the cost between the road and the hub (both left out), the next road
towards the hub, and the hub. So a sorted label starts with its nearest hubs.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from irl_dist.arrays import Floats, Ints
from irl_dist.roads.grid import sealed
from irl_dist.traces.matching.costs import UNITS_PER_M, Graph

ROAD_BITS = 23
ROAD_MASK = (1 << ROAD_BITS) - 1
COST_SHIFT = 2 * ROAD_BITS
END = np.iinfo(np.int64).max  # pads a label; costs more than any entry
FAR = 1 << 30

REACH_M = 5000  # two minutes at 150 km/h; most routes up to twice as long are found too
BLOCK = 8  # entries in a cache line; labels grow by blocks
MAX_BLOCKS = 6_000_000  # per direction: 384 MB. A network that needs more gets a shorter reach.
SAMPLES = 24  # trees that must cover a road before its importance is known well enough
LEVEL_GAIN = 2.0


class Labels(NamedTuple):
    start: Ints  # int64[roads]: where each road's entries begin
    entries: Ints  # int64, each label ascending and closed by END


class _Pool(NamedTuple):
    """Labels while they grow: a chain of blocks for each road, newest first."""

    entries: Ints  # int64[blocks * BLOCK]
    older: Ints  # int32[blocks]: the block before, or -1
    owner: Ints  # int32[blocks]
    free: Ints  # int64[roads]: the road's next free entry
    blocks: Ints  # int64[1]: how many are in use


class _Search(NamedTuple):
    heap: Ints  # int64[turns + 1]
    cost: Ints  # int32[roads], FAR between searches
    settled: Ints  # int64[roads]: entries (cost, parent, road) in the order settled
    through: Ints  # int32[roads]: the cost from the root to beyond each of its hubs, else FAR


def build_labels(forward: Graph, backward: Graph, level: Ints) -> tuple[Labels, Labels]:
    """The hubs ahead of each road, and those behind it. `level` is from `crossing_levels`."""
    forward, backward, roads = sealed(forward), sealed(backward), len(level)
    search = _Search(
        np.empty(len(forward.turn_to) + 1, np.int64),
        np.full(roads, FAR, np.int32),
        np.empty(roads, np.int64),
        np.full(roads, FAR, np.int32),
    )
    reach = REACH_M * UNITS_PER_M
    below, covered = np.zeros(roads), np.zeros(roads)
    roots = np.random.default_rng(0).permutation(roads)
    _sample_trees(forward, roots, reach, _new_pool(roads), search, below, covered, np.zeros(roads))
    order = np.argsort(-(below + 1) / (covered + 1) * LEVEL_GAIN**level, kind="stable")
    while True:
        pools = [_new_pool(roads), _new_pool(roads)]
        if _label_all(forward, backward, order, reach, pools[0], pools[1], search):
            return _packed(pools.pop(0)), _packed(pools.pop())
        search.cost[:], search.through[:], reach = FAR, FAR, reach // 2


def crossing_levels(x: Floats, y: Floats, point_start: Ints) -> Ints:
    """How coarse a line of a quadtree each road crosses.

    Favouring these roads spreads the first hubs along a highway, where by traffic alone they would
    follow one another, and each would cover little that the last had not.
    """
    first, last = point_start[:-1], point_start[1:] - 1
    column, row = (((one - one.min()) / 25).astype(np.int64) for one in (x, y))
    return np.minimum(np.frexp((column[first] ^ column[last]) | (row[first] ^ row[last]))[1], 8)


def _new_pool(roads: int) -> _Pool:
    """Untouched pages cost nothing, so the pool is as large as it may ever get."""
    capacity = min(64 * roads, max(MAX_BLOCKS, 3 * roads))
    entries = np.empty(capacity * BLOCK, np.int64)
    older, owner = np.empty(capacity, np.int32), np.empty(capacity, np.int32)
    entries[: roads * BLOCK], older[:roads], owner[:roads] = END, -1, np.arange(roads)
    return _Pool(entries, older, owner, np.arange(roads) * BLOCK, np.array([roads]))


def _packed(pool: _Pool) -> Labels:
    owner = pool.owner[: pool.blocks[0]]
    entries = pool.entries.reshape(-1, BLOCK)[np.argsort(owner, kind="stable")]
    blocks = np.bincount(owner)
    start = np.cumsum(blocks) - blocks
    for size in np.unique(blocks):  # labels of one size are sorted together
        for some in np.array_split(start[blocks == size], 1 + len(blocks) // 50_000):
            rows = some[:, None] + np.arange(size)
            entries[rows] = np.sort(entries[rows].reshape(-1, size * BLOCK)).reshape(-1, size, BLOCK)
    return Labels(start * BLOCK, entries.ravel())


@njit(cache=True, nogil=True, _nrt=False)
def _sample_trees(
    graph: Graph,
    roots: Ints,
    reach: int,
    empty: _Pool,
    search: _Search,
    below: Floats,
    covered: Floats,
    size: Floats,
) -> None:
    """Sum, over trees of cheapest routes that cover the map evenly, the roads beyond each road."""
    for root in roots:
        if covered[root] >= SAMPLES:
            continue
        for index in range(_search(graph, root, reach, empty, search) - 1, -1, -1):
            road, parent = search.settled[index] & ROAD_MASK, (search.settled[index] >> ROAD_BITS) & ROAD_MASK
            if road != root:
                # A road near the root carries much of this tree, but of few others.
                below[road] += size[road] * (search.settled[index] >> COST_SHIFT)
                covered[road] += 1
                size[parent] += size[road] + 1
                size[road] = 0
        size[root] = 0


@njit(cache=True, nogil=True, _nrt=False)
def _label_all(
    forward: Graph, backward: Graph, order: Ints, reach: int, ahead: _Pool, behind: _Pool, search: _Search
) -> bool:
    """Make each road in turn a hub of the roads that still need it. False if a pool ran out."""
    for hub in order:
        for graph, own, other in ((forward, ahead, behind), (backward, behind, ahead)):
            _note_hubs(own, hub, graph.road_cost, search.through, 0)
            count = _search(graph, hub, reach, other, search)
            _note_hubs(own, hub, graph.road_cost, search.through, FAR)
            for index in range(count):
                road = search.settled[index] & ROAD_MASK
                other.entries[other.free[road]] = search.settled[index] - road + hub
                other.free[road] += 1
                if other.free[road] % BLOCK == 0:
                    block = other.blocks[0]
                    if block == len(other.older):
                        return False
                    other.older[block], other.owner[block] = other.free[road] // BLOCK - 1, road
                    other.free[road], other.blocks[0] = block * BLOCK, block + 1
                    for slot in range(BLOCK):
                        other.entries[block * BLOCK + slot] = END
        search.cost[hub] = -1  # every route through it is now known, so no search need enter it
    return True


@njit(nogil=True, _nrt=False)
def _note_hubs(pool: _Pool, road: int, road_cost: Ints, through: Ints, floor: int) -> None:
    block = pool.free[road] // BLOCK
    while block >= 0:
        for slot in range(block * BLOCK, (block + 1) * BLOCK):
            entry = pool.entries[slot]
            if entry != END:
                through[entry & ROAD_MASK] = max(floor, (entry >> COST_SHIFT) + road_cost[entry & ROAD_MASK])
        block = pool.older[block]


@njit(nogil=True, _nrt=False)
def _search(graph: Graph, root: int, reach: int, pool: _Pool, search: _Search) -> int:
    """Dijkstra from the end of the root, stopping at roads whose route the labels already give.

    Returns how many roads it settled. The root itself is among them if a lap leads back to it.
    """
    heap, costs, settled = search.heap, search.cost, search.settled
    size, count, pruned = 0, 0, len(settled)
    road, beyond = root, 0
    while True:
        if beyond <= reach:
            for turn in range(graph.turn_start[road], graph.turn_start[road + 1]):
                target, cost = graph.turn_to[turn], beyond + graph.turn_cost[turn]
                if cost < costs[target] and cost <= reach:
                    costs[target] = cost
                    _sift_up(heap, size, cost << COST_SHIFT | road << ROAD_BITS | target)
                    size += 1
        if size == 0:
            break
        entry, size = heap[0], size - 1
        _sift_down(heap, size)
        road, cost, beyond = entry & ROAD_MASK, entry >> COST_SHIFT, FAR
        if cost > costs[road]:
            continue
        if _known(pool, road, cost, search.through):
            pruned -= 1
            settled[pruned] = road
        else:
            settled[count], count = entry, count + 1
            if road != root:
                beyond = cost + graph.road_cost[road]
    for index in range(count):
        costs[settled[index] & ROAD_MASK] = FAR
    for index in range(pruned, len(settled)):
        costs[settled[index]] = FAR
    return count


@njit(nogil=True, _nrt=False, forceinline=True)
def _known(pool: _Pool, road: int, cost: int, through: Ints) -> bool:
    block, end = pool.free[road] // BLOCK, pool.free[road]
    while block >= 0:
        for slot in range(block * BLOCK, end):
            entry = pool.entries[np.uint64(slot)]
            if through[entry & ROAD_MASK] + (entry >> COST_SHIFT) <= cost:
                return True
        block = pool.older[block]
        end = (block + 1) * BLOCK
    return False


@njit(nogil=True, _nrt=False, forceinline=True)
def _sift_up(heap: Ints, slot: int, entry: int) -> None:
    while slot > 0 and heap[(slot - 1) >> 1] > entry:
        heap[slot] = heap[(slot - 1) >> 1]
        slot = (slot - 1) >> 1
    heap[slot] = entry


@njit(nogil=True, _nrt=False, forceinline=True)
def _sift_down(heap: Ints, size: int) -> None:
    """Fill the top's place, and settle the entry that lies just past the end."""
    slot, child = 0, 1
    while child < size:
        child += heap[child + 1] < heap[child] and child + 1 < size
        heap[slot] = heap[child]
        slot, child = child, 2 * child + 1
    _sift_up(heap, slot, heap[size])
