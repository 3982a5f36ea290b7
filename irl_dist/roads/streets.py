"""The network as advice sees it: which turns are open, and which roads are neighbours."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.roads.network import Network

AVOIDED_DETOUR = 20.0  # A cab outside the core takes a way this many times longer rather than an avoided road.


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

    def per_road(self, by_turn: Floats) -> Floats:
        """The sum over each road's turns."""
        turns = len(by_turn)
        own = (np.ones(turns, by_turn.dtype), np.arange(turns, dtype=np.int32), self.network.turn_start)
        return csr_array(own, shape=(len(self.network), turns)) @ by_turn

    def as_policy(self, weights: Floats) -> Floats:
        """[turns, slots]: the open turns' weights, scaled to sum to 1 for each road."""
        weights = weights * self.open_turn[:, None]
        return weights / self.per_road(weights)[self.network.turn_from]

    def spread(self, by_road: Floats, hops: int) -> Floats:
        """Each road's mean over the roads that share its junctions, taken `hops` times over."""
        ends = np.column_stack([self.network.tail, self.network.head]).ravel()
        meets = csr_array((np.full(len(ends), 0.5, np.float32), ends, np.arange(0, len(ends) + 1, 2)))
        at_junction = csr_array(meets.T / meets.sum(axis=0)[:, None])
        for _ in range(hops):
            by_road = meets @ (at_junction @ by_road)
        return by_road


def cost_to(network: Network, road_cost: Floats, goals: Bools) -> Floats:
    """The least cost from the start of each road to the start of a goal, by legal turns."""
    steps = (road_cost[network.turn_from], network.turn_to, network.turn_start)
    backwards = csr_array(steps, shape=(len(network), len(network))).T
    return dijkstra(backwards, indices=np.flatnonzero(goals), min_only=True)
