"""Checks the forecast minutes to a pickup against real waits, gaps included, by area and slot."""

from collections import Counter
from typing import Any

import numpy as np

from irl_dist.arrays import Floats, Ints
from irl_dist.fleet.calendar import Calendar
from irl_dist.fleet.waits import Waits
from irl_dist.roads.network import Network
from irl_dist.roads.regions import road_cells

AREA_RESOLUTION = 7  # H3 cells of about 5 km²
USABLE_RATIOS = (0.7, 1.35)  # of forecast to real minutes, within which a driver's choice would not change
MIN_WAITS = 30  # in an area and slot, for it to be judged
CLEAR_Z = 3.0  # standard errors: hundreds of areas and slots are judged, and a few would stray by luck
MAX_NAMED = 20


def check_forecasts(waits: Waits, network: Network, calendar: Calendar, expected_min: Floats) -> dict[str, Any] | None:
    """`expected_min` [roads, slots] is the forecast for the fleet's own turns. None if no wait ended in a pickup."""
    if not waits.found.any():
        return None
    slot = calendar.slots(waits.local_s)
    forecast = waits.found * expected_min[waits.road, slot].astype(np.float64)
    area = np.unique(road_cells(network, AREA_RESOLUTION), return_inverse=True)[1][waits.road]
    cell = area * len(calendar) + slot
    count, foreseen, real, squares = (
        np.bincount(cell, part) for part in (waits.found, forecast, waits.minutes, (waits.minutes - forecast) ** 2)
    )
    judged = count >= MIN_WAITS
    error = np.sqrt(np.maximum(squares - (real - foreseen) ** 2 / np.maximum(count, 1), 0))
    outside = (foreseen < USABLE_RATIOS[0] * real) | (foreseen > USABLE_RATIOS[1] * real)
    far_off = np.flatnonzero(judged & outside & (np.abs(real - foreseen) > CLEAR_Z * error))
    worst = far_off[np.argsort(-np.abs(real - foreseen)[far_off], kind="stable")][:MAX_NAMED]

    def compared(own: Any) -> dict[str, Any]:
        pickups = int(waits.found[own].sum())
        minutes = [float(part[own].sum(dtype=np.float64) / pickups) for part in (forecast, waits.minutes)]
        return {"searches": pickups, "forecast_minutes": minutes[0], "real_minutes": minutes[1]}

    return {
        **compared(slice(None)),
        "slots": {calendar.names[one]: compared(slot == one) for one in np.unique(slot[waits.found])},
        "judged": int(judged.sum()),
        "far_off": len(far_off),
        "worst": [
            {
                "slot": calendar.names[one % len(calendar)],
                **_place(network, waits.road[cell == one]),
                **compared(cell == one),
            }
            for one in worst
        ],
    }


def _place(network: Network, roads: Ints) -> dict[str, Any]:
    """The middle of these drop-offs, and the street that had most of them."""
    names = Counter(filter(None, network.attributes["name"].take(roads).to_pylist()))
    return {
        "near": names.most_common(1)[0][0] if names else None,
        "lat": round(float(np.median(network.mid_lat[roads])), 4),
        "lon": round(float(np.median(network.mid_lon[roads])), 4),
    }
