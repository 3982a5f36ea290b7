"""The times that users give: ISO 8601 text, a datetime, or Unix seconds."""

import re
from datetime import UTC, datetime

import numpy as np

from irl_dist.errors import InputError
from irl_dist.fleet.calendar import Calendar

# The years 1973 to 2199. A smaller number is a date such as 20080604 or an unset clock, a larger one milliseconds.
MIN_UNIX_S, MAX_UNIX_S = 1e8, 7.258e9
_UNIX_TEXT = re.compile(r"\s*\d{9,}(\.\d*)?\s*", re.ASCII)

Moment = str | datetime | float


def clock_s(calendar: Calendar, moment: Moment) -> int:
    """The seconds since 1970 on the city's wall clock, to the minute."""
    if isinstance(moment, str) and _UNIX_TEXT.fullmatch(moment):
        moment = float(moment)
    if isinstance(moment, str | datetime):
        return calendar.clock_s(moment)
    if not isinstance(moment, int | float | np.integer | np.floating) or not MIN_UNIX_S <= moment < MAX_UNIX_S:
        raise InputError(
            f"The time {moment!r:.40} is neither ISO 8601 nor Unix seconds. Write it as 2008-06-04T21:00 or 1212638400."
        )
    return calendar.clock_s(datetime.fromtimestamp(float(moment), UTC))
