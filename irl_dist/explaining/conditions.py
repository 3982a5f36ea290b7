"""What vacant cabs met in each slot, in the model's terms."""

import numpy as np

from irl_dist.arrays import Bools, Floats
from irl_dist.explaining.model import STOP_S, Conditions
from irl_dist.fleet.activity import Activity
from irl_dist.learning.demand import Demand
from irl_dist.traces.fixes import OCCUPIED

SHORTEST_STEP_S = 10.0  # The thesis's. A shorter step adds states, and times from sparse fixes are no finer.
SHORT_ROAD_SHARE = 0.25  # No road takes less than a step. At most this share of passes is slowed by that.
PRIOR_DROP_OFFS = 1e-3  # For each road, so that a slot in which no search began in the area still has some.


def slot_conditions(
    activity: Activity, days: Bools, demand: Demand, pickups: Floats, wait_min: Floats, slot: int
) -> Conditions:
    """`pickups` are of these days. They and `wait_min` are [roads, slots], the latter NaN but at stands."""
    runs, own = activity.runs, activity.slot == slot
    searches, trips = own & activity.is_search, own & activity.is_trip
    # Away from a stand, a waiting cab gets whoever would have boarded any cab on that road meanwhile.
    observed_s = 3600 * len(np.unique(activity.local_s[searches & days[activity.day]] // 3600))
    per_s = np.where(np.isnan(wait_min[:, slot]), pickups[:, slot] / max(observed_s, 1), 1 / (60 * wait_min[:, slot]))
    return Conditions(
        seconds=60 * demand.minutes[:, slot],
        chance=demand.chance[:, slot],
        stop_chance=-np.expm1(-STOP_S * per_s),
        drop_offs=np.bincount(runs.first_road[searches], minlength=len(pickups)) + PRIOR_DROP_OFFS,
        trip_s=float(runs.seconds[trips if trips.any() else runs.state == OCCUPIED].mean()),
    )


def time_step_s(minutes: Floats, passes: Floats) -> float:
    """The longest step that suits these roads' times, given how often each is driven."""
    short_min = np.quantile(minutes, SHORT_ROAD_SHARE, weights=passes, method="inverted_cdf")
    return max(SHORTEST_STEP_S, float(np.round(60 * short_min)))
