from datetime import date, timedelta

import numpy as np
import pytest

from irl_dist.fleet.calendar import Calendar
from irl_dist.settings.training import TrainSettings
from irl_dist.training.screening import Figures, Screen

MONDAY = date(2024, 3, 4)
WEEK = [1000] * 5 + [500] * 2
SOUND = Figures(1000, match_rate=0.98, occupied_share=0.45, flag=0.03, sound_cabs=1.0, fits_roads=True)


def day(number):
    return MONDAY + timedelta(days=number)


def screen(last=None, holidays=(), trusts_flag=False, **columns):
    rows = [SOUND._replace(**dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True)]
    figures = {day(number): row for number, row in enumerate(rows) if last is None or number <= last}
    return Screen(figures, Calendar.of("UTC", TrainSettings(holidays=holidays)), trusts_flag)


def refusals(holidays=(), **columns):
    """The numbers of the days that fail on their own night, each with the checks that fail."""
    nights = range(len(next(iter(columns.values()))))
    checks = [screen(last, holidays, **columns).checks(day(last)) for last in nights]
    return {last: names for last in nights if (names := [one.name for one in checks[last] if one.problem])}


def left_out(**options):
    """The numbers of the days that a training on all of them leaves out."""
    judged, days = screen(**options), max(len(one) for one in options.values() if isinstance(one, list))
    return [number for number in range(days) if judged.reason_to_leave_out(day(number))]


def test_quiet_weekends_noise_and_a_scrap_of_a_first_day_all_pass():
    volume = [50, *(np.random.default_rng(0).uniform(0.88, 1.12, 28) * (WEEK * 4))[1:]]
    assert (refusals(volume=volume), left_out(volume=volume)) == ({}, [])


def test_scraps_at_the_logs_edges_are_kept_whatever_their_hours_but_not_if_inverted():
    volume, occupied = [120, *[1000] * 8, 60], [0.8, *[0.45] * 8, 0.01]
    assert left_out(volume=volume, occupied_share=occupied) == []
    assert left_out(volume=volume, flag=[0.03] * 9 + [0.95]) == [9]
    assert screen(volume=volume, occupied_share=occupied).verdict(day(9))["verdict"] == "partial"


@pytest.mark.parametrize("sizes", [[1] * 4 + [3] * 10, [2] * 9 + [1] * 5, [1.6**n for n in range(14)], range(1, 15)])
def test_a_fleet_that_grows_or_shrinks_loses_no_day(sizes):
    assert left_out(volume=[size * volume for size, volume in zip(sizes, WEEK * 2, strict=True)]) == []


def test_a_working_day_as_quiet_as_a_weekend_fails_unless_it_is_a_holiday():
    assert refusals(volume=[*WEEK, 500]) == {7: ["volume"]}
    assert refusals(volume=[*WEEK, 500], holidays="2024-03-11") == {}


def test_a_missing_a_halved_or_a_doubled_day_fails_and_the_next_one_passes():
    volume = [*WEEK, 0, 1000, 500, 1000, 2000, 500]
    assert refusals(volume=volume) == {7: ["present"], 9: ["volume"], 11: ["volume"]}
    assert left_out(volume=[*volume, 500, 1000, 1000]) == [9, 11]


def test_a_halved_friday_is_not_excused_by_a_quiet_saturday():
    assert left_out(volume=[*WEEK, 1000, 1000, 1000, 1000, 500, 500]) == [11]


def test_sundays_that_are_always_far_quieter_than_saturdays_come_to_pass():
    assert set(refusals(volume=([1000] * 6 + [300]) * 5)) == {6, 13}


def test_a_lasting_change_costs_a_few_nights_and_then_all_its_days_count():
    assert set(refusals(volume=WEEK * 3 + [volume // 2 for volume in WEEK * 2])) == {21, 22, 26, 27}
    for name, before, after in [("match_rate", 0.98, 0.8), ("occupied_share", 0.45, 0.2), ("sound_cabs", 1, 0.4)]:
        figures = {name: [before] * 14 + [after] * 7}
        assert refusals(**figures) == {night: [name] for night in range(14, 18)}
        assert left_out(**figures) == []


@pytest.mark.parametrize("bad", [[0, 1, 2], [3, 4, 5], [5, 6], [7, 8, 9], [1, 5, 9]])
@pytest.mark.parametrize(("name", "value"), [("match_rate", 0.7), ("occupied_share", 0.1), ("flag", 0.5)])
def test_a_few_bad_days_are_left_out_wherever_they_lie(bad, name, value):
    assert left_out(**{name: [value if number in bad else getattr(SOUND, name) for number in range(10)]}) == bad


@pytest.mark.parametrize(("name", "value"), [("occupied_share", 0.001), ("fits_roads", False), ("flag", 0.97)])
def test_a_stuck_or_inverted_flag_and_a_lost_map_never_become_normal(name, value):
    figures = {name: [getattr(SOUND, name)] * 4 + [value] * 16}
    assert list(refusals(**figures)) == left_out(**figures) == list(range(4, 20))


def test_a_trusted_flag_is_held_only_to_its_other_days():
    assert left_out(flag=[0.9] * 4 + [0.1] + [0.9] * 4, trusts_flag=True) == [4]


def test_the_verdict_gives_each_figure_with_its_usual_range():
    verdict = screen(volume=[900, 1000, 1100, 1000], occupied_share=[0.5, 0.5, 0.5, 0.3]).verdict(day(3))
    ranges = {one["name"]: (one["low"], one["usual"], one["high"]) for one in verdict["checks"]}
    assert verdict["verdict"] == "abnormal"
    assert ranges["volume"] == pytest.approx((1000 / 1.5, 1000, 1650))
    assert ranges["occupied_share"] == pytest.approx((1 / 3, 0.5, 2 / 3))
