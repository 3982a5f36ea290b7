from datetime import date, timedelta

import numpy as np
import pytest

from irl_dist.fleet.calendar import Calendar
from irl_dist.pipeline.gate import check_day, check_trial
from irl_dist.settings.training import TrainSettings

MONDAY = date(2024, 3, 4)
WEEK = [1000] * 5 + [500] * 2


def refusals(volumes, matched=None, occupied=None, **settings):
    """The numbers of the days that fail, each with the checks that fail."""
    days = [MONDAY + timedelta(days=number) for number in range(len(volumes))]
    shares = zip(matched or [0.98] * len(days), occupied or [0.45] * len(days), strict=True)
    by_day = {
        str(day): {"fixes": fixes, "matched": fixes * on_roads, "occupied": fixes * hired}
        for day, fixes, (on_roads, hired) in zip(days, volumes, shares, strict=True)
        if fixes
    }
    calendar = Calendar.of("UTC", TrainSettings(**settings))
    failed = [[check.name for check in check_day(day, by_day, calendar) if check.problem] for day in days]
    return {number: names for number, names in enumerate(failed) if names}


def version(gain, last_day="2024-03-20", scoring_days=3):
    trial = {"gain": gain, "gain_interval": None, "scoring_days": [""] * scoring_days}
    return {"last_day": last_day, "trial": None if gain is None else trial}


def problems(candidate, current=None, current_gain=None, window_days=28):
    return [check.name for check in check_trial(candidate, current, current_gain, window_days) if check.problem]


def test_quiet_weekends_noise_and_a_scrap_of_a_first_day_all_pass():
    noise = np.random.default_rng(0).uniform(0.88, 1.12, 28)
    assert refusals([50, *(noise * (WEEK * 4))[1:]]) == {}


def test_a_working_day_as_quiet_as_a_weekend_fails_unless_it_is_a_holiday():
    assert refusals([*WEEK, 500]) == {7: ["volume"]}
    assert refusals([*WEEK, 500], holidays="2024-03-11") == {}


def test_a_missing_a_halved_or_a_doubled_day_fails_and_the_next_one_passes():
    assert refusals([*WEEK, 0, 1000, 500, 1000, 2000, 500]) == {7: ["present"], 9: ["volume"], 11: ["volume"]}


def test_sundays_that_are_always_far_quieter_than_saturdays_come_to_pass():
    assert set(refusals(([1000] * 6 + [300]) * 5)) == {6, 13}


def test_a_lasting_change_costs_two_nights_of_each_kind():
    assert set(refusals(WEEK * 3 + [volume // 2 for volume in WEEK * 2])) == {21, 22, 26, 27}
    assert refusals([1000] * 12, matched=[0.98] * 7 + [0.8] * 5) == {7: ["match_rate"], 8: ["match_rate"]}
    assert set(refusals([1000] * 12, occupied=[0.45] * 7 + [0.2] * 5)) == {7, 8}


def test_a_stuck_flag_or_a_lost_map_never_becomes_normal():
    assert set(refusals([1000] * 20, occupied=[0.45] * 7 + [0.001] * 13)) == set(range(7, 20))
    assert set(refusals([1000] * 20, matched=[0.98] * 7 + [0.3] * 13)) == set(range(7, 20))


@pytest.mark.parametrize("gain", [-0.2, 0.0, 0.002])
def test_advice_that_is_no_better_than_the_fleets_fails_even_on_a_first_night(gain):
    assert problems(version(gain)) == ["gain_over_fleet"]


def test_only_a_drop_beyond_noise_fails_and_fewer_scoring_days_are_noisier():
    assert problems(version(0.19), version(0.22)) == []
    assert problems(version(0.16), version(0.22)) == ["gain_against_current"]
    assert problems(version(0.16, scoring_days=1), version(0.22, scoring_days=1)) == []


def test_a_drop_passes_if_the_current_version_dropped_too_or_is_a_week_old():
    assert problems(version(0.12), version(0.22), current_gain=0.22) == ["gain_against_current"]
    assert problems(version(0.12), version(0.22), current_gain=0.13) == []
    assert problems(version(0.12), version(0.22, "2024-03-13")) == []


def test_a_candidate_without_a_trial_fails_only_where_it_could_have_had_one():
    assert problems(version(None)) == problems(version(None), version(None)) == []
    assert problems(version(None), version(0.2)) == ["trial"]
    assert problems(version(None), version(0.2), window_days=3) == []
