"""What `evaluate --pilot` prints."""

from typing import Any

from irl_dist.cli.output import print_table
from irl_dist.cli.scores import minutes, percent


def print_pilot(pilot: dict[str, Any]) -> None:
    rows = [
        (
            group,
            period,
            one["cabs"],
            f"{one['searches']:,}",
            minutes(one["minutes"]),
            percent(one["turns_followed"]),
        )
        for group in ("advised", "others")
        for period, one in pilot[group].items()
    ]
    print()
    title = f"Pilot since {pilot['since']}: {pilot['days_before']} days before and {pilot['days_after']} after"
    print_table(title, ["Group", "Period", "Cabs", "Searches", "Minutes", "Turns followed"], rows)
    saved = minutes(pilot["minutes_saved"], pilot["minutes_saved_interval"])
    print(f"Advised cabs saved {saved} minutes a search: {percent(pilot['gain'], pilot['gain_interval'])}.")
