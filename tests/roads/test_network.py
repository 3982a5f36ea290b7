import dataclasses
import pickle
import subprocess
import sys
from collections import Counter

import h3
import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod

from irl_dist.errors import InputError
from irl_dist.roads import network as module
from irl_dist.roads.network import Network
from irl_dist.roads.regions import road_cells, split_cells
from tests.roads.maps import CROSS, banned, both_ways, degrees, ends, grid, metres, network_of

ARMS = both_ways([(0, 1), (0, 2), (0, 3), (0, 4)])


def test_every_turn_is_legal_unless_banned():
    network = network_of(CROSS, ARMS, banned=[(4, 2)])
    assert banned(network) == {(1, 0, 3)}
    assert network.banned_turns().tolist() == [[4, 2]]
    assert network.turn_to[network.turn_start[4] : network.turn_start[5]].tolist() == [0, 1, 3]
    nodes = ends(network)
    assert network.u_turn.tolist() == [
        nodes[a] == nodes[b][::-1] for a, b in zip(network.turn_from, network.turn_to, strict=True)
    ]


def test_the_reverse_of_a_road_is_its_own_street_and_not_a_parallel_one():
    paths = [(1, 0, 2), (1, 3, 2), (2, 3, 1), (2, 0, 1), (2, 4, 1), (1, 3, 4, 1), (1, 4, 3, 1)]
    assert network_of(CROSS, paths).reverse.tolist() == [3, 2, 1, 0, -1, 6, 5]


def test_a_midpoint_lies_half_way_along_the_road():
    network = network_of({1: (0, 0), 2: (100, 0), 3: (100, 300)}, [(1, 2, 3), (3, 3)])
    assert np.column_stack(metres(network.mid_lon, network.mid_lat)) == pytest.approx(
        np.array([[100, 100], [100, 300]]), abs=0.01
    )
    assert network.length_m == pytest.approx([400, 0.1], abs=0.01)


@pytest.mark.parametrize(("lon", "lat"), [(24.9, 65.0), (104.0, 1.0), (179.9, -17.0)])
def test_lengths_are_true_over_400_km(lon, lat):
    rng, earth = np.random.default_rng(0), Geod(ellps="WGS84")
    start = earth.fwd(np.full(200, lon), np.full(200, lat), rng.uniform(0, 360, 200), rng.uniform(0, 2e5, 200))
    end = earth.fwd(*start[:2], rng.uniform(0, 360, 200), np.full(200, 500))
    lons, lats = (np.column_stack([start[axis], end[axis]]).ravel() for axis in (0, 1))
    attributes = network_of(CROSS, [(0, 1)] * 200).attributes
    assert Network.from_lines(attributes, lons, lats, np.arange(0, 401, 2)).length_m == pytest.approx(500, rel=2e-4)


def test_one_point_is_projected_as_many_are():
    network = network_of(CROSS, ARMS)
    x, y = network.project(network.lon[:1], network.lat[:1])
    assert (x.tolist(), y.tolist()) == ([network.x[0]], [network.y[0]])


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4), st.booleans()), min_size=1, max_size=12))
def test_the_core_is_the_largest_set_of_roads_that_reach_each_other(roads):
    network = network_of(CROSS, [road[:2] for road in roads])
    allowed = np.array([road[2] for road in roads])
    reach = np.array([[one[1] == other[0] and one[2] and other[2] for other in roads] for one in roads])
    for _ in roads:
        reach |= reach @ reach
    core = network.strong_core(allowed)
    assert core.sum() == (reach & reach.T).sum(axis=1).max()
    assert reach[np.ix_(core, core)].all()


def test_the_core_leaves_out_islands_and_one_way_roads_off_the_map():
    network = network_of(CROSS, [*both_ways([(0, 1), (0, 2)]), (2, 3), *both_ways([(4, 4)])])
    assert network.core.tolist() == [True] * 4 + [False] * 3


def test_a_network_survives_parquet_and_pickle(tmp_path):
    network = network_of(CROSS, ARMS, banned=[(4, 2)], name=[*"abcdefg", None], lanes=range(8))
    pq.write_table(network.to_table(), tmp_path / "n.parquet", row_group_size=3)
    for copy in (
        Network.from_table(pq.read_table(tmp_path / "n.parquet")),
        pickle.loads(pickle.dumps(network)),
    ):
        for field in dataclasses.fields(Network):
            own, copied = getattr(network, field.name), getattr(copy, field.name)
            if isinstance(own, np.ndarray):
                np.testing.assert_array_equal(copied, own, strict=True)
            else:
                assert copied == own


def test_loading_a_stored_network_imports_nothing_heavy(tmp_path):
    pq.write_table(network_of(CROSS, ARMS).to_table(), tmp_path / "n.parquet")
    script = (
        "import sys, pyarrow.parquet as pq; from irl_dist.roads.network import Network;"
        "Network.from_table(pq.ParquetFile(sys.argv[1]).read()).x;"
        "print({'pandas', 'scipy', 'shapely', 'numba'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path / "n.parquet"], text=True) == "set()\n"


def test_the_fingerprint_changes_with_turns_places_and_names_only():
    networks = [
        network_of(CROSS, ARMS),
        network_of(CROSS, ARMS, banned=[(4, 2)]),
        network_of(CROSS | {1: (-101, 0)}, ARMS),
        network_of(CROSS, ARMS, name=list("abcdefgh")),
    ]
    assert len({network.fingerprint for network in networks}) == 4
    assert network_of(CROSS, ARMS).fingerprint == networks[0].fingerprint


def test_node_ids_that_make_too_many_turns_are_refused(monkeypatch):
    monkeypatch.setattr(module, "MAX_TURNS", 99)
    with pytest.raises(InputError, match="100 turns"):
        network_of(CROSS, [(0, 0)] * 10)


def test_a_road_belongs_to_the_cell_of_its_midpoint():
    places, streets = grid(5, block_m=700)
    middles = [degrees(*np.mean([places[u], places[v]], axis=0)) for u, v in streets]
    cells = [h3.str_to_int(h3.latlng_to_cell(lat, lon, 8)) for lon, lat in middles]
    assert road_cells(network_of(places, streets), 8).tolist() == cells


def test_only_crowded_cells_are_split():
    network = network_of(*grid(20))
    whole, split = road_cells(network, 8), split_cells(network, 8, max_roads=60)
    is_crowded = np.array([Counter(whole.tolist())[cell] > 60 for cell in whole.tolist()])
    assert 0 < is_crowded.mean() < 1
    assert ((split != whole) == is_crowded).all()
    assert max(Counter(split.tolist()).values()) <= 60
