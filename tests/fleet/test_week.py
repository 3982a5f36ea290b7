from datetime import date

import numpy as np
import pytest

from irl_dist.fleet.calendar import Calendar
from irl_dist.fleet.week import split_slots
from irl_dist.settings.training import TrainSettings
from tests.fleet.toy import MONDAY_S


def week_with(busy_night, weeks=3, **settings):
    """Searches take ten minutes, but five after 21:00 on one weekday, which is counted from Monday."""
    rng = np.random.default_rng(0)
    local_s = MONDAY_S + rng.uniform(0, weeks * 7 * 86_400, 300_000)
    day, second = np.divmod(local_s - MONDAY_S, 86_400)
    mean_min = np.where((day % 7 == busy_night) & (second >= 21 * 3600), 5, 10)
    return split_slots(Calendar.of("UTC", TrainSettings(**settings)), local_s, rng.exponential(mean_min))


def name_at(calendar, moment):
    return calendar.names[calendar.locate(moment)[0]]


@pytest.mark.parametrize(
    ("night", "weekend", "finer"),
    [
        (4, "sat,sun", ["weekday 21-24 (mon, tue, wed, thu)", "weekday 21-24 (fri)"]),
        (3, "fri,sat", ["weekday 21-24 (mon, tue, wed, sun)", "weekday 21-24 (thu)"]),
        (5, "sat,sun", ["weekend 21-24 (sat)", "weekend 21-24 (sun)"]),
        (None, "sat,sun", []),
    ],
)
@pytest.mark.parametrize("weeks", [1, 3])
def test_a_busy_night_gets_a_slot_of_its_own_in_any_week_and_nothing_else_is_split(night, weekend, finer, weeks):
    assert week_with(night, weeks, weekend=weekend).names[16:] == finer


def test_a_finer_slot_lies_within_the_plain_one_that_released_readers_find():
    fine, plain = week_with(4, holidays="2024-05-01"), Calendar.of("UTC", TrainSettings(holidays="2024-05-01"))
    local_s = MONDAY_S + 3600.0 * np.arange(24 * 70)
    assert fine.slots(local_s).max() == 17
    assert np.array_equal(fine.coarse[fine.slots(local_s)], plain.slots(local_s))
    assert fine.names[:16] == plain.names


def test_the_eve_of_a_holiday_is_like_the_evening_before_a_weekend():
    calendar = week_with(4, holidays=[date(2024, 5, 1), date(2024, 5, 10)])
    assert name_at(calendar, "2024-04-30T22:00") == name_at(calendar, "2024-05-09T22:00") == "weekday 21-24 (fri)"
    assert name_at(calendar, "2024-04-23T22:00") == "weekday 21-24 (mon, tue, wed, thu)"
    assert name_at(calendar, "2024-05-10T22:00") == "weekend 21-24"


def test_the_night_before_a_monday_holiday_is_a_saturday_night_and_the_holidays_own_a_sunday_night():
    calendar = week_with(5, holidays="2024-05-27")
    assert [name_at(calendar, f"2024-05-{day}T22:00")[-5:] for day in (25, 26, 27)] == ["(sat)", "(sat)", "(sun)"]
