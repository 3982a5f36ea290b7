"""Finds depots: places where many cabs stand for long, and from which they drive away to find a fare."""

from collections.abc import Iterator

import numpy as np

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.traces.fixes import OCCUPIED
from irl_dist.traces.runs import Runs

DEPOT_RADIUS_M = 250.0  # a large yard and the streets on which its cabs overflow
LONG_STOP_S = 15 * 60  # as for a change of driver
VISIT_S = 120  # Shorter stops beside a depot are traffic.
MIN_SHARE_OF_STOPS = 0.02  # A café or a filling station draws fewer.
MIN_VEHICLES = 3  # Fewer is a driver's home.
# A stand or an airport's holding lot also has long stops, but most of those end in a pickup this near.
NEARBY_PICKUP_M = 1200.0
MAX_NEARBY_SHARE = 0.5


def find_depots(runs: Runs) -> Floats:
    """[depots, 2]: x and y in metres."""
    stops = np.flatnonzero((runs.state != OCCUPIED) & (runs.stop_s >= LONG_STOP_S))
    enough = max(MIN_SHARE_OF_STOPS * len(stops), MIN_VEHICLES)
    depots = []
    for centre, members in gather(runs.stop_x[stops] + 1j * runs.stop_y[stops], DEPOT_RADIUS_M, enough):
        shared = len(np.unique(runs.vehicle[stops[members]])) >= MIN_VEHICLES
        if shared and np.mean(runs.after_stop_m[stops[members]] <= NEARBY_PICKUP_M) <= MAX_NEARBY_SHARE:
            depots.append((centre.real, centre.imag))
    return np.array(depots, np.float64).reshape(-1, 2)


def gather(places: np.ndarray, radius_m: float, enough: float) -> Iterator[tuple[complex, Ints]]:
    """Circles that hold enough of these places (x + iy), the densest first: the centre and the members of each."""
    rows = np.arange(len(places))
    while len(rows):
        place = places[rows]
        _, square, sizes = np.unique(np.round(place / radius_m), return_inverse=True, return_counts=True)
        if sizes.max() < enough / 4:  # A circle may straddle four squares.
            break
        densest = square == sizes.argmax()
        centre = place[np.abs(place - place[densest].mean()) <= radius_m].mean()
        inside = densest | (np.abs(place - centre) <= radius_m)
        if inside.sum() >= enough:
            yield complex(centre), rows[inside]
        rows = rows[~inside]


def stops_near(runs: Runs, depots: Floats) -> Bools:
    """Whether each run's longest stop was a visit to one of these depots."""
    near = np.zeros(len(runs.state), bool)
    stops = np.flatnonzero(runs.stop_s >= VISIT_S)
    for x, y in depots:
        near[stops] |= np.hypot(runs.stop_x[stops] - x, runs.stop_y[stops] - y) <= DEPOT_RADIUS_M
    return near
