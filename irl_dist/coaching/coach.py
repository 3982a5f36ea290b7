"""Chooses what each driver is told: only kinds of claim that held on the fleet's own unseen days."""

from typing import NamedTuple

import numpy as np

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.coaching.choices import Kind
from irl_dist.coaching.habits import MIN_HELD_SHARE, Comparison, HabitCheck, Habits, check_habits
from irl_dist.coaching.league import best_third, search_standings
from irl_dist.coaching.work import Work
from irl_dist.judging.intervals import ratio

LATER_SHARE = 1 / 3  # of the days, on which claims are checked


class Tips(NamedTuple):
    """The habits of one kind that may go on a card. Figures are per shift, in the hours when the habit is costly."""

    habits: Habits
    cost_min: Floats  # scaled down by as much as such costs shrank on unseen days
    own: Floats  # [habits, PARTS]
    usual: Floats  # [habits, PARTS]
    instead: Ints  # a better option, or -1


class Coached(NamedTuple):
    tips: Tips
    check: HabitCheck
    instead_check: HabitCheck  # whether the better option stayed the better; it has no minutes


def split_days(days: Bools) -> tuple[Bools, Bools]:
    """The earlier of these days, and the later."""
    later = days & (np.cumsum(days) > days.sum() - int(LATER_SHARE * days.sum()))
    return days & ~later, later


def compare(work: Work, kind: Kind, days: Bools, ranked_on: Bools) -> Comparison:
    """The choices of `days`, beside those of the drivers who were best on the days `ranked_on`."""
    return Comparison(work, kind.choices, days, best_third(search_standings(work, ranked_on)))


def coach(work: Work, kind: Kind, days: Bools, reward: Floats | None = None) -> Coached:
    """Find habits on the earlier days and check them on the later. If that passes, find them again on all.

    Given the learned `reward` [roads], a habit must also lie where that is below the fleet's mean.
    """
    earlier_days, later_days = split_days(days)
    earlier, later = (compare(work, kind, part, earlier_days) for part in (earlier_days, later_days))
    # The reward was learned from the later days too, so it has no part in the check.
    tried = earlier.find()
    check = check_habits(tried, earlier.measure(tried), later.measure(tried))
    instead_check = check_instead(later, tried, _better_options(kind, earlier, tried))

    whole = compare(work, kind, days, days)
    habits = whole.find()
    lasting = earlier.measure(habits).held & later.measure(habits).held & check.holds
    if reward is not None:
        lasting &= (kind.roads @ (kind.use.sum(axis=0) * reward))[habits.option] < 0
    habits = habits.select(lasting & (kind.roads.sum(axis=1)[habits.option] > 0))
    instead = _better_options(kind, whole, habits)
    instead[~(_is_better(earlier, habits, instead) & _is_better(later, habits, instead) & instead_check.holds)] = -1

    measures = whole.measure(habits)
    kept = min(check.later_min / check.claimed_min, 1) if check.later_min and check.claimed_min else 0
    shifts = measures.shifts.sum(axis=1, keepdims=True)
    tips = Tips(habits, kept * measures.min_per_shift, measures.own / shifts, measures.usual / shifts, instead)
    return Coached(tips, check, instead_check)


def check_instead(later: Comparison, habits: Habits, instead: Ints) -> HabitCheck:
    claims, held = int((instead >= 0).sum()), int(_is_better(later, habits, instead).sum())
    return HabitCheck(claims, held, None, None, claims > 0 and held >= MIN_HELD_SHARE * claims)


def _better_options(kind: Kind, comparison: Comparison, habits: Habits) -> Ints:
    """The option within reach from which the best drivers gain most in each habit's hours, or -1."""
    gain_min = -comparison.price_min * comparison.best_amount
    centre_m = ratio(kind.roads @ comparison.work.middle_m, kind.roads.sum(axis=1)[:, None])
    better = np.full(len(habits.option), -1)
    for habit, (option, parts) in enumerate(zip(habits.option, habits.parts, strict=True)):
        gains = (gain_min @ parts) * (np.linalg.norm(centre_m - centre_m[option], axis=1) < kind.reach_m)
        better[habit] = gains.argmax() if gains.max() > 0 else -1
    return better


def _is_better(comparison: Comparison, habits: Habits, instead: Ints) -> Bools:
    saving_min = comparison.price_min[habits.option] - comparison.price_min[instead]
    return (instead >= 0) & ((saving_min * habits.parts).sum(axis=1) > 0)
