"""The figures by which the map colours its roads, each with its unit and its classes."""

from typing import NamedTuple

import numpy as np

from irl_dist.arrays import Floats
from irl_dist.report.disclosure import MIN_CABS, Disclosable
from irl_dist.report.week import Week
from irl_dist.store.edition import Edition

# Both scales differ in lightness or run from orange to blue, so they need no telling of red from green.
RISING = ("#d3dc9b", "#9ccf9f", "#58b8ac", "#2896b5", "#216cab", "#263f94", "#131a57")
SIGNED = ("#a34a06", "#e08a2e", "#f0c795", "#c3c7cd", "#a3c6e4", "#4a90c8", "#174a8b")
RISING_QUANTILES = (0.2, 0.4, 0.58, 0.74, 0.87, 0.95)  # Classes narrow towards the best roads.
SIGNED_QUANTILES = (0.45, 0.75, 0.92)  # of the size, whatever the sign
RISING_WIDTHS = (1.0, 1.1, 1.3, 1.5, 1.8, 2.1, 2.5)  # Width repeats what colour says.
SIGNED_WIDTHS = (2.4, 1.8, 1.3, 1.0, 1.3, 1.8, 2.4)


class Layer(NamedTuple):
    title: str
    unit: str | list[str]  # one for all slots, or one for each
    about: str
    values: Floats  # [roads, the week's slots], or [roads, 1] for all day; NaN where not shown
    decimals: int
    signed: bool = False
    less_is_better: bool = False
    blank: str = f"fewer than {MIN_CABS} cabs"
    scaled_by: Floats | None = None  # other values, whose classes it shares
    for_analysts: bool = False

    @property
    def colours(self) -> tuple[str, ...]:
        return (SIGNED if self.signed else RISING)[:: -1 if self.less_is_better else 1]

    @property
    def widths(self) -> tuple[float, ...]:
        return (SIGNED_WIDTHS if self.signed else RISING_WIDTHS)[:: -1 if self.less_is_better else 1]

    def breaks(self, column: int, passes: Floats) -> Floats:
        """The bounds between classes. Busy roads count for more, or the centre would be one colour."""
        values = (self.values if self.scaled_by is None else self.scaled_by)[:, column]
        known, step = ~np.isnan(values), 10.0**-self.decimals
        wanted = np.array(SIGNED_QUANTILES if self.signed else RISING_QUANTILES)
        if self.less_is_better and not self.signed:
            wanted = 1 - wanted[::-1]
        bounds: Floats = np.zeros(len(wanted))
        if known.any():
            sizes = np.abs(values[known]) if self.signed else values[known]
            bounds = np.quantile(sizes, wanted, weights=np.sqrt(1.0 + passes[known]), method="inverted_cdf")
        steps, rise = (
            np.maximum(np.round(bounds / step), 1 if self.signed else -np.inf),
            np.arange(len(wanted)),
        )
        bounds = (np.maximum.accumulate(steps - rise) + rise) * step
        return np.concatenate([-bounds[::-1], bounds]) if self.signed else bounds


def road_layers(
    edition: Edition, week: Week, disclosable: Disclosable, change_min: Floats | None = None
) -> dict[str, Layer]:
    findings, strategy = edition.findings, edition.strategy()
    advised, searched = edition.forecast.core[:, None], disclosable.searched[:, None]
    best, worst = (
        np.where(searched, 1000 * visits[:, None] / max(visits.sum(), 1e-12), np.nan)
        for visits in (findings.best_visits, findings.worst_visits)
    )
    pickups, in_a_thousand = findings.pickups[:, week.plain], "in every 1,000 roads that they drive empty"
    layers = {
        "minutes": Layer(
            "Minutes to a fare",
            "minutes",
            "How long a cab that enters each road can expect to search if it follows the advice.",
            np.where(advised, strategy.expected_min[:, week.fine], np.nan),
            decimals=1,
            less_is_better=True,
            blank="no advice",
        ),
        "pickups": Layer(
            "Pickups",
            [f"pickups at these hours on {days}" for days in week.logged_days],
            "Where the fleet's searches ended in a fare.",
            np.where(disclosable.picked_up[:, None] & (pickups > 0), pickups, np.nan),
            decimals=0,
            blank=f"none, or by fewer than {MIN_CABS} cabs",
        ),
        "contrast": Layer(
            "Where the best shifts go",
            f"more visits by the best, {in_a_thousand}",
            "Blue where the shifts that find fares fastest search more than the slowest do, orange where less. "
            "All hours.",
            best - worst,
            decimals=2,
            signed=True,
        ),
        "value": Layer(
            "The plan's score",
            "points: higher is better",
            "What the plan makes of each road and all that follows it. Advice heads for higher scores.",
            np.where(advised, strategy.value[:, week.fine], np.nan),
            decimals=1,
            blank="no advice",
            for_analysts=True,
        ),
        "reward": Layer(
            "Learned reward",
            "points: 0 is an ordinary road",
            "Blue roads mark out the best shifts and orange the worst, as learned from their routes alone.",
            np.where(searched, findings.reward[:, week.plain], np.nan),
            decimals=1,
            signed=True,
            for_analysts=True,
        ),
    }
    for key, visits in (("best", best), ("worst", worst)):
        title, about = f"{key.capitalize()} shifts", f"Where the {key} shifts search, at all hours."
        layers[key] = Layer(title, f"visits, {in_a_thousand}", about, visits, 2, scaled_by=best, for_analysts=True)
    if change_min is not None:
        layers["change"] = Layer(
            "Change",
            "minutes more than before",
            "Minutes to a fare against the previous version: blue is shorter now, orange longer.",
            np.where(advised, change_min, np.nan),
            decimals=1,
            signed=True,
            less_is_better=True,
            blank="no advice",
        )
    return layers


def busy_area(edition: Edition) -> Floats:
    """[[west, south], [east, north]] in metres: where most searching is done, with a margin."""
    network, passes = edition.network, edition.findings.passes.sum(axis=1, dtype=np.float64) + 1e-9
    first = network.point_start[:-1]
    low, high = np.transpose(
        [
            np.quantile(axis[first], [0.04, 0.96], weights=passes, method="inverted_cdf")
            for axis in (network.x, network.y)
        ]
    )
    margin_m = 0.2 * (high - low) + 100
    return np.array([low - margin_m, high + margin_m])
