"""Checks on real searches, which need no simulator."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.fleet.activity import MAX_SEARCH_MIN, Activity
from irl_dist.fleet.calendar import Calendar
from irl_dist.judging.intervals import interval, ordering, ratio, resampled_days
from irl_dist.learning.demonstrators import excess_minutes
from irl_dist.roads.regions import road_cells
from irl_dist.roads.streets import Streets, by_road
from irl_dist.traces.runs import Passes

# Every search is judged on this many turns. Judged on all of them, short searches would agree more by chance.
OPENING_TURNS = 5
AREA_RESOLUTION = 8  # H3 cells of about 0.7 km²
PLACEBOS = 20
NO_LEAN = 1e-4  # A smaller difference between two policies is rounding.
MIN_SHIFT_SEARCHES = 8


def contrast(marked: Bools, values: Floats, stratum: Ints) -> Floats:
    """[2, rows]: the sum of the first over the sum of the second is how much more the marked rows have than
    the others of their stratum. It is the least-squares slope with one intercept per stratum."""
    sizes = np.bincount(stratum)[stratum]
    mark, value = (part - np.bincount(stratum, part)[stratum] / sizes for part in (marked, values))
    return np.array([mark * value, mark * mark])


@dataclass(frozen=True, eq=False)
class Openings:
    """The searches that lasted for at least the opening turns."""

    turns: Ints  # [searches, OPENING_TURNS]
    later_min: Floats  # from the last of those turns to the pickup
    slot: Ints
    stratum: Ints  # the same for searches that began in one area in one hour
    day: Ints  # numbered from 0, as are the strata

    @classmethod
    def of(
        cls, activity: Activity, streets: Streets, days: Bools, passes: Iterable[Passes], calendar: Calendar
    ) -> "Openings":
        runs = activity.runs
        turns = np.zeros((len(runs.state), OPENING_TURNS), np.int32)
        opening_s = np.zeros(len(runs.state))
        for batch in passes:
            early = batch.step < OPENING_TURNS
            turns[batch.run[early], batch.step[early]] = batch.turn[early]
            np.add.at(opening_s, batch.run[early], batch.seconds[early])
        own = activity.is_search & days[activity.day] & (runs.passes > OPENING_TURNS)
        area = np.unique(road_cells(streets.network, AREA_RESOLUTION), return_inverse=True)[1]
        hour = (runs.start_s[own] // 3600).astype(np.int64)
        return cls(
            turns[own],
            np.minimum((runs.seconds - opening_s)[own] / 60, MAX_SEARCH_MIN),
            calendar.slots(activity.local_s[own]),
            np.unique(hour * len(area) + area[runs.first_road[own]], return_inverse=True)[1],
            np.unique(activity.day[own], return_inverse=True)[1],
        )

    def agree(self, streets: Streets, fleet: Floats, advice: Floats) -> Bools:
        """Whether each search leaned more towards the advice than the fleet's habits would on those roads."""
        lean = advice - fleet
        lean -= by_road(streets.network.turn_start, fleet * lean)
        return lean[self.turns, self.slot[:, None]].sum(axis=1) > NO_LEAN

    def sums_by_day(self, agrees: Bools) -> Floats:
        """[2, days], as for `contrast`, of the minutes saved."""
        return np.array([np.bincount(self.day, part) for part in contrast(agrees, -self.later_min, self.stratum)])


def check_agreement(openings: Openings, streets: Streets, fleet: Floats, advice: Floats) -> dict[str, Any] | None:
    """How much sooner the searches that agreed with the advice ended. None if no two can be compared."""
    agrees = openings.agree(streets, fleet, advice)
    if not agrees.any():
        return None
    saved, weight = openings.sums_by_day(agrees)
    if not weight.sum():
        return None
    draws, random = resampled_days(len(saved)), np.random.default_rng(0)
    placebos = []
    for _ in range(PLACEBOS):
        whims = np.exp(random.standard_normal(fleet.shape, np.float32))
        sums = openings.sums_by_day(openings.agree(streets, fleet, streets.as_policy(fleet * whims)))
        placebos.append(ratio(*sums.sum(axis=1)))
    read = np.array(placebos)[~np.isnan(placebos)]
    return {
        "searches": len(agrees),
        "share_agreeing": float(agrees.mean()),
        "later_minutes": float(openings.later_min.mean()),
        "minutes_saved": float(saved.sum() / weight.sum()),
        "minutes_saved_interval": interval(ratio(draws @ saved, draws @ weight), int((weight > 0).sum())),
        "placebo_minutes_saved": float(read.mean()) if len(read) else None,
        "placebo_range": [float(read.min()), float(read.max())] if len(read) else None,
    }


def order_shifts(activity: Activity, days: Bools, passes: Iterable[Passes], reward: Floats) -> dict[str, Any]:
    """How a reward [roads, slots] orders the best and the worst third of shifts, by search time.

    A shift earns the mean over its vacant passes: a sum would give away the length of its searches.
    """
    counted = activity.is_search & days[activity.day]
    earned = np.zeros(len(counted))
    for batch in passes:
        earned += np.bincount(batch.run, reward[batch.road, activity.slot[batch.run]], len(earned))
    searches, excess, total, driven = (
        np.bincount(activity.shift[counted], part[counted])
        for part in (counted, excess_minutes(activity), earned, activity.runs.passes)
    )
    whole = searches >= MIN_SHIFT_SEARCHES
    score = excess[whole] / searches[whole]
    low, high = np.quantile(score, [1 / 3, 2 / 3]) if len(score) else (0, 0)
    return ordering(total[whole] / driven[whole], (score < low) + 2 * (score > high))
