"""Scores of whole shifts, for ranking by something other than search time. Lower is better."""

import numpy as np

from irl_dist.arrays import Floats, Ints
from irl_dist.errors import InputError
from irl_dist.fleet.activity import Activity
from irl_dist.fleet.vehicle_lists import read_vehicle_list
from irl_dist.settings.training import TrainSettings
from irl_dist.traces.fixes import OCCUPIED

NEAR_SHIFT_S = 2 * 3600  # A roster's start time may lie this long before the shift's first fare.


def shift_scores(activity: Activity, settings: TrainSettings) -> Floats:
    if settings.scores:
        return -_listed_scores(activity, settings.scores)
    if settings.rank_by == "vacant-share":
        return vacant_shares(activity, activity.shift)
    fare = activity.runs.fare
    if not (fare > 0).any():
        raise InputError("--rank-by is 'fare', but the logs hold no fares. Name a fare column in --columns.")
    # Shifts whose meter logged nothing have no score, rather than the worst.
    takings = _sum_by(activity, activity.shift, np.nan_to_num(fare))
    worked_s = _sum_by(activity, activity.shift, activity.runs.seconds)
    return -np.where(takings > 0, takings, np.nan) / np.maximum(worked_s, 1)


def vacant_shares(activity: Activity, group: Ints) -> Floats:
    """The share of each group's working time that it spent searching. Runs of group -1 count for none."""
    seconds = activity.runs.seconds
    vacant_s = _sum_by(activity, group, seconds * (activity.runs.state != OCCUPIED))
    return vacant_s / np.maximum(_sum_by(activity, group, seconds), 1)


def _sum_by(activity: Activity, group: Ints, values: Floats) -> Floats:
    counted = (group >= 0) & (activity.shift >= 0)
    return np.bincount(group[counted], values[counted]).astype(np.float64)


def _listed_scores(activity: Activity, path: str) -> Floats:
    listed = read_vehicle_list(path, "--scores", activity.vehicles, activity.calendar.timezone, with_scores=True)
    working = activity.order[activity.shift[activity.order] >= 0]
    _, begins, sizes = np.unique(activity.shift[working], return_index=True, return_counts=True)
    runs, first, last = activity.runs, working[begins], working[begins + sizes - 1]
    if listed.time_s is None:
        row, owner, what = np.arange(len(listed.vehicle)), listed.vehicle, "vehicle"
    else:
        # Shifts are numbered by vehicle and time, so one search finds the first to end after each row.
        span_s = 2.0**33
        ends = runs.vehicle[last] * span_s + runs.start_s[last] + runs.seconds[last]
        asked = listed.vehicle * span_s + listed.time_s
        shift = np.minimum(np.searchsorted(ends, asked), len(ends) - 1)
        begins = runs.vehicle[first] * span_s + runs.start_s[first] - NEAR_SHIFT_S
        row = np.flatnonzero((begins[shift] <= asked) & (asked <= ends[shift]))
        owner, what = shift[row], "shift"
        if not len(row):
            raise InputError(f"No time in --scores {path} falls in a shift of its vehicle. Check dates and zone.")
    scores = np.full(len(activity.vehicles) if listed.time_s is None else len(first), np.nan)
    scores[owner] = listed.score[row]
    if len(clashes := row[scores[owner] != listed.score[row]]):
        vehicle = activity.vehicles[listed.vehicle[clashes[0]]]
        raise InputError(f"--scores {path} gives one {what} two scores, for {vehicle!r}. Keep one row per {what}.")
    return scores[runs.vehicle[first]] if listed.time_s is None else scores
