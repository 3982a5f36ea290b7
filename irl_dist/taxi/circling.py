"""What a policy loses by driving a road again before new passengers have come.

An MDP has no memory, so a sharp policy would lap the best block for ever. Simulated searches show where it laps.
"""

from typing import NamedTuple

import numpy as np

from irl_dist.arrays import Floats
from irl_dist.taxi.simulation import Starts, World, drive

PRIOR_PASSES = 3.0  # A road that few simulated cabs drove is taken to have no laps.


class Laps(NamedTuple):
    """Sums over simulated searches."""

    passes: Floats  # [slots, roads]
    stale: Floats  # [slots, roads]: the share of each pass's chance that had not yet renewed
    turns: Floats  # [slots, turns]
    blame: Floats  # [slots, turns]: the chance lost at the end of the laps that each turn was part of

    @classmethod
    def zeros(cls, roads: int, turns: int, slots: int) -> "Laps":
        return cls(*(np.zeros((slots, size), np.float32) for size in (roads, roads, turns, turns)))

    def fresh(self) -> Floats:
        """[roads, slots]: the share of its chance that a pass keeps."""
        return (1 - self.stale / (self.passes + PRIOR_PASSES)).T

    def lost_chance(self) -> Floats:
        """[turns, slots]: the chance that taking each turn goes on to lose in a lap."""
        return (self.blame / (self.turns + PRIOR_PASSES)).T


def add_laps(laps: Laps, world: World, starts: Starts, searches: int, seed: int) -> None:
    """About this many searches, spread evenly over the starts."""
    each, offset = starts.each(searches), np.random.default_rng(seed).random()
    for slot in range(len(world.policy)):
        roads = starts.road[starts.slot == slot]
        drawn = ((np.arange(round(each * len(roads))) + offset) / each).astype(np.int64) % max(len(roads), 1)
        # The seed 0 judges a policy, which must never be planned on the judge's luck.
        driven = drive(world, slot, roads[drawn], seed + 1)
        laps.passes[slot] += driven.roads["passes"]
        laps.stale[slot] += driven.roads["stale"]
        laps.turns[slot] += driven.turns["taken"]
        laps.blame[slot] += driven.turns["blame"]
