"""A field trial: advised cabs against the rest, before and after the advice began."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from irl_dist.arrays import Bools, Floats
from irl_dist.errors import InputError
from irl_dist.fleet.activity import Activity
from irl_dist.judging.agreement import contrast
from irl_dist.judging.intervals import RESAMPLES, interval, ratio
from irl_dist.roads.streets import Streets
from irl_dist.traces.runs import Passes

GROUPS = {"advised": True, "others": False}
PERIODS = {"before": False, "after": True}


def turns_followed(activity: Activity, streets: Streets, passes: Iterable[Passes], advice: Floats) -> Floats:
    """[2, runs]: how often each search took the advice's likeliest turn, and how often it had a choice."""
    network = streets.network
    has_choice = np.bincount(network.turn_from, ~network.u_turn, len(network)) > 1
    likeliest = np.zeros((len(network), advice.shape[1]), advice.dtype)
    np.maximum.at(likeliest, network.turn_from, advice)
    sums = np.zeros((2, len(activity.day)))
    for batch in passes:
        run, road, turn = (
            part[has_choice[batch.road] & (batch.turn >= 0)] for part in (batch.run, batch.road, batch.turn)
        )
        slot = activity.slot[run]
        sums[0] += np.bincount(run, advice[turn, slot] == likeliest[road, slot], sums.shape[1])
        sums[1] += np.bincount(run, minlength=sums.shape[1])
    return sums


def compare_pilot(activity: Activity, advised: Bools, after: Bools, followed: Floats) -> dict[str, Any]:
    """`advised` is by vehicle, `after` by day, and `followed` comes from `turns_followed`.

    In each period, advised cabs are compared with the others that searched in the same hours. The result is
    how much that gap closed: a difference in differences.
    """
    searches = np.flatnonzero(activity.is_search)
    vehicle, day = activity.runs.vehicle[searches], activity.day[searches]
    minutes = activity.minutes[searches]
    hour = np.unique(activity.local_s[searches] // 3600, return_inverse=True)[1]
    sums = np.zeros((2, len(advised), len(after)))
    np.add.at(sums.T, (day, vehicle), contrast(advised[vehicle], minutes, hour).T)
    compared = sums[1].sum(axis=0) > 0
    if not (compared & after).any():
        raise InputError(
            "From --since on, no hour has searches of both a cab in --pilot and another. "
            "List only the advised cabs, and give the logs of the whole fleet."
        )
    periods = [chosen for chosen in (compared & after, compared & ~after) if chosen.any()]

    def saved(by_day: Floats) -> Floats:
        """From [2, ..., days]."""
        gaps = [ratio(*by_day[..., chosen].sum(axis=-1)) for chosen in periods]
        return sum(gaps[1:]) - gaps[0]

    def describe(rows: Bools) -> dict[str, Any]:
        taken, choices = followed[:, searches[rows]].sum(axis=1)
        return {
            "cabs": len(np.unique(vehicle[rows])),
            "searches": int(rows.sum()),
            "minutes": float(minutes[rows].mean(dtype=np.float64)) if rows.any() else None,
            "turns_followed": float(taken / choices) if choices else None,
        }

    groups = {
        group: {name: describe((advised[vehicle] == mark) & (after[day] == late)) for name, late in PERIODS.items()}
        for group, mark in GROUPS.items()
    }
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
    minutes_saved = float(saved(sums.sum(axis=1)))
    unadvised_min = groups["advised"]["after"]["minutes"] + minutes_saved
    return groups | {
        "days_before": int((compared & ~after).sum()),
        "days_after": int((compared & after).sum()),
        "minutes_saved": minutes_saved,
        "minutes_saved_interval": bounds,
        "gain": minutes_saved / unadvised_min,
        "gain_interval": bounds and [bound / unadvised_min for bound in bounds],
    }


def _draws(strata: list[Bools], random: np.random.Generator) -> Floats:
    """[RESAMPLES, members]: how often each is drawn, with every stratum keeping its size."""
    draws = np.zeros((RESAMPLES, len(strata[0])))
    for members in strata:
        size = int(members.sum())
        draws[:, members] = random.multinomial(size, np.full(size, 1 / size), RESAMPLES)
    return draws
