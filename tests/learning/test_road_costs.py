from datetime import date

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from irl_dist.fleet.activity import Activity, NamedRuns
from irl_dist.fleet.calendar import Calendar
from irl_dist.learning import road_costs as learn
from irl_dist.learning.road_costs import learn_road_costs, rank_trips
from irl_dist.settings.training import TrainSettings
from irl_dist.traces.fixes import OCCUPIED
from irl_dist.traces.runs import Passes, Runs
from tests.roads.maps import both_ways, grid, network_of

MONDAY_S = 4 * 86_400
NIGHT, RUSH = 2, 17
PLACES, STREETS = grid(10, block_m=200)
NETWORK = network_of(PLACES, both_ways(STREETS))
TRUE_S = np.where(np.random.default_rng(1).random(len(NETWORK)) < 0.25, 80.0, 20.0)


def graph_of(road_cost):
    return csr_array((road_cost, (NETWORK.tail, NETWORK.head)))


def cheapest_roads(road_cost, pairs):
    """Roads between pairs of junctions, found without the product's router."""
    before = dijkstra(graph_of(road_cost), return_predecessors=True)[1]
    road_at = graph_of(np.arange(len(NETWORK))).toarray()
    for origin, node in pairs:
        roads = []
        while node != origin:
            roads.insert(0, road_at[before[origin, node], node])
            node = before[origin, node]
        yield np.array(roads)


def draw_pairs(rng, count):
    return [rng.choice(len(PLACES), 2, replace=False) for _ in range(count)]


def drive(drivers):
    """Fifty trips each, by drivers who each have their own idea of the roads."""
    rng = np.random.default_rng(0)
    ideas = rng.uniform(1, 3, (drivers, len(NETWORK)))
    return [way for idea in ideas for way in cheapest_roads(idea, draw_pairs(rng, 50))]


def logged(ways, seconds, hour=NIGHT):
    """The activity and passes of trips that took these seconds on their roads."""
    count, sizes = len(ways), np.array([len(way) for way in ways])
    runs = Runs(*np.zeros((len(Runs._fields), count), np.int32))._replace(
        state=np.full(count, OCCUPIED),
        start_s=MONDAY_S + 3600.0 * np.broadcast_to(hour, count),
        seconds=np.array([one.sum() for one in seconds]),
        first_road=np.array([way[0] for way in ways]),
        last_road=np.array([way[-1] for way in ways]),
        passes=sizes,
    )
    run, step = np.repeat(np.arange(count), sizes), np.concatenate([np.arange(size) for size in sizes])
    turn = np.where(step == sizes[run] - 1, -1, 0)
    activity = Activity.of([NamedRuns(date(1970, 1, 5), runs, ["cab"], [])], Calendar.of("UTC", TrainSettings()))
    return activity, [Passes(run, step, np.concatenate(ways), turn, np.concatenate(seconds))]


@pytest.fixture(scope="module")
def ways():
    return drive(80)


@pytest.fixture(scope="module")
def blurred(ways):
    """Only each trip's whole time is known, as when fixes are far apart."""
    return logged(ways, [np.full(len(way), TRUE_S[way].mean()) for way in ways])


def true_seconds(road_cost):
    pairs = draw_pairs(np.random.default_rng(2), 1000)
    return np.mean([TRUE_S[way].sum() for way in cheapest_roads(road_cost, pairs)])


def test_the_factors_find_slow_roads_that_blurred_times_hide(blurred):
    costs = learn_road_costs(*blurred, NETWORK)
    assert costs.is_learned
    assert np.corrcoef(costs.factor, TRUE_S)[0, 1] > 0.6
    assert true_seconds(costs.all_day_min * costs.factor) < true_seconds(costs.all_day_min)
    assert true_seconds(costs.cost(None)) < 0.8 * true_seconds(NETWORK.length_m)


def test_minutes_follow_the_true_times_of_each_slot(ways):
    hour = np.where(np.arange(len(ways)) % 2, NIGHT, RUSH)
    slowing = np.where(hour == RUSH, 2, 1)
    activity, passes = logged(ways, [TRUE_S[way] * slow for way, slow in zip(ways, slowing, strict=True)], hour)
    costs = learn_road_costs(activity, passes, NETWORK)
    for trip in (0, 1):
        error = 60 * costs.minutes(activity.slot[trip]) / (slowing[trip] * TRUE_S) - 1
        assert np.median(np.abs(error)) < 0.05


def test_a_trip_is_not_slow_for_being_long_or_in_the_rush(ways):
    rng = np.random.default_rng(3)
    hour, dawdles = rng.choice([NIGHT, RUSH], len(ways)), rng.random(len(ways)) < 0.25
    pace_s = 20.0 * np.where(hour == RUSH, 4, 1) * np.where(dawdles, 3, 1)
    activity, _ = logged(ways, [np.full(len(way), pace) for way, pace in zip(ways, pace_s, strict=True)], hour)
    rank = rank_trips(activity, NETWORK, activity.is_trip).rank
    assert np.mean(rank[dawdles & (rank > 0)] == 3) > 0.99
    for group in (hour == RUSH, activity.runs.passes > 9):
        assert 0.2 < np.mean(rank[group & (rank > 0)] == 1) < 0.45


def test_pruning_sets_a_share_of_the_trips_aside(ways, blurred):
    ranked = rank_trips(blurred[0], NETWORK, blurred[0].is_trip).rank > 0
    kept = learn_road_costs(*blurred, NETWORK).ranked_trips.sum() / blurred[0].runs.passes[ranked].sum()
    assert 0.9 < kept < 0.98


def test_a_large_fleet_is_sampled_the_same_way_in_any_batches(blurred, monkeypatch):
    monkeypatch.setattr(learn, "RANKED_PASSES", 8000)
    activity, (passes,) = blurred
    halves = [Passes(*(column[part] for column in passes)) for part in (slice(9001, None), slice(9001))]
    whole, split = (learn_road_costs(activity, iter(given), NETWORK) for given in ([passes], halves))
    assert 6000 < whole.ranked_trips.sum() < 9000
    assert all(np.array_equal(*pair) for pair in zip(whole, split, strict=True))


def assert_mean_times(costs):
    assert not costs.is_learned
    assert np.array_equal(costs.cost(None), costs.all_day_min)
    assert (costs.slot_min > 0).all()


def test_a_few_trips_give_mean_times(ways):
    assert_mean_times(learn_road_costs(*logged(ways[:20], [TRUE_S[way] for way in ways[:20]]), NETWORK))


def test_no_passes_at_all_give_positive_times(blurred):
    assert_mean_times(learn_road_costs(blurred[0], [], NETWORK))


@pytest.mark.parametrize("spread", [0, 1], ids=["equal times", "unequal times"])
def test_trips_that_all_took_one_way_give_mean_times(ways, spread):
    way = max(ways, key=len)
    seconds = [TRUE_S[way] * (1 + spread * luck) for luck in np.random.default_rng(4).random(600)]
    assert_mean_times(learn_road_costs(*logged([way] * 600, seconds), NETWORK))
