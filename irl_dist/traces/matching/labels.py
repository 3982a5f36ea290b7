"""Hub labels: the cheapest legal route between any two roads, from two short lists.

Each road lists a few hubs ahead of it and a few behind it, such that the cheapest route from s to t
passes a hub that is ahead of s and behind t, or is s or t. They are found by pruned searches from each
road in order of importance (pruned landmark labelling). Labels are bounded in reach, so time and memory
grow in step with the network. A far hub is left out if another gives nearly as cheap a route.

An entry is one integer: the cost between the road and the hub (both left out), the next road
towards the hub, and the hub. So a sorted label starts with its nearest hubs.
"""

from typing import NamedTuple

import numpy as np

from irl_dist.arrays import Floats, Ints
from irl_dist.roads.grid import sealed
from irl_dist.traces.matching.costs import UNITS_PER_M, TurnGraph
from irl_dist.traces.matching.machine import at, helper, kernel, prefetch

ROAD_BITS = 23
ROAD_MASK = (1 << ROAD_BITS) - 1
COST_SHIFT = 2 * ROAD_BITS
END = np.iinfo(np.int64).max - ROAD_MASK  # pads a label: road 0, at a cost that no route may have
FAR = 1 << 30

REACH_M = 5000  # no hub is farther from a road: two minutes at 150 km/h
EXACT_M = 400  # a hub this near is left out only if another is as good…
SLACK = 0.3  # …and a farther one if another costs more by at most this share of the excess…
LABEL_SIZES = (8, 24)  # …in full only at the second size of label, and not at all below the first
BLOCK = 8  # entries in a cache line; labels grow by blocks
MAX_BLOCKS = 9_000_000  # per direction: 576 MB. A network that needs more gets more slack.
GRID_BLOCKS = 8  # what a road needs in a dense grid; starting from this saves a second attempt
BAND, PATCH_ROADS = 2.0, 1024  # hubs within this factor in importance are done patch by patch, in cache
SAMPLES, SAMPLE_ROADS = 6, 5000  # trees that cover each road to tell its importance, and their size
LEVEL_GAIN = 2.2  # the factor in importance for each level of `quadtree`; it gave the shortest labels


class HubLabels(NamedTuple):
    start: Ints  # int64[roads]: where each road's entries begin
    entries: Ints  # int64, each label ascending and closed by END


class _Pool(NamedTuple):
    """Labels while they grow: a chain of blocks for each road, newest first."""

    entries: Ints  # int64[blocks * BLOCK]
    older: Ints  # int32[blocks]: the block before, or -1
    owner: Ints  # int32[blocks]
    free: Ints  # int64[roads]: the road's next free entry
    size: Ints  # int32[roads]: the label's entries
    blocks: Ints  # int64[1]: how many are in use


class _Search(NamedTuple):
    heap: Ints  # int64[turns + 1]
    cost: Ints  # int32[roads], FAR between searches
    settled: Ints  # int64[roads]: entries (cost, parent, road) in the order settled
    through: Ints  # int32[roads]: the cost from the root to beyond each of its hubs, else FAR


class _Bounds(NamedTuple):
    """Which hubs a label needs."""

    reach: int  # cost units
    exact: int  # cost units
    slack: Floats  # by the label's size


def build_labels(forward: TurnGraph, backward: TurnGraph, level: Ints) -> tuple[HubLabels, HubLabels]:
    """The hubs ahead of each road, and those behind it. `level` is from `quadtree`."""
    forward, backward, roads = sealed(forward), sealed(backward), len(level)
    search = _Search(
        np.empty(len(forward.turn_to) + 1, np.int64),
        np.full(roads, FAR, np.int32),
        np.empty(roads, np.int64),
        np.full(roads, FAR, np.int32),
    )
    roots, importance = np.random.default_rng(0).permutation(roads), np.zeros(roads)
    for graph in (forward, backward):
        carried, covered = np.zeros(roads), np.zeros(roads)
        _sample_trees(graph, roots, _bounds(1.0), _new_pool(roads), search, carried, covered, np.zeros(roads))
        importance += (carried + 1) / (covered + 1)
    importance *= LEVEL_GAIN**level
    band = np.floor(np.log(importance) / np.log(BAND))
    order = np.lexsort((-importance, np.arange(roads) // PATCH_ROADS, -band))
    squeeze = max(1.0, GRID_BLOCKS * roads / MAX_BLOCKS)
    while True:
        pools = [_new_pool(roads), _new_pool(roads)]
        if _label_all(forward, backward, order, _bounds(squeeze), pools[0], pools[1], search):
            return _packed(pools[0]), _packed(pools[1])
        search.cost[:], squeeze = FAR, squeeze * 1.5


def _bounds(squeeze: float) -> _Bounds:
    """Looser bounds make shorter labels. Reach is given up last, since that loses routes."""
    reach_m, slack = REACH_M * min(1.0, 4 / squeeze), SLACK * squeeze**2
    by_size = np.interp(np.arange(LABEL_SIZES[1] + 1) * squeeze, LABEL_SIZES, (0, slack))
    return _Bounds(int(reach_m * UNITS_PER_M), int(EXACT_M / squeeze * UNITS_PER_M), by_size)


def quadtree(x: Floats, y: Floats, point_start: Ints) -> tuple[Ints, Ints]:
    """Each road's place along the Z curve of a quadtree, and how coarse a line of the tree it crosses.

    Favouring roads across coarse lines spreads the first hubs along a highway, where by traffic alone they
    would follow one another, and each would cover little that the last had not.
    """
    first, last = point_start[:-1], point_start[1:] - 1
    column, row = (((one - one.min()) / 25).astype(np.int64) for one in (x, y))
    level = np.minimum(np.frexp((column[first] ^ column[last]) | (row[first] ^ row[last]))[1], 8)
    place, column, row = np.zeros(len(first), np.int64), column[first], row[first]
    for bit in range(int(max(column.max(), row.max())).bit_length()):
        place |= (column & 1 << bit) << bit | (row & 1 << bit) << bit + 1
    return place, level


def _new_pool(roads: int) -> _Pool:
    """Untouched pages cost nothing, so the pool is as large as it may ever get."""
    capacity = min(64 * roads, max(MAX_BLOCKS, 3 * roads))
    entries = np.empty((capacity + 1) * BLOCK, np.int64)
    entries = entries[-entries.ctypes.data // entries.itemsize % BLOCK :][: capacity * BLOCK]  # on cache lines
    older, owner = np.empty(capacity, np.int32), np.empty(capacity, np.int32)
    entries[: roads * BLOCK], older[:roads], owner[:roads] = END, -1, np.arange(roads)
    return _Pool(entries, older, owner, np.arange(roads) * BLOCK, np.zeros(roads, np.int32), np.array([roads]))


def _packed(pool: _Pool) -> HubLabels:
    owner = pool.owner[: pool.blocks[0]]
    entries, place = pool.entries.reshape(-1, BLOCK)[: len(owner)], np.empty(len(owner), np.int32)
    place[np.argsort(owner, kind="stable")] = np.arange(len(owner), dtype=np.int32)
    _move_blocks(entries, place)
    blocks = np.bincount(owner)
    start = np.cumsum(blocks) - blocks
    for size in np.unique(blocks):  # labels of one size are sorted together
        for some in np.array_split(start[blocks == size], 1 + len(blocks) // 50_000):
            rows = some[:, None] + np.arange(size)
            entries[rows] = np.sort(entries[rows].reshape(-1, size * BLOCK)).reshape(-1, size, BLOCK)
    return HubLabels(start * BLOCK, entries.ravel())


@kernel
def _move_blocks(entries: Ints, place: Ints) -> None:
    """Move each block to its place by swaps, since a copy would double the memory."""
    for block in range(len(place)):
        while place[block] != block:
            other = place[block]
            for slot in range(BLOCK):
                entries[block, slot], entries[other, slot] = entries[other, slot], entries[block, slot]
            place[block], place[other] = place[other], other


@kernel
def _sample_trees(
    graph: TurnGraph,
    roots: Ints,
    bounds: _Bounds,
    empty: _Pool,
    search: _Search,
    carried: Floats,
    covered: Floats,
    size: Floats,
) -> None:
    """Sum, over trees of cheapest routes that cover the map evenly, the roads beyond each road."""
    for root in roots:
        if covered[root] >= SAMPLES:
            continue
        for index in range(_search(graph, root, bounds, np.int64(SAMPLE_ROADS), empty, search) - 1, -1, -1):
            road, parent = search.settled[index] & ROAD_MASK, (search.settled[index] >> ROAD_BITS) & ROAD_MASK
            if road != root:
                # A road near the root carries much of this tree, but of few others.
                carried[road] += min(size[road], index)
                covered[road] += 1
                size[parent] += size[road] + 1
                size[road] = 0
        size[root] = 0


@kernel
def _label_all(
    forward: TurnGraph,
    backward: TurnGraph,
    order: Ints,
    bounds: _Bounds,
    ahead: _Pool,
    behind: _Pool,
    search: _Search,
) -> bool:
    """Make each road in turn a hub of the roads that still need it. False if a pool ran out."""
    for hub in order:
        for graph, own, other in ((forward, ahead, behind), (backward, behind, ahead)):
            _note_hubs(own, hub, graph.road_cost, search.through, np.int64(0))
            count = _search(graph, hub, bounds, len(order), other, search)
            _note_hubs(own, hub, graph.road_cost, search.through, np.int64(FAR))
            for index in range(count):
                road = search.settled[index] & ROAD_MASK
                other.entries[other.free[road]] = search.settled[index] - road + hub
                other.free[road] += 1
                other.size[road] += 1
                if other.free[road] % BLOCK == 0:
                    block = other.blocks[0]
                    if block == len(other.older):
                        return False
                    other.older[block], other.owner[block] = other.free[road] // BLOCK - 1, road
                    other.free[road], other.blocks[0] = block * BLOCK, block + 1
                    for slot in range(BLOCK):
                        other.entries[block * BLOCK + slot] = END
            search.cost[hub] = -1  # no later search need enter it; so a lap is listed once, behind it
    return True


@helper
def _note_hubs(pool: _Pool, road: int, road_cost: Ints, through: Ints, floor: int) -> None:
    block = pool.free[road] // BLOCK
    while block >= 0:
        for slot in range(block * BLOCK, (block + 1) * BLOCK):
            entry = pool.entries[slot]
            if entry != END:
                through[entry & ROAD_MASK] = max(floor, (entry >> COST_SHIFT) + road_cost[entry & ROAD_MASK])
        block = pool.older[block]


@helper
def _search(graph: TurnGraph, root: int, bounds: _Bounds, most: int, pool: _Pool, search: _Search) -> int:
    """Dijkstra from the end of the root, stopping at roads whose route the labels already give.

    Returns how many roads it settled. The root itself is among them if a lap leads back to it.
    """
    heap, costs, settled = search.heap, search.cost, search.settled
    size, count, pruned = np.int64(0), 0, len(settled)
    road, beyond, farthest = root, 0, bounds.reach
    while True:
        if beyond <= farthest:
            for turn in range(graph.turn_start[road], graph.turn_start[road + 1]):
                target, cost = graph.turn_to[at(turn)], beyond + graph.turn_cost[at(turn)]
                if cost < costs[at(target)] and cost <= farthest:
                    costs[at(target)] = cost
                    prefetch(pool.entries, pool.free[at(target)])
                    _sift_up(heap, size, cost << COST_SHIFT | road << ROAD_BITS | target)
                    size += 1
        if size == 0:
            break
        entry, size = heap[0], size - 1
        _sift_down(heap, size)
        road, cost, beyond = entry & ROAD_MASK, entry >> COST_SHIFT, FAR
        if cost > costs[road]:
            continue
        slack = bounds.slack[at(min(pool.size[road], len(bounds.slack) - 1))] * max(cost - bounds.exact, 0)
        if count >= most or _known(pool, road, cost + int(slack), search.through):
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


@helper
def _known(pool: _Pool, road: int, cost: int, through: Ints) -> bool:
    """Whether the road's label already gives a route from the root at this cost."""
    block = pool.free[road] // BLOCK
    while block >= 0:
        least = FAR
        for slot in range(BLOCK):
            entry = pool.entries[at(block * BLOCK + slot)]
            least = min(least, through[entry & ROAD_MASK] + (entry >> COST_SHIFT))
        if least <= min(cost, (END >> COST_SHIFT) - 1):
            return True
        block = pool.older[at(block)]
    return False


@helper
def _sift_up(heap: Ints, slot: int, entry: int) -> None:
    while slot > 0 and heap[(slot - 1) >> 1] > entry:
        heap[at(slot)] = heap[(slot - 1) >> 1]
        slot = (slot - 1) >> 1
    heap[at(slot)] = entry


@helper
def _sift_down(heap: Ints, size: int) -> None:
    """Fill the top's place, and settle the entry that lies just past the end."""
    slot, child = 0, 1
    while child < size:
        child += (heap[at(child + 1)] < heap[at(child)]) & (child + 1 < size)
        heap[at(slot)] = heap[at(child)]
        slot, child = child, 2 * child + 1
    _sift_up(heap, slot, heap[at(size)])
