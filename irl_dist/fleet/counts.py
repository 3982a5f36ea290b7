"""What searches did on each road and turn, by slot. Counts of different days or regions add up."""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np

from irl_dist import ragged
from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.compiling import kernel
from irl_dist.fleet.activity import MIN_WAIT_S, Activity
from irl_dist.roads.network import Network
from irl_dist.roads.streets import Streets
from irl_dist.traces.runs import Passes

# The matcher now and then puts a cab on a path beside its street, or the wrong way along it.
MIN_DRIVEN_PASSES, MIN_WAY_SHARE = 3, 0.1


class Counts(NamedTuple):
    passes: Floats  # [roads, slots]
    seconds: Floats  # [roads, slots]
    pickups: Floats  # [roads, slots]
    turns: Floats  # [turns, slots]

    @classmethod
    def zeros(cls, roads: int, turns: int, slots: int) -> "Counts":
        return cls(*(np.zeros((rows, slots), np.float32) for rows in (roads, roads, roads, turns)))


class SearchEnds(NamedTuple):
    """One entry for each thing that a search did on one road."""

    kind: Ints  # a field of Events
    road: Ints
    slot: Ints  # fine
    period: Ints
    amount: Floats

    @classmethod
    def of(cls, activity: Activity, slot: Ints, period: Ints) -> "SearchEnds":
        """`slot` is each run's, and `period` each day's."""
        runs, searches = activity.runs, activity.is_search
        at_stand, stood = activity.boards_at_stand, (runs.stop_s >= MIN_WAIT_S) & (runs.stop_road >= 0)
        kinds = [
            (~at_stand, runs.last_road),
            (at_stand, runs.last_road),
            (searches, runs.first_road),
            (stood, runs.stop_road),
        ]
        rows = [np.flatnonzero(searches & chosen) for chosen, _ in kinds]
        kind, run = np.repeat(np.arange(len(kinds), dtype=np.int8), list(map(len, rows))), np.concatenate(rows)
        road = np.concatenate([roads[own] for own, (_, roads) in zip(rows, kinds, strict=True)])
        amount = np.where(kind == Events._fields.index("stood_min"), runs.stop_s[run] / 60, 1).astype(np.float32)
        return cls(kind, road, slot[run], period[activity.day[run]], amount)

    def split(self, own_road: Ints, start: Ints) -> list["SearchEnds"]:
        """Those of each range of roads, numbered within it. `own_road` renumbers the city's roads, or gives -1."""
        road = own_road[self.road]
        part = np.searchsorted(start, road, side="right")
        groups = ragged.members(np.append(part, len(start)))[1 : len(start)]
        return [
            SearchEnds._make(column[rows] for column in self)._replace(road=road[rows] - first)
            for rows, first in zip(groups, start, strict=False)
        ]


class Events(NamedTuple):
    """[roads, fine slots]. A plain slot holds only what fell in none of its finer ones."""

    hails: Floats
    boardings: Floats  # at a stand
    drop_offs: Floats
    stood_min: Floats

    @classmethod
    def of(cls, ends: SearchEnds, periods: Bools, roads: int, slots: int) -> "Events":
        cell = (ends.kind.astype(np.int64) * roads + ends.road) * slots + ends.slot
        sums = np.bincount(cell, ends.amount * periods[ends.period], len(cls._fields) * roads * slots)
        return cls(*sums.astype(np.float32).reshape(-1, roads, slots))


class SlotTotals(NamedTuple):
    """[fine slots], for the whole city, held as in Events."""

    logged_min: Floats
    searches: Floats
    vacant_min: Floats
    coarse: Ints  # the plain slot in which each lies

    @classmethod
    def of(cls, activity: Activity, slot: Ints, coarse: Ints, days: Bools) -> "SlotTotals":
        searches = np.flatnonzero(activity.is_search & days[activity.day])
        counts, vacant_min = (
            np.bincount(slot[searches], weights, len(coarse))
            for weights in (None, activity.runs.seconds[searches] / 60)
        )
        return cls(activity.logged_min(searches, slot, len(coarse)), 1.0 * counts, 1.0 * vacant_min, coarse)


def count_days(passes: Iterable[Passes], activity: Activity, network: Network, days: Bools) -> Counts:
    """The counts of these days' searches, in one process."""
    counts = Counts.zeros(len(network), len(network.turn_to), len(activity.calendar))
    slot_of_run = np.where(activity.is_search & days[activity.day], activity.slot, -1).astype(np.int16)
    for batch in passes:
        add_passes(counts, batch, slot_of_run)
    return counts


def driven_streets(streets: Streets, *passes: Iterable[Passes]) -> Streets:
    """Where the road file gave no class or no direction, advice keeps out of roads that the fleet did not drive."""
    network = streets.network
    if not network.unverified.any():
        return streets
    driven = sum(np.bincount(batch.road, minlength=len(network)) for batch in chain(*passes))
    other_way = np.where(network.reverse < 0, 0, np.take(driven, network.reverse))
    unproven = network.unverified & (driven < np.maximum(MIN_DRIVEN_PASSES, MIN_WAY_SHARE * other_way))
    return Streets.of(network, streets.cells[streets.region], streets.avoided | unproven)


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
