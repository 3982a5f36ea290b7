"""Simulates searches under a policy, with no competition between cabs.

A cab starts at a real drop-off. Each road takes its minutes and gives its chance of a pickup; a road driven under
five minutes ago gives less in proportion; a search ends after an hour at the latest.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from irl_dist.arrays import Floats, Ints
from irl_dist.roads.network import Network

RENEWAL_MIN = 5.0
MAX_SEARCH_MIN = 60.0


class World(NamedTuple):
    """What a simulated cab meets. Rows are slots, so that one search reads one row."""

    turn_start: Ints
    turn_to: Ints
    length_m: Floats
    minutes: Floats  # [slots, roads]
    chance: Floats  # [slots, roads]
    policy: Floats  # [slots, turns]

    @classmethod
    def of(cls, network: Network, minutes: Floats, chance: Floats, policy: Floats) -> "World":
        """From arrays with a column per slot."""
        rows = (np.array(array.T, np.float32, order="C") for array in (minutes, chance, policy))
        return cls(network.turn_start.copy(), network.turn_to.copy(), network.length_m.copy(), *rows)


class Starts(NamedTuple):
    road: Ints
    slot: Ints


class Outcomes(NamedTuple):
    """The mean of the searches simulated from each start."""

    minutes: Floats
    length_m: Floats


def simulate(world: World, starts: Starts, searches: int) -> Outcomes:
    """About this many searches, spread evenly over the starts. Every policy meets the same random numbers."""
    repeats = -(-searches // max(len(starts.road), 1))
    order = np.argsort(starts.slot, kind="stable")
    return Outcomes(*_simulate(world, starts.road.astype(np.int64), starts.slot.astype(np.int64), order, repeats))


@njit(cache=True, nogil=True, inline="always")
def uniform(counter: int) -> float:
    """The random number in (0, 1) that belongs to a counter, by SplitMix64."""
    bits = (np.uint64(counter) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return (float((bits ^ (bits >> np.uint64(31))) >> np.uint64(12)) + 0.5) / 2.0**52


@njit(cache=True, nogil=True, inline="always")
def draw_turn(turn_start: Ints, policy: Floats, road: int, draw: float) -> int:
    """A turn from the road by its probability, or -1 at a dead end."""
    chosen = -1
    for turn in range(turn_start[road], turn_start[road + 1]):
        if policy[turn] > 0:
            chosen = turn
            draw -= policy[turn]
            if draw <= 0:
                break
    return chosen


@njit(cache=True, nogil=True)
def _simulate(world: World, roads: Ints, slots: Ints, order: Ints, repeats: int) -> tuple[Floats, Floats]:
    minutes, length_m = np.zeros(len(roads)), np.zeros(len(roads))
    driven_at = np.full(len(world.length_m), -np.inf)
    began = 0.0  # One clock runs through all searches, so that `driven_at` never needs clearing.
    for start in order:
        slot = slots[start]
        road_minutes, chance, policy = world.minutes[slot], world.chance[slot], world.policy[slot]
        for repeat in range(repeats):
            counter = (start * repeats + repeat) << 20
            road, elapsed, unlucky, luck = roads[start], 0.0, 1.0, uniform(counter)
            while elapsed < MAX_SEARCH_MIN:
                renewed = min(1.0, (began + elapsed - driven_at[road]) / RENEWAL_MIN)
                driven_at[road] = began + elapsed
                elapsed += road_minutes[road]
                length_m[start] += world.length_m[road]
                unlucky *= 1 - chance[road] * renewed
                if unlucky <= luck:
                    break
                counter += 1
                turn = draw_turn(world.turn_start, policy, road, uniform(counter))
                if turn < 0:
                    elapsed = MAX_SEARCH_MIN
                else:
                    road = world.turn_to[turn]
            minutes[start] += min(elapsed, MAX_SEARCH_MIN)
            began += elapsed + RENEWAL_MIN
    return minutes / repeats, length_m / repeats
