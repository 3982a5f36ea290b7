"""The closing summary of a training."""

from collections import Counter
from typing import Any

from irl_dist.cli.scores import print_trial

NAMED_REVISIONS = 10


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
    if revised := summary["revised_ranks"]:
        print(f"Revised   {len(revised):,} ranks; the manifest and --json list them all")
        for one in revised[:NAMED_REVISIONS]:
            fate = f"moved to rank {one['rank']}" if one["rank"] else "set aside"
            print(f"{'':<10}{one['vehicle']} from {one['from']}: rank {one['was']}, {fate}")
    if trial:
        print()
        print_trial(trial)
    for note in summary["notes"]:
        print(note)


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{name}: {count:,}" for name, count in counts.items())
