"""What the page may show of the stored days: only that which several cabs did."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from irl_dist.arrays import Bools, Ints
from irl_dist.roads.grid import build_grid, snap
from irl_dist.roads.network import Network
from irl_dist.store.edition import Edition
from irl_dist.traces.runs import Runs

MIN_CABS = 5  # What fewer cabs did could be one driver's habit, or home.
GAP_SQUARE_M = 500.0  # Coarse enough to point at no house.
OFF_ROAD_M = 60.0  # Beyond the usual error of a fix.
MAX_GAPS = 200  # More would hide the map.
# Cabs are told apart by their number modulo this, in bounded memory. That can only count too few.
_CAB_MARKS = 64


@dataclass(frozen=True)
class Disclosable:
    searched: Bools  # [roads]: by at least MIN_CABS cabs
    picked_up: Bools  # [roads]: likewise
    gaps: list[dict[str, Any]]  # squares in which cabs stopped off the map, the busiest first

    @classmethod
    def of(cls, edition: Edition) -> "Disclosable":
        activity = edition.activity
        runs, searches, roads = activity.runs, activity.is_search, len(edition.network)
        searched = np.zeros((roads, _CAB_MARKS), bool)
        mark = np.where(searches, runs.vehicle % _CAB_MARKS, -1).astype(np.int8)
        for passes in edition.days.passes("searches"):
            own = mark[passes.run]
            searched[passes.road[own >= 0], own[own >= 0]] = True
        picked_up = _cabs_at(runs.last_road[searches], runs.vehicle[searches], roads)
        return cls(searched.sum(axis=1) >= MIN_CABS, picked_up >= MIN_CABS, find_gaps(edition.network, runs))


def find_gaps(network: Network, runs: Runs) -> list[dict[str, Any]]:
    """Where the map may lack roads: squares in which the longest stop of a run lay far from any."""
    lost = np.flatnonzero(runs.stop_road < 0)
    # Among tall buildings many fixes go unmatched although the road is there.
    stop_x, stop_y = (axis[lost].astype(np.float64) for axis in (runs.stop_x, runs.stop_y))
    any_road, any_heading = np.ones(len(network), bool), np.full(len(lost), np.nan)
    lost = lost[snap(build_grid(network), stop_x, stop_y, any_heading, any_road, OFF_ROAD_M)[0] < 0]
    place = np.round((runs.stop_x[lost] + 1j * runs.stop_y[lost]) / GAP_SQUARE_M)
    squares, square, stops = np.unique(place, return_inverse=True, return_counts=True)
    cabs = _cabs_at(square, runs.vehicle[lost], len(squares))
    order = np.argsort(-stops, kind="stable")
    shown = order[cabs[order] >= MIN_CABS][:MAX_GAPS]
    x, y = GAP_SQUARE_M * squares[shown].real, GAP_SQUARE_M * squares[shown].imag
    lon, lat = network.projection.to_degrees(x, y)
    columns = {"x": x, "y": y, "lon": lon, "lat": lat, "stops": stops[shown], "cabs": cabs[shown]}
    return [{key: values[row].item() for key, values in columns.items()} for row in range(len(shown))]


def _cabs_at(place: Ints, vehicle: Ints, places: int) -> Ints:
    pairs = np.unique(place.astype(np.int64) << 32 | vehicle)
    return np.bincount(pairs >> 32, minlength=places)
