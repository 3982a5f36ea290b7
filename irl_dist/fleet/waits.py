"""The true time from each drop-off to the next pickup.

A parked cab often stops reporting, so vacant runs with a gap, a break or a stretch off the map are the long ones.
They teach nothing about turns, but a forecast without them is far too short.
"""

from typing import NamedTuple

import numpy as np

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.fleet.activity import Activity
from irl_dist.roads.streets import Streets
from irl_dist.traces.fixes import OCCUPIED, VACANT
from irl_dist.traces.runs import Flaw

OFF_DUTY_MIN = 180.0  # A cab that is vacant for longer has ended its shift. Airport queues seldom last two hours.
MAX_OFF_MAP_M = 1500.0  # A drop-off further from any road is in another town.


class Waits(NamedTuple):
    """One entry for each drop-off after which the cab stayed on duty."""

    run: Ints
    minutes: Floats
    found: Bools  # If not, the cab gave up or was lost from sight, and waited at least that long.
    road: Ints  # of the drop-off, or the nearest
    local_s: Floats
    day: Ints

    @classmethod
    def of(cls, activity: Activity, streets: Streets) -> "Waits":
        runs, order = activity.runs, activity.order
        goes_on = activity.runs_into(order[:-1], order[1:])
        is_ride = runs.state[order] == OCCUPIED
        after_ride, found = np.append(False, goes_on & is_ride[:-1]), np.append(goes_on & is_ride[1:], False)
        on_duty = (runs.state == VACANT) & (runs.seconds < 60 * OFF_DUTY_MIN) & (runs.flaw != Flaw.DEPOT)
        chosen = after_ride & (on_duty & (runs.flaw != Flaw.BOOKED))[order]
        run, road = order[chosen], runs.first_road[order[chosen]]
        off_map = (road < 0) | ~streets.leads_to_core[road]
        road[off_map] = _nearest_roads(streets, activity.places(streets.network)[0][run[off_map]])
        waits = cls(run, runs.seconds[run] / 60, found[chosen], road, activity.local_s[run], activity.day[run])
        return waits.where(road >= 0)

    def where(self, chosen: Bools) -> "Waits":
        return Waits._make(column[chosen] for column in self)

    @property
    def mean_min(self) -> float:
        """Minutes for each pickup, which counts the waits that came to nothing too."""
        return float(self.minutes.sum(dtype=np.float64) / max(self.found.sum(), 1))


def _nearest_roads(streets: Streets, places: np.ndarray) -> Ints:
    """Of the core, or -1."""
    from scipy.spatial import KDTree

    network, roads = streets.network, np.full(len(places), -1)
    road_of_point = np.repeat(np.arange(len(network)), np.diff(network.point_start))
    points, known = np.flatnonzero(streets.core[road_of_point]), ~np.isnan(places)
    tree = KDTree(np.column_stack([network.x[points], network.y[points]]), balanced_tree=False, compact_nodes=False)
    nearest = tree.query(np.column_stack([places[known].real, places[known].imag]), distance_upper_bound=MAX_OFF_MAP_M)[
        1
    ]
    roads[known] = np.append(road_of_point[points], -1)[nearest]
    return roads
