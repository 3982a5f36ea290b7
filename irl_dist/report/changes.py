"""What changed since the previous version."""

from typing import Any, NamedTuple

import numpy as np

from irl_dist.arrays import Floats, Ints
from irl_dist.errors import IrlDistError
from irl_dist.report.week import Week, slots_by_day
from irl_dist.store.edition import Edition


class Changes(NamedTuple):
    note: str  # why the comparison is partial or missing; else empty
    before: dict[str, Any] | None = None  # the previous version's details
    settings: tuple[tuple[str, Any, Any], ...] = ()  # name, before, now
    minutes: Floats | None = None  # [roads, the week's slots]: how much longer the expected search is now
    turned_share: float | None = None  # of vacant passes: those on roads whose likeliest turn is another now


def find_changes(edition: Edition, week: Week) -> Changes:
    previous = edition.version.previous
    if previous is None:
        return Changes("This is the first version, so there is nothing to compare it with.")
    try:
        return _compare(Edition(edition.store, edition.store.version(previous)), edition, week)
    except IrlDistError:
        return Changes(f"The previous version, {previous}, is no longer in the store or cannot be read.")


def _compare(old: Edition, new: Edition, week: Week) -> Changes:
    before, now = (one.details["settings"]["training"] | {"timezone": one.details["timezone"]} for one in (old, new))
    settings = tuple((name, before[name], now[name]) for name in now if before.get(name, now[name]) != now[name])
    for what, same in (
        ("road network", old.details["fingerprints"]["network"] == new.details["fingerprints"]["network"]),
        ("set of slots", old.calendar.names == new.calendar.names),
    ):
        if not same:
            return Changes(
                f"It had another {what}, so the advice cannot be compared road by road.",
                old.details,
                settings,
            )
    # The two may group the days differently, so they are compared day by day.
    was, now_in = slots_by_day(old.fine_calendar).ravel(), week.slots.ravel()
    turn_start, plain = new.network.turn_start, week.plain[now_in]
    passes = new.findings.passes[np.diff(turn_start) > 0].astype(np.float64)
    old_turns, new_turns = _likeliest_turns(old, turn_start), _likeliest_turns(new, turn_start)
    turned = sum(
        passes[old_turns[:, one] != new_turns[:, other], slot].sum() / np.sum(plain == slot)
        for one, other, slot in zip(was, week.fine[now_in], plain, strict=True)
    )
    share = float(turned / passes[:, np.unique(plain)].sum())
    if _counts_long_waits(old) != _counts_long_waits(new):
        return Changes(
            "Its forecasts left out long waits, so the minutes cannot be compared.", old.details, settings, None, share
        )
    old_min = [old.strategy().expected_min[:, was[now_in == slot]].mean(axis=1) for slot in range(len(week.fine))]
    return Changes("", old.details, settings, new.strategy().expected_min[:, week.fine] - np.transpose(old_min), share)


def _counts_long_waits(edition: Edition) -> bool:
    return "mean_search_minutes" in edition.details


def _likeliest_turns(edition: Edition, turn_start: Ints) -> Ints:
    """[roads that have a turn, slots]"""
    probability, counts = edition.strategy().probability, np.diff(turn_start)
    first = turn_start[:-1][counts > 0]
    highest = np.repeat(np.maximum.reduceat(probability, first), counts[counts > 0], axis=0)
    numbers = np.arange(len(probability), dtype=np.int32)[:, None]
    return np.minimum.reduceat(np.where(probability == highest, numbers, len(probability)), first)
