"""Finds the roads at users' positions, and describes roads to them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from irl_dist import ragged
from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.columns import to_arrow, whole
from irl_dist.errors import InputError
from irl_dist.roads.grid import build_grid, snap
from irl_dist.roads.network import Network

SNAP_RADIUS_M = 250.0  # Farther from every road than a car park is wide, a position is off the map.
MAX_OFF_MAP_M = 80_000.0  # An hour's drive. A position farther away is a mistake, or another city's.


class WayBack(NamedTuple):
    """From a position off the map to the nearest point of a road, in a straight line."""

    road: int
    offset_m: float  # along the road
    distance_m: float
    bearing: float  # degrees clockwise from north
    lat: float
    lon: float


class RoadMap:
    def __init__(self, network: Network, core: Bools) -> None:
        """`core` is the part of the network's core that avoided roads leave."""
        self.network, self.core, self.grid = network, core, build_grid(network)
        self.ids, self.names = (whole(network.attributes[name]) for name in ("edge_id", "name"))
        self.segment_start = network.point_start - np.arange(len(network) + 1)
        self._box_m = [(axis.min() - MAX_OFF_MAP_M, axis.max() + MAX_OFF_MAP_M) for axis in (network.x, network.y)]

    def project(self, lat: Floats, lon: Floats) -> tuple[Floats, Floats]:
        """Metres east and north of the centre, or NaN for what is no position in or around the city."""
        x, y = self.network.project(np.where(np.abs(lon) <= 180, lon, np.nan), lat)
        (west, east), (south, north) = self._box_m
        is_far = ~((x >= west) & (x <= east) & (y >= south) & (y <= north))
        x[is_far] = y[is_far] = np.nan
        return x, y

    def snap(self, x: Floats, y: Floats, heading: Floats) -> tuple[Ints, Floats, Floats]:
        """Each position's road, or -1 off the map, with the metres along it and from it."""
        roads, offsets_m, distances_m = snap(self.grid, x, y, heading, self.core, SNAP_RADIUS_M)
        if len(lost := ((roads < 0) & np.isfinite(x)).nonzero()[0]):  # A cab deep in an avoided area is led out of it.
            roads[lost], offsets_m[lost], distances_m[lost] = snap(
                self.grid, x[lost], y[lost], heading[lost], self.network.core, SNAP_RADIUS_M
            )
        return roads, offsets_m, distances_m

    def way_back(self, lat: float, lon: float) -> WayBack:
        """The way to the nearest road of the core. A position that is far from the city is refused."""
        x, y = self.project(np.array([lat], np.float64), np.array([lon], np.float64))
        found = snap(self.grid, x, y, [np.nan], self.core, MAX_OFF_MAP_M)
        road, offset_m, distance_m = int(found[0][0]), float(found[1][0]), float(found[2][0])
        if road < 0:
            is_swapped = np.isfinite(self.project(np.array([lon], np.float64), np.array([lat], np.float64))[0]).item()
            raise InputError(
                f"No road of the model lies within {MAX_OFF_MAP_M / 1000:.0f} km of latitude {lat}, longitude {lon}. "
                + ("The two are swapped." if is_swapped else "Check the position, and that the store is this city's.")
            )
        segments = self.grid.segments[self.segment_start[road] : self.segment_start[road + 1]]
        segment = segments[max(int(np.searchsorted(segments["offset_m"], offset_m)) - 1, 0)]
        along_m = offset_m - segment["offset_m"]
        to_x, to_y = segment["x"] + along_m * segment["east"], segment["y"] + along_m * segment["north"]
        to_lon, to_lat = self.network.projection.to_degrees(to_x, to_y)
        bearing = np.degrees(np.arctan2(to_x - x[0], to_y - y[0])) % 360
        return WayBack(road, offset_m, distance_m, float(bearing), float(to_lat), float(to_lon))

    def describe(self, roads: Ints) -> list[tuple[Any, str | None, list[list[float]]]]:
        """Each road's edge id, its name and its points as [lon, lat]. A road listed twice shares its points."""
        network, (distinct, which) = self.network, np.unique(roads, return_inverse=True)
        counts = network.point_start[distinct + 1] - network.point_start[distinct]
        own, start = ragged.spans(network.point_start[distinct], counts), ragged.starts(counts).tolist()
        points = np.column_stack([network.lon[own], network.lat[own]]).tolist()
        lines = map(points.__getitem__, map(slice, start, start[1:]))
        ids, names = (column.take(to_arrow(distinct)).to_pylist() for column in (self.ids, self.names))
        return list(map(list(zip(ids, names, lines, strict=True)).__getitem__, which.tolist()))


def as_positions(lat: ArrayLike, lon: ArrayLike, heading: ArrayLike | None) -> list[Floats]:
    """Users' latitudes, longitudes and headings as arrays of one length. A missing heading is NaN."""
    try:
        arrays = np.broadcast_arrays(*(np.array(one, np.float64, ndmin=1) for one in (lat, lon, heading)))
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"Give latitude, longitude and heading as numbers, as many of each: {error}.") from None
    if arrays[0].ndim > 1:
        raise InputError(f"The positions have the shape {arrays[0].shape}. Give one number for each cab.")
    return list(arrays)
