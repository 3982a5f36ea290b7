import pickle

import numpy as np
import pytest

from irl_dist.fleet.activity import PATIENCE_MIN
from irl_dist.fleet.calendar import Policy
from irl_dist.judging.gains import drive_advised, drive_unadvised, gain_rows
from irl_dist.judging.markets import Markets
from irl_dist.roads.streets import Streets
from irl_dist.traces.fixes import OCCUPIED, VACANT
from tests.fleet.toy import activity_of, network_of, ring


def streets_of(network):
    return Streets.of(network, np.zeros(len(network), int))


def fare(vehicle, start_min, search_min, trip_min, begins, pickup, drop_off, **search):
    search |= {"state": VACANT, "start_min": start_min, "minutes": search_min, "last_road": pickup}
    trip = {"state": OCCUPIED, "start_min": start_min + search_min, "minutes": trip_min, "last_road": drop_off}
    return [
        search | {"vehicle": vehicle, "first_road": begins},
        trip | {"vehicle": vehicle, "first_road": pickup, "fare": trip_min},
    ]


def markets_of(streets, activity, fleet, passes=1.0):
    """Every road takes one minute."""
    ones = np.ones((len(streets.network), 16), np.float32)
    return Markets.of(activity, streets, np.ones(1, bool), ones, passes * ones, Policy(fleet, activity.calendar))


def round_the_ring(rows):
    """Each duty's sums in the closed market."""
    markets = markets_of(streets_of(ring(40)), activity_of(rows), np.ones((40, 16)))
    return markets.by_name["closed"].drive(markets.unadvised, markets.duties, markets.followers(0, 0), 0)


def test_a_cab_takes_a_passenger_makes_their_trip_and_searches_on_from_its_end():
    sums = round_the_ring(fare(0, 600, 5, 10, 0, 4, 20) + fare(0, 615, 7, 12, 20, 26, 0))
    # Each is hailed from the road before theirs: after roads 0 to 3, then 20 to 25.
    assert np.ravel(sums).tolist() == [4 + 6, 2, 22, 22]


def test_a_passenger_at_a_stand_takes_only_a_cab_on_their_own_road():
    assert round_the_ring(fare(0, 600, 5, 10, 0, 4, 20, stop_s=120, after_stop_m=0)).vacant_min.tolist() == [5]


def test_a_passenger_is_taken_once_by_whoever_comes_first():
    # The second cab's own passenger is out of reach, and it is nearer to the first cab's.
    sums = round_the_ring(fare(0, 600, 6, 20, 0, 5, 30) + fare(1, 600, 6, 20, 2, 35, 0))
    assert (sums.pickups.tolist(), sums.vacant_min.tolist()) == ([0, 1], [16, 3])


@pytest.mark.parametrize(("pickup_road", "found"), [(9, 0), (10, 1), (20, 1), (21, 1), (22, 0)])
def test_a_passenger_waits_only_within_the_patience_window(pickup_road, found):
    # The window is minutes 10.5 to 20.5, and road r is in sight from minute r - 1 to r + 1.
    assert PATIENCE_MIN == 10
    assert round_the_ring(fare(0, 600, 15.5, 40, 0, pickup_road, 0)).pickups.sum() == found


@pytest.fixture(scope="module")
def two_loops():
    """From road 0, a busy loop (1, 2, 3) and a quiet one (4, 5, 6), with passengers on 2 and 5.

    Gives the markets and the policy for a share of turns into the busy loop.
    """
    points = [(0, -100), (0, 0), (100, 100), (200, 0), (-100, 100), (-200, 0)]
    streets = streets_of(network_of(points, [(0, 1), (1, 2), (2, 3), (3, 0), (1, 4), (4, 5), (5, 0)]))
    random, rows = np.random.default_rng(0), []
    for cab in range(40):
        now = 300.0
        while now < 1200:
            search_min = random.exponential(10)
            rows += fare(cab, now, search_min, 10, 0, 2 if random.random() < 0.8 else 5, 0)
            now += search_min + 10

    def policy(busy):
        weights = np.select([streets.network.turn_to == 1, streets.network.turn_to == 4], [busy, 1 - busy], 1)
        return np.repeat(weights[:, None], 16, axis=1)

    activity, passes = activity_of(rows), np.where(np.arange(7) < 4, 900.0, 1.0)[:, None]
    return lambda busy: markets_of(streets, activity, policy(busy), passes), lambda busy: Policy(
        policy(busy), activity.calendar
    )


def gains(markets, advice, shares):
    usual = {name: drive_unadvised(markets, name, 5000) for name in markets.by_name}
    advised = {name: drive_advised(markets, name, advice, shares, 5000) for name in markets.by_name}
    return gain_rows(markets, usual, advised, shares, 5000)


def test_passengers_are_added_until_the_fleets_turns_give_the_observed_search_and_in_quiet_on_quiet_roads(two_loops):
    markets = two_loops[0](0.1)
    minutes = {name: np.divide(*np.sum(drive_unadvised(markets, name, 5000)[:2], axis=1)) for name in markets.by_name}
    assert minutes["closed"] > 1.1 * markets.observed_min
    assert [minutes["even"], minutes["quiet"]] == pytest.approx([markets.observed_min] * 2, rel=0.08)
    closed, even, quiet = (np.bincount(market.passengers.road)[[2, 5]] for market in markets.by_name.values())
    assert (even - closed)[0] / (even - closed).sum() == pytest.approx(0.8, abs=0.1)
    assert (quiet - closed)[0] == 0 < (quiet - closed)[1]


def test_advice_that_helps_a_few_cabs_strands_passengers_when_all_follow_it(two_loops):
    markets, policy = two_loops[0](0.3), two_loops[1]
    few, everyone = gains(markets, policy(1), [0.1, 1.0])
    assert (few["cabs"], everyone["cabs"]) == (4, 40)
    assert few["followers"]["gain_by_market"]["closed"] > 0.3 > 0 > everyone["fleet"]["gain_by_market"]["closed"]
    assert few["followers"]["takings_gain_by_market"]["closed"] > 0 > everyone["fleet"]["takings_gain"]
    assert everyone["fleet"]["gain_range"][0] == everyone["fleet"]["gain_by_market"]["quiet"]


def test_following_the_fleets_own_turns_gains_nothing_and_a_market_repeats(two_loops):
    markets, policy = two_loops[0](0.3), two_loops[1]
    (row,) = gains(markets, policy(0.3), [0.5])
    assert abs(row["followers"]["gain"]) < 0.03
    assert gains(pickle.loads(pickle.dumps(markets)), policy(0.3), [0.5]) == [row]
    assert [markets.followers(share, 3).sum() for share in (0, 0.001, 0.1, 1)] == [0, 1, 4, 40]
