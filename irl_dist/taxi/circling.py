"""What a policy loses by driving a road again before new passengers have come.

An MDP has no memory, so a sharp policy would lap the best block for ever. Simulated searches show where it laps.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from irl_dist.arrays import Floats, Ints
from irl_dist.taxi.simulation import MAX_SEARCH_MIN, RENEWAL_MIN, Starts, World, draw_turn, uniform

MAX_STEPS = 4096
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
    drawn = np.random.default_rng(seed).integers(len(starts.road), size=searches)
    drawn = drawn[np.argsort(starts.slot[drawn], kind="stable")]
    # Counters far from those that judge a policy, so that it is never planned on the judge's luck.
    _add_laps(
        laps,
        world,
        starts.road[drawn].astype(np.int64),
        starts.slot[drawn].astype(np.int64),
        (seed + 1) << 32,
    )


@njit(cache=True, nogil=True)
def _add_laps(laps: Laps, world: World, roads: Ints, slots: Ints, first_search: int) -> None:
    driven_at = np.full(len(world.length_m), -np.inf)
    left_at_step = np.zeros(len(world.length_m), np.int64)
    path = np.zeros(MAX_STEPS, np.int64)
    began = 0.0
    for search in range(len(roads)):
        road, slot, counter = roads[search], slots[search], (first_search + search) << 20
        elapsed, unlucky, luck = 0.0, 1.0, uniform(counter)
        for step in range(MAX_STEPS):
            chance, stale = (
                world.chance[slot, road],
                max(0.0, 1 - (began + elapsed - driven_at[road]) / RENEWAL_MIN),
            )
            laps.passes[slot, road] += 1
            if stale > 0:
                laps.stale[slot, road] += stale
                for earlier in range(left_at_step[road], step):
                    laps.blame[slot, path[earlier]] += stale * chance
            driven_at[road], left_at_step[road] = began + elapsed, step
            elapsed += world.minutes[slot, road]
            unlucky *= 1 - chance * (1 - stale)
            turn = draw_turn(world.turn_start, world.policy[slot], road, uniform(counter + step + 1))
            if unlucky <= luck or turn < 0 or elapsed >= MAX_SEARCH_MIN:
                break
            laps.turns[slot, turn] += 1
            path[step], road = turn, world.turn_to[turn]
        began += elapsed + RENEWAL_MIN
