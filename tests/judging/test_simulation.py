import numpy as np
import pytest
from irl_dist.planning.circling import Laps, add_laps
from irl_dist.planning.simulation import Starts, World, simulate

from irl_dist.judging.lone_cab import ordering
from tests.fleet.toy import network_of, ring

START = Starts(np.array([0]), np.array([0]))


def world_of(network, minutes, chance):
    each = np.ones((len(network), 1))
    return World.of(network, minutes * each, chance * each, np.ones((len(network.turn_to), 1)))


def test_on_a_long_ring_the_search_time_is_geometric():
    network = ring(40)
    outcome = simulate(world_of(network, 0.5, 0.2), START, 200_000)
    assert outcome.minutes[0] == pytest.approx(0.5 / 0.2, rel=0.01)
    assert outcome.length_m[0] == pytest.approx(network.length_m.mean() / 0.2, rel=0.01)


def test_a_road_driven_two_minutes_ago_gives_two_fifths_of_its_chance():
    unlucky = np.cumprod([1, *[0.8] * 4, *[1 - 0.2 * 2 / 5] * 115])
    assert simulate(world_of(ring(4), 0.5, 0.2), START, 200_000).minutes[0] == pytest.approx(
        0.5 * unlucky.sum(), rel=0.01
    )


def test_a_search_with_no_passengers_or_no_way_on_takes_an_hour():
    dead_end = network_of([(0, 0), (100, 0), (200, 0)], [(0, 1), (1, 2)])
    for network in (ring(7), dead_end):
        assert simulate(world_of(network, 0.7, 0.0), START, 10).minutes[0] == 60


def test_laps_are_blamed_on_a_short_ring_and_not_on_a_long_one():
    short, long = Laps.zeros(4, 4, 1), Laps.zeros(40, 40, 1)
    add_laps(short, world_of(ring(4), 0.5, 0.1), START, 1000, seed=0)
    add_laps(long, world_of(ring(40), 0.5, 0.1), START, 1000, seed=0)
    assert short.stale[0, 0] == pytest.approx(0.6 * (short.passes[0, 0] - 1000), rel=1e-3)
    assert short.blame.sum() == pytest.approx(4 * 0.1 * short.stale.sum(), rel=1e-3)
    assert not long.stale.any()
    assert not long.blame.any()


def test_turns_are_taken_by_their_probabilities_and_a_closed_one_never():
    star = network_of(
        [(0, 0), (100, 0), *[(200, 50 * arm) for arm in range(5)]], [(0, 1), *[(1, to) for to in range(2, 7)]]
    )
    shares = np.array([0, 0.5, 0, 0.2, 0.3])
    world = World.of(star, np.ones((6, 1)), np.zeros((6, 1)), shares[:, None])
    laps = Laps.zeros(6, 5, 1)
    add_laps(laps, world, START, 100_000, seed=0)
    assert laps.turns[0] / 100_000 == pytest.approx(shares, rel=0.02)


def test_the_ordering_counts_pairs_and_gives_a_constant_reward_one_half():
    ranks = np.array([1, 1, 0, 2, 2])
    assert ordering(np.array([3.0, 1, 9, 2, 0]), ranks)["share_in_order"] == 0.75
    assert ordering(np.ones(5), ranks) == {"share_in_order": 0.5, "z": 0, "demonstrators": 4}
