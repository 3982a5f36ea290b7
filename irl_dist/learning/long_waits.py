"""The minutes that real waits take beyond what cruising alone would, by place and slot.

A model of cruising knows nothing of queues, breaks and silent cabs. What it leaves unexplained is fitted in steps,
from the whole city down to single roads, and each step's mean is shrunk towards 0 where it rests on few waits.
"""

import numpy as np

from irl_dist.arrays import Floats
from irl_dist.fleet.waits import Waits
from irl_dist.fleet.week import FineCalendar
from irl_dist.roads.network import Network
from irl_dist.roads.regions import road_cells

AREA_RESOLUTIONS = (7, 8)  # H3 cells of about 5 km² and 0.7 km²
PRIOR_WAITS = 25.0  # Waits vary by about five times as much as places do, and 5² is this.
LEAST_SHARE = 0.5  # of the cruising minutes, below which no forecast falls
NO_WAY_MIN = 60.0  # from a road that leads only into a trap


def extra_minutes(waits: Waits, network: Network, calendar: FineCalendar, cruising_min: Floats) -> Floats:
    """[roads, fine slots], given the minutes that cruising by the fleet's turns would take from each."""
    slot, extra = calendar.slots(waits.local_s), np.zeros(cruising_min.shape, np.float32)
    unexplained = waits.minutes - waits.found * cruising_min[waits.road, slot].astype(np.float64)
    city, all_day, fine = np.zeros(len(network), np.int64), np.zeros(len(calendar), np.int64), np.arange(len(calendar))
    areas = [np.unique(road_cells(network, one), return_inverse=True)[1] for one in AREA_RESOLUTIONS]
    steps = [
        (city, all_day),
        (city, calendar.coarse),
        *((area, hours) for area in areas for hours in (all_day, calendar.coarse)),
    ]
    for place, hours in [*steps, (np.arange(len(network)), all_day), (city, fine)]:
        shape = place.max() + 1, hours.max() + 1
        cell = np.ravel_multi_index((place[waits.road], hours[slot]), shape)
        sums, pickups = (np.bincount(cell, part, np.prod(shape)) for part in (unexplained, waits.found))
        mean = (sums / (pickups + PRIOR_WAITS)).astype(np.float32)
        unexplained -= waits.found * mean[cell]
        extra += mean.reshape(shape)[:, hours][place]
    return extra


def true_minutes(cruising_min: Floats, extra_min: Floats, leads_to_core: np.ndarray) -> Floats:
    """The forecast for a cab that cruises so."""
    minutes = np.maximum(cruising_min + extra_min, np.float32(LEAST_SHARE) * cruising_min)
    return np.where(leads_to_core[:, None], minutes, np.float32(NO_WAY_MIN))
