"""Simulates searches under a policy, with no competition between cabs.

A cab starts at a real drop-off. Each road takes its minutes and gives its chance of a pickup; a road driven under
five minutes ago gives less in proportion; a search ends after an hour at the latest.
"""

import math
from typing import NamedTuple

import numpy as np

from irl_dist.arrays import Floats, Ints
from irl_dist.compiling import kernel
from irl_dist.fleet.activity import MAX_SEARCH_MIN
from irl_dist.planning.sampling import draw_turn, uniform
from irl_dist.roads.network import Network

RENEWAL_MIN = 5.0  # half of a passenger's wait: a street that was just swept is empty
MAX_STEPS = 4096  # A search of more roads than this is taken to last the hour.
GOLDEN_STEP = (5**0.5 - 1) / 2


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
    """Simulating is quickest where they are in order of slot and road."""

    road: Ints
    slot: Ints  # a row of the world's minutes and chances,
    policy_slot: Ints  # and of its policy


class Outcomes(NamedTuple):
    """The mean of the searches simulated from each start."""

    minutes: Floats
    length_m: Floats


def simulate(world: World, starts: Starts, searches: int) -> Outcomes:
    """At least this many searches, as many from each start. Every policy meets the same random numbers."""
    outcomes = Outcomes(*np.zeros((2, len(starts.road))))
    own = Starts._make(column.astype(np.int64) for column in starts)
    _search(world, own, math.ceil(searches / max(len(starts.road), 1)), outcomes)
    return outcomes


@kernel
def _search(world: World, starts: Starts, repeats: int, outcomes: Outcomes) -> None:
    turn_start, turn_to, length_m = world.turn_start, world.turn_to, world.length_m
    driven_at = np.full(len(length_m), -np.inf)
    now, luck = 0.0, 0.5  # One clock runs through all searches, so that `driven_at` never needs clearing.
    for start in range(len(starts.road)):
        minutes, chance = world.minutes[starts.slot[start]], world.chance[starts.slot[start]]
        policy = world.policy[starts.policy_slot[start]]
        for repeat in range(repeats):
            # Luck decides most of a search's length, so it is spread evenly in place of being drawn.
            luck = (luck + GOLDEN_STEP) % 1
            here, unlucky, driven_m = starts.road[start], 1.0, 0.0
            now = began = now + RENEWAL_MIN
            for step in range(MAX_STEPS):
                unlucky *= 1 - chance[here] * min((now - driven_at[here]) / RENEWAL_MIN, 1.0)
                driven_at[here] = now
                now += minutes[here]
                driven_m += length_m[here]
                turn = draw_turn(turn_start, policy, here, uniform((start * repeats + repeat) * MAX_STEPS + step))
                if unlucky <= luck or turn < 0 or now - began >= MAX_SEARCH_MIN:
                    break
                here = turn_to[turn]
            outcomes.minutes[start] += (
                min(now - began, MAX_SEARCH_MIN) if unlucky <= luck else MAX_SEARCH_MIN
            ) / repeats
            outcomes.length_m[start] += driven_m / repeats
