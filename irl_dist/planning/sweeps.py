"""The kernels of a round; `equilibrium` has their equations. Arrays of numbers are laid out by `lanes.in_lanes`."""

from typing import Any, NamedTuple

import numpy as np

from irl_dist import ragged
from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.compiling import kernel
from irl_dist.planning.lanes import each, larger, load, smaller, store
from irl_dist.roads.partition import Region

LARGEST_EXPONENT = 25.0  # Smaller weights would give subnormal numbers, which slow the sweeps many times over.
LEAST_FLOW = 1e-12  # passes a minute, for the same reason
LEAST_CABS = 1e-2  # in sight of a passenger; below it, single precision cannot hold (1 − e^−K) / K
MAX_CHANCE = 0.95  # of a pickup on one pass, so that the road ahead always counts for something
ARRIVING, WON, PLANNED = range(3)  # the sums that are kept for each junction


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
    boardings: Floats  # at a stand
    level: Floats  # [blocks, 1, 8]: a factor on both kinds of passenger
    sight_min: float
    won_weight: float


class Chances(NamedTuple):
    true: Floats
    planned: Floats
    own_sums: Floats  # [3 × blocks, junctions, 8]: of this region's roads,
    other_sums: Floats  # and of all others, as last exchanged


@kernel(inline="always")
def _fading(exponent: Any) -> Any:
    """e^−x for x ≥ 0, to 0.2% up to 4. Lanes have no exponential, and this is the same on every CPU."""
    part = smaller(exponent, LARGEST_EXPONENT) * (1 / 16)
    root = 1 / (1 + part * (1 + part * (0.5 + part * (1 / 6))))
    root = root * root
    root = root * root
    root = root * root
    return root * root


@kernel
def improve_policy(graph: Graph, prior: Floats, handicap: Floats, policy: Floats) -> None:
    """π(s′|s) ∝ prior(s′|s) exp(−handicap(s′))"""
    start, to = graph.turn_start, graph.turn_to
    for block in range(len(policy)):
        for road in range(len(start) - 1):
            least, total = each(np.inf), each(0)
            for turn in range(start[road], start[road + 1]):
                least = smaller(least, load(handicap, block, to[turn]))
            for turn in range(start[road], start[road + 1]):
                weight = load(prior, block, turn) * _fading(load(handicap, block, to[turn]) - least)
                store(policy, block, turn, weight)
                total = total + weight
            total = 1 / total
            for turn in range(start[road], start[road + 1]):
                store(policy, block, turn, load(policy, block, turn) * total)


@kernel
def sweep_values(graph: Graph, policy: Floats, minutes: Floats, going_on: Floats, value: Floats, sweeps: int) -> None:
    """V(s) = minutes(s) + going_on(s) Σ π(s′|s) V(s′), by Gauss and Seidel, forwards and backwards in turn."""
    start, to, roads = graph.turn_start, graph.turn_to, len(graph.turn_start) - 1
    for block in range(len(policy)):
        for sweep in range(sweeps):
            for step in range(roads):
                road, ahead = roads - 1 - step if sweep & 1 else step, each(0)
                for turn in range(start[road], start[road + 1]):
                    ahead = ahead + load(policy, block, turn) * load(value, block, to[turn])
                store(value, block, road, load(minutes, block, road) + load(going_on, block, road) * ahead)


@kernel
def sweep_flows(graph: Graph, policy: Floats, entering: Floats, chance: Floats, flow: Floats, sweeps: int) -> None:
    """k(s′) = entering(s′) + Σ k(s) (1 − chance(s)) π(s′|s). Rows beyond the border get what this region sends."""
    start, turns, sources, roads = graph.entry_start, graph.entry_turn, graph.entry_from, len(graph.turn_start) - 1
    leaving = np.empty_like(chance[:1])
    for block in range(len(policy)):
        for road in range(roads):
            store(leaving, 0, road, load(flow, block, road) * (1 - load(chance, block, road)))
        for sweep in range(sweeps):
            for step in range(roads):
                road = roads - 1 - step if sweep & 1 else step
                total = load(entering, block, road) + LEAST_FLOW
                for entry in range(start[road], start[road + 1]):
                    total = total + load(policy, block, turns[entry]) * load(leaving, 0, sources[entry])
                store(flow, block, road, total)
                store(leaving, 0, road, total * (1 - load(chance, block, road)))
        for road in range(roads, len(start) - 1):
            total = each(0)
            for entry in range(start[road], start[road + 1]):
                total = total + load(policy, block, turns[entry]) * load(leaving, 0, sources[entry])
            store(flow, block, road, total)


@kernel(inline="always")
def _on_street(by_road: Floats, block: int, road: int, twin: int) -> Any:
    own = load(by_road, block, road)
    return own + load(by_road, block, twin) if twin >= 0 else own


@kernel(inline="always")
def _shares(cabs: Any, won_weight: float) -> Any:
    """Of a passenger who sees this many cabs: the share that one pass wins, and the share that it plans with."""
    cabs = larger(cabs, LEAST_CABS)
    added = _fading(cabs)
    won = (1 - added) / cabs
    return won, won_weight * won + (1 - won_weight) * added


@kernel
def find_chances(graph: Graph, supply: Supply, chances: Chances) -> None:
    """Each road's true and planning chance of a pickup."""
    tail, head, twin, sight_min = graph.tail, graph.head, graph.twin, supply.sight_min
    passes, own, others = supply.passes, chances.own_sums, chances.other_sums
    found = np.empty((3, len(tail), passes.shape[2]), np.float32)
    own[:] = 0
    for block in range(len(passes)):
        arriving, won, planned = 3 * block + ARRIVING, 3 * block + WON, 3 * block + PLANNED
        for road in range(len(tail)):
            store(own, arriving, head[road], load(own, arriving, head[road]) + load(passes, block, road))
        for road in range(len(tail)):
            cabs = load(own, arriving, tail[road]) + load(others, arriving, tail[road])
            cabs = cabs + load(own, arriving, head[road]) + load(others, arriving, head[road])
            shares = _shares(sight_min * (cabs - _on_street(passes, block, road, twin[road])), supply.won_weight)
            for kind, share in ((WON, shares[0]), (PLANNED, shares[1])):
                hails, row = load(supply.hails, block, road) * share, 3 * block + kind
                store(found, kind, road, hails)
                store(own, row, tail[road], load(own, row, tail[road]) + hails)
                store(own, row, head[road], load(own, row, head[road]) + hails)
        scale = sight_min * load(supply.level, block, 0)
        for road in range(len(tail)):
            other = twin[road]
            boardings = _on_street(supply.boardings, block, road, other)
            shares = _shares(sight_min * _on_street(passes, block, road, other), supply.won_weight)
            # Those on the street itself saw the cab at the junction before.
            met = load(own, won, head[road]) + load(others, won, head[road]) - _on_street(found, WON, road, other)
            store(chances.true, block, road, _chance(scale * (larger(met, 0) + boardings * shares[0])))
            met = load(own, planned, head[road]) + load(others, planned, head[road])
            met = met - _on_street(found, PLANNED, road, other)
            store(chances.planned, block, road, _chance(scale * (larger(met, 0) + boardings * shares[1])))


@kernel(inline="always")
def _chance(passengers: Any) -> Any:
    return smaller(1 - _fading(passengers), MAX_CHANCE)
