"""Bar charts, as rows that the template lays out. As plain HTML, they fit any width."""

from collections.abc import Callable, Sequence
from datetime import date
from typing import Any, NamedTuple

STRATEGY_LABELS = {
    "observed": "The real searches",
    "fleet": "The fleet's usual turns",
    "combined": "Pickups and best shifts",
    "demand": "Pickups alone",
    "rank-irl": "Best shifts alone",
    "hotspot": "The nearest hotspot",
    "random-walk": "Random turns",
    "paper": "The 2011 method",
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
    return name.capitalize().replace("-", ":00–") + ":00"


def day_label(iso: str) -> str:
    day = date.fromisoformat(iso)
    return f"{day.day} {day:%B %Y}"


def span_label(days: Sequence[str]) -> str:
    """From the first day to the last, with no month or year said twice."""
    first, last = (day_label(day).split() for day in (days[0], days[-1]))
    while first and first[-1] == last[len(first) - 1]:
        first.pop()
    return " ".join([*first, "to", *last] if first else last)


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


def evaluation_charts(evaluation: dict[str, Any]) -> dict[str, Any]:
    """All that the page takes from an evaluation, whose pilot and logs may name cabs."""
    strategies, strategy, competition = (evaluation[key] for key in ("strategies", "strategy", "competition"))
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
    return score_charts(strategies, strategy) | {
        "competition": lay_out(bars, percent),
        "loses_at": min((row["adoption"] for row in competition if (row["followers_gain"] or 0) < 0), default=None),
        "gain": float(strategies[strategy]["gain"]),
        "searches": int(strategies["observed"]["searches"]),
        "days": span_label(evaluation["days"]),
        "version": evaluation["version"],
    }


def explanation_charts(explanation: dict[str, Any]) -> dict[str, Any]:
    held_out, comparison = explanation["held_out"], explanation["comparison"]
    label = {name: direction[:1].upper() + direction[1:] for name, direction in explanation["rewards"].items()}
    names = sorted(label, key=lambda name: -explanation["weights"][name])
    weights = [Bar(label[name], explanation["weights"][name], explanation["intervals"][name], "main") for name in names]
    guesses = [
        Bar("The mix of motives", held_out["explained"], kind="main"),
        Bar("Always straight on", held_out["straightest"], kind="plain"),
        Bar("A random turn", held_out["chance"], kind="plain"),
    ]
    differences = [
        Bar(
            label[name],
            one["value"],
            (one["value"] - one["noise"], one["value"] + one["noise"]),
            "main" if one["clear"] else "plain",
        )
        for name, one in (comparison["differences"] if comparison else {}).items()
    ]
    return {
        "weights": lay_out(weights, percent),
        "guesses": lay_out(guesses, percent),
        "differences": lay_out(differences, percent),
    }


def match_chart(by_day: dict[str, dict[str, int]]) -> list[dict[str, Any]]:
    bars = [
        Bar(day, counts["fixes"], detail=f"{percent(counts['matched'] / counts['fixes'])} matched")
        for day, counts in by_day.items()
        if counts["fixes"]
    ]
    return lay_out(bars, "{:,.0f}".format)
