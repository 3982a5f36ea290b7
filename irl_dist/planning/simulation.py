"""Simulates searches under a policy, with no competition between cabs.

A cab starts at a real drop-off. Each road takes its minutes and gives its chance of a pickup; a road driven under
five minutes ago gives less in proportion; a search ends after an hour at the latest.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.compiling import kernel
from irl_dist.fleet.activity import MAX_SEARCH_MIN, Activity
from irl_dist.planning.sampling import uniform
from irl_dist.roads.network import Network
from irl_dist.roads.streets import Streets

RENEWAL_MIN = 5.0
MAX_STEPS = 4096  # A search of more roads than this is taken to last the hour.
GOLDEN_STEP = (5**0.5 - 1) / 2
SURE = 1 - 1e-5  # Draws stay below this, so that rounding in a policy's sum never opens a closed turn.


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
    """Simulating is quickest where they are in order of road."""

    road: Ints
    slot: Ints
    among: int = 0  # If these are only some slots' starts, the number in all slots.

    def of_slots(self, slots: slice) -> "Starts":
        """With the slots numbered from 0. Each start is simulated just as it is among all."""
        own = (self.slot >= slots.start) & (self.slot < slots.stop)
        return Starts(self.road[own], self.slot[own] - slots.start, len(self.road))

    def each(self, searches: int) -> float:
        """How many of these searches fall to one start."""
        return searches / max(self.among or len(self.road), 1)


class Outcomes(NamedTuple):
    """The mean of the searches simulated from each start."""

    minutes: Floats
    length_m: Floats


class Driven(NamedTuple):
    """What some searches of one slot did."""

    minutes: Floats  # [searches]
    length_m: Floats  # [searches]
    roads: NDArray[np.void]  # of _ROAD
    turns: NDArray[np.void]  # of _TURN


# All that a step reads and writes lies together, since waiting for memory is most of a step's time.
_ROAD = np.dtype(
    [
        ("driven_at", np.float64),
        ("left_at_step", np.uint32),
        ("first_turn", np.int32),  # -1 at a dead end
        ("minutes", np.float32),
        ("chance", np.float32),
        ("length_m", np.float32),
        ("passes", np.float32),
        ("stale", np.float32),  # the sum of the shares of its chance that had not yet renewed
    ],
    align=True,
)
_TURN = np.dtype(
    [
        ("later", np.float32),  # the probability of the road's later turns
        ("to", np.uint32),
        ("taken", np.float32),
        ("blame", np.float32),  # the chance lost at the end of the laps that it was part of
    ],
    align=True,
)


def starts_on(activity: Activity, streets: Streets, days: Bools) -> tuple[Starts, Ints]:
    """Where these days' searches began, and their run numbers. A cab in a trap is beyond advice."""
    runs = np.flatnonzero(activity.is_search & days[activity.day])
    runs = runs[streets.leads_to_core[activity.runs.first_road[runs]]]
    runs = runs[np.argsort(activity.runs.first_road[runs].astype(np.int64) << 32 | runs)]
    return Starts(activity.runs.first_road[runs], activity.slot[runs]), runs


def simulate(world: World, starts: Starts, searches: int) -> Outcomes:
    """At least this many searches, as many from each start. Every policy meets the same random numbers."""
    repeats = math.ceil(starts.each(searches))
    outcomes = Outcomes(np.zeros(len(starts.road)), np.zeros(len(starts.road)))
    for slot, driven in drive(world, starts, lambda roads: np.repeat(roads, repeats), seed=0):
        for means, of_searches in zip(outcomes, driven[:2], strict=True):
            means[starts.slot == slot] = of_searches.reshape(-1, repeats).mean(axis=1)
    return outcomes


def drive(world: World, starts: Starts, choose: Callable[[Ints], Ints], seed: int) -> Iterator[tuple[int, Driven]]:
    """For each slot, a search from each road that is chosen from its starts. The next slot overwrites the records."""
    records = np.empty(len(world.length_m), _ROAD), np.empty(len(world.turn_to), _TURN)
    for slot in np.flatnonzero(np.bincount(starts.slot)).tolist():
        roads = choose(starts.road[starts.slot == slot]).astype(np.uint32)
        driven = Driven(np.zeros(len(roads)), np.zeros(len(roads)), *records)
        _lay_out(world, slot, driven)
        _drive(roads, seed, driven)
        yield slot, driven


@kernel
def _lay_out(world: World, slot: int, driven: Driven) -> None:
    turn_start, turn_to, length_m = world.turn_start, world.turn_to, world.length_m
    minutes, chance, policy = world.minutes[slot], world.chance[slot], world.policy[slot]
    roads, turns = driven.roads, driven.turns
    for number in range(len(roads)):
        road, first, end = roads[number], turn_start[number], turn_start[number + 1]
        road["driven_at"], road["first_turn"] = -np.inf, first if end > first else -1
        road["minutes"], road["chance"], road["length_m"] = minutes[number], chance[number], length_m[number]
        road["passes"] = road["stale"] = later = np.float32(0)
        for back in range(end - first):
            own = np.uint32(end - 1 - back)
            turn = turns[own]
            turn["later"], turn["to"], turn["taken"], turn["blame"] = later, turn_to[own], 0, 0
            later += policy[own]


@kernel
def _drive(starts: Ints, seed: int, driven: Driven) -> None:
    minutes, length_m, roads, turns = driven
    path = np.zeros(MAX_STEPS, np.uint32)
    now = 0.0  # One clock runs through all searches, so that `driven_at` never needs clearing.
    luck = uniform(seed)
    for search in range(len(starts)):
        # Luck decides most of a search's length, so it is spread evenly in place of being drawn.
        luck = (luck + GOLDEN_STEP) % 1
        here, unlucky = starts[search], 1.0
        counter = np.int64(uniform((seed << 56) + (search << 28) + here) * 2.0**62)
        now = began = now + RENEWAL_MIN
        for step in range(MAX_STEPS):
            road = roads[here]
            stale = 1 - (now - road["driven_at"]) * (1 / RENEWAL_MIN)
            chance = road["chance"]
            if stale > 0:
                road["stale"] += stale
                for earlier in range(road["left_at_step"], step):
                    turns[path[earlier]]["blame"] += stale * chance
                chance *= 1 - stale
            road["driven_at"], road["left_at_step"] = now, step
            road["passes"] += np.float32(1)
            now += road["minutes"]
            length_m[search] += road["length_m"]
            unlucky *= 1 - chance
            if unlucky <= luck or road["first_turn"] < 0 or now - began >= MAX_SEARCH_MIN:
                break
            turn, draw = np.uint32(road["first_turn"]), SURE * uniform(counter + step)
            while draw < turns[turn]["later"]:
                turn = np.uint32(turn + 1)
            turns[turn]["taken"] += np.float32(1)
            path[step], here = turn, turns[turn]["to"]
        minutes[search] = min(now - began, MAX_SEARCH_MIN) if unlucky <= luck else MAX_SEARCH_MIN
