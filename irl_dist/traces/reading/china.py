"""Undoing the shifts of China's map coordinates, GCJ-02 and BD-09. PROJ has neither."""

import numpy as np

from irl_dist.arrays import Floats

# GCJ-02 is defined on the Krasovsky ellipsoid.
_RADIUS_M, _ECCENTRICITY_SQUARED = 6_378_245.0, 0.006693421622965943
_ROUNDS = 3  # Each cuts the error a hundredfold or more, from 500 m.


def _waves(degrees: Floats, *terms: tuple[float, float]) -> Floats:
    return sum(metres * np.sin(np.pi * degrees / period) for metres, period in terms) * 2 / 3  # type: ignore[return-value]


def _wgs84_to_gcj02(lon: Floats, lat: Floats) -> tuple[Floats, Floats]:
    x, y = lon - 105, lat - 35
    shared = _waves(x, (20, 1 / 6), (20, 1 / 2)) + 0.1 * x * y
    east_m = 300 + x + 2 * y + 0.1 * x * x + 0.1 * np.sqrt(abs(x)) + shared
    east_m += _waves(x, (20, 1), (40, 3), (150, 12), (300, 30))
    north_m = -100 + 2 * x + 3 * y + 0.2 * y * y + 0.2 * np.sqrt(abs(x)) + shared
    north_m += _waves(y, (20, 1), (40, 3), (160, 12), (320, 30))
    flattening = 1 - _ECCENTRICITY_SQUARED * np.sin(np.radians(lat)) ** 2
    parallel_m = _RADIUS_M / np.sqrt(flattening) * np.cos(np.radians(lat))
    meridian_m = _RADIUS_M * (1 - _ECCENTRICITY_SQUARED) / flattening**1.5
    return lon + np.degrees(east_m / parallel_m), lat + np.degrees(north_m / meridian_m)


def _gcj02_to_bd09(lon: Floats, lat: Floats) -> tuple[Floats, Floats]:
    frequency = np.pi * 3000 / 180
    radius = np.hypot(lon, lat) + 2e-5 * np.sin(lat * frequency)
    angle = np.arctan2(lat, lon) + 3e-6 * np.cos(lon * frequency)
    return radius * np.cos(angle) + 0.0065, radius * np.sin(angle) + 0.006


def to_wgs84(lon: Floats, lat: Floats, coordinates: str) -> tuple[Floats, Floats]:
    """Invert the shift by fixed-point iteration."""
    true_lon, true_lat = lon, lat
    for _ in range(_ROUNDS):
        shifted = _wgs84_to_gcj02(true_lon, true_lat)
        if coordinates == "bd09":
            shifted = _gcj02_to_bd09(*shifted)
        true_lon, true_lat = true_lon + lon - shifted[0], true_lat + lat - shifted[1]
    return true_lon, true_lat
