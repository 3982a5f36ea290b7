"""The local metric projection, and distances along lines."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from irl_dist.arrays import Floats, Ints

Places = NDArray[np.complexfloating[Any, Any]]  # x + iy, in metres


class Projection(NamedTuple):
    """Lambert's azimuthal projection. Lengths err by under 0.02% within 250 km of its centre."""

    lon: float
    lat: float

    @classmethod
    def around(cls, lon: Floats, lat: Floats) -> "Projection":
        # Averaging directions, not numbers, keeps a city on the 180th meridian in one piece.
        angle = np.radians(lon)
        middle = np.degrees(np.arctan2(np.sin(angle).mean(), np.cos(angle).mean()))
        return cls(round(float(middle), 2), round(float(lat.mean()), 2))

    def to_metres(self, lon: Floats, lat: Floats) -> tuple[Floats, Floats]:
        return _transform(self, lon, lat, "FORWARD")

    def to_degrees(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        return _transform(self, x, y, "INVERSE")


@lru_cache(maxsize=8)
def _transformer(centre: Projection) -> Any:
    from pyproj import Transformer

    return Transformer.from_pipeline(f"+proj=laea +lon_0={centre.lon} +lat_0={centre.lat} +ellps=WGS84")


def _transform(centre: Projection, first: Floats, second: Floats, direction: str) -> tuple[Floats, Floats]:
    first, second = np.array(first, np.float64, order="C"), np.array(second, np.float64, order="C")
    if first.size == 1:  # pyproj takes an array of one point for a number.
        first[...], second[...] = _transformer(centre).transform(first.item(), second.item(), direction=direction)
        return first, second
    return _transformer(centre).transform(first, second, direction=direction, inplace=True)


def distance_along(x: Floats, y: Floats, point_start: Ints) -> Floats:
    """The metres from the first point to each point, along the lines and not counting gaps between them."""
    step_m = np.hypot(np.diff(x, prepend=x[0]), np.diff(y, prepend=y[0]))
    step_m[point_start[:-1]] = 0
    return np.cumsum(step_m)


def point_along(x: Floats, y: Floats, along_m: Floats, point_start: Ints, share: float) -> Floats:
    """The x and y of the point at a share of each line's length."""
    first, last = point_start[:-1], point_start[1:] - 1
    wanted_m = along_m[first] + share * (along_m[last] - along_m[first])
    end = np.clip(np.searchsorted(along_m, wanted_m), first + 1, last)
    part = (wanted_m - along_m[end - 1]) / np.maximum(along_m[end] - along_m[end - 1], 1e-9)
    return np.stack([axis[end - 1] + part * (axis[end] - axis[end - 1]) for axis in (x, y)])
