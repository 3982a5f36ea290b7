from dataclasses import replace

import numpy as np
import pytest

from irl_dist.coaching.choices import where_to_stand, whether_to_queue
from irl_dist.coaching.coach import coach
from irl_dist.coaching.words import describe_tips
from irl_dist.coaching.work import Work
from irl_dist.fleet.queues import Queue
from irl_dist.traces.fixes import OCCUPIED
from tests.fleet.toy import activity_of, ring

CABS, DAYS, JOBS, RIDE_MIN, STAND_MIN = 18, 12, 10, 10, 12
STANDERS = [15, 16, 17]


def fleet(stands, fare_at_stand=10.0, seed=0):
    """A job every half hour. `stands` gives, for cabs and days, the chance that a job begins with a stop on road 0."""
    random, network, rows = np.random.default_rng(seed), ring(60), []
    x, y = network.project(network.mid_lon, network.mid_lat)
    for cab, day, job in np.ndindex(CABS, DAYS, JOBS):
        stood = random.random() < stands(cab, day)
        start_min, minutes = 1440 * day + 600 + 30 * job, random.uniform(2, 6) + STAND_MIN * stood
        stop = {"stop_s": 60 * STAND_MIN * stood, "stop_x": x[0], "stop_y": y[0], "after_stop_m": 0}
        rows.append({"vehicle": cab, "start_min": start_min, "minutes": minutes, **stop})
        ride = {"state": OCCUPIED, "fare": fare_at_stand if stood else 10.0}
        rows.append({"vehicle": cab, "start_min": start_min + minutes, "minutes": RIDE_MIN, **ride})
    activity = activity_of(rows)
    day = np.array([row["start_min"] // 1440 for row in rows], int)
    return Work.of(replace(activity, day=day, days=activity.days * DAYS), network, [])


def standing(work):
    return coach(work, where_to_stand(work, np.zeros(0, int), []), np.ones(DAYS, bool))


def always(cab, _):
    return 0.5 if cab in STANDERS else 0.03


def test_a_lasting_habit_is_found_with_its_cost_and_pinned_on_nobody_else():
    tips = [standing(fleet(always, seed=seed)).tips for seed in range(5)]
    assert all(one.habits.driver.tolist() == STANDERS for one in tips)
    jobs_per_shift = 480 / (4 + RIDE_MIN + 0.5 * STAND_MIN)
    cost_min = np.mean([one.cost_min for one in tips])
    assert cost_min == pytest.approx(0.47 * jobs_per_shift * STAND_MIN, rel=0.2)


def test_a_habit_that_did_not_last_into_the_later_days_is_not_told():
    coached = standing(fleet(lambda cab, day: always(cab, day) if day < 8 else 0.03))
    assert coached.check.claims >= len(STANDERS)
    assert not coached.check.holds
    assert not len(coached.tips.cost_min)


def test_standing_is_no_fault_where_the_fares_repay_it():
    assert not len(standing(fleet(always, fare_at_stand=25.0)).tips.cost_min)


def test_drivers_who_differ_only_by_luck_are_hardly_ever_told_anything():
    told = [len(standing(fleet(lambda *_: 0.2, seed=seed)).tips.cost_min) for seed in range(20)]
    assert sum(told) <= 0.01 * CABS * len(told)


@pytest.mark.parametrize(("fare", "advice"), [(10.0, "leave"), (40.0, "join")])
def test_at_a_queue_the_advice_goes_by_takings(fare, advice):
    """The three odd cabs do what does not pay."""
    work = fleet(lambda cab, _: 0.7 if (cab in STANDERS) == (advice == "leave") else 0.2, fare, seed=1)
    waits = np.flatnonzero(work.is_wait)
    stayed = work.activity.runs.stop_s[waits] > 0
    kind = whether_to_queue(work, waits, [Queue(2400 + 0j, 2400 + 0j, stayed, stayed & False, ~stayed)])
    told = list(describe_tips(work, kind, coach(work, kind, np.ones(DAYS, bool)).tips, np.zeros(60)))
    by_luck = [driver for driver, _, _ in told if driver not in STANDERS]
    assert len(told) - len(by_luck) == len(STANDERS)
    assert len(by_luck) <= 1
    assert all(f"{advice} the queue" in tip["title"] and tip["hours"] == [[10, 16]] for _, _, tip in told)
