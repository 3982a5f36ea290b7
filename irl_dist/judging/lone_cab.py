"""Scores policies on some days' real drop-offs, in the streets as they were on those days."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.fleet.activity import Activity
from irl_dist.fleet.counts import Counts
from irl_dist.learning.demand import Demand, observed_demand
from irl_dist.planning.simulation import Outcomes, Starts, World, simulate, starts_on
from irl_dist.roads.streets import Streets

SEARCHES = 150_000  # The simulation's own noise is then about 0.1 points of gain.
RESAMPLES = 2000


def resampled_days(days: int) -> Floats:
    """[RESAMPLES, days]: how often each day is drawn."""
    return np.random.default_rng(0).multinomial(days, np.full(days, 1 / days), RESAMPLES).astype(np.float64)


def interval(figures: Floats, days: int) -> list[float] | None:
    """The 95% interval of a figure, from its resamples; None if fewer than two days stand behind it."""
    if days < 2:
        return None
    # Percentiles of a few days' resamples are far too narrow, so Student's t widens their spread.
    reach = stdtrit(days - 1, 0.975) * np.sqrt(days / (days - 1)) * np.nanstd(figures)
    return [float(np.nanmean(figures) + side * reach) for side in (-1, 1)]


@dataclass(frozen=True, eq=False)
class Judge:
    demand: Demand
    starts: Starts
    day: Ints  # [starts], numbered from 0
    observed: Outcomes
    slot_names: list[str]

    @classmethod
    def of(cls, activity: Activity, streets: Streets, days: Bools, counts: Counts) -> "Judge":
        """`counts` are those of these days."""
        starts, runs = starts_on(activity, streets, days)
        day = np.unique(activity.day[runs], return_inverse=True)[1]
        observed = Outcomes(activity.minutes[runs], activity.runs.length_m[runs])
        return cls(observed_demand(streets, counts), starts, day, observed, activity.calendar.names)

    def run(self, streets: Streets, policy: Floats, slots: slice | None = None, searches: int = SEARCHES) -> Outcomes:
        """Given a policy for some slots, the outcomes of their starts alone."""
        demand, starts = (
            (self.demand.of_slots(slots), self.starts.of_slots(slots)) if slots else (self.demand, self.starts)
        )
        return simulate(World.of(streets.network, *demand, policy), starts, searches)

    def joined(self, parts: list[Outcomes], groups: list[slice]) -> Outcomes:
        """The outcomes of all starts, from those of each group of slots."""
        group = np.searchsorted([slots.stop for slots in groups], self.starts.slot, side="right")
        place = np.argsort(np.argsort(group.astype(np.uint8), kind="stable"))
        return Outcomes._make(np.concatenate(arrays)[place] for arrays in zip(*parts, strict=True))

    def table(self, outcomes: dict[str, Outcomes]) -> dict[str, dict[str, Any]]:
        """The observed searches and each policy's, overall and by slot. Gains are against the one named fleet."""
        every = np.ones(len(self.day), bool)
        slots = {self.slot_names[slot]: self.starts.slot == slot for slot in np.unique(self.starts.slot)}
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


def ordering(scores: Floats, ranks: Ints) -> dict[str, Any]:
    """How often a demonstrator of the best rank outscores one of the worst. A constant reward gets one half."""
    best, worst = scores[ranks == 1], np.sort(scores[(ranks == ranks.max(initial=0)) & (ranks > 1)])
    pairs = len(best) * len(worst)
    if not pairs:
        return {"share_in_order": None, "z": None, "demonstrators": 0}
    wins = (np.searchsorted(worst, best, "left") + np.searchsorted(worst, best, "right")).sum() / 2
    chance_error = np.sqrt((len(best) + len(worst) + 1) / (12 * pairs))  # Mann and Whitney
    share = float(wins / pairs)
    return {
        "share_in_order": share,
        "z": float((share - 0.5) / chance_error),
        "demonstrators": len(best) + len(worst),
    }
