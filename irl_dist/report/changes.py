"""What changed since the previous version."""

from typing import Any, NamedTuple

import numpy as np

from irl_dist.arrays import Floats, Ints
from irl_dist.errors import IrlDistError
from irl_dist.store.edition import Edition


class Changes(NamedTuple):
    note: str  # why the comparison is partial or missing; else empty
    before: dict[str, Any] | None = None  # the previous version's details
    settings: tuple[tuple[str, Any, Any], ...] = ()  # name, before, now
    minutes: Floats | None = None  # [roads, slots]: how much longer the expected search is now
    turned_share: float | None = None  # of vacant passes: those on roads whose likeliest turn is another now


def find_changes(edition: Edition) -> Changes:
    previous = edition.version.previous
    if previous is None:
        return Changes("This is the first version, so there is nothing to compare it with.")
    try:
        return _compare(Edition(edition.store, edition.store.version(previous)), edition)
    except IrlDistError:
        return Changes(f"The previous version, {previous}, is no longer in the store or cannot be read.")


def _compare(old: Edition, new: Edition) -> Changes:
    before, now = (one.details["settings"]["training"] | {"timezone": one.details["timezone"]} for one in (old, new))
    settings = tuple((name, before.get(name), now[name]) for name in now if before.get(name) != now[name])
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
    passes = new.findings.passes
    turned = _likeliest_turns(old, new.network.turn_start) != _likeliest_turns(new, new.network.turn_start)
    share = passes[np.diff(new.network.turn_start) > 0][turned].sum(dtype=np.float64) / passes.sum(dtype=np.float64)
    return Changes("", old.details, settings, new.strategy().expected_min - old.strategy().expected_min, float(share))


def _likeliest_turns(edition: Edition, turn_start: Ints) -> Ints:
    """[roads that have a turn, slots]"""
    probability, counts = edition.strategy().probability, np.diff(turn_start)
    first = turn_start[:-1][counts > 0]
    highest = np.repeat(np.maximum.reduceat(probability, first), counts[counts > 0], axis=0)
    numbers = np.arange(len(probability), dtype=np.int32)[:, None]
    return np.minimum.reduceat(np.where(probability == highest, numbers, len(probability)), first)
