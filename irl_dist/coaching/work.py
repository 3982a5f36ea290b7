"""The fleet's work, driver by driver, and the places by which it is compared."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.fleet.activity import Activity
from irl_dist.judging.agreement import AREA_RESOLUTION
from irl_dist.judging.jobs import Jobs
from irl_dist.roads.network import Network
from irl_dist.roads.regions import road_cells

SHIFT_MIN = 8 * 60.0  # Costs are stated for this much work, since logs seldom show where shifts end.
DISTRICT_RESOLUTION = 7  # H3 cells of about 5 km²
PRIOR_SEARCHES = 20  # A district with this many searches is credited with half of its difference from the city.


@dataclass(frozen=True, eq=False)
class Work(Jobs):
    """Arrays have one entry per run. A driver is a cab wherever the logs name nobody."""

    driver: Ints  # a position in `names`
    names: list[str]
    named_drivers: int  # The first so many names are people's, and the rest are cabs'.

    @classmethod
    def of(cls, activity: Activity, network: Network, drivers: list[str]) -> "Work":
        """`drivers` are the names behind the runs' driver numbers. Without them, whole cabs are compared."""
        runs = activity.runs
        driver = np.where((runs.driver >= 0) & bool(drivers), runs.driver, len(drivers) + runs.vehicle)
        return cls(activity, network, driver, drivers + activity.vehicles, len(drivers))

    @cached_property
    def area_of_road(self) -> Ints:
        return np.unique(road_cells(self.network, AREA_RESOLUTION), return_inverse=True)[1]

    @cached_property
    def middle_m(self) -> Floats:
        """[roads, 2]: x and y."""
        return np.column_stack(self.network.project(self.network.mid_lon, self.network.mid_lat))

    @cached_property
    def district_of_road(self) -> Ints:
        """[roads + 1]. The last entry, which road -1 selects, stands for everywhere off the map."""
        district = np.unique(road_cells(self.network, DISTRICT_RESOLUTION), return_inverse=True)[1]
        return np.append(district, district.max() + 1)

    @cached_property
    def shifts(self) -> Floats:
        """[drivers, days]: the time spent on jobs, in shifts."""
        return self.by_day(self.is_job, self.job_min) / SHIFT_MIN

    def extra_min(self, counted: Bools) -> Floats:
        """The minutes of each counted run, less those of the others that began in the same hour and district."""
        extra = np.zeros(len(counted))
        hour, district = self.hour[counted], self.district_of_road[self.activity.runs.first_road[counted]]
        minutes = self.activity.minutes[counted]
        by_hour = minutes - np.bincount(hour, minutes)[hour] / np.bincount(hour)[hour]
        extra[counted] = by_hour - (np.bincount(district, by_hour) / (np.bincount(district) + PRIOR_SEARCHES))[district]
        return extra

    def nearest_roads(self, places: NDArray[np.complexfloating], within_m: float = np.inf) -> Ints:
        """For places given as x + iy. The number of roads stands for none."""
        points_m = np.column_stack([places.real, places.imag])
        return np.asarray(KDTree(self.middle_m).query(points_m, distance_upper_bound=within_m)[1])

    def by_day(self, counted: Bools, values: Floats | None = None) -> Floats:
        """[drivers, days]: the sum of the counted runs' values, or else their number."""
        shape = len(self.names), len(self.activity.days)
        cell = np.ravel_multi_index((self.driver[counted], self.activity.day[counted]), shape)
        sums = np.bincount(cell, None if values is None else values[counted], shape[0] * shape[1])
        return sums.reshape(shape).astype(np.float64)
