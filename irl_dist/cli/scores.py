"""What advice is worth, as tables."""

from typing import Any

from irl_dist.cli.output import print_table

NAMED_PLACES = 5  # --json names more


def percent(share: float | None, interval: list[float] | None = None) -> str:
    text = "n/a" if share is None else f"{share:.1%}"
    return f"{text} ({interval[0]:.1%} to {interval[1]:.1%})" if interval else text


def minutes(value: float | None, interval: list[float] | None = None) -> str:
    text = "n/a" if value is None else f"{value:.2f}"
    return f"{text} ({interval[0]:.2f} to {interval[1]:.2f})" if interval else text


def print_trial(trial: dict[str, Any]) -> None:
    print(f"Trial on {', '.join(trial['scoring_days'])}, before refitting on all days\n")
    print_markets(trial["markets"])
    print_forecasts(trial["forecasts"])


def print_markets(markets: dict[str, Any]) -> None:
    """The gains of one strategy in full, and then the followers' under each."""
    name, strategies = markets["strategy"], markets["strategies"]
    for group, who in (("followers", f"Cabs that follow {name}"), ("fleet", "The whole fleet")):
        rows = [
            (
                _following(row),
                f"{minutes(own['usual_minutes'])} to {minutes(own['minutes'])}",
                percent(own["gain"], own["gain_range"]),
                percent(own["takings_gain"], own["takings_gain_range"]),
            )
            for row in strategies[name]
            for own in [row[group]]
        ]
        header = ["Following", "Search min", "Shorter by", "More takings an hour"]
        print_table(f"{who}: mean and range of three markets", header, rows)
    columns = min(strategies.values(), key=len)
    shares = [row["share"] for row in columns]
    compared = [
        (one, *(percent(row["followers"]["gain"]) for row in own if row["share"] in shares))
        for one, own in strategies.items()
    ]
    if len(compared) > 1:
        print_table("Followers' searches are shorter by", ["Strategy", *map(_following, columns)], compared)


def print_forecasts(check: dict[str, Any] | None) -> None:
    if not check:
        return
    print(
        f"Real searches took {check['real_minutes']:.1f} minutes, gaps included, and the forecast was "
        f"{check['forecast_minutes']:.1f}. It was far off in {check['far_off']} of {check['judged']} areas and slots."
    )
    for one in check["worst"][:NAMED_PLACES]:
        near = f"near {one['near']} " if one["near"] else ""
        print(
            f"  {near}({one['lat']}, {one['lon']}), {one['slot']}: "
            f"{one['real_minutes']:.0f} minutes, forecast {one['forecast_minutes']:.0f}"
        )
    print()


def _following(row: dict[str, Any]) -> str:
    return f"{row['cabs']:,} ({100 * row['share']:.{0 if row['share'] >= 0.01 else 1}f}%)"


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
