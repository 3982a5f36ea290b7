"""Figures, dates and names as a manager would say them."""

import re
from collections.abc import Sequence
from datetime import date

DAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_STRATEGY_LABELS = {
    "observed": "The real searches",
    "fleet": "The fleet's usual turns",
    "combined": "Pickups and best shifts",
    "demand": "Pickups alone",
    "rank-irl": "Best shifts alone",
    "flat-reward": "Neither pickups nor best shifts",
    "live": "The advice, with the live service",
    "sharpened": "The fleet's favourite turns, more often",
    "nearby-demand": "A nearby place with pickups",
    "hotspot": "The nearest hotspot",
    "random-walk": "Random turns",
    "paper": "The 2011 method",
}


def strategy_label(name: str) -> str:
    return _STRATEGY_LABELS.get(name, name.replace("-", " ").capitalize())


def percent(share: float | None, decimals: int = 1) -> str:
    return "n/a" if share is None else f"{round(share, decimals + 2) + 0.0:.{decimals}%}".replace("-", "−")


def change(share: float | None, up: str, down: str) -> str:
    """As "12% higher". A decimal is kept only where it is much of the figure."""
    if share is None:
        return "n/a"
    size = percent(abs(share), 1 if abs(share) < 0.0295 else 0)
    return "the same" if size == "0.0%" else f"{size} {up if share > 0 else down}"


def shorter(gain: float | None) -> str:
    return change(gain, "shorter", "longer")


def higher(gain: float | None) -> str:
    return change(gain, "higher", "lower")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def slot_label(name: str) -> str:
    """From a calendar's name, such as "weekday 21-24 (fri)"."""
    kind, hours, *days = re.findall(r"[\w-]+", name)
    return f"{', '.join(map(str.capitalize, days or [kind]))} {hours_label(hours)}"


def hours_label(hours: str) -> str:
    return hours.replace("-", ":00–") + ":00"


def days_label(weekdays: Sequence[int]) -> str:
    """From 0 for Monday, in order."""
    names = [DAY_NAMES[day] for day in weekdays]
    if len(names) > 2 and weekdays[-1] - weekdays[0] == len(names) - 1:
        return f"{names[0]} to {names[-1]}"
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def day_label(iso: str) -> str:
    day = date.fromisoformat(iso)
    return f"{day.day} {day:%B %Y}"


def span_label(days: Sequence[str]) -> str:
    """From the first day to the last, with no month or year said twice."""
    first, last = (day_label(day).split() for day in (days[0], days[-1]))
    while first and first[-1] == last[len(first) - 1]:
        first.pop()
    return " ".join([*first, "to", *last] if first else last)
