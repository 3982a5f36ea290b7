from typing import Any

from irl_dist.cli.options import AsJson, Store
from irl_dist.cli.output import print_json, print_table

SHARES = (0.1, 1.0)  # of the fleet that follows


def command(store: Store, as_json: AsJson = False) -> None:
    """List a store's versions, oldest first."""
    from irl_dist.pipeline.versions import list_versions

    versions = list_versions(store)
    if as_json:
        print_json({"current": next((one["id"] for one in versions if one["current"]), None), "versions": versions})
    else:
        header = ["Version", "", "First day", "Last day", "Gain", "MB"]
        print_table(f"Versions of {store}", header, map(_row, versions))
        print("Gain: how much shorter followers' searches were, if a tenth / all followed.")
        if any(one.get("trial") and "markets" not in one["trial"] for one in versions):
            print("Old: planned for a few cabs, and not measured in competition. Train again.")


def _row(version: dict[str, Any]) -> list[str]:
    start = [version["id"], "current" if version["current"] else ""]
    if "problem" in version:
        return [*start, "damaged"]
    return [
        *start,
        version["first_day"],
        version["last_day"],
        _gains(version["trial"]),
        f"{version['bytes'] / 1e6:.1f}",
    ]


def _gains(trial: dict[str, Any] | None) -> str:
    if not trial or "markets" not in trial:
        return "old" if trial else "no trial"
    markets = trial["markets"]
    gains = {row["share"]: row["followers"]["gain"] for row in markets["strategies"][markets["strategy"]]}
    return " / ".join("n/a" if gains.get(share) is None else f"{gains[share]:.0%}" for share in SHARES)
