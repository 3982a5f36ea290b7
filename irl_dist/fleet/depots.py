"""Finds depots: places where many cabs stand for long, and from which they drive away to find a fare."""

import numpy as np

from irl_dist.arrays import Bools, Floats
from irl_dist.traces.fixes import OCCUPIED
from irl_dist.traces.runs import Runs

DEPOT_RADIUS_M = 250.0
LONG_STOP_S = 15 * 60
VISIT_S = 120  # Shorter stops beside a depot are traffic.
MIN_SHARE_OF_STOPS = 0.02
MIN_VEHICLES = 3  # Fewer is a driver's home.
# A stand or an airport's holding lot also has long stops, but most of those end in a pickup this near.
NEARBY_PICKUP_M = 1200.0
MAX_NEARBY_SHARE = 0.5


def find_depots(runs: Runs) -> Floats:
    """[depots, 2]: x and y in metres."""
    stops = np.flatnonzero((runs.state != OCCUPIED) & (runs.stop_s >= LONG_STOP_S))
    enough = max(MIN_SHARE_OF_STOPS * len(stops), MIN_VEHICLES)
    depots = []
    while len(stops):
        place = runs.stop_x[stops] + 1j * runs.stop_y[stops]
        _, square, sizes = np.unique(np.round(place / DEPOT_RADIUS_M), return_inverse=True, return_counts=True)
        if sizes.max() < enough / 4:  # A depot may straddle four squares.
            break
        densest = square == sizes.argmax()
        centre = place[np.abs(place - place[densest].mean()) <= DEPOT_RADIUS_M].mean()
        inside = densest | (np.abs(place - centre) <= DEPOT_RADIUS_M)
        here, stops = stops[inside], stops[~inside]
        shared = len(here) >= enough and len(np.unique(runs.vehicle[here])) >= MIN_VEHICLES
        if shared and np.mean(runs.after_stop_m[here] <= NEARBY_PICKUP_M) <= MAX_NEARBY_SHARE:
            depots.append((centre.real, centre.imag))
    return np.array(depots, np.float64).reshape(-1, 2)


def stops_near(runs: Runs, depots: Floats) -> Bools:
    """Whether each run's longest stop was a visit to one of these depots."""
    near = np.zeros(len(runs.state), bool)
    stops = np.flatnonzero(runs.stop_s >= VISIT_S)
    for x, y in depots:
        near[stops] |= np.hypot(runs.stop_x[stops] - x, runs.stop_y[stops] - y) <= DEPOT_RADIUS_M
    return near
