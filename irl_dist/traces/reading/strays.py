"""Fixes that lie far from the rest of a log, in place or in time."""

import numpy as np

from irl_dist.arrays import Bools, Floats
from irl_dist.traces.fixes import METRES_PER_DEGREE
from irl_dist.traces.reading.times import DAY_MS

MAX_RADIUS_KM = 500  # from the middle of the log: a long fare, but not another country's city
MAX_YEARS = 5  # from the middle of the log: less than the jump of a receiver's reset or week rollover
LONELY_DAYS, LONELY_ROWS = 30, 10  # A stray date has fewer rows than this within so many days.


def far_away(lon: Floats, lat: Floats, centre: tuple[float, float]) -> Bools:
    radius = MAX_RADIUS_KM * 1000 / METRES_PER_DEGREE  # in degrees of latitude
    # Nearly all fixes lie within a square inside the circle, which comparisons alone show.
    inside = (lon > centre[0] - radius / 2) & (lon < centre[0] + radius / 2)
    far = ~(inside & (lat > centre[1] - radius / 2) & (lat < centre[1] + radius / 2))
    east = abs(lon[far] - centre[0])
    east = np.minimum(east, 360 - east) * np.cos(np.radians(centre[1]))
    far[far] = east**2 + (lat[far] - centre[1]) ** 2 > radius**2
    return far


def long_ago_or_ahead(time_ms: Floats, middle_ms: float) -> Bools:
    return abs(time_ms - middle_ms) > MAX_YEARS * 366 * DAY_MS


def lonely(time_ms: Floats, least_rows: float = LONELY_ROWS) -> Bools:
    ordered, reach = np.sort(time_ms), LONELY_DAYS * DAY_MS
    return np.searchsorted(ordered, time_ms + reach) - np.searchsorted(ordered, time_ms - reach) < least_rows
