"""The slot calendar: which part of which kind of day a moment falls in."""

from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.errors import InputError
from irl_dist.settings.training import WEEKDAYS, TrainSettings

EPOCH = date(1970, 1, 1)
DAY_S = 86_400


@dataclass(frozen=True)
class Calendar:
    """Weekday slots come first, then the same hours of weekend days and holidays."""

    timezone: str
    start_hours: tuple[int, ...]
    weekend: tuple[str, ...]
    holidays: tuple[str, ...]

    @classmethod
    def of(cls, timezone: str, settings: TrainSettings) -> "Calendar":
        return cls(timezone, settings.slots, settings.weekend, tuple(sorted(map(str, settings.holidays))))

    def __len__(self) -> int:
        return 2 * len(self.start_hours)

    @cached_property
    def names(self) -> list[str]:
        ends = (*self.start_hours[1:], self.start_hours[0] or 24)
        spans = [f"{start:02}-{end:02}" for start, end in zip(self.start_hours, ends, strict=True)]
        return [f"{kind} {span}" for kind in ("weekday", "weekend") for span in spans]

    def local_s(self, unix_s: Floats) -> Floats:
        """Seconds since 1970 on the city's wall clock."""
        zone = ZoneInfo(self.timezone)
        # Clocks change on a quarter-hour.
        quarters, which = np.unique(unix_s // 900, return_inverse=True)
        offsets = [datetime.fromtimestamp(900 * quarter, zone).utcoffset() for quarter in quarters.tolist()]
        return unix_s + np.array([offset.total_seconds() if offset else 0.0 for offset in offsets])[which]

    def is_day_off(self, days_since_epoch: Ints) -> Bools:
        weekly = np.array([name in self.weekend for name in WEEKDAYS])
        off = weekly[(days_since_epoch + EPOCH.weekday()) % 7]
        if self.holidays:
            off |= np.isin(days_since_epoch, np.array(self.holidays, "datetime64[D]").astype(np.int64))
        return off

    def day_and_part(self, local_s: Floats) -> tuple[Ints, Ints]:
        """Days since 1970, and a position in `start_hours`. Hours before the first belong to the day before."""
        day, second = np.divmod(local_s.astype(np.int64) - 3600 * self.start_hours[0], DAY_S)
        return day, np.searchsorted(self.start_hours, second // 3600 + self.start_hours[0], side="right") - 1

    def slots(self, local_s: Floats) -> Ints:
        day, part = self.day_and_part(local_s)
        return part + len(self.start_hours) * self.is_day_off(day)

    def locate(self, moment: str | datetime) -> tuple[int, int]:
        """The slot and the wall-clock seconds of a time."""
        local_s = self.clock_s(moment)
        return int(self.slots(np.array([local_s], np.float64))[0]), local_s

    def clock_s(self, moment: str | datetime) -> int:
        """The wall-clock seconds, to the minute, of an ISO 8601 time, which is local unless it states an offset."""
        try:
            when = moment if isinstance(moment, datetime) else datetime.fromisoformat(moment)
            if when.tzinfo:
                when = when.astimezone(ZoneInfo(self.timezone))
        except (TypeError, ValueError, OverflowError):
            raise InputError(f"The time {moment!r} is not ISO 8601. Write it as 2008-06-04T21:00.") from None
        return (when.date() - EPOCH).days * DAY_S + 3600 * when.hour + 60 * when.minute


class Policy(NamedTuple):
    """Turns, with the calendar that says when each slot's apply."""

    probability: Floats  # [turns, slots]
    calendar: Calendar
