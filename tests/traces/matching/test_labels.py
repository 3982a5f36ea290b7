import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from irl_dist.roads.grid import build_grid
from irl_dist.traces.matching import labels
from irl_dist.traces.matching.costs import UNITS_PER_M, turn_graphs
from tests.traces.matching.drives import rough_town


def costs(network):
    """From the end of each road to the start of each other: by the labels, and by SciPy."""
    forward, backward = turn_graphs(network, build_grid(network).segments, np.arange(len(network), dtype="i4"))
    count, own = len(network), forward.road_cost.astype(float)
    both = labels.build_labels(forward, backward, labels.quadtree(network.x, network.y, network.point_start)[1])
    tables = []
    for start, entries in both:
        slots = np.flatnonzero(entries != labels.END)
        table = np.full((count, count), np.inf)
        table[np.searchsorted(start, slots, "right") - 1, entries[slots] & labels.ROAD_MASK] = (
            entries[slots] >> labels.COST_SHIFT
        )
        np.fill_diagonal(table, -own)
        tables.append(table)
    found = np.array([(ahead + own + tables[1]).min(axis=1) for ahead in tables[0]])
    steps = csr_array((forward.turn_cost + own[network.turn_to], network.turn_to, network.turn_start), (count, count))
    return found, dijkstra(steps) - own, both[0].entries.size


@pytest.mark.parametrize("seed", range(3))
def test_labels_give_the_cheapest_short_route_nearly_the_cheapest_long_one_and_never_a_cheaper_one(seed):
    found, true, _ = costs(rough_town(np.random.default_rng(seed), 11)[0])
    near = true <= labels.EXACT_M * UNITS_PER_M
    assert (found[near] == true[near]).all()
    assert (found >= true).all()
    far = ~near & (true <= labels.REACH_M * UNITS_PER_M)
    assert (found[far] / true[far]).mean() < 1.02
    assert (found[far] / true[far]).max() < 1.5


def test_a_network_that_outgrows_the_memory_bound_gets_shorter_labels(monkeypatch):
    network = rough_town(np.random.default_rng(0), 14)[0]
    unbounded = costs(network)[2]
    monkeypatch.setattr(labels, "MAX_BLOCKS", 3 * len(network))
    found, true, size = costs(network)
    assert size <= labels.MAX_BLOCKS * labels.BLOCK < unbounded
    near = true <= 50 * UNITS_PER_M
    assert (found[near] == true[near]).all()
    middling = ~near & (true <= 1500 * UNITS_PER_M)
    assert (found[middling] / true[middling]).mean() < 1.25
