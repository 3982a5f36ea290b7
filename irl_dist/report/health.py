"""Whether the newest logs were sound and the last night went well, in words that name no cab and no file."""

from datetime import date
from itertools import groupby
from typing import Any, NamedTuple

from irl_dist.report.wording import percent, span_label
from irl_dist.store.edition import Edition
from irl_dist.store.last_run import GOOD_OUTCOMES, newest_record, newest_version, supersedes

_CHECK_LABELS = {
    "volume": "Positions logged",
    "match_rate": "Positions on a road",
    "occupied_share": "Time with a passenger",
    "flag": "Standing with the meter on",
    "sound_cabs": "Cabs with a working meter and GPS",
}


class BadNight(NamedTuple):
    outcome: str  # "refused" or "failed"
    day: str | None  # its newest day of logs; None if it failed before it knew
    problems: list[str]  # the gate's. A failure's message may name files, and so cabs.


class CheckRow(NamedTuple):
    label: str
    value: str
    usual: str
    passing: str
    has_failed: bool


class Health(NamedTuple):
    """A version of release 0.2.0 has none of this but a bad night."""

    bad_night: BadNight | None
    newest_day: dict[str, Any] | None  # its "day" and "verdict"
    checks: list[CheckRow]
    days_left_out: list[tuple[str, str]]  # a span, and why
    left_out: dict[str, Any] | None  # the "cab_count", and "cab_days" by reason

    @classmethod
    def of(cls, edition: Edition) -> "Health":
        """After a bad night, the newest day is that night's and not the version's."""
        record = _bad_record(edition) or {}
        checks = (record.get("gate") or {}).get("checks", ())
        problems = [check["problem"] for check in checks if check["problem"]]
        night = BadNight(record["outcome"], record.get("date"), problems) if record else None
        newest, left_out = (
            record.get("newest_day") or edition.details.get("newest_day"),
            edition.details.get("left_out"),
        )
        rows = [_check_row(one) for one in (newest["checks"] if newest else ()) if one["name"] in _CHECK_LABELS]
        return cls(night, newest, rows, _spans(left_out["days"]) if left_out else [], left_out)


def _bad_record(edition: Edition) -> dict[str, Any] | None:
    record = newest_record(edition.store)
    if record and record["outcome"] not in GOOD_OUTCOMES and not supersedes(newest_version(edition.store), record):
        return record
    return None


def _check_row(check: dict[str, Any]) -> CheckRow:
    def spell(figure: float | None) -> str:
        return "" if figure is None else f"{figure:,.0f}" if check["name"] == "volume" else percent(figure, 0)

    low, high = spell(check.get("low") or None), spell(check.get("high"))
    passing = f"{low} to {high}" if low and high else f"{low} or more" if low else high and f"up to {high}"
    return CheckRow(
        _CHECK_LABELS[check["name"]], spell(check["value"]), spell(check["usual"]), passing, bool(check["problem"])
    )


def _spans(days: list[dict[str, str]]) -> list[tuple[str, str]]:
    """Days that follow one another, and were left out for one reason, share a row."""
    runs = groupby(
        enumerate(days), lambda one: (date.fromisoformat(one[1]["day"]).toordinal() - one[0], one[1]["reason"])
    )
    return [(span_label([one["day"] for _, one in run]), reason) for (_, reason), run in runs]
