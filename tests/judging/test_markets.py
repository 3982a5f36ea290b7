import pickle

import numpy as np
import pytest

from irl_dist.fleet.activity import PATIENCE_MIN, Activity
from irl_dist.judging.replay import Replay
from irl_dist.roads.streets import Streets
from irl_dist.traces.fixes import OCCUPIED, VACANT
from tests.fleet.toy import activity_of, network_of, ring


def streets_of(network):
    return Streets.of(network, np.zeros(len(network), int))


def fare(vehicle, start_min, search_min, trip_min, begins, pickup, drop_off):
    search = {"state": VACANT, "start_min": start_min, "minutes": search_min, "last_road": pickup}
    trip = {
        "state": OCCUPIED,
        "start_min": start_min + search_min,
        "minutes": trip_min,
        "last_road": drop_off,
    }
    return [
        search | {"vehicle": vehicle, "first_road": begins},
        trip | {"vehicle": vehicle, "first_road": pickup},
    ]


def replay_of(streets, activity: Activity):
    """Every road takes one minute."""
    return Replay.of(activity, streets, np.ones(1, bool), np.ones((len(streets.network), 16)))


def share_served(replay, takings):
    return takings.pickups.sum() / len(replay.passengers.trip_min)


def round_the_ring(rows, adoption=0):
    streets, only_way = streets_of(ring(40)), np.ones((40, 16))
    return replay_of(streets, activity_of(rows)).run(streets, only_way, only_way, adoption)


def test_a_cab_takes_a_passenger_makes_their_trip_and_searches_on_from_its_end():
    takings = round_the_ring(fare(0, 600, 5, 10, 0, 4, 20) + fare(0, 615, 7, 10, 20, 26, 0))
    # Each is hailed from the road before theirs: after roads 0 to 3, then 20 to 25.
    assert takings.pickups.tolist() == [[2], [0]]
    assert takings.minutes_per_pickup() == pytest.approx((4 + 6) / 2)


def test_a_passenger_is_taken_once_by_whoever_comes_first():
    # The second cab's own passenger is out of reach, and it is nearer to the first cab's.
    streets, only_way = streets_of(ring(40)), np.ones((40, 16))
    replay = replay_of(streets, activity_of(fare(0, 600, 6, 20, 0, 5, 30) + fare(1, 600, 6, 20, 2, 35, 0)))
    vacant_min, pickups = replay.drive(streets, only_way, only_way, replay.followers(0), 0)
    assert pickups.tolist() == [0, 1]
    assert vacant_min.tolist() == [16, 3]
    assert share_served(replay, replay.run(streets, only_way, only_way, 0)) == 0.5


@pytest.mark.parametrize(("pickup_road", "found"), [(9, 0), (10, 1), (20, 1), (21, 1), (22, 0)])
def test_a_passenger_waits_only_within_the_patience_window(pickup_road, found):
    # The window is minutes 10.5 to 20.5, and road r is in sight from minute r - 1 to r + 1.
    assert PATIENCE_MIN == 10
    assert round_the_ring(fare(0, 600, 15.5, 40, 0, pickup_road, 0)).pickups.sum() == found


@pytest.fixture(scope="module")
def two_loops():
    """From road 0, a busy loop (1, 2, 3) and a quiet one (4, 5, 6), with passengers on 2 and 5."""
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

    return streets, replay_of(streets, activity_of(rows)), policy


def test_advice_that_helps_a_few_cabs_strands_passengers_when_all_follow_it(two_loops):
    streets, replay, policy = two_loops
    few, unadvised = (replay.run(streets, policy(0.3), advice, 0.1) for advice in (policy(1), policy(0.3)))
    assert few.minutes_per_pickup(True) < 0.7 * unadvised.minutes_per_pickup(True)
    everyone = replay.run(streets, policy(0.3), policy(1), 1)
    assert share_served(replay, everyone) == pytest.approx(0.8, abs=0.03)
    assert everyone.minutes_per_pickup() > 1.2 * unadvised.minutes_per_pickup()


def test_following_the_fleets_own_turns_changes_nothing_and_a_replay_repeats(two_loops):
    streets, replay, policy = two_loops
    nobody = replay.run(streets, policy(0.5), policy(1), 0)
    half = pickle.loads(pickle.dumps(replay)).run(streets, policy(0.5), policy(0.5), 0.5)
    assert half.minutes_per_pickup() == pytest.approx(nobody.minutes_per_pickup(), rel=1e-12)
    assert np.isnan(nobody.minutes_per_pickup(True))
    assert [replay.followers(share).sum() for share in (0, 0.001, 0.1, 1)] == [0, 1, 4, 40]
