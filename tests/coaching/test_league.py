from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irl_dist.coaching.coach import split_days
from irl_dist.coaching.habits import FIRST_PART_H, PART_H, PARTS
from irl_dist.coaching.league import check_league, search_standings
from irl_dist.coaching.words import hour_spans
from irl_dist.coaching.work import Work
from irl_dist.traces.runs import Flaw
from tests.fleet.toy import activity_of, ring

DAYS = 9
ALL_DAYS = np.ones(DAYS, bool)


def work_of(cab, day, hour, minutes, drivers=(), **columns):
    columns |= {"vehicle": cab, "start_min": 1440 * day + 60 * hour, "minutes": minutes}
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    activity = activity_of(rows)
    return Work.of(replace(activity, day=day, days=activity.days * DAYS), ring(60), list(drivers))


def fleet(skill_min, seed=0):
    """Each cab has good and bad days. Every fourth cab drove only one."""
    random = np.random.default_rng(seed)
    cab, day, _ = np.indices((len(skill_min), DAYS, 8)).reshape(3, -1)
    cab, day = (part[(cab % 4 > 0) | (day == 0)] for part in (cab, day))
    minutes = (
        20 + skill_min[cab] + random.normal(0, 1, (len(skill_min), DAYS))[cab, day] + random.normal(0, 4, len(cab))
    )
    return work_of(cab, day, np.full(len(cab), 10), minutes)


def test_intervals_hold_the_true_skill_and_shrinking_brings_thin_records_nearer_to_it():
    skill_min = np.random.default_rng(1).normal(0, 1.2, 100)
    table = search_standings(fleet(skill_min), ALL_DAYS)
    error, unshrunk_error = (np.abs(one - skill_min + skill_min.mean()) for one in (table.mean, table.measured))
    assert 0.9 <= np.mean(error < table.reach) < 0.995
    assert error[::4].mean() < 0.75 * unshrunk_error[::4].mean()
    assert table.reach[::4].min() > table.reach[1::4].max()


@pytest.mark.parametrize(("spread_min", "holds"), [(0, False), (1.5, True)])
def test_a_ranking_passes_its_check_only_if_skill_is_real(spread_min, holds):
    work = fleet(np.linspace(-spread_min, spread_min, 40))
    assert check_league(*(search_standings(work, days) for days in split_days(ALL_DAYS))).holds == holds


def test_slow_hours_and_slow_districts_do_not_pass_for_poor_skill():
    random = np.random.default_rng(0)
    cab, day, _ = np.indices((12, DAYS, 20)).reshape(3, -1)
    night, suburb = (random.random(len(cab)) < np.where(cab % 3 == own, 0.8, 0.2) for own in (0, 1))
    minutes = 10 + 10 * night + 10 * suburb + random.normal(0, 1, len(cab))
    table = search_standings(work_of(cab, day, 10 + 12 * night, minutes, first_road=30 * suburb), ALL_DAYS)
    assert np.abs(table.measured).max() < 0.8


def test_silent_waits_count_but_depots_and_nights_at_home_do_not():
    flaw = np.array([Flaw.NONE, Flaw.GAP, Flaw.DEPOT, Flaw.GAP])
    work = work_of(np.arange(4), np.zeros(4, int), np.full(4, 10), np.array([10, 50, 50, 600]), flaw=flaw)
    assert search_standings(work, ALL_DAYS).measured.tolist() == [-20, 20, 0, 0]


def test_a_named_driver_is_followed_from_cab_to_cab_and_a_cab_stands_for_the_unnamed():
    cab, driver, minutes = np.array([[0, 1, 0, 1], [0, 0, 1, -1], [4, 6, 15, 15]])
    work = work_of(cab, np.zeros(4, int), np.full(4, 10), minutes, ["ann", "bob"], driver=driver)
    measured = search_standings(work, ALL_DAYS).measured
    assert dict(zip(work.names, measured, strict=True)) == {"ann": -5, "bob": 5, "cab00": 0, "cab01": 5}


@given(st.lists(st.booleans(), min_size=PARTS, max_size=PARTS).filter(any))
def test_the_hours_that_are_told_are_those_of_the_habit(parts):
    told = [
        (first + hour) % 24 for first, last in hour_spans(np.array(parts)) for hour in range((last - first) % 24 or 24)
    ]
    assert sorted(told) == [hour for hour in range(24) if parts[(hour - FIRST_PART_H) % 24 // PART_H]]
