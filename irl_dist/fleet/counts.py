"""What searches did on each road and turn, by slot. Counts of different days or regions add up."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.compiling import kernel
from irl_dist.fleet.activity import Activity
from irl_dist.roads.network import Network
from irl_dist.traces.runs import Passes


class Counts(NamedTuple):
    passes: Floats  # [roads, slots]
    seconds: Floats  # [roads, slots]
    pickups: Floats  # [roads, slots]
    turns: Floats  # [turns, slots]

    @classmethod
    def zeros(cls, roads: int, turns: int, slots: int) -> "Counts":
        return cls(*(np.zeros((rows, slots), np.float32) for rows in (roads, roads, roads, turns)))


def count_days(passes: Iterable[Passes], activity: Activity, network: Network, days: Bools) -> Counts:
    """The counts of these days' searches, in one process."""
    counts = Counts.zeros(len(network), len(network.turn_to), len(activity.calendar))
    slot_of_run = np.where(activity.is_search & days[activity.day], activity.slot, -1).astype(np.int16)
    for batch in passes:
        add_passes(counts, batch, slot_of_run)
    return counts


@kernel
def add_passes(counts: Counts, passes: Passes, slot_of_run: Ints) -> None:
    """Count the passes of runs that have a slot; the others have -1."""
    for row in range(len(passes.run)):
        slot, road = slot_of_run[passes.run[row]], passes.road[row]
        if slot >= 0:
            counts.passes[road, slot] += 1
            counts.seconds[road, slot] += passes.seconds[row]
            if passes.turn[row] < 0:
                counts.pickups[road, slot] += 1
            else:
                counts.turns[passes.turn[row], slot] += 1
