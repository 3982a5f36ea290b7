from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from irl_dist.errors import InputError
from irl_dist.fleet.calendar import Policy
from irl_dist.judging.jobs import Jobs
from irl_dist.judging.pilot import compare_pilot, compare_takings, turns_followed
from irl_dist.roads.streets import Streets
from irl_dist.traces.fixes import OCCUPIED
from irl_dist.traces.runs import Passes
from tests.fleet.toy import activity_of, network_of, ring

CABS, DAYS = 20, 10
ADVISED, AFTER = np.arange(CABS) < 8, np.arange(DAYS) >= 5


def pilot(saved_min, seed=0, advised=ADVISED, after=AFTER):
    """The advised cabs were 2 minutes better all along, and work more evenings, which alone got busier."""
    random = np.random.default_rng(seed)
    cab, day, _ = np.indices((CABS, DAYS, 12)).reshape(3, -1)
    evening = random.random(len(cab)) < np.where(ADVISED[cab], 0.8, 0.3)
    minutes = 14 - 2 * ADVISED[cab] - 4 * evening * AFTER[day] - saved_min * ADVISED[cab] * AFTER[day]
    minutes = minutes + random.normal(0, 1, len(cab))
    start_min = 1440 * day + 60 * np.where(evening, 20, 10)
    rows = [{"vehicle": c, "start_min": s, "minutes": m} for c, s, m in zip(cab, start_min, minutes, strict=True)]
    followed = np.array([1 + 2 * ADVISED[cab] * AFTER[day], np.full(len(cab), 4)])
    return compare_pilot(replace(activity_of(rows), day=day), advised, after, followed)


def test_the_planted_effect_is_found_apart_from_skill_and_from_a_change_in_demand():
    result = pilot(saved_min=1)
    low, high = result["minutes_saved_interval"]
    assert 0.6 < low < 1 < high < 1.4
    assert result["gain"] == pytest.approx(1 / (14 - 2 - 4 * 0.8), abs=0.02)
    shares = [
        result[group][period]["turns_followed"] for group in ("advised", "others") for period in ("before", "after")
    ]
    assert shares == [0.25, 0.75, 0.25, 0.25]


def test_with_no_effect_the_interval_seldom_excludes_zero():
    intervals = [pilot(0, seed)["minutes_saved_interval"] for seed in range(30)]
    assert sum(low < 0 < high for low, high in intervals) >= 27


def test_with_no_days_before_it_compares_the_groups_as_they_are():
    result = pilot(saved_min=0, after=np.ones(DAYS, bool))
    assert (result["days_before"], result["advised"]["before"]["minutes"]) == (0, None)
    assert result["minutes_saved"] == pytest.approx(2, abs=0.2)


def test_one_advised_cab_gives_no_interval_and_all_cabs_are_refused():
    assert pilot(1, advised=np.arange(CABS) == 0)["minutes_saved_interval"] is None
    with pytest.raises(InputError, match="List only the advised cabs"):
        pilot(1, advised=np.ones(CABS, bool))


def test_only_turns_with_a_choice_count_as_followed():
    # Road 0 forks into roads 1 and 3, and both lead back to it.
    network = network_of([(0, 0), (0, 99), (99, 50), (-99, 50)], [(0, 1), (1, 2), (2, 0), (1, 3), (3, 0)])
    roads = np.array([0, 1, 2, 0, 3, 4, 0, 1, 2, 0])
    turn_of = {pair: turn for turn, pair in enumerate(zip(network.turn_from, network.turn_to, strict=True))}
    turns = np.array([turn_of[pair] for pair in pairwise(roads)] + [-1])
    advice = np.repeat(np.select([network.turn_to == 1, network.turn_to == 3], [0.7, 0.3], 1)[:, None], 16, 1)
    passes = Passes(np.zeros(10, int), np.arange(10), roads, turns, np.ones(10))
    activity, streets = activity_of([{"start_min": 0, "minutes": 1}]), Streets.of(network, np.zeros(5, int))
    assert turns_followed(activity, streets, [passes], Policy(advice, activity.calendar)).tolist() == [[2], [3]]


@pytest.mark.parametrize(("search_min", "fare", "gain"), [(10, 10, 0), (6, 10, 0.25), (6, 8, 0), (10, 12, 0.2)])
def test_takings_count_shorter_searches_and_smaller_fares_alike(search_min, fare, gain):
    """Unadvised, a search of 10 minutes leads to a ride of 10 minutes that pays 10."""
    rows = []
    for cab, day in np.ndindex(CABS, DAYS):
        minutes, paid = (search_min, fare) if cab < 2 and AFTER[day] else (10, 10)
        ride = {"start_min": 1440 * day + minutes, "minutes": 10, "state": OCCUPIED, "fare": paid}
        rows += [{"vehicle": cab, "start_min": 1440 * day, "minutes": minutes}, {"vehicle": cab, **ride}]
    activity = replace(activity_of(rows), day=np.array([row["start_min"] // 1440 for row in rows]))
    takings = compare_takings(Jobs(activity, ring(4)), np.arange(CABS) < 2, AFTER)
    assert takings["gain"] == pytest.approx(gain, abs=0.01)
    assert takings["per_hour"]["advised"] == pytest.approx({"before": 30, "after": 30 * (1 + gain)})
