"""Telling clock readings that are written as digits, such as 210315080000, from counts of seconds."""

import time

import numpy as np
import pyarrow as pa

from irl_dist.arrays import Ints
from irl_dist.columns import to_arrow
from irl_dist.errors import InputError
from irl_dist.settings.logs import LogSettings
from irl_dist.traces.reading.cells import Cells
from irl_dist.traces.reading.pieces import spread
from irl_dist.traces.reading.times import DAY_MS, GPS_ERA_MS, by_format, digit_count, from_numbers
from irl_dist.traces.values import numbers

# Seconds and minutes stop at 59. A count passes that test by chance only with few values, or over a short span.
TELLING_VALUES, TELLING_SPAN = 30, 200
TESTED_VALUES, FITTING_SHARE = 500, 0.95  # The rest may be damaged.
_CLOCKS = ("%H%M%S", "%H%M", "%H%M%S%f")
_DATES = ("%y%m%d", "%d%m%y", "%m%d%y", "%Y%m%d", "%d%m%Y", "%m%d%Y", "%Y%j")
_FORMATS = (*_CLOCKS, *(date + clock for date in _DATES for clock in _CLOCKS))


def check_numbers_count_time(cells: Cells, settings: LogSettings) -> None:
    """Refuse numbers that are, or could well be, a clock's digits. --time-format settles it either way."""
    column = cells.table["time"]
    if settings.time_format or pa.types.is_temporal(column.type) or ":" in str(column[0]):
        return
    values = numbers(column)
    is_count = (values >= 0) & (values < 1e18) & ~from_numbers(values).local
    if is_count.sum() * 2 <= len(values):
        return
    distinct = np.unique(values[is_count].astype(np.int64))
    tested = distinct[spread(range(len(distinct)), TESTED_VALUES)]
    middle = int(tested[len(tested) // 2])
    unix_ms, latest_ms = from_numbers(np.array([middle], float)).ms[0], time.time() * 1000 + 366 * DAY_MS
    has_date = bool(settings.log_date or cells.role_among("date"))
    # Small numbers with no date may be the seconds since a track began.
    could_count = GPS_ERA_MS < unix_ms < latest_ms or (middle < 1e6 and not has_date)
    is_telling = len(tested) >= TELLING_VALUES and np.ptp(tested) >= TELLING_SPAN
    fitting = [one for one in _FORMATS if (is_telling or not could_count) and _fits(tested, one, latest_ms)]
    example = cells.holds(int(is_count.argmax()), "time")
    if fitting:
        flags = " or ".join(f"--time-format '{one}'" for one in fitting)
        raise InputError(
            f"{example} as a time, which seems to be a clock's digits. Give {flags}. "
            "If it does count seconds, give --time-format '%s'."
        )
    if has_date and distinct[-1] <= 1:
        raise InputError(f"{example} as a time, which seems to be a share of a day. Write times as 08:30:00.")


def _fits(values: Ints, time_format: str, latest_ms: float) -> bool:
    # A number loses its leading zero, and in the small hours a clock alone loses several.
    missing = digit_count(time_format) - len(str(values[len(values) // 2]))
    if not 0 <= missing <= (2 if time_format in _CLOCKS else 1):
        return False
    read_ms = by_format(pa.chunked_array([to_arrow(values)]), time_format, GPS_ERA_MS).ms
    return bool(((read_ms >= GPS_ERA_MS) & (read_ms < latest_ms)).mean() >= FITTING_SHARE)
