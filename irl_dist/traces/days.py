"""Service days, and the rows that each needs in order to be matched on its own."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from irl_dist.columns import as_numpy, to_arrow

# A day reads this far back, so that cleaning and matching have settled by its first search,
LEAD_MS = 20 * 60_000
# and this far on, so that a search which begins in its last minute can run its full hour.
TAIL_MS = 70 * 60_000


@dataclass(frozen=True)
class ServiceDays:
    timezone: str
    start_hour: int

    def bounds_ms(self, day: date) -> tuple[int, int]:
        """When the day begins and ends, in Unix milliseconds."""
        begins = datetime.combine(day, time(self.start_hour), ZoneInfo(self.timezone))
        return int(begins.timestamp()) * 1000, int((begins + timedelta(days=1)).timestamp()) * 1000

    def day_of(self, time_ms: float) -> date:
        local = datetime.fromtimestamp(time_ms / 1000, ZoneInfo(self.timezone))
        return (local - timedelta(hours=self.start_hour)).date()

    def split(self, rows: pa.Table, window: tuple[date, date] | None = None) -> Iterator[tuple[date, int, pa.Table]]:
        """Each day of the window that these rows touch: how many lie in it, and those rows with its overlap."""
        time_ms = as_numpy(rows["time_ms"])
        if not len(time_ms):
            return
        # Five-minute ticks sort by radix, and every boundary falls on one.
        tick = time_ms // 300_000
        first = int(tick.min())
        tick -= first
        order = np.argsort(tick.astype(np.min_scalar_type(int(tick.max()))), kind="stable")
        tick = tick[order]
        day, last = self.day_of(time_ms.min() - TAIL_MS), self.day_of(time_ms.max() + LEAD_MS)
        if window:
            day, last = max(day, window[0]), min(last, window[1])
        while day <= last:
            begins, ends = self.bounds_ms(day)
            marks = np.array([begins - LEAD_MS, begins, ends, ends + TAIL_MS]) // 300_000 - first
            low, own_low, own_high, high = np.searchsorted(tick, marks)
            if high > low:
                yield day, int(own_high - own_low), rows.take(to_arrow(np.sort(order[low:high])))
            day += timedelta(days=1)
