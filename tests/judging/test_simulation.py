import numpy as np
import pytest

from irl_dist.judging.intervals import ordering
from irl_dist.judging.simulation import Starts, World, simulate
from irl_dist.planning.sampling import draw_turn, uniform
from tests.fleet.toy import network_of, ring

START = Starts(*np.zeros((3, 1), int))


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


def test_turns_are_drawn_by_their_probabilities_and_a_closed_one_never():
    start, shares = np.array([0, 5, 5]), np.array([0, 0.5, 0, 0.2, 0.3])
    drawn = [draw_turn(start, shares, 0, uniform(counter)) for counter in range(20_000)]
    assert np.bincount(drawn) / 20_000 == pytest.approx(shares, rel=0.04)
    assert draw_turn(start, shares, 1, 0.5) == -1


def test_the_ordering_counts_pairs_and_gives_a_constant_reward_one_half():
    ranks = np.array([1, 1, 0, 2, 2])
    assert ordering(np.array([3.0, 1, 9, 2, 0]), ranks)["share_in_order"] == 0.75
    assert ordering(np.ones(5), ranks) == {"share_in_order": 0.5, "z": 0, "demonstrators": 4}
