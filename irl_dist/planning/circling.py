"""What a policy loses by driving a road again before new passengers have come.

An MDP has no memory, so a sharp policy would lap the best block for ever. Simulated searches show where it laps.
"""

from typing import NamedTuple

import numpy as np

from irl_dist.arrays import Floats, Ints
from irl_dist.planning.simulation import Starts, World, drive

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

    def lost_chance(self) -> tuple[Ints, Ints, Floats]:
        """The few turns that were part of a lap, their slots, and the chance that taking each goes on to lose."""
        slot, turn = np.divmod(np.flatnonzero(self.blame > 0), self.blame.shape[1])
        return turn, slot, self.blame[slot, turn] / (self.turns[slot, turn] + PRIOR_PASSES)


def add_laps(laps: Laps, world: World, starts: Starts, searches: int, seed: int) -> None:
    """About this many searches, spread evenly over the starts."""
    each, offset = starts.each(searches), np.random.default_rng(seed).random()

    def drawn(roads: Ints) -> Ints:
        return roads[((np.arange(round(each * len(roads))) + offset) / each).astype(np.int64) % len(roads)]

    # The seed 0 judges a policy, which must never be planned on the judge's luck.
    for slot, driven in drive(world, starts, drawn, seed + 1):
        laps.passes[slot] += driven.roads["passes"]
        laps.stale[slot] += driven.roads["stale"]
        laps.turns[slot] += driven.turns["taken"]
        laps.blame[slot] += driven.turns["blame"]
