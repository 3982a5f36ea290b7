"""What each ride was worth."""

from typing import NamedTuple

import numpy as np

from irl_dist.arrays import Floats
from irl_dist.fleet.activity import Activity
from irl_dist.roads.network import Network
from irl_dist.traces.fixes import OCCUPIED

FLAG_FALL_KM = 1.7  # the distance that a usual flag fall would buy
MIN_METERED_SHARE = 0.5  # of rides; with fewer fares than this, the column is not a meter's


class Worth(NamedTuple):
    by_run: Floats  # 0 but for occupied runs
    unit: str  # "fare" in the logs' own money, or "km"


def ride_worth(activity: Activity, network: Network) -> Worth:
    """The logged fare or, in logs that have none, 1.7 km and the ride's straight line. Unknown ones get the median."""
    runs, rides = activity.runs, activity.runs.state == OCCUPIED
    is_metered = np.sum(runs.fare[rides] > 0) > MIN_METERED_SHARE * rides.sum()
    if is_metered:
        worth = np.where(runs.fare > 0, runs.fare, np.nan)
    else:
        begins, ends = activity.places(network)
        worth = FLAG_FALL_KM + np.abs(ends - begins) / 1000
    known = worth[rides & ~np.isnan(worth)]
    usual = np.median(known) if len(known) else FLAG_FALL_KM
    return Worth(np.nan_to_num(worth, nan=usual).astype(np.float64) * rides, "fare" if is_metered else "km")
