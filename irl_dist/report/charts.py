"""Bar charts, as rows that the template lays out. They are plain HTML, so they fit any width and can be read aloud."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

STRATEGY_LABELS = {
    "observed": "The real searches",
    "fleet": "The fleet's usual turns",
    "combined": "Pickups and best shifts",
    "demand": "Pickups alone",
    "rank-irl": "Best shifts alone",
}


class Bar(NamedTuple):
    label: str
    value: float
    interval: Sequence[float] | None = None
    kind: str = ""  # "main" and "plain" have colours of their own
    detail: str = ""


def lay_out(bars: Sequence[Bar], spell: Callable[[float], str]) -> list[dict[str, Any]]:
    """Each bar's text and its extents, in percent of an axis that holds zero and every interval."""
    ends = [0.0, *(end for bar in bars for end in (bar.value, *(bar.interval or ())))]
    low, span = min(ends), (max(ends) - min(ends)) or 1

    def extent(*values: float) -> str:
        return f"left:{(min(values) - low) / span:.2%};width:{(max(values) - min(values)) / span:.2%}"

    return [
        bar._asdict()
        | {
            "text": spell(bar.value),
            "range": bar.interval and " to ".join(map(spell, bar.interval)),
            "bar": extent(0, bar.value),
            "whisker": bar.interval and extent(*bar.interval),
        }
        for bar in bars
    ]


def percent(share: float | None, decimals: int = 1) -> str:
    return "n/a" if share is None else f"{round(share, decimals + 2) + 0.0:.{decimals}%}".replace("-", "−")


def slot_label(name: str) -> str:
    """ "weekday 18-21" as "Weekday 18:00–21:00"."""
    return name.capitalize().replace("-", ":00–") + ":00"


def score_charts(strategies: dict[str, dict[str, Any]], default: str) -> dict[str, Any]:
    """From the table of a trial or an evaluation."""
    kinds = {default: "main", "observed": "plain", "fleet": "plain"}
    minutes = [
        Bar(
            STRATEGY_LABELS.get(name, name.capitalize()),
            row["minutes"],
            row["minutes_interval"],
            kinds.get(name, ""),
            f"{name}, the advice" if name == default else name if name in STRATEGY_LABELS else "",
        )
        for name, row in sorted(strategies.items(), key=lambda item: (item[1]["minutes"], item[0] != default))
    ]
    by_slot = [
        Bar(slot_label(name), row["gain"], row["gain_interval"], "main")
        for name, row in strategies.get(default, {}).get("slots", {}).items()
    ]
    return {"minutes": lay_out(minutes, "{:.1f} min".format), "slots": lay_out(by_slot, percent)}


def competition_chart(competition: list[dict[str, Any]]) -> list[dict[str, Any]]:
    bars = [
        Bar(
            f"{percent(row['adoption'], 0)} follow",
            row[f"{who}_gain"],
            row.get(f"{who}_gain_interval"),
            kind,
            detail,
        )
        for row in competition
        for who, kind, detail in (("followers", "main", "those who follow"), ("fleet", "", "the whole fleet"))
        if row[f"{who}_gain"] is not None
    ]
    return lay_out(bars, percent)


def explanation_charts(explanation: dict[str, Any]) -> dict[str, Any]:
    intervals, decisions = explanation.get("intervals") or {}, explanation["decisions"]
    weights = [
        Bar(name.replace("_", " ").capitalize(), weight, intervals.get(name), "main")
        for name, weight in sorted(explanation["weights"].items(), key=lambda item: -item[1])
    ]
    verdicts = {
        "strict": "The mix picks the same turn",
        "tied": "It rates another as high",
        "violated": "It prefers another",
    }
    total = sum(decisions[key] for key in verdicts)
    shares = [
        Bar(label, decisions[key] / max(total, 1), None, "" if key == "strict" else "plain")
        for key, label in verdicts.items()
    ]
    return {"weights": lay_out(weights, percent), "decisions": lay_out(shares, percent), "total": total}


def match_chart(by_day: dict[str, dict[str, int]]) -> list[dict[str, Any]]:
    bars = [
        Bar(day, counts["fixes"], detail=f"{percent(counts['matched'] / counts['fixes'])} matched")
        for day, counts in by_day.items()
        if counts["fixes"]
    ]
    return lay_out(bars, "{:,.0f}".format)
