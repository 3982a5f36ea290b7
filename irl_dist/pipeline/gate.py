"""The quality gate: is the newest day like the others, and is the candidate as good as the current version?

Every comparison gives way in the end, so that a lasting change costs a few nights and never all of them.
"""

import math
from collections.abc import Callable
from datetime import date
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from irl_dist.errors import InputError, IrlDistError
from irl_dist.fleet.calendar import EPOCH, Calendar
from irl_dist.traces.clean import check_flag
from irl_dist.traces.matching.quality import MIN_MATCHED
from irl_dist.traces.tally import Tally
from irl_dist.training.tuning import MIN_TRIAL_DAYS

VOLUME_RATIO = 1.5  # Days of one kind differ by far less; half a day or half a fleet, by more.
MATCH_RATE_DROP = 0.1
OCCUPIED_ODDS_RATIO = 2.0  # At a usual share of 45%, this allows 29% to 62%.
OCCUPIED_LIMITS = (0.02, 0.95)  # Beyond these the flag is stuck, however long it has been so.
OTHER_KIND_SLACK = 2.0  # Limits widen by this for a first weekend, or the first working day after one.
SETTLED_DAYS = 2  # A day like this many of its kind just before it shows a new normal.

MIN_GAIN = 0.005  # The simulation's own noise is about 0.003.
DAY_GAIN_NOISE = 0.05  # A generous allowance for how far one day strays from a model's mean gain.
PATIENCE_DAYS = 7  # A version that is this far behind is no longer a standard.


class GateError(IrlDistError):
    """The quality gate refused a candidate."""

    exit_code = 3
    record: dict[str, Any]  # the run's


class Check(NamedTuple):
    name: str
    value: float | None
    usual: float | None  # what it was compared with
    problem: str | None  # None if it passed


def check_day(
    day: date, by_day: dict[str, dict[str, int]], calendar: Calendar, cleaning: Tally | None = None
) -> list[Check]:
    """Compare one day's counts of "fixes", "matched" and "occupied" with those of the days before it."""
    if str(day) not in by_day:
        return [Check("present", 0, None, f"the logs hold no fix of {day}")]
    own = _figures(by_day[str(day)])
    earlier = {date.fromisoformat(one): _figures(counts) for one, counts in sorted(by_day.items()) if one < str(day)}
    is_off = calendar.is_day_off(np.array([(one - EPOCH).days for one in (*earlier, day)]))
    alike = [one for one, off in zip(earlier, is_off, strict=False) if off == is_off[-1]]
    same_weekday = [one for one in alike if one.weekday() == day.weekday()]
    slack = 1.0 if alike else OTHER_KIND_SLACK

    def compare(name: str, label: str, form: str, fits: Callable[[float], bool], sane: bool = True) -> Check:
        def usual_on(days: list[date]) -> float:
            return median(earlier[one][name] for one in days)

        usual = usual_on(alike or list(earlier)) if earlier else None
        normal = (
            usual is None
            or fits(usual)
            or (len(same_weekday) > 1 and fits(usual_on(same_weekday)))
            or (len(alike) >= SETTLED_DAYS and all(fits(earlier[one][name]) for one in alike[-SETTLED_DAYS:]))
        )
        against = "" if normal else f", where {usual:{form}} is usual"
        problem = f"the {label} of {day} is {own[name]:{form}}{against}"
        return Check(name, own[name], usual, None if normal and sane else problem)

    def volume_fits(usual: float) -> bool:
        # A log's first day is often a scrap, so one day cannot show that another is too full.
        too_full = len(earlier) > 1 and own["volume"] > VOLUME_RATIO * slack * max(usual, fullest)
        return own["volume"] >= usual / (VOLUME_RATIO * slack) and not too_full

    fullest = max((figures["volume"] for figures in earlier.values()), default=0)
    matched, occupied = own["match_rate"], own["occupied_share"]
    return [
        compare("volume", "volume of fixes", ",.0f", volume_fits),
        compare(
            "match_rate",
            "match rate",
            ".1%",
            lambda usual: matched >= usual - MATCH_RATE_DROP,
            matched >= MIN_MATCHED,
        ),
        compare(
            "occupied_share",
            "occupied share",
            ".1%",
            lambda usual: abs(_log_odds(occupied) - _log_odds(usual)) <= math.log(OCCUPIED_ODDS_RATIO * slack),
            OCCUPIED_LIMITS[0] <= occupied <= OCCUPIED_LIMITS[1],
        ),
        *([_check_flag(day, cleaning)] if cleaning else []),
    ]


def check_trial(
    candidate: dict[str, Any], current: dict[str, Any] | None, current_gain: float | None, window_days: int
) -> list[Check]:
    """Compare two versions' details. `current_gain` is the current version's on the new day, if known."""
    trial, standard = candidate["trial"], None
    if current:
        behind = date.fromisoformat(candidate["last_day"]) - date.fromisoformat(current["last_day"])
        standard = current["trial"] if behind.days < PATIENCE_DAYS else None
    if not trial:
        shrank = standard and window_days >= MIN_TRIAL_DAYS
        problem = "the window holds too little data for a trial, which the current version had"
        return [Check("trial", None, None, problem if shrank else None)]
    gain = trial["gain"]
    problem = f"its trial gain of {gain:.1%} is no better than the fleet's turns"
    checks = [Check("gain_over_fleet", gain, 0.0, None if gain > MIN_GAIN else problem)]
    if standard:
        # Two trials score different days. If the current version does worse now too, blame the days.
        usual = standard["gain"] if current_gain is None else min(standard["gain"], current_gain)
        noise = math.hypot(_noise(trial), _noise(standard))
        problem = (
            f"its trial gain of {gain:.1%} is clearly below the current version's {usual:.1%} "
            f"(noise explains {100 * noise:.1f} points)"
        )
        checks.append(Check("gain_against_current", gain, usual, None if gain >= usual - noise else problem))
    return checks


def _figures(counts: dict[str, int]) -> dict[str, float]:
    fixes = counts["fixes"]
    return {
        "volume": fixes,
        "match_rate": counts["matched"] / fixes,
        "occupied_share": counts["occupied"] / fixes,
    }


def _log_odds(share: float) -> float:
    return math.log((share + 1e-6) / (1 - share + 1e-6))


def _check_flag(day: date, cleaning: Tally) -> Check:
    """Where cabs are occupied half the time, an inverted flag leaves the share as it was."""
    try:
        check_flag(cleaning)
    except InputError:
        return Check("flag", None, None, f"the occupied flag of {day} seems to be the wrong way round")
    return Check("flag", None, None, None)


def _noise(trial: dict[str, Any]) -> float:
    """An interval over two or three days is too narrow by chance as often as not, so it has a floor."""
    low, high = trial["gain_interval"] or (0.0, 0.0)
    return max((high - low) / 2, DAY_GAIN_NOISE / math.sqrt(len(trial["scoring_days"])))
