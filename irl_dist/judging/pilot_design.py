"""Plans a pilot: which cabs to advise, and how large a gain their searches could show."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri, stdtrit

from irl_dist.arrays import Floats, Ints
from irl_dist.fleet.activity import Activity
from irl_dist.learning.demonstrators import excess_minutes

POWER = 0.8  # A gain counts as detectable if this share of pilots would show it.
MIN_GROUP = 2  # cabs or days; one gives no interval
REGULAR_SHARE = 0.5  # A cab is drawn only if it worked at least this share of the days that the median cab did,
RECENT_DAYS = 7  # and on one of the last so many: others may have left the fleet.


@dataclass(frozen=True, eq=False)
class FleetNoise:
    """How much a cab's mean search varies with no advice at all, against the fleet's in the same hours."""

    searches: Floats  # [cabs, days]
    excess_min: Floats  # [cabs, days]: summed over the searches
    mean_min: float
    search_variance: float  # of one search's minutes

    @classmethod
    def of(cls, activity: Activity, days: int | None = None) -> "FleetNoise":
        """From the activity's first `days`, by default all."""
        shape = len(activity.vehicles), days or len(activity.days)
        counted = activity.is_search & (activity.day < shape[1])
        cell, excess_min = activity.runs.vehicle * shape[1] + activity.day, excess_minutes(activity)[counted]
        searches, sums = (np.bincount(cell[counted], one, shape[0] * shape[1]) * 1.0 for one in (None, excess_min))
        mean_min = float(activity.minutes[counted].mean(dtype=np.float64))
        return cls(searches.reshape(shape), sums.reshape(shape), mean_min, float(excess_min.var()))

    @cached_property
    def regulars(self) -> Ints:
        """The cabs that can be drawn."""
        worked = (self.searches > 0).sum(axis=1)
        is_regular = worked >= REGULAR_SHARE * np.median(worked[worked > 0])
        return np.flatnonzero(is_regular & self.searches[:, -RECENT_DAYS:].any(axis=1))

    def draw(self, cabs: int, seed: int) -> Ints:
        """One cab at random from each of so many strata, of cabs alike in how much they work and how well."""
        searches = self.searches[self.regulars].sum(axis=1)
        excess_min = self.excess_min[self.regulars].sum(axis=1) / searches
        band = np.argsort(np.argsort(searches, kind="stable")) * round(np.sqrt(cabs)) // len(searches)
        # Every other band runs backwards, so that a stratum that spans two still holds like cabs.
        in_order = self.regulars[np.lexsort((excess_min * (-1) ** band, band))]
        random = np.random.default_rng(seed)
        # Strata differ in size by one, so they start at a random cab: every cab then has the same chance.
        edges = np.arange(cabs + 1) * len(in_order) // cabs + random.integers(len(in_order))
        return np.sort(in_order[random.integers(edges[:-1], edges[1:]) % len(in_order)])

    def error(self, cabs: Ints | int, days: Ints | int) -> Floats:
        """The standard error of the gain that a pilot would measure, with these logs as its days before."""
        daily, drift = self._variances
        of_one_cab = daily * (1 / days + 1 / self.searches.shape[1]) + drift
        return np.asarray(np.sqrt(of_one_cab * (1 / cabs + 1 / (len(self.regulars) - cabs))) / self.mean_min)

    def detectable_gain(self, cabs: Ints | int, days: Ints | int) -> Floats:
        """The least gain whose 95% interval would exclude zero in a share `POWER` of pilots."""
        # The interval is as wide as its smallest sample makes it, of cabs or of days.
        fewest = np.minimum(np.minimum(cabs, len(self.regulars) - cabs), np.minimum(days, self.searches.shape[1]))
        return (stdtrit(np.maximum(fewest, MIN_GROUP) - 1, 0.975) + ndtri(POWER)) * self.error(cabs, days)

    @cached_property
    def _variances(self) -> tuple[float, float]:
        """Of a cab's mean: from day to day; and of its lasting changes, as of driver, which no more days remove."""
        searches, excess_min = self.searches[self.regulars], self.excess_min[self.regulars]
        cabs, days = searches.shape
        residual = excess_min - searches * (excess_min.sum(axis=1) / searches.sum(axis=1))[:, None]
        by_chance = self.search_variance / searches.mean()
        if days < MIN_GROUP:
            return by_chance, 0.0
        daily = max((residual**2).sum() / (cabs * (days - 1)) / searches.mean() ** 2, by_chance)
        spread = 1 / (days // 2) + 1 / (days - days // 2)
        between_halves = np.mean((residual[:, : days // 2].sum(axis=1) * spread / searches.mean()) ** 2)
        return float(daily), float(max(between_halves - daily * spread, 0))
