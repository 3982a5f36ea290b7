"""What is left of a road's pickup chance when many cabs follow the same advice.

A passenger who waits while k cabs are expected is picked up with chance 1 − exp(−k), so each pass wins a share
(1 − exp(−k)) / k of the road's passengers. Advice changes k.
"""

from typing import NamedTuple

import numpy as np

from irl_dist.arrays import Floats, Ints
from irl_dist.fleet.activity import PATIENCE_MIN, Activity
from irl_dist.fleet.counts import Counts
from irl_dist.learning.demand import MAX_CHANCE, Demand
from irl_dist.roads.streets import Streets

PRIOR_HOURS = 1.0  # A slot that the logs hardly reached gets the traffic of the whole day.
ROADS_PER_JUNCTION = 3
# With few followers the doubt is softened by this power: most of its gain in a replay, for little in simulation.
FEW_CABS_DOUBT = 0.4
MAX_RELIEF = 1.5  # The fleet's counts say little about a road that nearly every cab has left.


class Crowd(NamedTuple):
    adoption: float
    cabs: Floats  # [roads, slots]: the fleet's vacant passes during one passenger's wait

    @classmethod
    def of(cls, activity: Activity, searches: Ints, counts: Counts, adoption: float) -> "Crowd":
        """`counts` are those of these searches."""
        _, first = np.unique(activity.local_s[searches] // 3600, return_index=True)
        hours = np.bincount(activity.slot[searches[first]], minlength=len(activity.calendar))
        usual = counts.passes.sum(axis=1, keepdims=True) / hours.sum()
        per_hour = (counts.passes + PRIOR_HOURS * usual) / (hours + PRIOR_HOURS)
        return cls(adoption, (per_hour * PATIENCE_MIN / 60).astype(np.float32))

    def trust(self, streets: Streets) -> Floats:
        """[roads, slots]: how much of its counted chance a planner should credit a road with.

        Where cabs seldom pass, a pickup is often a cab that came for that passenger, and more cabs find no more.
        """
        seen = -np.expm1(-ROADS_PER_JUNCTION * streets.spread(self.cabs, 1))
        # Against the usual road's, so that a small fleet does not doubt its whole city.
        seen = np.minimum(seen / np.average(seen, axis=0, weights=self.cabs), 1)
        return seen if self.adoption else seen**FEW_CABS_DOUBT

    def chance_left(self, demand: Demand, advised_passes: Floats) -> Floats:
        """[roads, slots]: each pass's chance, if followers spread their time as these passes do."""
        # Each slot is summed on its own, so that its rounding does not depend on the slots beside it.
        fleet_min, advised_min = (
            np.ascontiguousarray((passes * demand.minutes).T).sum(axis=1) for passes in (self.cabs, advised_passes)
        )
        followers = advised_passes * (fleet_min / np.maximum(advised_min, 1e-9))
        cabs = (1 - self.adoption) * self.cabs + self.adoption * followers
        return np.minimum(demand.chance * np.minimum(_share(cabs) / _share(self.cabs), MAX_RELIEF), MAX_CHANCE)


def _share(cabs: Floats) -> Floats:
    cabs = np.maximum(cabs, 1e-6)
    return -np.expm1(-cabs) / cabs
