"""Bar charts, as rows that the template lays out. As plain HTML, they fit any width."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from irl_dist.report.wording import percent, strategy_label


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


def lone_cab_chart(strategies: dict[str, dict[str, Any]], default: str) -> list[dict[str, Any]]:
    """From the table of a trial or an evaluation."""
    kinds = {default: "main", "observed": "plain", "fleet": "plain"}
    bars = [
        Bar(strategy_label(name), row["minutes"], kind=kinds.get(name, ""), detail=name)
        for name, row in sorted(strategies.items(), key=lambda item: (item[1]["minutes"], item[0] != default))
    ]
    return lay_out(bars, "{:.1f} min".format)


def explanation_charts(explanation: dict[str, Any]) -> dict[str, Any]:
    held_out, comparison = explanation["held_out"], explanation["comparison"]
    label = {name: direction[:1].upper() + direction[1:] for name, direction in explanation["rewards"].items()}
    names = sorted(label, key=lambda name: -explanation["weights"][name])
    weights = [Bar(label[name], explanation["weights"][name], explanation["intervals"][name], "main") for name in names]
    guesses = [
        Bar("The mix of motives", held_out["explained"], kind="main"),
        Bar("Always go straight", held_out["straightest"], kind="plain"),
        Bar("A random turn", held_out["chance"], kind="plain"),
    ]

    def tested(figures: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
        bars = [
            Bar(
                label[name],
                one["value"],
                (one["value"] - one["noise"], one["value"] + one["noise"]),
                "main" if one["clear"] else "plain",
            )
            for name, one in sorted(figures.items(), key=lambda item: -item[1]["value"])
        ]
        return lay_out(bars, percent)

    return {
        "weights": lay_out(weights, percent),
        "guesses": lay_out(guesses, percent),
        "needed": tested(explanation["needed"]),
        "differences": tested(comparison["differences"] if comparison else {}),
    }


def match_chart(by_day: dict[str, dict[str, int]]) -> list[dict[str, Any]]:
    bars = [
        Bar(day, counts["fixes"], detail=f"{percent(counts['matched'] / counts['fixes'])} matched")
        for day, counts in by_day.items()
        if counts["fixes"]
    ]
    return lay_out(bars, "{:,.0f}".format)
