"""Regions: each road belongs to the H3 cell that holds its midpoint."""

from itertools import repeat

import numpy as np
from h3.api.basic_int import latlng_to_cell
from numpy.typing import NDArray

from irl_dist.arrays import Floats
from irl_dist.roads.network import Network

FINEST_RESOLUTION = 15


def road_cells(network: Network, resolution: int) -> NDArray[np.uint64]:
    return _cells(network.mid_lon, network.mid_lat, resolution)


def split_cells(network: Network, resolution: int, max_roads: int) -> NDArray[np.uint64]:
    """As `road_cells`, but the roads of a cell with more than `max_roads` move to finer cells."""
    cells = road_cells(network, resolution)
    crowded = np.arange(len(network))
    for finer in range(resolution + 1, FINEST_RESOLUTION + 1):
        _, cell, roads = np.unique(cells[crowded], return_inverse=True, return_counts=True)
        crowded = crowded[roads[cell] > max_roads]
        cells[crowded] = _cells(network.mid_lon[crowded], network.mid_lat[crowded], finer)
    return cells


def _cells(lon: Floats, lat: Floats, resolution: int) -> NDArray[np.uint64]:
    # h3 has no call for arrays; this takes under a microsecond a road.
    cells = map(latlng_to_cell, lat.tolist(), lon.tolist(), repeat(resolution))
    return np.fromiter(cells, np.uint64, len(lon))
