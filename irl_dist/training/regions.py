"""Deals a city's regions to the actors, and has them fit the reward."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.distributed.pool import Pool
from irl_dist.distributed.reducer import Reducer
from irl_dist.fleet.activity import Activity
from irl_dist.fleet.counts import Counts, SearchEnds, SlotTotals
from irl_dist.fleet.week import FineCalendar
from irl_dist.learning.reward import RegionFit
from irl_dist.roads.partition import cut_regions
from irl_dist.roads.streets import Streets
from irl_dist.store.days import Days, file_cells
from irl_dist.training import fit
from irl_dist.training.rank import Ranked


class Material(NamedTuple):
    """All that is learned from."""

    days: Days
    activity: Activity
    streets: Streets
    calendar: FineCalendar
    period: Ints  # of each day


class Regions(Reducer):
    """The city's regions, each with its counts and the features of these rankings' demonstrators."""

    def __init__(self, pool: Pool, material: Material, rankings: Sequence[Ranked]) -> None:
        days, activity, streets, calendar, period = self.material = material
        self._slot = calendar.slots(activity.local_s).astype(np.int16)
        # Rankings of the same demonstrators share their features.
        self._groups = {id(one.demonstrators): one.demonstrators for one in rankings}
        plain, searches, ends = len(activity.calendar), activity.is_search, SearchEnds.of(activity, self._slot, period)
        column = np.where(searches, period[activity.day].astype(np.int16) * plain + activity.slot, -1).astype(np.int16)
        self.periods, turns = np.arange(period.max() + 1), len(streets.network.turn_to)
        cells = file_cells(streets.network)
        inputs = fit.FitInputs(days, cells, turns, column, len(self.periods), plain, ends, [*self._groups.values()])
        busy, size = (
            np.bincount(one, minlength=len(streets.cells)) for one in (streets.region[ends.road], streets.region)
        )
        # Counting and fitting go by a region's searches, and planning by its roads.
        loads = np.column_stack([busy / busy.sum(), size / size.sum()])
        super().__init__(pool, cut_regions(streets), loads, fit.load_regions, pool.share(inputs))

    def fit_reward(self, ranked: Ranked, nu: float, scored: Bools | None = None) -> tuple[list[RegionFit], Floats]:
        """Each region's fit, and what the `scored` demonstrators earn under the reward; 0 for the others."""
        group, scores = list(self._groups).index(id(ranked.demonstrators)), np.zeros(len(ranked.given_ranks))
        rows = np.flatnonzero([] if scored is None else scored)
        fits = self.run(fit.fit_reward, group, ranked.ranking._replace(nu=nu), rows)
        for one in fits:
            scores[rows] += one.scores
        return fits, scores

    def estimate(self, periods: Bools) -> None:
        """Have each region keep its estimates from these periods."""
        _, activity, _, calendar, period = self.material
        self.run(fit.estimate, periods, SlotTotals.of(activity, self._slot, calendar.coarse, periods[period]))

    def counts(self, periods: Bools) -> Counts:
        """Of the roads; those of the turns stay in the regions."""
        passes, seconds, pickups = self.by_road(self.run(fit.road_counts, periods)).swapaxes(0, 1)
        return Counts(passes, seconds, pickups, passes[:0])
