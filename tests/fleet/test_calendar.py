from datetime import datetime

import numpy as np
import pytest

from irl_dist.errors import InputError
from irl_dist.fleet.calendar import Calendar
from irl_dist.settings.training import TrainSettings


def name_at(moment, **settings):
    calendar = Calendar.of("America/Los_Angeles", TrainSettings(**settings))
    return calendar.names[calendar.locate(moment)[0]]


@pytest.mark.parametrize(
    ("moment", "settings", "name"),
    [
        ("2008-06-04T21:00", {}, "weekday 21-24"),
        ("2008-06-07T02:59", {}, "weekend 00-03"),
        ("2008-06-07T04:00Z", {}, "weekday 21-24"),
        ("2008-05-26T12:00", {"holidays": "2008-05-26"}, "weekend 12-15"),
        ("2008-06-06T12:00", {"weekend": "fri,sat"}, "weekend 12-15"),
        ("2008-06-07T05:00", {"slots": "6,18"}, "weekday 18-06"),
    ],
)
def test_a_time_falls_in_its_local_slot(moment, settings, name):
    assert name_at(moment, **settings) == name


def test_slots_follow_the_wall_clock_on_the_night_when_it_changes():
    calendar = Calendar.of("Europe/Helsinki", TrainSettings())
    before = datetime.fromisoformat("2024-03-31T00:59Z").timestamp()
    local_s = calendar.local_s(np.array([before, before + 60]))
    assert (local_s % 86_400 / 60).tolist() == [179, 240]
    assert calendar.slots(local_s).tolist() == [8, 9]


@pytest.mark.parametrize("settings", [{"slots": "6,3"}, {"slots": "24"}, {"holidays": "26/5/2008"}, {"weekend": "sa"}])
def test_a_bad_calendar_setting_is_refused_by_its_flag(settings):
    with pytest.raises(InputError, match=f"--{next(iter(settings))} is"):
        TrainSettings(**settings)


def test_a_time_that_is_not_iso_is_refused():
    with pytest.raises(InputError, match="4/6/2008"):
        name_at("4/6/2008 21:00")
