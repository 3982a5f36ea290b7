"""`route`: the way to take with a passenger."""

import os
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np

from irl_dist.advice.ways import both_sides, cheapest_way
from irl_dist.errors import InputError
from irl_dist.roads.roadmap import RoadMap
from irl_dist.roads.streets import AVOIDED_DETOUR
from irl_dist.store.edition import Edition

Point = str | Sequence[float]


def route(
    store: str | os.PathLike[str],
    origin: Point,
    destination: Point,
    time: str | datetime | None = None,
    *,
    version: str | None = None,
) -> dict[str, Any]:
    """The cheapest way by the learned road costs, at a local time or else by the whole day's travel times.

    A point is (latitude, longitude) or "LAT,LON". Lengths and minutes run from point to point.
    """
    points = _as_point(origin, "--from"), _as_point(destination, "--to")
    edition = Edition.open(store, version)
    slot = None if time is None else edition.calendar.locate(time)[0]
    network, core, costs = edition.network, edition.forecast.core, edition.road_costs
    road_map, road_min = RoadMap(network, core), costs.minutes(slot)
    origins, destinations = (both_sides(network, *road_map.place(*point)) for point in points)
    road_cost = costs.cost(slot) * np.where(core, 1, AVOIDED_DETOUR)
    roads, driven = cheapest_way(network, road_cost, origins, destinations)
    length_m, minutes = driven * network.length_m[roads], driven * road_min[roads]
    return {
        "route": [
            road_map.describe(road, length_m=round(metres, 1), minutes=round(own_min, 2))
            for road, metres, own_min in zip(roads.tolist(), length_m.tolist(), minutes.tolist(), strict=True)
        ],
        "length_m": round(float(length_m.sum()), 1),
        "expected_minutes": round(float(minutes.sum()), 2),
        "costs": "rank-irl" if costs.is_learned else "mean-times",
        "slot": None if slot is None else edition.calendar.names[slot],
        "version": edition.version.id,
        "last_day": edition.details["last_day"],
    }


def _as_point(point: Point, flag: str) -> tuple[float, float]:
    try:
        lat, lon = map(float, point.split(",") if isinstance(point, str) else point)
    except (TypeError, ValueError):
        raise InputError(f"{flag} {point!r} is not LAT,LON. Write it as 37.7879,-122.4075.") from None
    if not (abs(lat) <= 90 and abs(lon) <= 180):
        raise InputError(
            f"{flag} {point!r} is no place on Earth. Give the latitude (-90 to 90) first, "
            "then the longitude (-180 to 180)."
        )
    return lat, lon
