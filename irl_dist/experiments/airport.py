"""The simulated city's airport: a road out of town, a loop past the terminal, and a holding lot that is on no map."""

from typing import NamedTuple

import numpy as np

from irl_dist.experiments.streets import AVENUE_EVERY, HiddenDemand, StreetGrid

HIGHWAY_ROADS, HIGHWAY_ROAD_M = 10, 400.0  # Far enough that driving back empty is a real loss.
LOOP_M = 300.0  # The side of the one-way loop.
HIGHWAY_M_PER_S, LOOP_M_PER_S = 16.0, 6.0
LOT_OFF_MAP_M = 600.0  # Too far from any road to be matched to one.


class Airport(NamedTuple):
    """Where cabs let passengers out and take them in, and where they wait their turn."""

    first_road: int  # This road and all later ones lie out of town.
    terminal: int  # Road; -1 in a city without an airport.
    lot_x: float
    lot_y: float

    @classmethod
    def none(cls, streets: StreetGrid) -> "Airport":
        return cls(len(streets.tail), -1, 0.0, 0.0)


def add_airport(streets: StreetGrid, demand: HiddenDemand, blocks: int) -> tuple[StreetGrid, HiddenDemand, Airport]:
    """Carry the middle avenue on eastwards. The town's roads keep their numbers and their demand."""
    side, first_road = blocks + 1, len(streets.tail)
    gate = blocks // 2 // AVENUE_EVERY * AVENUE_EVERY * side + blocks
    highway_m = np.outer(np.arange(1, HIGHWAY_ROADS + 1), [HIGHWAY_ROAD_M, 0])
    loop_m = highway_m[-1] + LOOP_M * np.array([[1, -0.5], [1, 0.5]])
    corner_xy = np.vstack([streets.corner_xy, streets.corner_xy[gate] + np.vstack([highway_m, loop_m])])
    highway = [gate, *range(side * side, side * side + HIGHWAY_ROADS)]
    round_trip = np.array([*highway, highway[-1] + 1, highway[-1] + 2, *highway[::-1]])
    tail, head = round_trip[:-1], round_trip[1:]
    on_loop = np.maximum(tail, head) > highway[-1]

    onward = np.vstack([streets.onward, np.full((len(tail), 4), -1)])
    onward[np.flatnonzero(streets.head == gate), 0] = first_road  # No other road leaves the gate eastwards.
    onward[first_road:-1, 0] = np.arange(first_road + 1, len(onward))
    into_town = np.flatnonzero(streets.tail == gate)
    onward[-1, : len(into_town)] = into_town

    length_m = np.linalg.norm(corner_xy[head] - corner_xy[tail], axis=1)
    streets = StreetGrid(
        corner_xy,
        np.append(streets.tail, tail),
        np.append(streets.head, head),
        np.append(streets.street, 2 * side + on_loop),
        np.append(streets.avenue, ~on_loop),
        np.vstack([streets.middle_xy, (corner_xy[tail] + corner_xy[head]) / 2]),
        np.append(streets.seconds, length_m / np.where(on_loop, LOOP_M_PER_S, HIGHWAY_M_PER_S)),
        onward,
    )
    as_quietest_street = (np.pad(by_road, ((0, 0), (0, len(tail))), "minimum") for by_road in demand)
    terminal = first_road + HIGHWAY_ROADS + 1
    x, y = streets.middle_xy[terminal].tolist()
    return streets, HiddenDemand(*as_quietest_street), Airport(first_road, terminal, x + LOT_OFF_MAP_M, y)
