"""What some rows add to each service day, as sums that depend neither on their order nor on their files."""

import hashlib
from collections.abc import Iterable
from datetime import date, timedelta
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from irl_dist.columns import as_numpy
from irl_dist.traces.days import LEAD_MS, TAIL_MS, ServiceDays
from irl_dist.traces.values import CodedText

TICK_MS = 300_000  # Every boundary of a day and its overlap falls on one.
_STIRRER = np.uint64(0x9E3779B97F4A7C15)  # odd, with well-spread bits: 2 ** 64 over the golden ratio


class DayRows(NamedTuple):
    """A digest is the sum of its rows' hashes, and so 0 where there are none."""

    size: int  # the number of rows within the day
    own: int  # their digest,
    lead: int  # that of the overlap before the day,
    tail: int  # and after it
    first_ms: int  # to a tick, with the overlap
    last_ms: int

    def joined(self, other: "DayRows") -> "DayRows":
        size, own, lead, tail = ((one + two) % 2**64 for one, two in zip(self[:4], other[:4], strict=True))
        return DayRows(size, own, lead, tail, min(self.first_ms, other.first_ms), max(self.last_ms, other.last_ms))


def rows_by_day(rows: pa.Table, days: ServiceDays) -> dict[date, DayRows]:
    """For each day that these rows, at least one, touch with its overlap."""
    tick = as_numpy(rows["time_ms"]) // TICK_MS
    first = int(tick.min())
    tick -= first
    counts = np.bincount(tick)
    digests = np.zeros(len(counts), np.uint64)
    np.add.at(digests, tick, _hashes(rows))
    ticks = np.flatnonzero(counts)
    times_ms, counts, digests = (first + ticks) * TICK_MS, counts[ticks], digests[ticks]

    found, day = {}, days.day_of(times_ms[0] - TAIL_MS)
    while day <= days.day_of(times_ms[-1] + LEAD_MS):
        begins, ends = days.bounds_ms(day)
        low, own_low, own_high, high = np.searchsorted(times_ms, [begins - LEAD_MS, begins, ends, ends + TAIL_MS])
        if high > low:
            lead, own, tail = (int(digests[a:b].sum()) for a, b in pairwise((low, own_low, own_high, high)))
            size = int(counts[own_low:own_high].sum())
            found[day] = DayRows(size, own, lead, tail, int(times_ms[low]), int(times_ms[high - 1]) + TICK_MS)
        day += timedelta(days=1)
    return found


def summed(parts: Iterable[dict[date, DayRows]]) -> dict[date, DayRows]:
    """In the order of the days."""
    total: dict[date, DayRows] = {}
    for part in parts:
        for day, rows in part.items():
            total[day] = total[day].joined(rows) if day in total else rows
    return dict(sorted(total.items()))


def _hashes(rows: pa.Table) -> Any:
    """uint64[rows]"""
    hashes = np.zeros(len(rows), np.uint64)
    for name in rows.column_names:
        if name == "file":
            continue
        if pa.types.is_dictionary(rows[name].type):
            hashes ^= CodedText.of(rows[name]).map(_hash_of_text, np.uint64)
        else:
            values = as_numpy(rows[name])
            hashes ^= values.view(f"u{values.itemsize}")
        hashes *= _STIRRER
        hashes ^= hashes >> np.uint64(32)
    hashes *= _STIRRER
    return hashes ^ (hashes >> np.uint64(32))


def _hash_of_text(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())
