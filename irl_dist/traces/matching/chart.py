"""The network's projection as a table, since pyproj alone would take a fifth of the matcher's time."""

import math
from typing import NamedTuple

import numpy as np

from irl_dist.arrays import Floats
from irl_dist.roads.grid import read_only, sealed
from irl_dist.roads.network import Network
from irl_dist.traces.matching.machine import kernel

STEP_DEGREES = 0.005  # interpolation then errs by about a centimetre
MAX_STEPS = 500  # reached at about 250 km; at 1,000 km the error is about 10 cm
LOST_M = 1e8  # stands for a place that is no number; beyond every road


class ProjectionChart(NamedTuple):
    places: Floats  # float64[rows, columns, 2]: x and y at even steps over the network's bounds
    lon: float  # the middle of those bounds
    lat: float
    columns_per_degree: float
    rows_per_degree: float

    def to_metres(self, lon: Floats, lat: Floats) -> Floats:
        """x and y. Places beyond the network are extrapolated, which keeps them far from every road."""
        out = np.empty((2, len(lon)))
        _interpolate(sealed(self), read_only(lon, np.float64), read_only(lat, np.float64), out)
        return out


def build_chart(network: Network) -> ProjectionChart:
    lon = network.lon - 360 * np.rint((network.lon - network.projection.lon) / 360)
    axes = []
    for degrees in (lon, network.lat):
        span = max(np.ptp(degrees), STEP_DEGREES)
        axes.append(degrees.min() + np.linspace(0, span, min(math.ceil(span / STEP_DEGREES), MAX_STEPS) + 1))
    places = np.stack(network.project(*np.meshgrid(*axes)), axis=2)
    return ProjectionChart(
        places, *(float(axis.mean()) for axis in axes), *(float(1 / np.diff(axis)[0]) for axis in axes)
    )


@kernel
def _interpolate(chart: ProjectionChart, lon: Floats, lat: Floats, out: Floats) -> None:
    places, rows, columns = chart.places, chart.places.shape[0] - 1.0, chart.places.shape[1] - 1.0
    for point in range(len(lon)):
        east = lon[point] - chart.lon
        right = (east - 360 * np.rint(east * (1 / 360))) * chart.columns_per_degree + columns / 2
        up = (lat[point] - chart.lat) * chart.rows_per_degree + rows / 2
        if not math.isfinite(right + up):
            out[0, point] = out[1, point] = LOST_M
            continue
        row, column = np.uint32(min(max(up, 0.0), rows - 1)), np.uint32(min(max(right, 0.0), columns - 1))
        up, right = up - row, right - column
        for axis in range(2):
            south = places[row, column, axis] * (1 - right) + places[row, column + 1, axis] * right
            north = places[row + 1, column, axis] * (1 - right) + places[row + 1, column + 1, axis] * right
            out[axis, point] = south + (north - south) * up
