"""What a route costs: its metres, weighted by road class, plus a charge for each turn."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from irl_dist.arrays import Floats, Ints
from irl_dist.roads.grid import end_segments
from irl_dist.roads.network import Network
from irl_dist.traces.values import CodedText

UNITS_PER_M = 10  # costs are whole decimetres, so that equal routes tie exactly
JUNCTION_M = 4.0  # drivers go this much farther to pass one junction fewer…
LEAVING_M = 20.0  # …this much to keep to the straightest way on…
RIGHT_ANGLE_M = 40.0  # …and this much more to save turning by a right angle
DEAD_END_M = 40.0  # turning round where there is no other way
U_TURN_M = 120.0  # more than jitter can explain, less than a loop round a block
# Drivers prefer big roads. The weights are mild, so that fixes on a frontage road still outweigh them.
CLASS_WEIGHTS = {
    "motorway": 0.8,
    "trunk": 0.85,
    "primary": 0.9,
    "secondary": 0.92,
    "tertiary": 0.96,
    "residential": 1.05,
    "living_street": 1.2,
    "service": 1.2,
}


class TurnGraph(NamedTuple):
    """Roads joined by legal turns, forwards or backwards."""

    turn_start: Ints  # int32[roads + 1]
    turn_to: Ints  # int32[turns]
    turn_cost: Ints  # int32[turns]
    road_cost: Ints  # int32[roads]


def turn_graphs(
    network: Network, segments: NDArray[Any], number: Ints, toll_m: Floats | float = 0.0
) -> tuple[TurnGraph, TurnGraph]:
    """The network's turns with their costs, and the same with every turn reversed. `number` renames roads.

    A road's toll is charged to every turn onto it.
    """
    turn_m = _turn_charges_m(network, segments) + np.broadcast_to(toll_m, len(network))[network.turn_to]
    turn_cost, road_cost = _units(turn_m), np.maximum(_units(network.length_m * _class_weights(network)), 1)
    road_cost[number] = road_cost.copy()

    def graph(source: Ints, target: Ints) -> TurnGraph:
        order = np.argsort(source, kind="stable")
        start = np.searchsorted(source[order], np.arange(len(network) + 1)).astype(np.int32)
        return TurnGraph(start, target[order], turn_cost[order], road_cost)

    source, target = number[network.turn_from], number[network.turn_to]
    return graph(source, target), graph(target, source)


def _turn_charges_m(network: Network, segments: NDArray[Any]) -> Floats:
    first, last = end_segments(network)
    source, is_onward = network.turn_from, ~network.u_turn
    before, after = segments[last[source]], segments[first[network.turn_to]]
    bend = 1 - (before["east"] * after["east"] + before["north"] * after["north"])
    bend[np.minimum(before["length_m"], after["length_m"]) == 0] = 0
    ways = np.bincount(source[is_onward], minlength=len(network))[source]
    straightest = np.full(len(network), np.inf, bend.dtype)
    np.minimum.at(straightest, source[is_onward], bend[is_onward])
    # Past a right angle the charge rises to a U-turn's, since a hairpin onto another road is one.
    onward_m = np.interp(bend, [0, 1, 2], [0, RIGHT_ANGLE_M, U_TURN_M])
    onward_m += JUNCTION_M * (ways > 1) + LEAVING_M * (bend > straightest[source])
    return np.where(is_onward, onward_m, np.where(ways == 0, DEAD_END_M, U_TURN_M))


def _units(metres: Floats) -> Ints:
    return np.rint(metres * UNITS_PER_M).astype(np.int32)


def _class_weights(network: Network) -> Floats:
    return CodedText.of(network.attributes["highway"]).map(lambda name: CLASS_WEIGHTS.get(name, 1.0), np.float64)
