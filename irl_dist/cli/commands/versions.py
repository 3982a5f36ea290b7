from typing import Any

from irl_dist.cli.options import AsJson, Store
from irl_dist.cli.output import print_json, print_table


def command(store: Store, as_json: AsJson = False) -> None:
    """List a store's versions, oldest first."""
    from irl_dist.pipeline.versions import list_versions

    versions = list_versions(store)
    if as_json:
        print_json({"current": next((one["id"] for one in versions if one["current"]), None), "versions": versions})
    else:
        header = ["Version", "", "First day", "Last day", "Trial gain", "MB"]
        print_table(f"Versions of {store}", header, map(_row, versions))


def _row(version: dict[str, Any]) -> list[str]:
    start = [version["id"], "current" if version["current"] else ""]
    if "problem" in version:
        return [*start, "damaged"]
    gain = f"{version['trial']['gain']:.1%}" if version["trial"] else "no trial"
    return [*start, version["first_day"], version["last_day"], gain, f"{version['bytes'] / 1e6:.1f}"]
