"""The pages' base maps: all roads for the office, and those around a cab for its driver's phone."""

import math
import threading
from functools import cached_property, lru_cache

import numpy as np
import orjson

from irl_dist.arrays import Floats, Ints
from irl_dist.report.basemap import pack_roads
from irl_dist.roads.network import Network
from irl_dist.traces.fixes import METRES_PER_DEGREE
from irl_dist.traces.values import CodedText

SQUARE_M = 1000.0  # Cabs in one such square share a map, and drive about two minutes before they need the next.
MARGIN_M = 1200.0  # around the square: as far as a phone shows
KEPT_SQUARES = 512  # of about 30 kB each: the busy part of the largest city
# Roads of a higher class are drawn wider and named first.
CLASSES = {"motorway": 3, "trunk": 3, "primary": 2, "secondary": 2, "tertiary": 1}


class StreetMap:
    """In metres on a plain grid of longitude and latitude, onto which a page can put a position with two products."""

    def __init__(self, network: Network) -> None:
        self.network, self._origin = network, network.projection
        self._east_m_per_degree = METRES_PER_DEGREE * math.cos(math.radians(self._origin.lat))
        self._x, self._y = (axis.astype(np.float32) for axis in self._metres(network.lat, network.lon))
        first = network.point_start[:-1]
        self._boxes = [pick.reduceat(axis, first) for pick in (np.minimum, np.maximum) for axis in (self._x, self._y)]
        names, codes = CodedText.of(network.attributes["highway"])
        self._classes = np.array([CLASSES.get(name, 0) for name in names], np.uint8)[codes]
        self._squares: dict[tuple[int, int], bytes] = {}

    @cached_property
    def whole(self) -> bytes:
        """JSON in which a road's place is its number in the network."""
        return self._packed(np.arange(len(self.network)), None)

    def around(self, lat: float, lon: float) -> bytes:
        """JSON of the roads in and around a position's square, which it gives as west, south, east and north."""
        column, row = (int(axis // SQUARE_M) for axis in self._metres(np.array(lat), np.array(lon)))
        if (found := self._squares.get((column, row))) is None:
            square = SQUARE_M * np.array([column, row, column + 1, row + 1])
            (west, south), (east, north) = (square[:2] - MARGIN_M).tolist(), (square[2:] + MARGIN_M).tolist()
            wests, souths, easts, norths = self._boxes
            roads = np.flatnonzero((wests <= east) & (easts >= west) & (souths <= north) & (norths >= south))
            if len(self._squares) >= KEPT_SQUARES:
                self._squares = {}
            found = self._squares[column, row] = self._packed(roads, square.tolist())
        return found

    def _metres(self, lat: Floats, lon: Floats) -> tuple[Floats, Floats]:
        east_degrees = (lon - self._origin.lon + 180) % 360 - 180
        return east_degrees * self._east_m_per_degree, (lat - self._origin.lat) * METRES_PER_DEGREE

    def _packed(self, roads: Ints, square: list[float] | None) -> bytes:
        return orjson.dumps(
            {
                "network": self.network.fingerprint,
                "credit": self.network.credit,
                "origin": self._origin._asdict(),
                "metresPerDegree": [self._east_m_per_degree, METRES_PER_DEGREE],
                "square": square,
                "roads": pack_roads(self.network, roads, self._x, self._y, self._classes[roads]),
            }
        )


_latest, _building = lru_cache(maxsize=1)(StreetMap), threading.Lock()


def street_map(network: Network) -> StreetMap:
    """That of the version in use. It is built when a page first asks, and once, however many ask together."""
    with _building:
        return _latest(network)
