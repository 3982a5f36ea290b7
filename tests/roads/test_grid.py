import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from irl_dist.roads.grid import build_grid, snap
from tests.roads.maps import both_ways, degrees, network_of


def snapped(network, place, heading=np.nan, allowed=None, radius_m=200):
    allowed = np.ones(len(network), bool) if allowed is None else np.array(allowed)
    x, y = network.project(*degrees(*np.array([place, place], float).T))
    return [found[0] for found in snap(build_grid(network), x, y, [heading] * 2, allowed, radius_m)]


@given(st.integers(0, 2**32), st.sampled_from([30, 400, 1e7]), st.sampled_from([0, 50]))
def test_the_nearest_allowed_road_is_the_one_that_shapely_finds(seed, radius_m, margin_m):
    rng = np.random.default_rng(seed)
    places = dict(enumerate(rng.uniform(0, 2000, (40, 2))))
    network = network_of(places, [tuple(rng.integers(0, 40, rng.integers(2, 5))) for _ in range(15)])
    allowed = np.arange(15) % 3 > 0
    x, y = rng.uniform(-3000, 3000, (2, 200))
    road, offset_m, away_m = snap(build_grid(network, 100.0, float(margin_m)), x, y, x * np.nan, allowed, radius_m)

    lines = shapely.linestrings(network.x, network.y, indices=np.repeat(range(15), np.diff(network.point_start)))
    points = shapely.points(x, y)
    true_m = shapely.distance(points[:, None], lines[allowed]).min(axis=1)
    found = road >= 0
    assert (found == (true_m <= radius_m)).all()
    assert allowed[road[found]].all()
    assert away_m[found] == pytest.approx(true_m[found], abs=0.11)
    on_road = shapely.line_interpolate_point(lines[road[found]], offset_m[found])
    assert shapely.distance(on_road, points[found]) == pytest.approx(away_m[found], abs=0.01)


def test_the_heading_picks_the_direction_and_otherwise_the_side_does():
    street = network_of({0: (0, 0), 1: (300, 0)}, both_ways([(0, 1)]))
    assert snapped(street, (100, 5), heading=80) == pytest.approx([0, 100, 5], abs=0.05)
    assert snapped(street, (100, -5), heading=260) == pytest.approx([1, 200, 5], abs=0.05)
    assert [snapped(street, (100, side))[0] for side in (-5, 5)] == [0, 1]


def test_the_heading_picks_the_far_carriageway_but_not_the_next_street():
    def eastbound(apart_m):
        places = {0: (300, 0), 1: (0, 0), 2: (0, apart_m), 3: (300, apart_m)}
        return snapped(network_of(places, [(0, 1), (2, 3)]), (150, 2), heading=90)[0]

    assert (eastbound(25), eastbound(120)) == (1, 0)


def test_a_point_that_is_no_number_or_far_away_has_no_road():
    street = network_of({0: (0, 0), 1: (300, 0)}, [(0, 1)])
    x = np.array([np.nan, np.inf, 1e7, 800])
    road, _, away_m = snap(build_grid(street), x, np.zeros(4), np.zeros(4), np.ones(1, bool), 100)
    assert (road == -1).all()
    assert np.isinf(away_m).all()


def test_roads_far_apart_share_a_small_table():
    places = {0: (0, 0), 1: (100, 0), 2: (600_000, 400_000), 3: (600_100, 400_000)}
    network = network_of(places, [(0, 1), (2, 3)])
    assert build_grid(network).cell_start.nbytes < 40e6
    assert [snapped(network, place)[0] for place in ((50, 9), (600_050, 400_009))] == [0, 1]
