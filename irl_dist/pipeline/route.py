"""`route`: the way to take with a passenger."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from irl_dist.advice.advisor import describe_way_back
from irl_dist.advice.directions import Directions, compass, spoken_distance
from irl_dist.advice.moments import Moment, clock_s
from irl_dist.advice.ways import Place, both_sides, cheapest_way
from irl_dist.errors import InputError
from irl_dist.roads.roadmap import RoadMap, WayBack, as_positions
from irl_dist.roads.streets import AVOIDED_DETOUR
from irl_dist.store.edition import Edition

Point = str | Sequence[float]


def route(
    store: str | os.PathLike[str],
    origin: Point,
    destination: Point,
    time: Moment | None = None,
    *,
    version: str | None = None,
) -> dict[str, Any]:
    """Find the way to take with a passenger: the cheapest by the learned road costs.

    Parameters
    ----------
    store : str or path
    origin, destination : (latitude, longitude) or "LAT,LON"
        An origin off the map is first given the way back to it. The destination must be on the map.
    time : str, datetime or float, optional
        ISO 8601 or Unix seconds. It selects the slot; without it the whole day's travel times apply.
    version : str, optional
        By default the current one.

    Returns
    -------
    dict
        What `route --json` prints. Lengths and minutes run from point to point.
    """
    begins, ends = _as_point(origin, "--from"), _as_point(destination, "--to")
    edition = Edition.open(store, version)
    slot = None if time is None else int(edition.calendar.slots(np.array([clock_s(edition.calendar, time)], float))[0])
    network, core, costs = edition.network, edition.forecast.core, edition.road_costs
    road_map, road_min = RoadMap(network, core), costs.minutes(slot)
    (origins, way_back), (destinations, beyond) = _locate(road_map, *begins), _locate(road_map, *ends)
    if beyond:
        raise InputError(
            f"--to {destination!r} is off the map. Its nearest road lies {spoken_distance(beyond.distance_m)} to the "
            f"{compass(beyond.bearing)}: ask for the way to {beyond.lat:.5f},{beyond.lon:.5f}."
        )
    road_cost = costs.cost(slot) * np.where(core, 1, AVOIDED_DETOUR)
    roads, driven = cheapest_way(network, road_cost, origins, destinations)
    length_m, minutes = driven * network.length_m[roads], driven * road_min[roads]
    described = [
        {
            "edge_id": edge_id,
            "name": name,
            "length_m": round(metres, 1),
            "minutes": round(own_min, 2),
            "geometry": {"type": "LineString", "coordinates": line},
        }
        for (edge_id, name, line), metres, own_min in zip(
            road_map.describe(roads), length_m.tolist(), minutes.tolist(), strict=True
        )
    ]
    off_map = describe_way_back(way_back) if way_back else None
    return {
        "route": described,
        "steps": Directions(network).steps(roads, length_m.tolist(), way_back=way_back, arrival="Arrive"),
        "length_m": round(float(length_m.sum()) + (off_map.distance_m if off_map else 0), 1),
        "expected_minutes": round(float(minutes.sum()) + (off_map.minutes if off_map else 0), 2),
        "off_map": off_map,
        "costs": "rank-irl" if costs.is_learned else "mean-times",
        "slot": None if slot is None else edition.calendar.names[slot],
        "version": edition.version.id,
        "last_day": edition.details["last_day"],
    }


def _locate(road_map: RoadMap, lat: float, lon: float) -> tuple[list[Place], WayBack | None]:
    lats, lons, heading = as_positions(lat, lon, None)
    road, offset_m, _ = (one.item() for one in road_map.snap(*road_map.project(lats, lons), heading))
    if road >= 0:
        return both_sides(road_map.network, int(road), offset_m), None
    way = road_map.way_back(lat, lon)
    return both_sides(road_map.network, way.road, way.offset_m), way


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
