"""The network as advice sees it: which turns are open, and which roads are neighbours."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.roads.bearings import U_TURN_DEG, end_bearings, turn_deg
from irl_dist.roads.components import components
from irl_dist.roads.network import Network

AVOIDED_DETOUR = 20.0  # A cab outside the core takes a way this many times longer rather than an avoided road.

# Where less of the core can be toured with no U-turn, the network is mostly a tree, and its dead ends stay in use.
MIN_THROUGH_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Streets:
    network: Network
    avoided: Bools  # [roads]
    core: Bools  # [roads]: where advice stays, once it is there
    leads_to_core: Bools  # [roads]
    open_turn: Bools  # [turns]; every road with a turn has an open one
    region: Ints  # [roads], numbered from 0
    cells: Ints  # [regions]: H3 indexes

    @classmethod
    def of(cls, network: Network, road_cells: Ints, avoided: Bools | None = None) -> "Streets":
        avoided = np.zeros(len(network), bool) if avoided is None else avoided
        core = network.strong_core(~avoided) if avoided.any() else network.core
        away = cost_to(network, network.length_m * np.where(avoided, AVOIDED_DETOUR, 1), core)
        leaving, entering = away[network.turn_from], away[network.turn_to]
        best = np.full(len(network), np.inf)
        np.minimum.at(best, network.turn_from, entering)
        open_turn = np.isinf(leaving) | (entering == best[network.turn_from])
        cells, region = np.unique(road_cells, return_inverse=True)
        return cls(network, avoided, core, np.isfinite(away), open_turn, region, cells)

    @cached_property
    def advised_turn(self) -> Bools:
        """[turns]: the open turns, less those that make a U-turn or lead to one wherever there is another way."""
        network, source, target = self.network, self.network.turn_from, self.network.turn_to
        enters_deg, leaves_deg = end_bearings(network)
        u_turn = network.u_turn | (np.abs(turn_deg(leaves_deg[source], enters_deg[target])) > U_TURN_DEG)
        onward = self.open_turn & ~u_turn & self.core[source]
        label = components(source[onward], target[onward], len(network), "strong")
        through = label == np.bincount(label).argmax()
        if through.sum() < MIN_THROUGH_SHARE * self.core.sum() or through.sum() < 2:
            through = self.core
        # One U-turn outweighs any way round.
        u_turn_m = network.length_m.sum(dtype=np.float64)
        cost_m = np.where(self.open_turn, network.length_m[source] + u_turn_m * u_turn, np.inf)
        away_m = cost_by_turns(network, cost_m, through)
        by_turn = cost_m + away_m[target]
        best = np.full(len(network), np.inf)
        np.minimum.at(best, source, by_turn)
        ahead = (by_turn < u_turn_m) & (through[target] | ~through[source])
        return np.where(best[source] < u_turn_m, ahead, self.open_turn & (by_turn == best[source]))

    def as_policy(self, weights: Floats) -> Floats:
        """[turns, slots]: the open turns' weights, scaled to sum to 1 for each road."""
        return normalised(self.network.turn_start, weights * self.open_turn[:, None])


def normalised(turn_start: Ints, weights: Floats) -> Floats:
    """[turns, columns]: the weights, scaled to sum to 1 for each road."""
    return weights / by_road(turn_start, weights)


def by_road(turn_start: Ints, by_turn: Floats) -> Floats:
    """[turns, columns]: for each turn, the sum over all turns from its road."""
    turns = len(by_turn)
    own = np.ones(turns, by_turn.dtype), np.arange(turns, dtype=np.int32), turn_start
    return np.repeat(csr_array(own, shape=(len(turn_start) - 1, turns)) @ by_turn, np.diff(turn_start), axis=0)


def cost_to(network: Network, road_cost: Floats, goals: Bools) -> Floats:
    """The least cost from the start of each road to the start of a goal, by legal turns."""
    return cost_by_turns(network, road_cost[network.turn_from], goals)


def cost_by_turns(network: Network, turn_cost: Floats, goals: Bools) -> Floats:
    """`cost_to`, where each turn has a cost that includes the road it leaves."""
    steps = (turn_cost, network.turn_to, network.turn_start)
    backwards = csr_array(steps, shape=(len(network), len(network))).T
    return dijkstra(backwards, indices=np.flatnonzero(goals), min_only=True)
