from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest

from irl_dist.explaining.area import Area
from irl_dist.explaining.decisions import draw_decisions, latest_days
from irl_dist.explaining.rewards import straightness
from irl_dist.traces.runs import Passes
from tests.roads.maps import both_ways, ends, grid, network_of

# 6 7 8
# 3 4 5
# 0 1 2
PLACES, STREETS = grid(3)
NETWORK = network_of(PLACES, both_ways(STREETS))
ENDS = ends(NETWORK)


def decisions_of(nodes, seconds, stop_s, stop_on, chosen=True, outside=()):
    road = np.array([ENDS.index(pair) for pair in pairwise(nodes)])
    turns = list(zip(NETWORK.turn_from, NETWORK.turn_to, strict=True))
    turn = np.array([*(turns.index(pair) for pair in pairwise(road)), -1])
    passes = Passes(0 * road, np.arange(len(road)), road, turn, np.array(seconds))
    runs = SimpleNamespace(
        passes=np.array([len(road)]), stop_s=np.array([stop_s]), stop_road=np.array([ENDS.index(stop_on)])
    )
    area = Area.of(NETWORK, np.array([pair not in outside for pair in ENDS]))
    batches = [Passes(*(column[half::2] for column in passes)) for half in (1, 0)]
    [drawn] = draw_decisions(area, SimpleNamespace(runs=runs), batches, [np.array([chosen])], 100, seed=0)
    return {
        (*ENDS[area.place[move]], "stop" if area.is_stop[move] else ENDS[area.onward[move]][1]) for move in drawn.move
    }


def test_only_junctions_with_two_ways_on_give_decisions():
    assert decisions_of([0, 1, 2, 5, 4, 7], [20] * 5, 0, (0, 1)) == {(0, 1, 2), (2, 5, 4), (5, 4, 7)}


def test_a_long_stop_is_a_decision_and_a_traffic_light_is_none():
    assert decisions_of([0, 1, 4], [20, 300], 280, (1, 4)) == {(0, 1, 4), (1, 4, "stop")}
    assert decisions_of([0, 1, 4], [20, 90], 70, (1, 4)) == {(0, 1, 4)}


def test_a_junction_gives_decisions_or_none_whatever_the_cab_did_there():
    for onward in (2, 4):
        assert decisions_of([0, 1, onward], [20, 20], 0, (0, 1), outside=[(1, 0)]) == set()
    assert decisions_of([0, 1, 2], [20, 300], 280, (1, 2)) == {(0, 1, 2)}


@pytest.mark.parametrize(
    ("passes", "latest"),
    [([9] * 8, [6, 7]), ([9, 9, 9, 9, 1], [3, 4]), ([9, 0, 9, 0], [2, 3]), ([0, 9, 0], []), ([0, 0], [])],
)
def test_the_latest_days_with_about_a_quarter_of_the_passes_are_held_out(passes, latest):
    day = np.arange(len(passes))
    activity = SimpleNamespace(day=day, days=day, runs=SimpleNamespace(passes=np.array(passes)))
    assert np.flatnonzero(latest_days(activity, day >= 0)).tolist() == latest


def test_a_road_driven_twice_has_its_stop_once():
    found = decisions_of([0, 1, 4, 3, 0, 1, 2], [20, 20, 20, 20, 300, 20], 280, (0, 1))
    assert {one for one in found if one[:2] == (0, 1)} == {(0, 1, 4), (0, 1, "stop")}


def test_searches_outside_the_group_give_nothing():
    assert decisions_of([0, 1, 2], [20, 300], 280, (1, 2), chosen=False) == set()


def test_groups_that_share_searches_each_get_their_own_decisions():
    road = np.array([ENDS.index(pair) for pair in ((0, 1), (2, 5), (5, 4))])
    turn = np.array([np.flatnonzero(NETWORK.turn_from == one)[0] for one in road])
    runs = SimpleNamespace(passes=np.ones(3, int), stop_s=np.zeros(3), stop_road=road)
    passes = Passes(np.arange(3), np.zeros(3, int), road, turn, np.full(3, 20))
    groups, area = np.array([[1, 1, 1], [0, 0, 0], [0, 1, 0]], bool), Area.of(NETWORK, NETWORK.core)
    drawn = draw_decisions(area, SimpleNamespace(runs=runs), [passes], list(groups), 100, seed=0)
    assert [sorted(one.run) for one in drawn] == [[0, 1, 2], [], [1]]
    assert all((area.turn[one.move] == turn[one.run]).all() for one in drawn)


def test_straightness_falls_from_straight_on_to_a_u_turn():
    onward = np.array([ENDS.index((4, node)) for node in (5, 7, 1, 3)])
    found = straightness(NETWORK, np.full(4, ENDS.index((3, 4))), onward)
    np.testing.assert_allclose(found, [0, -0.5, -0.5, -1], atol=1e-3)
