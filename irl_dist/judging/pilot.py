"""A field trial: advised cabs against the rest, before and after the advice began."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from irl_dist.arrays import Bools, Floats
from irl_dist.errors import InputError
from irl_dist.fleet.activity import Activity
from irl_dist.fleet.calendar import Policy
from irl_dist.judging.agreement import contrast
from irl_dist.judging.intervals import RESAMPLES, interval, ratio
from irl_dist.judging.jobs import Jobs
from irl_dist.roads.streets import Streets
from irl_dist.traces.runs import Passes

GROUPS = {"advised": True, "others": False}
PERIODS = {"before": False, "after": True}


class Saving(NamedTuple):
    minutes: float
    bounds: list[float] | None  # the 95% interval
    days_before: int
    days_after: int


def turns_followed(activity: Activity, streets: Streets, passes: Iterable[Passes], policy: Policy) -> Floats:
    """[2, runs]: how often each search took the advice's likeliest turn, and how often it had a choice."""
    network, advice, slots = streets.network, policy.probability, policy.calendar.slots(activity.local_s)
    has_choice = np.bincount(network.turn_from, ~network.u_turn, len(network)) > 1
    likeliest = np.zeros((len(network), advice.shape[1]), advice.dtype)
    np.maximum.at(likeliest, network.turn_from, advice)
    sums = np.zeros((2, len(activity.day)))
    for batch in passes:
        run, road, turn = (
            part[has_choice[batch.road] & (batch.turn >= 0)] for part in (batch.run, batch.road, batch.turn)
        )
        slot = slots[run]
        sums[0] += np.bincount(run, advice[turn, slot] == likeliest[road, slot], sums.shape[1])
        sums[1] += np.bincount(run, minlength=sums.shape[1])
    return sums


def compare_pilot(activity: Activity, advised: Bools, after: Bools, followed: Floats) -> dict[str, Any]:
    """`advised` is by vehicle, `after` by day, and `followed` comes from `turns_followed`."""
    saving = measure_saving(activity, activity.is_search, activity.minutes, advised, after)
    if saving is None:
        raise InputError(
            "From --since on, no hour has searches of both a cab in --pilot and another. "
            "List only the advised cabs, and give the logs of the whole fleet."
        )

    def describe(runs: Bools) -> dict[str, Any]:
        searches = runs & activity.is_search
        taken, choices = followed[:, searches].sum(axis=1)
        return {
            "cabs": len(np.unique(activity.runs.vehicle[searches])),
            "searches": int(searches.sum()),
            "minutes": float(activity.minutes[searches].mean(dtype=np.float64)) if searches.any() else None,
            "turns_followed": float(taken / choices) if choices else None,
        }

    groups = _by_group(activity, advised, after, describe)
    unadvised_min = groups["advised"]["after"]["minutes"] + saving.minutes
    return groups | {
        "days_before": saving.days_before,
        "days_after": saving.days_after,
        "minutes_saved": saving.minutes,
        "minutes_saved_interval": saving.bounds,
        "gain": saving.minutes / unadvised_min,
        "gain_interval": saving.bounds and [bound / unadvised_min for bound in saving.bounds],
    }


def compare_takings(jobs: Jobs, advised: Bools, after: Bools) -> dict[str, Any] | None:
    """Takings an hour, over whole jobs, with their queues and silences. None if no jobs can be compared."""
    activity = jobs.activity
    saving = measure_saving(activity, jobs.is_job, jobs.lost_min, advised, after)
    if saving is None:
        return None

    def per_hour(runs: Bools) -> float | None:
        own = runs & jobs.is_job
        return float(60 * jobs.worth.by_run[jobs.next_ride[own]].sum() / jobs.job_min[own].sum()) if own.any() else None

    # Unadvised, the same takings would have needed the saved minutes on top of these.
    job_min = float(jobs.job_min[jobs.is_job & advised[activity.runs.vehicle] & after[activity.day]].mean())
    return {
        "unit": jobs.worth.unit,
        "per_hour": _by_group(activity, advised, after, per_hour),
        "gain": saving.minutes / job_min,
        "gain_interval": saving.bounds and [bound / job_min for bound in saving.bounds],
    }


def measure_saving(activity: Activity, counted: Bools, minutes: Floats, advised: Bools, after: Bools) -> Saving | None:
    """How far the advised cabs' `minutes` fell, over the counted runs. None if the later days compare nothing.

    In each period, advised cabs are compared with the others that worked in the same hours. The result is
    how much that gap closed: a difference in differences.
    """
    vehicle, day = activity.runs.vehicle[counted], activity.day[counted]
    hour = np.unique(activity.local_s[counted] // 3600, return_inverse=True)[1]
    sums = np.zeros((2, len(advised), len(after)))
    np.add.at(sums.T, (day, vehicle), contrast(advised[vehicle], minutes[counted], hour).T)
    compared = sums[1].sum(axis=0) > 0
    if not (compared & after).any():
        return None
    periods = [chosen for chosen in (compared & after, compared & ~after) if chosen.any()]

    def saved(by_day: Floats) -> Floats:
        """From [2, ..., days]."""
        gaps = [ratio(*by_day[..., chosen].sum(axis=-1)) for chosen in periods]
        return sum(gaps[1:]) - gaps[0]

    # Both cabs and days are samples. Each is resampled in turn, and the interval spans both results.
    random, working = np.random.default_rng(0), sums[1].sum(axis=1) > 0
    fleets = [working & advised, working & ~advised]
    by_cabs = saved(_draws(fleets, random) @ sums)
    by_days = saved(_draws(periods, random) * sums.sum(axis=1)[:, None])
    spans = [
        interval(figures, min(int(members.sum()) for members in strata))
        for figures, strata in ((by_cabs, fleets), (by_days, periods))
    ]
    ends = [end for span in spans if span for end in span]
    bounds = [min(ends), max(ends)] if spans[0] else None
    days_before, days_after = (int((compared & period).sum()) for period in (~after, after))
    return Saving(float(saved(sums.sum(axis=1))), bounds, days_before, days_after)


def _by_group(activity: Activity, advised: Bools, after: Bools, describe: Callable[[Bools], Any]) -> dict[str, Any]:
    """By group and period, a description of its runs."""
    is_advised, is_after = advised[activity.runs.vehicle], after[activity.day]
    return {
        group: {period: describe((is_advised == mark) & (is_after == late)) for period, late in PERIODS.items()}
        for group, mark in GROUPS.items()
    }


def _draws(strata: list[Bools], random: np.random.Generator) -> Floats:
    """[RESAMPLES, members]: how often each is drawn, with every stratum keeping its size."""
    draws = np.zeros((RESAMPLES, len(strata[0])))
    for members in strata:
        size = int(members.sum())
        draws[:, members] = random.multinomial(size, np.full(size, 1 / size), RESAMPLES)
    return draws
