from itertools import pairwise

import numpy as np
import pytest

from irl_dist.errors import InputError
from irl_dist.roads.tracing.infer import infer_network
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
    network = infer_network(*drive(fixes, every_s, noise_m))
    found = stretches(network)
    assert set(found) - {None} == set(ROADS)
    assert len(found) <= len(ROADS) + 4  # One false link cuts two roads and adds two.
    assert network.core.all()


def test_a_parked_cab_and_fixes_on_other_continents_add_no_road():
    lon, lat, time_s, track = drive(10_000, 15)
    parked = degrees(*np.random.default_rng(1).normal([[-600], [300]], 8, (2, 5000)))
    lon, lat = np.append(lon, parked[0]), np.append(lat, parked[1])
    lon[[50, 500]], lat[[50, 500]] = (0, 170.85), (0, -38.73)
    network = infer_network(lon, lat, np.append(time_s, np.arange(5000)), np.append(track, np.full(5000, 99)))
    parked_m = np.abs(np.column_stack(metres(network.lon, network.lat)) @ (1, 1j) - (-600 + 300j))
    assert set(stretches(network)) - {None} == set(ROADS)
    assert parked_m.min() > 200


def test_a_street_driven_one_way_only_is_opened_both_ways_so_that_it_is_no_trap():
    x, track = np.tile(np.arange(0.0, 2000, 50), 8), np.arange(8).repeat(40)
    network = infer_network(*degrees(x, x / 3), x / 10, track)
    east, north = metres(network.lon, network.lat)
    assert (len(network), network.core.all()) == (2, True)
    assert north == pytest.approx(east / 3, abs=8)
    assert np.ptp(east) == pytest.approx(1950, abs=150)


@pytest.mark.parametrize("fixes", [0, 1, 30])
def test_too_few_fixes_are_refused(fixes):
    with pytest.raises(InputError, match="--roads"):
        infer_network(*(column[:fixes] for column in drive(1000, 60)))
