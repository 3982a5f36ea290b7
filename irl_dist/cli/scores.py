"""What advice is worth, as tables."""

from typing import Any

from irl_dist.cli.output import print_table


def percent(share: float | None, interval: list[float] | None = None) -> str:
    text = "n/a" if share is None else f"{share:.1%}"
    return f"{text} ({interval[0]:.1%} to {interval[1]:.1%})" if interval else text


def minutes(value: float | None, interval: list[float] | None = None) -> str:
    text = "n/a" if value is None else f"{value:.2f}"
    return f"{text} ({interval[0]:.2f} to {interval[1]:.2f})" if interval else text


def print_trial(trial: dict[str, Any]) -> None:
    print(f"Trial on {', '.join(trial['scoring_days'])}, before refitting on all days\n")
    print_markets(trial["markets"])


def print_markets(markets: dict[str, Any]) -> None:
    """The gains of one strategy in full, and then the followers' under each."""
    name, strategies = markets["strategy"], markets["strategies"]
    rows = [
        (
            _following(row) if group == "followers" else "",
            group if group == "followers" else "whole fleet",
            f"{minutes(own['usual_minutes'])} to {minutes(own['minutes'])}",
            percent(own["gain"], own["gain_range"]),
            percent(own["takings_gain"], own["takings_gain_range"]),
        )
        for row in strategies[name]
        for group in (["followers", "fleet"] if row["cabs"] < markets["cabs"] else ["followers"])
        for own in [row[group]]
    ]
    title = f"When cabs compete and some follow {name}: the mean of three markets, and their range"
    print_table(title, ["Following", "For", "Search minutes", "Shorter by", "Takings an hour up by"], rows)
    columns = min(strategies.values(), key=len)
    shares = [row["share"] for row in columns]
    compared = [
        (one, *(percent(row["followers"]["gain"]) for row in own if row["share"] in shares))
        for one, own in strategies.items()
    ]
    if len(compared) > 1:
        print_table("Followers' searches are shorter by", ["Strategy", *map(_following, columns)], compared)


def _following(row: dict[str, Any]) -> str:
    return f"{row['cabs']:,} ({row['share']:.0%})"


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
