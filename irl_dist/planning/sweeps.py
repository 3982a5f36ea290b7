"""The kernels of a round; `equilibrium` has their equations.

Arrays are [roads or turns, columns] in single precision. Loops over columns are innermost and short of branches, so
that LLVM vectorises them, and no column's bits depend on the others.
"""

from typing import Any, NamedTuple

import numpy as np

from irl_dist import ragged
from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.compiling import kernel
from irl_dist.roads.partition import Region

ZERO, ONE = np.float32(0), np.float32(1)
LARGEST_EXPONENT = np.float32(
    25
)  # Smaller weights would give subnormal numbers, which slow the sweeps many times over.
LEAST_FLOW = np.float32(1e-12)  # passes a minute, for the same reason
LEAST_CABS = np.float32(0.01)  # in sight of a passenger; below it, single precision cannot hold (1 − e^−K) / K
MAX_CHANCE = np.float32(0.95)  # of a pickup on one pass, so that the road ahead always counts for something
ARRIVING, WON, PLANNED = range(3)  # the sums that are kept for each junction

_sweep = kernel(error_model="numpy")
_step = kernel(error_model="numpy", inline="always")


class Graph(NamedTuple):
    """Some of a region's turns, by the road that they leave and by the road that they enter."""

    turn_start: Ints  # [roads + 1]
    turn_to: Ints
    entry_start: Ints  # [roads + beyond + 1]
    entry_turn: Ints
    entry_from: Ints
    tail: Ints
    head: Ints
    twin: Ints

    @classmethod
    def of(cls, region: Region, chosen: Bools) -> "Graph":
        source, target = ragged.owners(region.turn_start)[chosen], region.turn_to[chosen]
        entering = np.argsort(target, kind="stable")
        starts = (ragged.starts(np.bincount(source, minlength=len(region))), target)
        entries = (
            ragged.starts(np.bincount(target, minlength=len(region) + region.beyond)),
            entering,
            source[entering],
        )
        return cls(*(array.astype(np.int32) for array in (*starts, *entries, region.tail, region.head, region.twin)))


class Supply(NamedTuple):
    """Cabs and passengers on each road, all per minute."""

    passes: Floats
    hails: Floats
    boardings: Floats  # at a stand on either side of the street
    level: Floats  # [columns]: a factor on both kinds of passenger
    sight_min: np.float32
    won_weight: np.float32


class Chances(NamedTuple):
    true: Floats
    planned: Floats
    own_sums: Floats  # [3, junctions, columns]: of this region's roads,
    other_sums: Floats  # and of all others, as last exchanged


@_step
def _fading(exponent: Any) -> Any:
    """e^−x for x ≥ 0, to 0.2% up to 4. Unlike the library's, this is vectorised, and the same on every CPU."""
    part = min(exponent, LARGEST_EXPONENT) * np.float32(1 / 16)
    root = ONE / (ONE + part * (ONE + part * (np.float32(1 / 2) + part * np.float32(1 / 6))))
    root *= root
    root *= root
    root *= root
    return root * root


@_sweep
def improve_policy(graph: Graph, prior: Floats, handicap: Floats, policy: Floats) -> None:
    """π(s′|s) ∝ prior(s′|s) exp(−handicap(s′))"""
    start, to, columns = graph.turn_start, graph.turn_to, policy.shape[1]
    least, total = np.empty(columns, np.float32), np.empty(columns, np.float32)
    for road in range(len(start) - 1):
        for column in range(columns):
            least[column], total[column] = np.inf, 0
        for turn in range(start[road], start[road + 1]):
            onward = to[turn]
            for column in range(columns):
                least[column] = min(least[column], handicap[onward, column])
        for turn in range(start[road], start[road + 1]):
            onward = to[turn]
            for column in range(columns):
                weight = prior[turn, column] * _fading(handicap[onward, column] - least[column])
                policy[turn, column] = weight
                total[column] += weight
        for turn in range(start[road], start[road + 1]):
            for column in range(columns):
                policy[turn, column] /= total[column]


@_sweep
def sweep_values(graph: Graph, policy: Floats, minutes: Floats, going_on: Floats, value: Floats, sweeps: int) -> None:
    """V(s) = minutes(s) + going_on(s) Σ π(s′|s) V(s′), by Gauss and Seidel, forwards and backwards in turn."""
    start, to, roads, columns = graph.turn_start, graph.turn_to, len(graph.turn_start) - 1, policy.shape[1]
    ahead = np.zeros(columns, np.float32)
    for sweep in range(sweeps):
        for step in range(roads):
            road = roads - 1 - step if sweep & 1 else step
            for turn in range(start[road], start[road + 1]):
                onward = to[turn]
                for column in range(columns):
                    ahead[column] += policy[turn, column] * value[onward, column]
            for column in range(columns):
                value[road, column] = minutes[road, column] + going_on[road, column] * ahead[column]
                ahead[column] = 0


@_sweep
def sweep_flows(graph: Graph, policy: Floats, entering: Floats, chance: Floats, flow: Floats, sweeps: int) -> None:
    """k(s′) = entering(s′) + Σ k(s) (1 − chance(s)) π(s′|s). Rows beyond the border get what this region sends."""
    start, sources, roads, columns = graph.entry_start, graph.entry_from, len(graph.turn_start) - 1, policy.shape[1]
    going_on, total = np.empty_like(policy), np.full(columns, LEAST_FLOW)
    for entry in range(len(sources)):
        turn, source = graph.entry_turn[entry], sources[entry]
        for column in range(columns):
            going_on[entry, column] = policy[turn, column] * (ONE - chance[source, column])
    for sweep in range(sweeps + 1):
        for step in range(roads if sweep < sweeps else len(flow) - roads):
            road = roads + step if sweep == sweeps else roads - 1 - step if sweep & 1 else step
            for entry in range(start[road], start[road + 1]):
                source = sources[entry]
                for column in range(columns):
                    total[column] += going_on[entry, column] * flow[source, column]
            for column in range(columns):
                flow[road, column] = total[column] + entering[road, column]
                total[column] = LEAST_FLOW


@_sweep
def weighted_sums(flow: Floats, by_road: Floats) -> Floats:
    """[columns]: over the region's passes."""
    sums = np.zeros(by_road.shape[1], np.float32)
    for road in range(len(by_road)):
        for column in range(len(sums)):
            sums[column] += flow[road, column] * by_road[road, column]
    return sums


@_step
def _shares(cabs: Any, won_weight: Any) -> Any:
    """Of a passenger who sees this many cabs: the share that one pass wins, and the share that it plans with."""
    cabs = max(cabs, LEAST_CABS)
    added = _fading(cabs)
    won = (ONE - added) / cabs
    return won, won_weight * won + (ONE - won_weight) * added


@_sweep
def _add_to_junctions(sums: Floats, junction: Ints, by_road: Floats) -> None:
    for road in range(len(junction)):
        row = junction[road]
        for column in range(by_road.shape[1]):
            sums[row, column] += by_road[road, column]


@_sweep
def with_twins(twin: Ints, by_road: Floats) -> Floats:
    """The sum over both sides of each road's street."""
    street = np.empty_like(by_road)
    for road in range(len(twin)):
        other, counts = max(twin[road], 0), np.float32(twin[road] >= 0)
        for column in range(by_road.shape[1]):
            street[road, column] = by_road[road, column] + counts * by_road[other, column]
    return street


@_sweep
def _share_hails(
    graph: Graph, supply: Supply, arriving: Floats, on_street: Floats, won: Floats, planned: Floats
) -> None:
    sight_min, won_weight, hails = supply.sight_min, supply.won_weight, supply.hails
    for road in range(len(hails)):
        tail, head = graph.tail[road], graph.head[road]
        for column in range(hails.shape[1]):
            won[road, column] = arriving[tail, column] + arriving[head, column] - on_street[road, column]
        for column in range(hails.shape[1]):
            shares = _shares(sight_min * won[road, column], won_weight)
            won[road, column], planned[road, column] = shares[0] * hails[road, column], shares[1] * hails[road, column]


@_sweep
def _to_chances(head: Ints, meeting: Floats, behind: Floats, scale: Floats, chance: Floats) -> None:
    """`chance` comes with the passengers from stands. Those on the street saw the cab at the junction before."""
    for road in range(len(head)):
        junction = head[road]
        for column in range(len(scale)):
            met = max(meeting[junction, column] - behind[road, column], ZERO) + chance[road, column]
            chance[road, column] = min(ONE - _fading(scale[column] * met), MAX_CHANCE)


@_sweep
def _share_boardings(supply: Supply, on_street: Floats, won: Floats, planned: Floats) -> None:
    sight_min, won_weight, boardings = supply.sight_min, supply.won_weight, supply.boardings
    for road in range(len(boardings)):
        for column in range(boardings.shape[1]):
            shares, waiting = _shares(sight_min * on_street[road, column], won_weight), boardings[road, column]
            won[road, column], planned[road, column] = shares[0] * waiting, shares[1] * waiting


def find_chances(graph: Graph, supply: Supply, chances: Chances) -> None:
    """Each road's true and planning chance of a pickup."""
    own, others, on_street = chances.own_sums, chances.other_sums, with_twins(graph.twin, supply.passes)
    own[:] = 0
    _add_to_junctions(own[ARRIVING], graph.head, supply.passes)
    won, planned = np.empty((2, *on_street.shape), np.float32)
    _share_hails(graph, supply, own[ARRIVING] + others[ARRIVING], on_street, won, planned)
    _share_boardings(supply, on_street, chances.true, chances.planned)
    for kind, hails, chance in ((WON, won, chances.true), (PLANNED, planned, chances.planned)):
        _add_to_junctions(own[kind], graph.tail, hails)
        _add_to_junctions(own[kind], graph.head, hails)
        behind = with_twins(graph.twin, hails)
        _to_chances(graph.head, own[kind] + others[kind], behind, supply.sight_min * supply.level, chance)
