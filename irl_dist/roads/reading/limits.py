"""The area to which a network is clipped, and the limits on what is read."""

import math

import numpy as np

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.errors import InputError

Bounds = tuple[float, float, float, float]  # west, south, east, north, in degrees

MAX_FILE_BYTES = 2 << 30  # The places of an OpenStreetMap file's nodes take four times its size in memory.
MAX_CSV_CHARACTERS = 512 << 20  # Its cells take several times as much in memory.
MAX_AVOID_BYTES = 64 << 20  # Every street of a large city, drawn, takes less.
MAX_ROADS = 5_000_000  # Several times the largest cities.
MAX_SPAN_KM = 1_500  # Within this, one projection keeps lengths to 0.2%.
MARGIN_KM = 3.0  # A route between fixes two minutes apart strays less far from them.
KM_PER_DEGREE = 111.2
CUT_IT_DOWN = "Cut the file down to the city, for instance with `osmium extract` or `ogr2ogr -spat`."


def parse_area(area: Bounds | str) -> Bounds:
    try:
        west, south, east, north = map(float, area.split(",") if isinstance(area, str) else area)
        if west <= east and south <= north:
            return west, south, east, north
    except ValueError:
        pass
    raise InputError(f"--area is {area!r}: give west,south,east,north in degrees, such as 24.9,60.1,25,60.2.")


def with_margin(area: Bounds) -> Bounds:
    west, south, east, north = area
    up = MARGIN_KM / KM_PER_DEGREE
    across = up / math.cos(math.radians((south + north) / 2))
    return west - across, south - up, east + across, north + up


def touches(area: Bounds, lon: Floats, lat: Floats, point_start: Ints) -> Bools:
    """Which lines have a bounding box that meets the area."""
    west, south, east, north = area
    sides = (lon >= west, lat >= south, lon <= east, lat <= north)
    return np.all([np.logical_or.reduceat(side, point_start[:-1]) for side in sides], axis=0)


def none_within(area: Bounds) -> InputError:
    return InputError(
        f"No road lies in the area {','.join(f'{side:.4f}' for side in area)} (west,south,east,north). "
        "Check that the logs and the map are of one city, and that latitude and longitude are not swapped."
    )


def check_file_size(size_bytes: int) -> None:
    if size_bytes > MAX_FILE_BYTES:
        raise InputError(f"It holds {size_bytes:,} bytes, over the limit of {MAX_FILE_BYTES:,}. {CUT_IT_DOWN}")


def check_avoid_size(size_bytes: int) -> None:
    if size_bytes > MAX_AVOID_BYTES:
        raise InputError(
            f"It holds {size_bytes:,} bytes, over the limit of {MAX_AVOID_BYTES:,}. Keep only the places to avoid."
        )


def check_road_count(roads: int) -> None:
    if roads > MAX_ROADS:
        raise InputError(f"It holds {roads:,} roads or more, over the limit of {MAX_ROADS:,}. {CUT_IT_DOWN}")


def check_span(lon: Floats, lat: Floats) -> None:
    across = min(np.ptp(lon), np.ptp(lon % 360)) * np.cos(np.radians(np.abs(lat).min()))
    span_km = KM_PER_DEGREE * max(across, np.ptp(lat))
    if span_km > MAX_SPAN_KM:
        raise InputError(
            f"Its roads span {span_km:,.0f} km, from {lon.min():.2f},{lat.min():.2f} to "
            f"{lon.max():.2f},{lat.max():.2f}, over the limit of {MAX_SPAN_KM:,} km. {CUT_IT_DOWN}"
        )
