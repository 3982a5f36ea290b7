from typing import Any

from irl_dist.cli.options import AsJson, Traces, with_settings
from irl_dist.cli.output import print_json, print_table
from irl_dist.settings.logs import LogSettings

_DETAILS = {
    "dropped": ("Dropped", "reason", "rows"),
    "mended": ("Mended", "reason", "rows"),
    "other_flags": ("Neither occupied nor vacant", "flag", "rows"),
    "damaged_files": ("Files with unreadable rows", "file", "rows"),
    "skipped_files": ("Skipped files", "file", "reason"),
}


@with_settings(LogSettings)
def command(traces: Traces, as_json: AsJson = False, **settings: Any) -> None:
    """Show what the logs hold and which rows would be dropped, with no roads and no Ray."""
    from irl_dist.pipeline.inspect import inspect_logs

    found = inspect_logs(traces, **settings)
    if as_json:
        print_json(found)
        return
    print_table("Logs", ("item", "found"), _summary(found))
    for key, (title, *header) in _DETAILS.items():
        if found[key]:
            rows = [(name, f"{one:,}" if isinstance(one, int) else one) for name, one in found[key].items()]
            print_table(title, header, rows)


def _summary(found: dict[str, Any]) -> list[tuple[str, str]]:
    rows = [
        ("vehicles", f"{found['vehicles']:,} read, {found['vehicles_kept']:,} kept"),
        ("rows", f"{found['rows']:,} read, {found['rows_kept']:,} kept"),
    ]
    if found["rows_kept"]:
        rows += [
            ("days", f"{found['days']:,}, from {found['first']} to {found['last']}"),
            ("area", ", ".join(f"{side} {degrees:.4f}" for side, degrees in found["area"].items())),
            ("between fixes", f"{found['median_step_s']} s (median)"),
            ("optional columns", ", ".join(found["optional_columns"]) or "none"),
        ]
    if found["occupied_share"] is not None:
        rows.append(("occupied", f"{found['occupied_share']:.1%} of fixes, {found['pickups']:,} pickups"))
    return rows
