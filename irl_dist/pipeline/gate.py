"""The quality gate: is the newest day sound, and is the candidate no worse than the current version?

Every comparison gives way in the end, so that a lasting change costs a few nights and never all of them.
"""

import logging
import math
from datetime import date
from statistics import median
from typing import Any

from irl_dist.errors import IrlDistError
from irl_dist.training.intake import Intake
from irl_dist.training.job import Job
from irl_dist.training.periods import MIN_TRIAL_DAYS
from irl_dist.training.screening import SCRAP_SHARE, Check, Figures, Screen

log = logging.getLogger(__name__)

DAY_GAIN_NOISE = 0.05  # A generous allowance for how far one day strays from a model's mean gain.
PATIENCE_DAYS = 7  # A version that is this far behind is no longer a standard.

Details = dict[str, Any]  # a version's


class GateError(IrlDistError):
    """The quality gate refused a candidate."""

    exit_code = 3
    record: dict[str, Any]  # the run's


class Gate:
    """One night's checks. It writes its findings into the record, and raises GateError unless it is forced."""

    def __init__(self, day: date, is_forced: bool, record: dict[str, Any]) -> None:
        self._day, self._is_forced, self._record = day, is_forced, record
        self._checks: list[Check] = []

    def enforce(self, checks: list[Check], remedy: str) -> None:
        self._checks += checks
        self._record["gate"] = {
            "passed": not any(check.problem for check in self._checks),
            "forced": self._is_forced,
            "checks": [check._asdict() for check in self._checks],
        }
        problems = "; ".join(check.problem for check in checks if check.problem)
        if problems and self._is_forced:
            log.warning("--force-publish overrules the quality gate: %s.", problems)
        elif problems:
            raise GateError(
                f"The quality gate refused the candidate for {self._day}: {problems}. Nothing was published. "
                f"{remedy}, or give --force-publish."
            )


def check_date(day: date, current: Details | None) -> list[Check]:
    """Fails if the window ends before the current version's last whole day. A scrap after that does not count."""
    if not current:
        return []
    by_day = current["logs"]["by_day"]
    fixes = {one: by_day[one]["fixes"] for one in current["days"] if one in by_day}
    last = max(one for one, count in fixes.items() if count >= SCRAP_SHARE * median(fixes.values()))
    return [Check("date", None, problem=f"the current version has learned from days up to {last}")] * (str(day) < last)


def screen_newest(day: date, job: Job, intake: Intake, current: Details | None) -> Screen:
    """The current version remembers days that have left a short window."""
    remembered = {
        date.fromisoformat(one): Figures.of(counts)
        for one, counts in (current["logs"]["by_day"] if current else {}).items()
        if current and one in current["days"] and one < str(day)
    }
    return Screen(remembered | intake.figures, job.calendar, job.logs.trust_flag)


def check_trial(
    candidate: Details, current: Details | None, outgoing: dict[str, Any] | None, window_days: int
) -> list[Check]:
    """Fails if the candidate clearly loses in the markets, or clearly gains less than the current version.

    Parameters
    ----------
    candidate, current : dict
        Two versions' details.
    outgoing : dict, optional
        The current version's score on the new day.
    window_days : int
    """
    trial, standard = candidate["trial"], None
    if current and _markets(current["trial"]):
        behind = date.fromisoformat(candidate["last_day"]) - date.fromisoformat(current["last_day"])
        standard = current["trial"] if behind.days < PATIENCE_DAYS else None
    if not (markets := _markets(trial)):
        shrank = standard and window_days >= MIN_TRIAL_DAYS
        problem = "the window holds too little data for a trial, which the current version had"
        return [Check("trial", None, problem=problem if shrank else None)]

    gain, noise = markets["gain"], _noise(trial)
    problem = f"in its trial, searches are {-gain:.1%} longer than under the fleet's turns"
    checks = [Check("gain_over_fleet", gain, 0.0, -noise, None, None if gain >= -noise else problem)]
    if standard and _are_comparable(markets, standard["markets"]):
        # Two trials score different days. If the current version does worse now too, blame the days.
        usual = min(one["gain"] for one in (standard["markets"], _markets(outgoing)) if _are_comparable(markets, one))
        noise = math.hypot(noise, _noise(standard))
        problem = (
            f"its trial gain of {gain:.1%} is clearly below the current version's {usual:.1%} "
            f"(noise explains {100 * noise:.1f} points)"
        )
        low = usual - noise
        checks.append(Check("gain_against_current", gain, usual, low, None, None if gain >= low else problem))
    return checks


def _markets(score: dict[str, Any] | None) -> dict[str, Any]:
    """Empty for a score from before the markets, or with no gain in them."""
    markets = (score or {}).get("markets") or {}
    return markets if markets.get("gain") is not None else {}


def _are_comparable(one: dict[str, Any], other: dict[str, Any]) -> bool:
    return all(one[key] == other.get(key) for key in ("measure", "adoption"))


def _noise(trial: dict[str, Any]) -> float:
    """An interval over two or three days is too narrow by chance as often as not, so it has a floor."""
    low, high = trial["markets"]["gain_interval"] or (0.0, 0.0)
    return max((high - low) / 2, DAY_GAIN_NOISE / math.sqrt(len(trial["scoring_days"])))
