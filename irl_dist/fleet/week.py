"""Finer slots: which days of the week share a slot's hours, as the logs show it.

A Friday night may be twice as busy as a Monday night, in one culture, and a Thursday night in another. Each slot of
the calendar is therefore split wherever its days clearly differ. The slots keep their numbers and still stand for
all of their days; the finer ones are numbered after them.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from irl_dist.arrays import Floats, Ints
from irl_dist.fleet.calendar import EPOCH, Calendar
from irl_dist.settings.training import WEEKDAYS

NOON_HOUR = 12  # Earlier hours take their character from the day before, and later ones from the day after.
MIN_SEARCHES = 20  # in one slot of one date; fewer give no usable mean
CLEAR_Z = 2.0  # standard errors by which two sets of days must differ; a needless split costs only time
MATERIAL_LOG_RATIO = 0.15  # A smaller difference in the mean search is not worth halving the counts for.
# How far the logarithm of one date's mean search strays from its weekday's: with too few pairs of dates to tell,
# and at least.
MIN_PAIRS, USUAL_DAY_NOISE, LEAST_DAY_NOISE = 8, 0.15, 0.05
MEDIAN_CHI_SQUARE = 0.455  # with one degree of freedom


class FinerSlot(NamedTuple):
    slot: int  # of the calendar
    days: tuple[str, ...]


@dataclass(frozen=True)
class FineCalendar(Calendar):
    """`slots` gives a finer slot wherever one applies."""

    finer: tuple[FinerSlot, ...] = ()

    @classmethod
    def over(cls, calendar: Calendar, finer: Any = ()) -> "FineCalendar":
        """`finer` lists mappings with a slot and its days, as `described` does."""
        own = tuple(FinerSlot(one["slot"], tuple(one["days"])) for one in finer)
        return cls(**{field.name: getattr(calendar, field.name) for field in fields(Calendar)}, finer=own)

    def __len__(self) -> int:
        return super().__len__() + len(self.finer)

    @cached_property
    def names(self) -> list[str]:
        coarse = super().names
        return [*coarse, *(f"{coarse[slot]} ({', '.join(days)})" for slot, days in self.finer)]

    @cached_property
    def coarse(self) -> Ints:
        """[slots]: the slot of the plain calendar in which each lies."""
        return np.array([*range(super().__len__()), *(one.slot for one in self.finer)])

    def described(self) -> list[dict[str, Any]]:
        return [{"slot": slot, "days": list(days)} for slot, days in self.finer]

    def slots(self, local_s: Floats) -> Ints:
        slot = super().slots(local_s)
        return self._by_weekday[slot, self.weekday_like(local_s)] if self.finer else slot

    def weekday_like(self, local_s: Floats) -> Ints:
        """The weekday, from 0 for Monday, that each moment is like, or 7 if it is like none.

        Around a holiday that is not the date's own: its eve is like the evening before a weekend.
        """
        day, part = self.day_and_part(local_s)
        weekday = (day + EPOCH.weekday()) % 7
        if not self.holidays:
            return weekday
        later = np.array(self.start_hours)[part] >= NOON_HOUR
        off, beside = self.is_day_off(day), self.is_day_off(day + 2 * later - 1)
        return self._like[weekday, 1 * later, 1 * off, 1 * beside]

    @cached_property
    def _like(self) -> Ints:
        """[weekday, later than noon, a day off, beside a day off]"""
        weekly = [name in self.weekend for name in WEEKDAYS]
        like = np.full((7, 2, 2, 2), 7)
        for weekday, later, off, beside in np.ndindex(like.shape):
            days = [day % 7 for day in range(weekday, weekday + 7) if weekly[day % 7] == off]
            alike = [day for day in days if weekly[(day + 2 * later - 1) % 7] == beside]
            like[weekday, later, off, beside] = [*alike, *days, 7][0]
        return like

    @cached_property
    def _by_weekday(self) -> Ints:
        table = np.repeat(np.arange(super().__len__())[:, None], 8, axis=1)
        for number, (slot, days) in enumerate(self.finer, len(table)):
            table[slot, [WEEKDAYS.index(day) for day in days]] = number
        return table


def split_slots(calendar: Calendar, local_s: Floats, minutes: Floats) -> FineCalendar:
    """Split each slot between days whose searches clearly differ in length, given each one's start and minutes."""
    whole = FineCalendar.over(calendar)
    slot, weekday = calendar.slots(local_s), whole.weekday_like(local_s)
    _, first, sample, sizes = np.unique(
        calendar.day_and_part(local_s)[0] * len(calendar) + slot,
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    usable = (sizes >= MIN_SEARCHES) & (weekday[first] < 7)
    level = np.log(np.maximum(np.bincount(sample, minutes) / sizes, 1e-3))[usable]
    slot, weekday, sizes = slot[first][usable], weekday[first][usable], sizes[usable]
    order = np.argsort(slot * 7 + weekday, kind="stable")
    first, second = (side[np.diff((slot * 7 + weekday)[order]) == 0] for side in (order[:-1], order[1:]))
    between_dates = USUAL_DAY_NOISE**2
    if len(first) >= MIN_PAIRS:
        # Searches are about exponential, so the logarithm of a mean of n has a variance of 1 / n. Medians keep a
        # holiday that nobody listed from hiding every real difference.
        variance = np.median((level[first] - level[second]) ** 2) / MEDIAN_CHI_SQUARE / 2
        between_dates = max(variance - np.median(1 / sizes), LEAST_DAY_NOISE**2)
    precision = 1 / (between_dates + 1 / sizes)
    finer = []
    for one in np.unique(slot).tolist():
        own = slot == one
        if len(groups := _group_days(weekday[own], level[own], precision[own])) > 1:
            finer += [{"slot": one, "days": [WEEKDAYS[day] for day in days]} for days in groups]
    return FineCalendar.over(calendar, finer)


def _group_days(weekday: Ints, level: Floats, precision: Floats) -> list[list[int]]:
    """Join the two closest sets of days, until all that are left differ clearly and materially."""

    def apart(pair: tuple[list[int], list[int]]) -> float:
        rows = [np.isin(weekday, days) for days in pair]
        first, second = (np.average(level[own], weights=precision[own]) for own in rows)
        error = np.sqrt(sum(1 / precision[own].sum() for own in rows))
        return float(abs(first - second) / max(CLEAR_Z * error, MATERIAL_LOG_RATIO))

    groups = [[day] for day in np.unique(weekday).tolist()]
    while len(groups) > 1 and apart(pair := min(combinations(groups, 2), key=apart)) < 1:
        groups = sorted([sorted(pair[0] + pair[1]), *(days for days in groups if days not in pair)])
    return groups
