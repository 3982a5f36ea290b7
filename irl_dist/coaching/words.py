"""Habits in a driver's words, with streets and hours."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.coaching.choices import STANDING_S, Kind
from irl_dist.coaching.coach import Tips
from irl_dist.coaching.habits import FIRST_PART_H, PART_H, PARTS
from irl_dist.coaching.work import Work

NAMED_STREETS = 3  # As many as a driver will remember.
MIN_PART_SHARE = 0.15  # of a habit; a part of the day with less is not named

_COMPASS = ("east", "north-east", "north", "north-west", "west", "south-west", "south", "south-east")
_NOT_REPAID = " The fares that follow do not make up for the time."
_WORDS = {  # by a habit's name: its title, and what the driver does
    "search": (
        "Search less {around}",
        "you search there for {own:.0f} minutes a shift, and fares are slow to come. "
        "After the same drop-offs, the best drivers spend {best:.0f}.",
    ),
    "stand": (
        "Stand less {near}",
        f"you stop there {{own_often}}, for {STANDING_S // 60} minutes or more. "
        "After the same drop-offs, the best drivers do so {best_often}." + _NOT_REPAID,
    ),
    "queue": (
        "After a drop-off, leave the queue {near}",
        "you join it {own_often}. After the same drop-offs, the best drivers do so {best_often}." + _NOT_REPAID,
    ),
    "leave_queue": (
        "After a drop-off, join the queue {near}",
        "you drive away empty {own_often}. After the same drop-offs, the best drivers do so {best_often}. "
        "In those hours the queue pays better.",
    ),
    "drive_to_queue": (
        "Do not drive empty to the queue {near}",
        "you do so {own_often}, and the best drivers {best_often}." + _NOT_REPAID,
    ),
    "start": (
        "Do not start your shift {around}",
        "you take your first fare there {own_often}, and it is slow to come. The best drivers do so {best_often}.",
    ),
}


def describe_tips(work: Work, kind: Kind, tips: Tips, reward: Floats) -> Iterator[tuple[int, int, dict[str, Any]]]:
    """Each tip's driver and road, and the tip as `drivers` gives it. `reward` [roads] picks the streets to try."""
    worth = kind.use.sum(axis=0) * np.exp(reward)
    pickups = work.activity.runs.last_road[work.is_wait]
    centre_m = np.median(work.middle_m[pickups[pickups >= 0]], axis=0)
    for habit, (driver, option, _) in enumerate(zip(*tips.habits, strict=True)):
        name, roads = kind.habit_names[option], kind.roads[[option]].indices
        road, place = _place(work, roads, kind.use[[driver]].toarray()[0, roads], is_corner=not kind.reach_m)
        parts = tips.own[habit] >= MIN_PART_SHARE * tips.own[habit].sum()
        own, best = (float(amounts[habit, parts].sum()) for amounts in (tips.own, tips.usual))
        words = {word: _where(word, place, work.middle_m[road] - centre_m) for word in ("near", "around")}
        title, text = (
            sentence.format(own=own, best=best, own_often=how_often(own), best_often=how_often(best), **words)
            for sentence in _WORDS[name]
        )
        instead = None
        if tips.instead[habit] >= 0:
            roads = kind.roads[[tips.instead[habit]]].indices
            better, instead = _place(work, roads, worth[roads], is_corner=False)
            text += f" They do better {_where('around', instead, work.middle_m[better] - centre_m)}."
        hours = hour_spans(parts)
        tip = {"kind": name, "title": title, "text": f"{_when(hours)} {text}", **place, "hours": hours}
        figures = {"cost_min_per_shift": float(tips.cost_min[habit]), "own_per_shift": own, "best_per_shift": best}
        yield int(driver), road, tip | figures | {"instead": instead}


def hour_spans(parts: Bools) -> list[list[int]]:
    """The hours at which each unbroken stretch of these parts of the day begins and ends."""
    if parts.all():
        return [[0, 24]]
    first, last = np.flatnonzero(parts & ~np.roll(parts, 1)), np.flatnonzero(parts & ~np.roll(parts, -1))
    after = np.roll(last, -int(last[0] < first[0])) + 1
    return ((FIRST_PART_H + PART_H * (np.column_stack([first, after]) % PARTS)) % 24).tolist()


def how_often(per_shift: float) -> str:
    if per_shift >= 1.5:
        return f"{per_shift:.0f} times a shift"
    if per_shift > 2 / 3:
        return "about once a shift"
    return f"once in {1 / per_shift:.0f} shifts" if per_shift >= 1 / 50 else "hardly ever"


def _when(hours: list[list[int]]) -> str:
    if hours == [[0, 24]]:
        return "By day and by night"
    return "From " + " and from ".join(f"{first:02}:00 to {last:02}:00" for first, last in hours)


def _where(preposition: str, place: dict[str, Any], from_centre_m: Floats) -> str:
    if place["streets"]:
        *others, last = place["streets"]
        return f"{preposition} {', '.join(others)} and {last}" if others else f"{preposition} {last}"
    east_m, north_m = from_centre_m
    bearing = _COMPASS[round(np.arctan2(north_m, east_m) / (2 * np.pi) * len(_COMPASS))]
    return f"{np.hypot(east_m, north_m) / 1000:.1f} km {bearing} of the centre ({place['lat']}, {place['lon']})"


def _place(work: Work, roads: Ints, use: Floats, is_corner: bool) -> tuple[int, dict[str, Any]]:
    """The most used of these roads, and a place there: told by the two nearest streets, or by the most used."""
    network, road = work.network, int(roads[use.argmax()])
    names, street = np.unique(network.attributes["name"].take(roads).fill_null("").to_pylist(), return_inverse=True)
    if is_corner:
        nearest_first = np.argsort(np.linalg.norm(work.middle_m[roads] - work.middle_m[road], axis=1))
        order = list(dict.fromkeys(street[nearest_first]))
    else:
        by_street = np.bincount(street, use)
        order = np.argsort(-by_street)[: np.count_nonzero(by_street)].tolist()
    streets = [name for name in names[order].tolist() if name][: 2 if is_corner else NAMED_STREETS]
    lat, lon = (round(float(degrees[road]), 4) for degrees in (network.mid_lat, network.mid_lon))
    return road, {"streets": streets, "lat": lat, "lon": lon}
