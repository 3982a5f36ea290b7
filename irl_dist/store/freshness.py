"""Whether a model is fresh. Its age is that of its newest logs: training again on old ones makes it no fresher."""

from datetime import date
from typing import Any

from irl_dist.settings.health import MAX_AGE_DAYS
from irl_dist.traces.days import ServiceDays

__all__ = ["MAX_AGE_DAYS", "age_days", "is_stale"]


def age_days(details: dict[str, Any], time_s: float) -> int:
    """The service days from a version's last day to a time. A model of yesterday's logs is 1 day old.

    Parameters
    ----------
    details : dict
        The version's details.
    time_s : float
        Unix seconds.
    """
    days = ServiceDays(details["timezone"], details["settings"]["training"]["day_start_hour"])
    return (days.day_of(1000 * time_s) - date.fromisoformat(details["last_day"])).days


def is_stale(age_days: int, max_age_days: int = MAX_AGE_DAYS) -> bool:
    """Whether a model of this age should no longer be relied on."""
    return age_days > max_age_days
