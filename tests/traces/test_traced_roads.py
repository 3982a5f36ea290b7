from itertools import pairwise

import numpy as np
import pytest

from irl_dist.errors import InputError
from irl_dist.roads.tracing.sketch import settle_roads, sketch_streets
from irl_dist.traces.fixes import Fixes
from irl_dist.traces.matching import build_matcher, match_fixes
from irl_dist.traces.traced_roads import trace_roads
from tests.roads.maps import both_ways, degrees, drawn, grid, metres

SQUARE, STREETS = grid(5, block_m=180)
# The grid lies askew to the pixels, and has a dead end and two one-way streets.
PLACES = {node: complex(*place) * np.exp(0.5j) for node, place in (SQUARE | {25: (360, -300)}).items()}
WRONG_WAY = [(node + 1, node) for node in range(5, 9)] + [(node, node + 5) for node in range(3, 23, 5)]
ROADS = sorted(set(both_ways([*STREETS, (2, 25)])) - set(WRONG_WAY))


def drive(fixes, every_s, noise_m=6.0, cabs=10):
    """Longitudes, latitudes, times and tracks of cabs that drive at 8 m/s and prefer to go straight on."""
    rng = np.random.default_rng(0)
    time_s = np.arange(fixes // cabs) * float(every_s)
    onward = {(u, v): [w for start, w in ROADS if start == v and w != u] or [u] for u, v in ROADS}
    for (u, v), nodes in onward.items():
        nodes += [w for w in nodes if w - v == v - u] * 2
    places = []
    for _ in range(cabs):
        route = [0, 1]
        for draw in rng.random(int(time_s[-1] * 8 / 150)):
            choices = onward[route[-2], route[-1]]
            route.append(choices[int(draw * len(choices))])
        corners = np.array([PLACES[node] for node in route])
        along_m = np.cumsum(np.abs(np.diff(corners, prepend=corners[0])))
        places.append(np.interp(time_s * 8 + rng.uniform(0, 4 * every_s, len(time_s)), along_m, corners))
    place = np.concatenate(places) + rng.normal(0, noise_m, (fixes, 2)) @ (1, 1j)
    return *degrees(place.real, place.imag), np.tile(time_s, cabs), np.arange(cabs).repeat(len(time_s))


def as_fixes(lon, lat, time_s, track):
    cabs, first = np.unique(track, return_index=True)
    names, state = [f"{cab:03}" for cab in cabs], np.zeros(len(lon), np.int8)
    return Fixes(names, np.append(first, len(lon)), time_s.astype(float), lon, lat, state)


def traced(*columns):
    return trace_roads(as_fixes(*columns))


def with_drives(columns, drives, every_s):
    """The same fixes, and one more cab for each array of places."""
    place, track = np.concatenate(drives), 100 + np.repeat(np.arange(len(drives)), list(map(len, drives)))
    more = *degrees(place.real, place.imag), every_s * np.arange(len(place)), track
    return list(map(np.append, columns, more))


def stretches(network):
    """The true roads along which the network's roads run, and None for each road that follows none."""
    nodes, places = list(PLACES), np.array(list(PLACES.values()))
    found = []
    for road in drawn(network):
        apart_m = np.abs((np.array(road) @ (1, 1j))[:, None] - places)
        passed = list(dict.fromkeys(nodes[row.argmin()] for row in apart_m if row.min() < 70))
        found += list(pairwise(passed)) or [None]
    return found


@pytest.mark.parametrize(
    ("fixes", "every_s", "noise_m"), [(30_000, 1, 4), (10_000, 15, 8), (10_000, 60, 6), (200_000, 20, 12)]
)
def test_a_simulated_city_is_recovered_with_its_one_way_streets(fixes, every_s, noise_m):
    network = traced(*drive(fixes, every_s, noise_m))
    found = stretches(network)
    assert set(found) - {None} == set(ROADS)
    assert len(found) <= len(ROADS) + 4  # One false link cuts two roads and adds two.
    assert network.core.all()


def test_a_parked_cab_and_fixes_on_other_continents_add_no_road():
    lon, lat, time_s, track = drive(10_000, 15)
    parked = degrees(*np.random.default_rng(1).normal([[-600], [300]], 8, (2, 5000)))
    lon, lat = np.append(lon, parked[0]), np.append(lat, parked[1])
    lon[[50, 500]], lat[[50, 500]] = (0, 170.85), (0, -38.73)
    network = traced(lon, lat, np.append(time_s, np.arange(5000)), np.append(track, np.full(5000, 99)))
    parked_m = np.abs(np.column_stack(metres(network.lon, network.lat)) @ (1, 1j) - (-600 + 300j))
    assert set(stretches(network)) - {None} == set(ROADS)
    assert parked_m.min() > 200


def test_a_street_driven_one_way_only_is_opened_both_ways_so_that_it_is_no_trap():
    x, track = np.tile(np.arange(0.0, 2000, 50), 8), np.arange(8).repeat(40)
    network = traced(*degrees(x, x / 3), x / 10, track)
    east, north = metres(network.lon, network.lat)
    assert (len(network), network.core.all()) == (2, True)
    assert north == pytest.approx(east / 3, abs=8)
    assert np.ptp(east) == pytest.approx(1950, abs=150)


def test_a_quiet_highway_with_its_fixes_far_apart_is_traced_without_a_gap():
    onward = (PLACES[4] - PLACES[0]) / 720
    drives = [PLACES[0] + onward * np.arange(from_m, 9000, 1200) for from_m in np.linspace(0, 700, 12)]
    fixes = as_fixes(*with_drives(drive(10_000, 15), drives, 60))
    matched = match_fixes(build_matcher(trace_roads(fixes)), fixes)
    on_highway = matched.fix_pass[10_000:]
    assert (on_highway >= 0).mean() > 0.85
    assert (matched.turn[matched.pass_start[10] :] < 0).sum() == len(drives)


@pytest.mark.parametrize(("passes", "is_opened"), [(5, False), (40, True)])
def test_a_doubtful_direction_is_opened_only_if_many_routes_need_it(passes, is_opened):
    sketch = sketch_streets(*drive(10_000, 15), is_lost=np.zeros(10_000, bool))
    found = set(stretches(settle_roads(sketch, np.where(sketch.is_doubtful, passes, 100))))
    assert found >= set(ROADS)
    assert found & set(WRONG_WAY) == (set(WRONG_WAY) if is_opened else set())


@pytest.mark.parametrize("fixes", [0, 1, 30])
def test_too_few_fixes_are_refused(fixes):
    with pytest.raises(InputError, match="--roads"):
        traced(*(column[:fixes] for column in drive(1000, 60)))
