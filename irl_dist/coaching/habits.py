"""Finds costly habits, and checks them on days that were not used to find them.

Every kind of habit has one form. In some situation a driver gives an amount (minutes, or occasions) to one of several
options. Their surplus is what they gave it beyond the best drivers' share in the same situations. An option's price is
the minutes that the whole fleet lost per unit of it, less what the best drivers lost on the other options. A habit
costs its surplus times its price, summed over the parts of the day in which that price is positive.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import stdtrit

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.coaching.league import FALSE_ALARMS
from irl_dist.coaching.work import Work
from irl_dist.judging.intervals import ratio

PARTS, PART_H, FIRST_PART_H = 4, 6, 4  # Morning, midday, evening and night, from 04:00.
OTHERS_WEIGHT = 0.01  # beside a best driver's 1, so that the fleet stands in where none of the best has been
MIN_DAYS = 4  # Fewer cannot show that something is a habit.
SURENESS = 0.985  # that one habit is no accident. In San Francisco, nine in ten such last into later days.
MIN_COST_MIN = 1.0  # a shift; less is not worth a driver's attention
MIN_HELD_SHARE = 2 / 3  # of a kind's claims


class Choices(NamedTuple):
    """What drivers chose, for one kind of habit. The arrays have one entry per run and option that it took."""

    run: Ints
    option: Ints
    amount: Floats
    lost_min: Floats
    situation: Ints  # where the choice was made; the part of the day is added to it
    family: Ints  # [options]: only those of one family are alternatives to each other
    prior_amount: float  # An option's price counts for half when it rests on this much.


class Habits(NamedTuple):
    """One entry per habit."""

    driver: Ints
    option: Ints
    parts: Bools  # [habits, PARTS]: when it is costly

    def select(self, chosen: Bools | Ints) -> "Habits":
        return Habits(self.driver[chosen], self.option[chosen], self.parts[chosen])


class Measures(NamedTuple):
    """Habits as they were on some days."""

    own: Floats  # [habits, PARTS]: the driver's amount
    usual: Floats  # [habits, PARTS]: the best drivers', had they been in the same situations
    cost_min: Floats  # [habits, days]
    shifts: Floats  # [habits, days]: how much the driver worked

    @property
    def held(self) -> Bools:
        """Whether the driver did it more than the best, and lost by it."""
        return (self.own.sum(axis=1) > self.usual.sum(axis=1)) & (self.cost_min.sum(axis=1) > 0)

    @property
    def min_per_shift(self) -> Floats:
        return ratio(self.cost_min.sum(axis=1), self.shifts.sum(axis=1))


class HabitCheck(NamedTuple):
    """How the habits of one kind that were found on earlier days fared on later ones."""

    claims: int
    held: int
    claimed_min: float | None  # the mean cost a shift on the earlier days,
    later_min: float | None  # and on the later
    holds: bool


def part_of_day(local_s: Floats) -> Ints:
    return ((local_s // 3600 - FIRST_PART_H) % 24 // PART_H).astype(np.int64)


@dataclass(frozen=True, eq=False)
class Comparison:
    """The drivers' choices on some days, beside the best drivers'."""

    work: Work
    choices: Choices
    days: Bools
    best: Bools  # [drivers]

    @cached_property
    def best_amount(self) -> Floats:
        """[options, PARTS]."""
        return self._by_option(self.choices.amount * self._weight)

    @cached_property
    def price_min(self) -> Floats:
        """[options, PARTS]."""
        choices = self.choices

        def of_others(own: Floats) -> Floats:
            return np.array([np.bincount(choices.family, part) for part in own.T]).T[choices.family] - own

        otherwise = ratio(of_others(self._by_option(choices.lost_min * self._weight)), of_others(self.best_amount))
        amount, lost_min = self._by_option(choices.amount), self._by_option(choices.lost_min)
        return np.nan_to_num((lost_min - amount * otherwise) / (amount + choices.prior_amount))

    def find(self) -> Habits:
        """The habits that cost a driver clearly more than nothing, day after day."""
        costly = self.price_min > 0
        total, squares = np.zeros((2, len(self.best), len(costly)))
        for _, own, usual in self._each_day():
            cost_min = ((own - usual) @ self._costly_prices).toarray()
            total += cost_min
            squares += cost_min**2
        days, shifts = (self._shifts > 0).sum(axis=1)[:, None], self._shifts.sum(axis=1)[:, None]
        error = np.sqrt(np.maximum(days * squares - total**2, 0) / np.maximum(days - 1, 1))
        is_clear = (days >= MIN_DAYS) & (total > stdtrit(days - 1, SURENESS) * error) & (total >= MIN_COST_MIN * shifts)
        driver, option = np.nonzero(is_clear)
        habits = Habits(driver, option, costly[option])
        return habits.select(self.measure(habits).held)

    def measure(self, habits: Habits) -> Measures:
        """Measure habits, whether they were found on these days or on others."""
        amounts = np.zeros((2, len(habits.driver), PARTS))
        cost_min = np.zeros((len(habits.driver), len(self.days)))
        cells = np.repeat(habits.driver, PARTS), (PARTS * habits.option[:, None] + np.arange(PARTS)).ravel()
        for day, *tables in self._each_day() if len(habits.driver) else ():
            own, usual = today = np.array([table[cells].reshape(-1, PARTS) for table in tables]) * habits.parts
            amounts += today
            cost_min[:, day] = ((own - usual) * self.price_min[habits.option]).sum(axis=1)
        return Measures(amounts[0], amounts[1], cost_min, self._shifts[habits.driver])

    @cached_property
    def _shifts(self) -> Floats:
        """[drivers, days]."""
        return self.work.shifts * self.days

    @cached_property
    def _weight(self) -> Floats:
        return np.where(self.best, 1, OTHERS_WEIGHT)[self.work.driver[self.choices.run]]

    @cached_property
    def _part(self) -> Ints:
        return part_of_day(self.work.activity.local_s)[self.choices.run]

    @cached_property
    def _day(self) -> Ints:
        return self.work.activity.day[self.choices.run]

    @cached_property
    def _costly_prices(self) -> csr_array:
        """[options × PARTS, options]."""
        cell = np.arange(self.price_min.size)
        return csr_array(
            (np.maximum(self.price_min, 0).ravel(), (cell, cell // PARTS)), (len(cell), len(cell) // PARTS)
        )

    def _by_option(self, values: Floats) -> Floats:
        cell, cells = PARTS * self.choices.option + self._part, PARTS * len(self.choices.family)
        return np.bincount(cell, values * self.days[self._day], cells).reshape(-1, PARTS).astype(np.float64)

    def _each_day(self) -> Iterator[tuple[int, csr_array, csr_array]]:
        """Each day, with the drivers' own amounts and the usual ones, both [drivers, options × PARTS]."""
        choices, drivers = self.choices, len(self.best)
        driver = self.work.driver[choices.run]
        cell, cells = PARTS * choices.option + self._part, PARTS * len(choices.family)
        situation, situations = PARTS * choices.situation + self._part, PARTS * (choices.situation.max(initial=0) + 1)
        weight = choices.amount * self._weight * self.days[self._day]
        share = np.nan_to_num(ratio(weight, np.bincount(situation, weight)[situation]))
        shares = csr_array((share, (situation, cell)), shape=(situations, cells))
        for day in np.flatnonzero(self.days).tolist():
            rows = np.flatnonzero(self._day == day)
            own = csr_array((choices.amount[rows], (driver[rows], cell[rows])), shape=(drivers, cells))
            met = csr_array((choices.amount[rows], (driver[rows], situation[rows])), shape=(drivers, situations))
            yield day, own, met @ shares


def check_habits(habits: Habits, found: Measures, later: Measures) -> HabitCheck:
    """A kind holds if most of its claims did, and together they cost clearly more than nothing."""
    seen = later.shifts.sum(axis=1) > 0
    if not seen.any():
        return HabitCheck(0, 0, None, None, False)
    # One driver's habits rise and fall together, so a driver's day is one observation.
    cost_min, shifts = np.zeros((2, habits.driver.max() + 1, later.shifts.shape[1]))
    np.add.at(cost_min, habits.driver, later.cost_min)
    shifts[habits.driver] = later.shifts
    costs = cost_min[shifts > 0]
    is_clear = len(costs) > 1 and (
        costs.mean() > stdtrit(len(costs) - 1, 1 - FALSE_ALARMS) * costs.std(ddof=1) / np.sqrt(len(costs))
    )
    claimed_min, later_min = (
        float(np.average(one.min_per_shift[seen], weights=later.shifts[seen].sum(axis=1))) for one in (found, later)
    )
    holds = is_clear and later.held[seen].mean() >= MIN_HELD_SHARE
    return HabitCheck(int(seen.sum()), int(later.held[seen].sum()), claimed_min, later_min, bool(holds))
