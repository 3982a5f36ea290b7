"""What `evaluate --pilot` prints."""

from typing import Any

from irl_dist.cli.output import print_table
from irl_dist.cli.scores import minutes, percent


def print_pilot(pilot: dict[str, Any]) -> None:
    takings = pilot["takings"]
    rows = [
        (
            group,
            period,
            one["cabs"],
            f"{one['searches']:,}",
            minutes(one["minutes"]),
            minutes(takings and takings["per_hour"][group][period]),
            percent(one["turns_followed"]),
        )
        for group in ("advised", "others")
        for period, one in pilot[group].items()
    ]
    print()
    title = f"Pilot since {pilot['since']}: {pilot['days_before']} days before and {pilot['days_after']} after"
    print_table(title, ["Group", "Period", "Cabs", "Searches", "Minutes", "Takings an hour", "Turns followed"], rows)
    saved = minutes(pilot["minutes_saved"], pilot["minutes_saved_interval"])
    print(f"Advised cabs saved {saved} minutes a search: {percent(pilot['gain'], pilot['gain_interval'])}.")
    if takings:
        basis = "" if takings["unit"] == "fare" else " The logs hold no fares, so takings are in km of rides."
        print(f"Their takings an hour changed by {percent(takings['gain'], takings['gain_interval'])}.{basis}")
    advised, others = (percent(pilot[group]["after"]["turns_followed"]) for group in ("advised", "others"))
    print(f"They took the advice's likeliest turn {advised} of the time, and cabs without advice {others}.")
