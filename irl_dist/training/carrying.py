"""Carries a stored day whose logs are gone over to today's road network, and to today's checks of its cabs."""

from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.fleet.activity import NamedRuns
from irl_dist.roads.network import Network
from irl_dist.store.days import Batch, DayFiles, Days, batch_facts, file_cells, read_runs, write_batch
from irl_dist.traces.cab_faults import find_faults_in_runs
from irl_dist.traces.runs import Flaw, Passes, Runs
from irl_dist.training.job import digest

SAME_ROAD_M = 3.0  # A road whose ends and middle all moved by less than a lane's width is the same road.
# Long searches are the likeliest to cross a changed road, so a day that loses more than the rest would mislead.
MIN_CARRIED_SHARE = 0.8


class NetworkChange(NamedTuple):
    old: Network
    new: Network
    road: Ints  # [old roads + 1]: each one's number in the new network. It is -1 if it has gone, and for road -1.
    turn: Ints  # [old turns + 1], likewise

    @classmethod
    def between(cls, old: Network, new: Network) -> "NetworkChange":
        away_m, road = KDTree(_outline(new, new)).query(_outline(old, new), p=np.inf, distance_upper_bound=SAME_ROAD_M)
        road = np.where(np.isfinite(away_m), road, -1)
        pairs = new.turn_from.astype(np.int64) * len(new) + new.turn_to  # ascending
        leaving, entering = road[old.turn_from], road[old.turn_to]
        turn = np.searchsorted(pairs, leaving * len(new) + entering).clip(max=len(pairs) - 1)
        turn = np.where((new.turn_from[turn] == leaving) & (new.turn_to[turn] == entering), turn, -1)
        return cls(old, new, np.append(road, -1).astype(np.int32), np.append(turn, -1).astype(np.int32))

    def apply(self, runs: Runs, passes: Passes) -> tuple[Runs, Passes]:
        """A run that took a road or turn which has gone is now off the map."""
        moved = passes._replace(road=self.road[passes.road], turn=self.turn[passes.turn])
        is_cut = (moved.road < 0) | ((moved.turn < 0) & (passes.turn >= 0))
        is_off = np.bincount(passes.run[is_cut], minlength=len(runs.state)) > 0
        columns: dict[str, Any] = {
            name: self.road[getattr(runs, name)] for name in ("first_road", "last_road", "stop_road")
        }
        for x, y in (("stop_x", "stop_y"), ("start_x", "start_y")):
            degrees = self.old.projection.to_degrees(*(getattr(runs, name).astype(np.float64) for name in (x, y)))
            columns[x], columns[y] = (metres.astype(np.float32) for metres in self.new.project(*degrees))
        flaw = np.where(is_off, Flaw.OFF_THE_MAP, runs.flaw).astype(runs.flaw.dtype)
        runs = runs._replace(**columns, flaw=flaw, passes=runs.passes * ~is_off, length_m=runs.length_m * ~is_off)
        return runs, Passes._make(column[~is_off[passes.run]] for column in moved)


def carry_batch(
    source: DayFiles, batch: Batch, network: Network, change: NetworkChange | None, trusts_flag: bool, folder: str
) -> Batch | None:
    """The batch itself if it needs no change, else one written anew. None if too little of it fits the new network."""
    facts = batch_facts(source, batch)
    if not change and "left_out" in facts:
        return batch
    named = read_runs(source, batch)
    runs, passes = named.runs, _passes(source, batch)
    if "left_out" not in facts:  # It was stored before cabs were checked.
        faults = find_faults_in_runs(runs, len(named.vehicles), trusts_flag)
        facts["match"] |= faults.counts
        facts["left_out"] = faults.by_name(named.vehicles)
        runs, passes = _only(runs, passes, (faults.reason == "")[runs.vehicle])
    if change:
        whole = np.count_nonzero(runs.passes)
        runs, passes = change.apply(runs, passes)
        if np.count_nonzero(runs.passes) < MIN_CARRIED_SHARE * whole:
            return None
    key, named = digest(batch.key, network.fingerprint)[: len(batch.key)], NamedRuns(batch.day, runs, *named[2:])
    return write_batch(source, folder, key, named, passes, file_cells(network), facts)


def _outline(network: Network, frame: Network) -> Floats:
    """[roads, 6]: each road's start, middle and end, in the metres of `frame`."""
    first, last = network.point_start[:-1], network.point_start[1:] - 1
    points = [
        (network.lon[first], network.lat[first]),
        (network.mid_lon, network.mid_lat),
        (network.lon[last], network.lat[last]),
    ]
    return np.column_stack([metres for point in points for metres in frame.project(*point)])


def _passes(source: DayFiles, batch: Batch) -> Passes:
    """Of searches and trips together, in the order in which they were driven."""
    none = Passes._make(np.zeros(0, kind) for kind in (np.int32, np.int32, np.int32, np.int32, np.float32))
    parts = [part for kind in ("searches", "trips") for part in Days(source, [batch]).passes(kind)]
    passes = Passes._make(map(np.concatenate, zip(none, *parts, strict=True)))
    order = np.lexsort((passes.step, passes.run))
    return Passes._make(column[order] for column in passes)


def _only(runs: Runs, passes: Passes, kept: Bools) -> tuple[Runs, Passes]:
    passes = Passes._make(column[kept[passes.run]] for column in passes)
    number = np.cumsum(kept, dtype=np.int32) - 1
    return Runs._make(column[kept] for column in runs), passes._replace(run=number[passes.run])
