import numpy as np
import pytest

from irl_dist.advice.routes import Guide, find_routes
from irl_dist.fleet.counts import Counts
from irl_dist.learning.demand import fleet_turns, observed_demand
from irl_dist.roads.partition import whole_city
from irl_dist.roads.streets import Streets
from tests.fleet.toy import network_of

POINTS = [(0, 0), (200, 0), (200, 200), (0, 200), (400, 0), (400, 200), (600, 0), (800, 0)]
# A block (0-3), a larger one beside it (4-6), and a one-way road off the map (7, 8).
NETWORK = network_of(POINTS, [(0, 1), (1, 2), (2, 3), (3, 0), (1, 4), (4, 5), (5, 2), (4, 6), (6, 7)])


def streets_with(avoided=()):
    return Streets.of(NETWORK, np.zeros(9, np.uint64), np.isin(np.arange(9), avoided))


def turns_taken(streets):
    counts = Counts.zeros(9, len(NETWORK.turn_to), 2)
    counts.turns[:] = 50
    policy = fleet_turns(whole_city(streets), counts)
    assert np.bincount(NETWORK.turn_from, policy[:, 0]) == pytest.approx(1)
    return set(zip(NETWORK.turn_from[policy[:, 0] > 0], NETWORK.turn_to[policy[:, 0] > 0], strict=True))


def test_no_turn_leads_into_a_trap_even_if_the_fleet_takes_it():
    assert turns_taken(streets_with()) == {
        (0, 1),
        (0, 4),
        (1, 2),
        (2, 3),
        (3, 0),
        (4, 5),
        (5, 6),
        (6, 2),
        (7, 8),
    }


def test_no_turn_enters_an_avoided_stretch_and_a_cab_inside_is_led_out():
    taken = turns_taken(streets_with([5]))
    assert (0, 4) not in taken
    assert {(4, 5), (5, 6), (6, 2)} <= taken


def test_observed_demand_shrinks_by_twenty_passes_to_the_length_and_then_to_the_day():
    counts = Counts.zeros(9, len(NETWORK.turn_to), 2)
    counts.passes[0], counts.pickups[0], counts.seconds[0] = (60, 20), (6, 2), (3600, 1200)
    minutes, chance = observed_demand(streets_with(), counts)
    all_day = (8 + 20 * 0.05) / 100
    assert chance[0] == pytest.approx([0.1, 0.1])
    assert chance[2, 0] == pytest.approx(0.05 * 0.1 / all_day, rel=1e-3)
    cruising = NETWORK.length_m[0] / 420
    assert minutes[2, 0] == pytest.approx(cruising / ((80 + 20 * cruising) / 100), rel=1e-3)


def route_from(road, chance, seed=0):
    streets = streets_with()
    prefers_small_block = np.where(NETWORK.turn_to == 4, 0.25, 0.75)[:, None]
    policy = streets.as_policy(prefers_small_block)
    guide = Guide.of(NETWORK, streets.advised_turn, np.full((9, 1), 0.5), np.full((9, 1), chance), policy)
    cabs = np.ones(np.size(seed), int)
    routes = find_routes(guide, road * cabs, 0 * cabs, seed * cabs)
    return [tuple(route) for route in np.split(routes.roads, routes.start[1:-1])]


def test_a_route_takes_the_likeliest_turns_up_to_an_even_chance_and_three_roads_at_least():
    assert route_from(3, 0.9) == [(3, 0, 1)]
    assert route_from(3, 0.2) == [(3, 0, 1, 2)]


def test_a_route_steps_back_rather_than_circle():
    (route,) = route_from(3, 0.12)
    assert route[:5] == (3, 0, 4, 5, 6)
    assert len(set(route)) == len(route)


def test_sampled_routes_spread_as_the_policy_says():
    routes = route_from(3, 0.9, seed=np.arange(1, 4001) << 8)
    assert routes.count((3, 0, 4)) / 4000 == pytest.approx(0.25, abs=0.02)
