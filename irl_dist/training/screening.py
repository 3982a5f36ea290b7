"""Checks each day's figures against fixed limits and against the other days, so that no bad day is learned from."""

from collections.abc import Callable, Mapping
from datetime import date, timedelta
from statistics import median, median_high
from typing import Any, NamedTuple

import numpy as np

from irl_dist.fleet.calendar import EPOCH, Calendar
from irl_dist.traces.clean import CLEAR_RATIO, CLEAR_STANDING_S

VOLUME_RATIO = 1.5  # Days of one kind differ by far less; half a day or half a fleet, by more.
MATCH_RATE_DROP = 0.1  # San Francisco's days lie within 0.03 of their median.
OCCUPIED_ODDS_RATIO = 2.0  # At a usual share of 45%, this allows 29% to 62%.
OCCUPIED_LIMITS = (0.02, 0.95)  # Beyond these the flag is stuck, however long it has been so.
INVERTED_SHARE = CLEAR_RATIO / (CLEAR_RATIO + 1)  # of standing done while occupied
FLAG_SHIFT = 0.35  # A flag that turns over at midday moves that share by about 0.45.
SOUND_CABS_RATIO = 2.0  # When most cabs fail at once the fault is the feed's, and the rest are not believed.
OTHER_KIND_SLACK = 2.0  # Limits widen by this for a first weekend, or the first working day after one.
SETTLED_VOLUME_DAYS = 2  # A day as full as this many of its kind beside it shows a fleet of another size.
SETTLED_DAYS = 5  # So many like days running are a new normal. A fault is seldom left for a working week.
SCRAP_SHARE = 0.4  # of the median volume. A smaller day at the logs' edge is a few hours, and has their figures.

Range = tuple[float | None, float | None]


class Check(NamedTuple):
    name: str
    value: float | None
    usual: float | None = None  # what it was compared with
    low: float | None = None  # the range that passes
    high: float | None = None
    problem: str | None = None  # None if it passed


class Figures(NamedTuple):
    """One day's. A share is None where there is too little to take it of."""

    volume: int  # fixes, with those of the cabs left out
    match_rate: float | None
    occupied_share: float | None
    flag: float | None  # the share of long standing during which cabs are occupied
    sound_cabs: float | None
    fits_roads: bool

    @classmethod
    def of(cls, counts: Mapping[str, int], fits_roads: bool = True) -> "Figures":
        """From a day's counts. Older versions hold only "fixes", "matched" and "occupied"."""

        def total(*names: str) -> int:
            return sum(counts.get(name, 0) for name in names)

        def share(part: float, whole: int) -> float | None:
            return part / whole if whole else None

        has_stood = total("standing_vacant_s", "standing_occupied_s") >= CLEAR_STANDING_S
        return cls(
            volume=total("fixes", "bad_meter_fixes", "frozen_fixes"),
            match_rate=share(total("matched"), total("fixes")),
            occupied_share=share(total("occupied", "bad_meter_occupied"), total("fixes", "bad_meter_fixes")),
            flag=share(total("standing_occupied_percents") / 100, total("standing_cabs") if has_stood else 0),
            sound_cabs=share(total("cabs") - total("cabs_left_out"), total("cabs")),
            fits_roads=fits_roads,
        )


def _occupied_range(usual: float, slack: float) -> Range:
    ratio = OCCUPIED_ODDS_RATIO * slack
    return usual / (usual + (1 - usual) * ratio), usual / (usual + (1 - usual) / ratio)


class _Share(NamedTuple):
    label: str
    range_of: Callable[[float, float], Range]  # from the usual figure and the slack
    differs_by_kind: bool = False


_SHARES = {
    "match_rate": _Share("match rate", lambda usual, _: (max(usual - MATCH_RATE_DROP, 0), None)),
    "occupied_share": _Share("occupied share", _occupied_range, differs_by_kind=True),
    "flag": _Share(
        "share of standing with the meter on", lambda usual, _: (max(usual - FLAG_SHIFT, 0), min(usual + FLAG_SHIFT, 1))
    ),
    "sound_cabs": _Share(
        "share of cabs with a working meter and receiver", lambda usual, _: (usual / SOUND_CABS_RATIO, None)
    ),
}


class Screen:
    """Some days, each judged by the others. Neither a scrap nor a day beyond a fixed limit is a standard."""

    def __init__(self, figures: Mapping[date, Figures], calendar: Calendar, trusts_flag: bool) -> None:
        self._figures = {day: figures[day] for day in sorted(figures) if figures[day].volume}
        self._trusts_flag = trusts_flag
        is_off = calendar.is_day_off(np.array([(day - EPOCH).days for day in self._figures], np.int64))
        self._is_off = dict(zip(self._figures, is_off.tolist(), strict=True))
        self._scraps = set(filter(self._is_scrap, self._figures))
        self._standards = [day for day in self._figures if day not in self._scraps and not self._beyond_limits(day)]

    def checks(self, day: date) -> list[Check]:
        if day not in self._figures:
            return [Check("present", 0, problem=f"the logs hold no fix of {day}")]
        limits, shares = self._beyond_limits(day), (self._check_share(day, name) for name in _SHARES)
        return [self._check_volume(day), *(one._replace(problem=limits.get(one.name, one.problem)) for one in shares)]

    def reason_to_leave_out(self, day: date) -> str | None:
        """The logs may begin or end at any hour, so a day at their edge is sound at any volume."""
        excused = {"present", "volume"} if self._is_edge(day) else {"present"}
        return "; ".join(one.problem for one in self.checks(day) if one.problem and one.name not in excused) or None

    def verdict(self, day: date, is_excluded: bool = False) -> dict[str, Any]:
        """As manifests and records hold it."""
        checks = [] if is_excluded else self.checks(day)
        problems = [one for one in checks if one.problem]
        if is_excluded or day not in self._figures:
            verdict = "excluded" if is_excluded else "missing"
        elif problems:
            is_short = self._figures[day].volume < (checks[0].low or 0)
            verdict = "partial" if is_short and not self.reason_to_leave_out(day) else "abnormal"
        else:
            verdict = "sound"
        return {"day": str(day), "verdict": verdict, "checks": [one._asdict() for one in checks]}

    def _is_edge(self, day: date) -> bool:
        return any(day + timedelta(days=step) not in self._figures for step in (-1, 1))

    def _is_scrap(self, day: date) -> bool:
        if not self._is_edge(day):
            return False
        alike = self._of_its_kind(day, list(self._figures))
        volumes = [self._figures[one].volume for one in (alike if len(alike) > 2 else self._figures)]
        return self._figures[day].volume < SCRAP_SHARE * median_high(volumes)

    def _beyond_limits(self, day: date) -> dict[str, str]:
        """The problems that never become normal, by the name of their check."""
        own, problems = self._figures[day], {}
        if not own.fits_roads:
            problems["match_rate"] = f"the fixes of {day} fit the roads badly, at a match rate of {own.match_rate:.1%}"
        if day not in self._scraps and not _holds(OCCUPIED_LIMITS, own.occupied_share):
            problems["occupied_share"] = f"the occupied share of {day} is {own.occupied_share:.1%}"
        if not (self._trusts_flag or _holds((None, INVERTED_SHARE), own.flag)):
            problems["flag"] = f"the occupied flag of {day} seems to be the wrong way round"
        if own.sound_cabs == 0:
            problems["sound_cabs"] = f"every cab of {day} has a frozen position or a faulty meter"
        return problems

    def _of_its_kind(self, day: date, days: list[date]) -> list[date]:
        return [one for one in days if self._is_off[one] == self._is_off[day]]

    def _check_share(self, day: date, name: str) -> Check:
        share, value = _SHARES[name], getattr(self._figures[day], name)
        known = {one: figure for one in self._standards if (figure := getattr(self._figures[one], name)) is not None}
        # Of two days that differ, the first is the standard.
        others = [one for one in known if one < day or (one > day and len(known) > 2)]
        if value is None or not others:
            return Check(name, value)
        alike = self._of_its_kind(day, others) if share.differs_by_kind else others
        has_standard = len(alike) > 1 or alike == others  # A bad weekend's two days must not vouch for each other.
        usual = median(known[one] for one in (alike if has_standard else others))
        usual_range = share.range_of(usual, 1.0 if has_standard else OTHER_KIND_SLACK)

        def is_like(days: list[date]) -> bool:
            return _holds(share.range_of(median(known[one] for one in days), 1.0), value)

        same_weekday = [one for one in alike if one.weekday() == day.weekday()]
        marks = "".join("x" if is_like([one]) else " " for one in known)
        at = sum(one < day for one in known)
        is_normal = (
            day in self._scraps
            or _holds(usual_range, value)
            or (len(known) > 2 and is_like(list(known)))  # Of three days, one bad one sways the others' median.
            or (share.differs_by_kind and len(same_weekday) > 1 and is_like(same_weekday))
            or "x" * SETTLED_DAYS in marks[max(at - SETTLED_DAYS + 1, 0) : at + SETTLED_DAYS]
        )
        problem = f"the {share.label} of {day} is {value:.1%}, where {usual:.1%} is usual"
        return Check(name, value, usual, *usual_range, None if is_normal else problem)

    def _check_volume(self, day: date) -> Check:
        """Fleets grow and shrink, so a day fails only if the days after it, if any, say the same as those before."""
        volume = self._figures[day].volume
        earlier, later = [one for one in self._standards if one < day], [one for one in self._standards if one > day]
        if not earlier:
            return Check("volume", volume)
        usual, low, high = self._usual_volume(day, earlier)
        side = self._side_of_volume(day, earlier)
        # A drop stands unless later days of its kind share it. A rise stands only if they undo it.
        if self._of_its_kind(day, later):
            side *= side == self._side_of_volume(day, later[::-1])
        elif later:
            side = min(side, 0)
        problem = f"the volume of fixes of {day} is {volume:,}, where {usual:,.0f} is usual"
        return Check("volume", volume, usual, low, high, problem if side else None)

    def _usual_volume(self, day: date, days: list[date]) -> tuple[float, float, float | None]:
        alike = self._of_its_kind(day, days)
        usual = median(self._figures[one].volume for one in alike or days)
        ratio = VOLUME_RATIO * (1.0 if alike else OTHER_KIND_SLACK)
        # A log's first day is often a part, so one day cannot show that another is too full.
        high = ratio * max(self._figures[one].volume for one in days) if len(days) > 1 else None
        return usual, usual / ratio, high

    def _side_of_volume(self, day: date, days: list[date]) -> int:
        """-1 if the day is too empty by the days on one side of it, the nearest last; 1 if too full; else 0."""
        volume, alike = self._figures[day].volume, self._of_its_kind(day, days)
        _, low, high = self._usual_volume(day, days)
        if high is not None and volume > high:
            return 1
        same_weekday = [self._figures[one].volume for one in alike if one.weekday() == day.weekday()]
        nearest = [self._figures[one].volume for one in alike[-SETTLED_VOLUME_DAYS:]]
        is_normal = (
            volume >= low
            or (len(same_weekday) > 1 and volume >= median(same_weekday) / VOLUME_RATIO)
            or (len(nearest) == SETTLED_VOLUME_DAYS and volume >= max(nearest) / VOLUME_RATIO)
        )
        return 0 if is_normal else -1


def _holds(limits: Range, value: float | None) -> bool:
    low, high = limits
    return value is None or ((low is None or value >= low) and (high is None or value <= high))
