"""Deals the regions to the actors, runs steps in all of them at once, and exchanges their borders."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import ray

from irl_dist.arrays import Floats
from irl_dist.distributed.pool import Pool
from irl_dist.roads.partition import Borders, Region, Shares


class Reducer:
    """Lives within one step of the pool: if an actor is lost, so are its regions, and the step runs again.

    Parameters
    ----------
    loads : [regions, kinds of work]
        Each region's share of each kind.
    load, arguments
        An actor calls `load(its regions, *arguments)` for the state of each, which it then keeps.
    """

    def __init__(
        self, pool: Pool, regions: Sequence[Region], loads: Floats, load: Callable[..., list[Any]], *arguments: Any
    ) -> None:
        self._regions, self._hands = regions, _deal(loads, len(pool.actors))
        self._actors = pool.engage(len(self._hands))
        taken = [
            actor.take.remote(load, [regions[one] for one in hand], *arguments)
            for actor, hand in zip(self._actors, self._hands, strict=True)
        ]
        self._borders = Borders([region.keys for region in regions], self._hands)
        ray.get(taken)

    def run(self, step: Callable[..., Any], *arguments: Any) -> list[Any]:
        """The result of `step(state, *arguments)` in each region."""
        replies = ray.get([actor.begin.remote(step, *arguments) for actor in self._actors])
        while isinstance(replies[0], Shares):
            sums = zip(self._actors, self._borders.add(replies), strict=True)
            replies = ray.get([actor.resume.remote(own) for actor, own in sums])
        results: dict[int, Any] = {}
        for hand, own in zip(self._hands, replies, strict=True):
            results |= zip(hand, own, strict=True)
        return [results[region] for region in range(len(self._regions))]

    def by_road(self, parts: Sequence[Floats]) -> Floats:
        """One array for the city, from each region's rows."""
        return _stitched(parts, [region.roads for region in self._regions])

    def by_turn(self, parts: Sequence[Floats]) -> Floats:
        return _stitched(parts, [region.turns for region in self._regions])

    def release(self) -> None:
        for actor in self._actors:
            actor.release.remote()


def _deal(loads: Floats, actors: int) -> list[list[int]]:
    """Each actor's regions: the heaviest first, each to whoever has the least of its kinds of work."""
    hands: list[list[int]] = [[] for _ in range(actors)]
    totals = np.zeros((actors, loads.shape[1]))
    for region in np.argsort(-loads.sum(axis=1), kind="stable").tolist():
        least = (totals @ loads[region]).argmin()
        hands[least].append(region)
        totals[least] += loads[region]
    return [hand for hand in hands if hand]


def _stitched(parts: Sequence[Floats], rows: Sequence[Any]) -> Floats:
    whole = np.empty((sum(map(len, rows)), *parts[0].shape[1:]), parts[0].dtype)
    for part, own in zip(parts, rows, strict=True):
        whole[own] = part
    return whole
