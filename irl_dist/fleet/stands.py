"""Stands: roads on which cabs wait, and how long a passenger takes to come."""

import numpy as np

from irl_dist.arrays import Floats
from irl_dist.fleet.activity import MIN_WAIT_S, Activity, boards_at_stop
from irl_dist.fleet.waits import OFF_DUTY_MIN
from irl_dist.traces.fixes import VACANT
from irl_dist.traces.runs import Flaw

MIN_BOARDINGS, MIN_SLOT_BOARDINGS = 20, 5  # Fewer are passengers who happened on a parked cab.
PRIOR_BOARDINGS = 5  # A slot's own wait weighs as much as the whole day's at this many.


def stand_waits(activity: Activity, roads: int) -> Floats:
    """[roads, slots]: minutes waited per passenger, waits in vain included; NaN where there is no stand."""
    runs, slots = activity.runs, len(activity.calendar)
    # A long wait looks like a break or a gap, and leaving it out would flatter the stand.
    in_service = (runs.state == VACANT) & np.isin(runs.flaw, (Flaw.NONE, Flaw.BREAK, Flaw.GAP, Flaw.OFF_THE_MAP))
    in_service &= runs.seconds < 60 * OFF_DUTY_MIN
    waits = in_service & (runs.stop_s >= MIN_WAIT_S) & (runs.stop_road >= 0)
    cell = runs.stop_road[waits].astype(np.int64) * slots + activity.slot[waits]
    minutes, boardings = (
        np.bincount(cell, weights[waits], roads * slots).reshape(roads, slots)
        for weights in (runs.stop_s / 60, boards_at_stop(runs))
    )
    all_boardings = boardings.sum(axis=1, keepdims=True)
    all_day = minutes.sum(axis=1, keepdims=True) / np.maximum(all_boardings, 1)
    wait_min = (minutes + PRIOR_BOARDINGS * all_day) / (boardings + PRIOR_BOARDINGS)
    return np.where((all_boardings >= MIN_BOARDINGS) & (boardings >= MIN_SLOT_BOARDINGS), wait_min, np.nan)
