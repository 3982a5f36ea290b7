"""What advice is worth, as tables."""

from typing import Any

from irl_dist.cli.output import print_table


def percent(share: float | None, interval: list[float] | None = None) -> str:
    text = "n/a" if share is None else f"{share:.1%}"
    return f"{text} ({interval[0]:.1%} to {interval[1]:.1%})" if interval else text


def print_trial(trial: dict[str, Any]) -> None:
    print_scores(f"Trial on {', '.join(trial['scoring_days'])}, before refitting on all days", trial["strategies"])


def print_scores(title: str, strategies: dict[str, dict[str, Any]]) -> None:
    rows = [
        (
            name,
            f"{row['minutes']:.2f}",
            f"{row['vacant_km']:.2f}",
            "" if name in ("observed", "fleet") else percent(row["gain"], row["gain_interval"]),
        )
        for name, row in strategies.items()
    ]
    print_table(title, ["Strategy", "Minutes", "Vacant km", "Shorter than the fleet's turns"], rows)
