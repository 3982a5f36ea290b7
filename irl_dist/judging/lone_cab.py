"""Scores policies for one cab with no rivals, from some days' real drop-offs.

Its passengers never run out, and streets that cabs enter only when sent for look rich. So this checks the sign of a
gain, and the markets measure it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.fleet.activity import Activity
from irl_dist.fleet.calendar import Policy
from irl_dist.judging.intervals import interval, resampled_days
from irl_dist.judging.simulation import Outcomes, Starts, World, simulate
from irl_dist.learning.demand import Demand
from irl_dist.roads.streets import Streets

SEARCHES = 150_000  # The simulation's own noise is then about 0.1 points of gain.


@dataclass(frozen=True, eq=False)
class Judge:
    demand: Demand
    road: Ints  # [starts]
    slot: Ints
    local_s: Floats
    day: Ints  # numbered from 0
    observed: Outcomes
    slot_names: list[str]

    @classmethod
    def of(cls, activity: Activity, streets: Streets, days: Bools, demand: Demand) -> "Judge":
        """`demand` is what these days showed."""
        runs = np.flatnonzero(activity.searches_in_reach(streets, days))
        runs = runs[np.lexsort((activity.runs.first_road[runs], activity.slot[runs]))]
        starts = activity.runs.first_road[runs], activity.slot[runs], activity.local_s[runs]
        day = np.unique(activity.day[runs], return_inverse=True)[1]
        observed = Outcomes(activity.minutes[runs], activity.runs.length_m[runs])
        return cls(demand, *starts, day, observed, activity.calendar.names)

    def run(self, streets: Streets, policy: Policy, searches: int = SEARCHES) -> Outcomes:
        starts = Starts(self.road, self.slot, policy.calendar.slots(self.local_s))
        return simulate(World.of(streets.network, *self.demand, policy.probability), starts, searches)

    def score(self, streets: Streets, policies: dict[str, Policy], searches: int = SEARCHES) -> dict[str, Any]:
        return self.table({name: self.run(streets, policy, searches) for name, policy in policies.items()})

    def table(self, outcomes: dict[str, Outcomes]) -> dict[str, dict[str, Any]]:
        """The observed searches and each policy's, overall and by slot. Gains are against the one named fleet."""
        every = np.ones(len(self.day), bool)
        slots = {self.slot_names[slot]: self.slot == slot for slot in np.unique(self.slot)}
        fleet = outcomes["fleet"]
        return {
            name: self._row(own, fleet, every)
            | {"slots": {slot: self._row(own, fleet, chosen) for slot, chosen in slots.items()}}
            for name, own in {"observed": self.observed, **outcomes}.items()
        }

    def _row(self, own: Outcomes, fleet: Outcomes, chosen: Bools) -> dict[str, Any]:
        day = np.unique(self.day[chosen], return_inverse=True)[1]
        searches, minutes, fleet_minutes = (
            np.bincount(day, weights) for weights in (None, own.minutes[chosen], fleet.minutes[chosen])
        )
        draws = resampled_days(len(searches))
        return {
            "searches": int(searches.sum()),
            "minutes": float(minutes.sum() / searches.sum()),
            "minutes_interval": interval(draws @ minutes / (draws @ searches), len(searches)),
            "vacant_km": float(own.length_m[chosen].mean(dtype=np.float64) / 1000),
            "gain": float(1 - minutes.sum() / fleet_minutes.sum()),
            "gain_interval": interval(1 - draws @ minutes / (draws @ fleet_minutes), len(searches)),
        }
