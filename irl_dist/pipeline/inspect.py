"""What a log holds, before any training."""

import datetime as dt
import os
from collections import Counter
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from irl_dist.settings.fields import split_settings
from irl_dist.settings.logs import LogSettings
from irl_dist.traces.batches import map_batches
from irl_dist.traces.clean import NEIGHBOUR_S, check_flag
from irl_dist.traces.fixes import OCCUPIED, VACANT, Fixes
from irl_dist.traces.logs import plan_logs
from irl_dist.traces.tally import Tally

QUARTER_S = 900  # Every zone's midnight falls on a quarter of an hour.


def inspect_logs(traces: str | os.PathLike[str], **settings: Any) -> dict[str, Any]:
    """Read and clean a whole log as training does, with no roads and no Ray, and describe it.

    Parameters
    ----------
    traces : path
        A file, a folder, a glob or an s3:// prefix.
    **settings
        The fields of `LogSettings`, named as their flags are: ``timezone``, ``columns``, ``time_format`` and so on.

    Returns
    -------
    dict
        What ``irl-dist inspect --json`` prints. ``vehicles`` and ``rows`` count what was read, and ``rows`` is
        ``rows_kept`` plus all of ``dropped``, which holds rows by reason. ``mended``, ``other_flags``,
        ``damaged_files``, ``skipped_files`` and ``assumptions`` say what else was done. The rest describes the
        kept fixes: ``vehicles_kept``, ``days``, ``fixes_by_day``, ``pickups``, ``standing_hours``, and, or None if
        no fix is kept, ``first``, ``last``, ``area``, ``occupied_share`` and ``median_step_s``.

    Raises
    ------
    InputError
        If the log is ambiguous, or past a limit. The message names the file, the value and the remedy.
    """
    (logs,) = split_settings(settings, LogSettings)
    plan = plan_logs(traces, logs, needs_flag=False)
    zone = ZoneInfo(logs.timezone or "UTC")
    tally, days, totals = Tally(), Counter[str](), Counter[str]()
    steps = np.zeros(NEIGHBOUR_S + 1, np.int64)  # by length in whole seconds
    corners = []
    for fixes, counted in map_batches(plan, lambda *batch: batch):
        tally += counted
        if len(fixes):
            days.update(_fixes_by_day(fixes, zone))
            step_s = np.diff(fixes.time_s)
            step_s[fixes.vehicle_start[1:-1] - 1] = np.inf
            steps += np.bincount(np.rint(step_s[step_s <= NEIGHBOUR_S]).astype(int), minlength=len(steps))
            pickups = (fixes.state[:-1] == VACANT) & (fixes.state[1:] == OCCUPIED) & (step_s <= NEIGHBOUR_S)
            occupied = int((fixes.state == OCCUPIED).sum())
            totals.update(vehicles=len(fixes.vehicles), occupied=occupied, pickups=int(pickups.sum()))
            corners += [[end(one) for one in (fixes.lon, fixes.lat, fixes.time_s)] for end in (np.min, np.max)]
    check_flag(tally)
    found = tally.as_dict() | {
        "vehicles_kept": totals["vehicles"],
        "timezone": zone.key,
        "days": len(days),
        "fixes_by_day": dict(sorted(days.items())),
        "pickups": totals["pickups"],
        "optional_columns": list(plan.chunks[0].reading.optional),
    }
    if not corners:
        return found | dict.fromkeys(("first", "last", "area", "occupied_share", "median_step_s"))
    (west, south, first_s), (east, north, last_s) = np.sort(corners, axis=0)[[0, -1]].tolist()
    return found | {
        "first": dt.datetime.fromtimestamp(first_s, zone).isoformat(),
        "last": dt.datetime.fromtimestamp(last_s, zone).isoformat(),
        "area": {"west": west, "south": south, "east": east, "north": north},
        "occupied_share": totals["occupied"] / tally.rows_kept if plan.has_flag else None,
        "median_step_s": int(np.searchsorted(steps.cumsum(), steps.sum() / 2)),
    }


def _fixes_by_day(fixes: Fixes, zone: ZoneInfo) -> Counter[str]:
    quarter = np.floor(fixes.time_s / QUARTER_S).astype(np.int64)
    first = int(quarter.min())
    counts = np.bincount(quarter - first)
    days = Counter[str]()
    for at in np.flatnonzero(counts).tolist():
        days[dt.datetime.fromtimestamp((first + at) * QUARTER_S, zone).date().isoformat()] += int(counts[at])
    return days
