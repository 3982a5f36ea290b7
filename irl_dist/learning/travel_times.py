"""The mean minutes that trips took on each road. A road with few passes leans on the roads of its class."""

import numpy as np

from irl_dist.arrays import Bools, Floats
from irl_dist.columns import to_numpy, whole
from irl_dist.fleet.activity import Activity
from irl_dist.roads.network import Network
from irl_dist.traces.runs import Passes

CITY_MIN_PER_M = 0.0025  # 24 km/h, which only matters if there are next to no trips.
CLASS_PRIOR_M = 2000.0  # A class's own pace counts for half once trips have driven this far on it,
ROAD_PRIOR_PASSES = 5.0  # a road's after this many passes,
SLOT_PRIOR_PASSES = 20.0  # and its pace in a slot after this many there.
MAX_WAIT_S = 180.0  # A pass slower than a walk by more than this was a passenger's errand.
WALK_S_PER_M = 0.7


class TravelTimes:
    def __init__(self, network: Network, activity: Activity, counted_runs: Bools) -> None:
        self._network, self._longest_s = network, MAX_WAIT_S + WALK_S_PER_M * network.length_m
        # Column 0 takes the passes that do not count, which is quicker than picking out the rest.
        self._column = (activity.slot + 1) * counted_runs
        self._passes, self._seconds = np.zeros((2, len(network), 1 + len(activity.calendar)))

    def add(self, passes: Passes) -> None:
        """A trip's first and last roads are left out, since it drove only part of them."""
        road = passes.road.astype(np.intp)
        column = self._column.take(passes.run) * ((passes.step > 0) & (passes.turn >= 0))
        cell = road * self._passes.shape[1] + column
        np.add.at(self._passes.ravel(), cell, 1.0)
        np.add.at(self._seconds.ravel(), cell, np.minimum(passes.seconds, self._longest_s.take(road)))

    def minutes(self) -> tuple[Floats, Floats]:
        """[roads] for the whole day, and [roads, slots]."""
        length_m, slot_passes, slot_min = self._network.length_m, self._passes[:, 1:], self._seconds[:, 1:] / 60
        passes, minutes = slot_passes.sum(axis=1), slot_min.sum(axis=1)
        kind = to_numpy(whole(self._network.attributes["highway"]).dictionary_encode("encode").indices)
        class_min, class_m = (np.bincount(kind, part).astype(float) for part in (minutes, passes * length_m))
        city_pace = _blend(class_min.sum(), class_m.sum(), CITY_MIN_PER_M, CLASS_PRIOR_M)
        class_pace = _blend(class_min, class_m, city_pace, CLASS_PRIOR_M)
        all_day = _blend(minutes, passes, class_pace[kind] * length_m, ROAD_PRIOR_PASSES)[:, None]
        slowing = _blend(slot_min.sum(axis=0), (all_day * slot_passes).sum(axis=0), 1.0, SLOT_PRIOR_PASSES)
        by_slot = _blend(slot_min, slot_passes, all_day * slowing, SLOT_PRIOR_PASSES)
        return all_day[:, 0].astype(np.float32), by_slot.astype(np.float32)


def _blend(total: Floats, count: Floats, prior: Floats | float, prior_count: float) -> Floats:
    return (total + prior * prior_count) / (count + prior_count)
