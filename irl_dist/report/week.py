"""The slots that a week passes through. The page holds only those, and is asked by day and hours."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from irl_dist.arrays import Floats, Ints
from irl_dist.fleet.calendar import DAY_S, EPOCH, Calendar
from irl_dist.report.wording import count, days_label, hours_label
from irl_dist.store.edition import Edition


class Week(NamedTuple):
    """Its slots are numbered from 0: the working days' by their hours, and then those of the days off."""

    slots: Ints  # [weekdays from Monday, parts of the day]
    hours: list[str]  # [parts of the day]
    fine: Ints  # [slots]: the column of forecasts and strategies
    plain: Ints  # [slots]: the column of findings
    labels: list[str]  # [slots]
    logged_days: list[str]  # [slots]: the days behind the findings, as "9 working days"
    busiest: int

    @classmethod
    def of(cls, edition: Edition) -> "Week":
        calendar, parts = edition.fine_calendar, len(edition.calendar.start_hours)
        by_day = slots_by_day(calendar)
        used, first, position = np.unique(by_day, return_index=True, return_inverse=True)
        order = np.lexsort((first, calendar.coarse[used]))
        slots, fine = np.argsort(order)[position].reshape(by_day.shape), used[order]
        plain = calendar.coarse[fine]
        hours = [hours_label(name.split()[1]) for name in edition.calendar.names[:parts]]
        labels = [
            f"{days_label(np.nonzero(slots == slot)[0].tolist())}, {hours[one % parts]}"
            for slot, one in enumerate(plain)
        ]
        logged_hours = _logged_hours(edition)[plain]
        days = np.ceil(logged_hours / np.diff(calendar.start_hours, append=calendar.start_hours[0] + 24)[plain % parts])
        logged_days = [
            count(int(number), "working day" if one < parts else "weekend day")
            for number, one in zip(days, plain, strict=True)
        ]
        busiest = int(edition.findings.pickups.sum(axis=0)[plain].argmax())
        return cls(slots, hours, fine, plain, labels, logged_days, busiest)


def slots_by_day(calendar: Calendar) -> Ints:
    """[weekdays from Monday, parts of the day], in a week with no holiday."""
    days = np.arange(7) + 7 - EPOCH.weekday()
    local_s = DAY_S * days[:, None] + 3600.0 * np.array(calendar.start_hours)
    return replace(calendar, holidays=()).slots(local_s.ravel()).reshape(local_s.shape)


def _logged_hours(edition: Edition) -> Floats:
    """[plain slots]"""
    days = np.array([(day - EPOCH).days for day in edition.dates])
    local_s = DAY_S * days[:, None] + 3600.0 * (edition.settings.day_start_hour + np.arange(24))
    return np.bincount(edition.calendar.slots(local_s.ravel()), minlength=len(edition.calendar)).astype(np.float64)
