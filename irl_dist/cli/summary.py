"""The closing summary of a training."""

from collections import Counter
from typing import Any

from irl_dist.cli.scores import print_trial

NAMED_CABS = 10  # in each list of the summary, which is to fit a screen


def print_summary(summary: dict[str, Any]) -> None:
    logs, activity, trial = summary["logs"], summary["activity"], summary["trial"]
    regions = Counter(region["status"] for region in summary["regions"])
    lines = {
        "Read": f"{logs['rows']:,} rows of {logs['vehicles']:,} vehicles, "
        f"{summary['first_day']} to {summary['last_day']}",
        "Skipped": ", ".join(f"{name} ({why})" for name, why in logs["skipped_files"].items()),
        "Damaged": _listed(logs["damaged_files"]),
        "Dropped": _listed(logs["dropped"]) or "nothing",
        "Mended": _listed(logs["mended"]),
        "Matched": f"{logs['matched'] / logs['fixes']:.1%} of {logs['fixes']:,} fixes "
        f"to {summary['roads']['count']:,} roads",
        "Found": _listed(
            {name: activity[name] for name in ("searches", "trips", "shifts", "depots")} | {"stands": summary["stands"]}
        ),
        "No search": _listed(activity["not_searches"]),
        "Learned": f"from ranks of {' and '.join(f'{size:,}' for size in summary['ranks'])} demonstrators, "
        f"in {len(summary['regions']):,} regions: {_listed(regions)}",
    }
    for label, text in lines.items():
        if text:
            print(f"{label:<10}{text}")
    print_left_out(summary)
    if revised := summary["revised_ranks"]:
        print(f"Revised   {len(revised):,} ranks; --json lists them all")
        for one in revised[:NAMED_CABS]:
            fate = f"moved to rank {one['rank']}" if one["rank"] else "set aside"
            print(f"{'':<10}{one['vehicle']} from {one['from']}: rank {one['was']}, {fate}")
    if trial:
        print()
        print_trial(trial)
    for note in summary["notes"]:
        print(note)


def print_left_out(summary: dict[str, Any]) -> None:
    """The days and cabs that were left out, and the days that came from the store."""
    left_out, cabs = summary["left_out"], summary["left_out"]["cabs"]
    lines = [f"{one['day']}: {one['reason']}" for one in left_out["days"]]
    if cabs:
        lines.append(f"cabs: {left_out['cab_count']:,}, on so many days in all: {_listed(left_out['cab_days'])}")
        for cab in sorted(cabs, key=lambda cab: -len(cab["days"]))[:NAMED_CABS]:
            lines.append(f"  {cab['vehicle']}: {cab['reason']} on {_days(cab['days'])}")
        if len(cabs) > NAMED_CABS:
            lines.append("  --json lists them all")
    for number, line in enumerate(lines):
        print(f"{'' if number else 'Left out':<10}{line}")
    if stored := summary["days_without_logs"]:
        print(f"{'Stored':<10}{_days(stored)}, whose logs are gone")


def _days(days: list[str]) -> str:
    return days[0] if len(days) == 1 else f"{len(days)} days from {days[0]} to {days[-1]}"


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{name}: {count:,}" for name, count in counts.items())
