"""Finds the roads at users' positions, and describes roads to them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.columns import whole
from irl_dist.errors import InputError
from irl_dist.roads.grid import build_grid, snap
from irl_dist.roads.network import Network

SNAP_RADIUS_M = 250.0


class RoadMap:
    def __init__(self, network: Network, core: Bools) -> None:
        """`core` is the part of the network's core that avoided roads leave."""
        self._network, self._core, self._grid = network, core, build_grid(network)
        self.ids, self._names = (whole(network.attributes[name]) for name in ("edge_id", "name"))

    def snap(self, lat: ArrayLike, lon: ArrayLike, heading: ArrayLike | None) -> tuple[Ints, Floats]:
        """Each position's road, or -1, and the metres along it."""
        try:
            lats, lons, headings = np.broadcast_arrays(
                *(np.array(one, np.float64, ndmin=1) for one in (lat, lon, heading))
            )
        except (TypeError, ValueError) as error:
            raise InputError(f"Give latitude, longitude and heading as numbers, as many of each: {error}.") from None
        on_earth = (np.abs(lats) <= 90) & (np.abs(lons) <= 180)
        x, y = self._network.project(np.where(on_earth, lons, np.nan), np.where(on_earth, lats, np.nan))
        roads, offsets_m, _ = snap(self._grid, x, y, headings, self._core, SNAP_RADIUS_M)
        if len(lost := np.flatnonzero(roads < 0)):  # A cab deep in an avoided area is led out of it.
            roads[lost], offsets_m[lost], _ = snap(
                self._grid, x[lost], y[lost], headings[lost], self._network.core, SNAP_RADIUS_M
            )
        return roads, offsets_m

    def place(self, lat: float, lon: float, heading: float | None = None) -> tuple[int, float]:
        """`snap` for one position, which must be near a road."""
        roads, offsets_m = self.snap([lat], [lon], heading)
        if roads[0] < 0:
            raise InputError(
                f"No road of the model lies within {SNAP_RADIUS_M:.0f} m of latitude {lat}, longitude {lon}. "
                "Check that the two are not swapped, and that the store is this city's."
            )
        return int(roads[0]), float(offsets_m[0])

    def describe(self, road: int, **figures: float) -> dict[str, Any]:
        network = self._network
        points = slice(network.point_start[road], network.point_start[road + 1])
        line = list(map(list, zip(network.lon[points].tolist(), network.lat[points].tolist(), strict=True)))
        return {
            "edge_id": self.ids[road].as_py(),
            "name": self._names[road].as_py(),
            **figures,
            "geometry": {"type": "LineString", "coordinates": line},
        }
