import numpy as np
import pytest

from irl_dist.judging.baselines import find_hotspots, nearest_hotspot, random_walk
from irl_dist.roads.streets import Streets
from tests.roads.maps import both_ways, grid, network_of


@pytest.fixture(scope="module")
def network():
    places, paths = grid(12)
    return network_of(places, both_ways(paths))


def streets_of(network, avoided=None):
    return Streets.of(network, np.zeros(len(network), int), avoided)


def corner_pickups(network):
    """All in the south-west in slot 0, and in the north-east in slot 4."""
    pickups, along = np.zeros((len(network), 16)), network.mid_lon + network.mid_lat
    pickups[along.argmin(), 0] = pickups[along.argmax(), 4] = 100
    return pickups


def test_a_random_walk_takes_every_turn_alike_but_u_turns(network):
    policy = random_walk(streets_of(network), 2)
    ways_on = np.bincount(network.turn_from, ~network.u_turn)[network.turn_from]
    assert policy[:, 1] == pytest.approx(~network.u_turn / ways_on, abs=1e-5)


def test_hotspots_follow_each_slots_pickups(network):
    pickups = corner_pickups(network)
    hot = find_hotspots(streets_of(network), pickups)
    assert hot[pickups > 0].all()
    assert not (hot[:, 0] & hot[:, 4]).any()
    assert hot.any(axis=0).all()
    assert hot.mean() < 0.05


def test_a_cab_takes_the_fastest_open_way_to_a_hotspot_and_then_the_fleets_turns(network):
    avoided = np.arange(len(network)) % 17 == 5
    streets, pickups = streets_of(network, avoided), corner_pickups(network)
    minutes = np.random.default_rng(0).uniform(0.2, 2, pickups.shape)
    fleet, hot = random_walk(streets, 16), find_hotspots(streets, pickups)[:, 4]
    policy = nearest_hotspot(streets, minutes, pickups, fleet)[:, 4]
    assert policy[hot[network.turn_from]] == pytest.approx(fleet[hot[network.turn_from], 4])

    def minutes_to_hotspot(turns):
        away = np.where(hot, 0, np.inf)
        for _ in range(len(network)):
            leaving, entering = network.turn_from[turns], network.turn_to[turns]
            np.minimum.at(away, leaving, minutes[leaving, 4] + away[entering])
        return away[streets.core]

    assert minutes_to_hotspot(policy > 0) == pytest.approx(minutes_to_hotspot(streets.core[network.turn_to]))
    assert not policy[avoided[network.turn_to] & streets.core[network.turn_from]].any()
