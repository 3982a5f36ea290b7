"""Cuts matched fixes into runs: a cab's stretches with one state, from which searches and trips are drawn.

A run begins at its first fix and ends at the next run's first fix. The pass on which the state changes is shared
by both runs, each with its part of the time.
"""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.compiling import kernel
from irl_dist.roads.network import Network
from irl_dist.traces.fixes import MAX_GAP_S, METRES_PER_DEGREE, OCCUPIED, OTHER, VACANT, Fixes, offsets_m
from irl_dist.traces.matching import Matched

# Wide enough for GPS jitter and for a queue that creeps along a stand.
STOP_RADIUS_M = 60.0
# Passengers get in and out in lanes that are on no map. A run's end is moved this far onto its route, which is
# less than a cab drives between two fixes of a usual log.
LANE_M = 300.0


class Flaw(IntEnum):
    """Why a run is no search or trip. Depots and breaks are found later, from all days together."""

    NONE = 0
    OPEN_ENDED = 1
    GAP = 2
    OFF_THE_MAP = 3
    BOOKED = 4
    DEPOT = 5
    BREAK = 6


class Runs(NamedTuple):
    """One entry per run, by vehicle and time. Vehicles and drivers index their lists of names."""

    vehicle: Ints
    driver: Ints  # -1 where unknown
    state: Ints
    flaw: Ints
    start_s: Floats
    seconds: Floats
    first_road: Ints  # -1 where off the map, as for the other roads
    last_road: Ints
    passes: Ints  # 0 for a flawed run
    length_m: Floats
    fare: Floats  # NaN where unknown
    stop_s: Floats  # the run's longest stop: how long, where, and how far from there the run ended
    stop_x: Floats
    stop_y: Floats
    stop_road: Ints
    after_stop_m: Floats
    start_x: Floats  # where it began, in the network's metres, on the map or not
    start_y: Floats


class Passes(NamedTuple):
    """The roads driven in runs that have no flaw."""

    run: Ints
    step: Ints  # position within the run
    road: Ints
    turn: Ints  # the turn by which the cab left; -1 on a run's last pass
    seconds: Floats


def cut_runs(network: Network, fixes: Fixes, matched: Matched, begins_s: float, ends_s: float) -> tuple[Runs, Passes]:
    """Cut each vehicle's fixes wherever its state changes.

    Parameters
    ----------
    network : Network
    fixes : Fixes
    matched : Matched
        Those fixes on that network.
    begins_s, ends_s : float
        Unix times. Only runs that begin from the first and before the second are returned.

    Returns
    -------
    runs : Runs
    passes : Passes
        Of the runs that have no flaw.
    """
    time_s, state = fixes.time_s, fixes.state
    opens_vehicle = np.zeros(len(fixes) + 1, dtype=bool)
    opens_vehicle[fixes.vehicle_start] = True
    opens_run = opens_vehicle[:-1].copy()
    opens_run[1:] |= state[1:] != state[:-1]
    bounds = np.append(np.flatnonzero(opens_run), len(fixes))
    own = (time_s[bounds[:-1]] >= begins_s) & (time_s[bounds[:-1]] < ends_s)
    first, after = bounds[:-1][own], bounds[1:][own]
    last = np.where(opens_vehicle[after], after - 1, after)
    before = np.where(opens_vehicle[first], first, first - 1)

    def any_within(marks: Ints, low: Ints, high: Ints) -> Bools:
        """Whether any of the sorted marks lies in [low, high)."""
        return np.searchsorted(marks, high) > np.searchsorted(marks, low)

    first_pass, last_pass = _end_passes(fixes, matched, first, last)
    opposite = np.where(state[first] == VACANT, OCCUPIED, VACANT)
    booked = np.flatnonzero(fixes.booked) if fixes.booked is not None else first[:0]
    # A booking's mark may linger on the drop-off's own fix, which says nothing of the search that follows.
    dispatched = (state[first] == VACANT) & any_within(booked, first + 1, last + 1)
    broken = any_within(np.flatnonzero(matched.turn < 0), first_pass, last_pass)
    flaws = {
        Flaw.OPEN_ENDED: (state[first] == OTHER) | (state[before] != opposite) | (state[last] != opposite),
        Flaw.GAP: any_within(np.flatnonzero(np.diff(time_s) > MAX_GAP_S), before, last),
        Flaw.BOOKED: dispatched,
        Flaw.OFF_THE_MAP: (first_pass < 0) | (last_pass < 0) | broken,
    }
    flaw = np.select(list(flaws.values()), list(flaws)).astype(np.int8)

    counts = np.where(flaw == Flaw.NONE, last_pass - first_pass + 1, 0).astype(np.int32)
    passes = _passes_of(matched, first_pass, counts, time_s[first], time_s[last])
    length_m, whole = np.zeros(len(first), np.float32), counts > 0
    length_m[whole] = np.add.reduceat(network.length_m.take(passes.road), (np.cumsum(counts) - counts)[whole])
    stop_first, stop_last = first.copy(), first.copy()
    _find_longest_stops(time_s, fixes.lon, fixes.lat, first, last, (stop_first, stop_last))
    middle = (stop_first + stop_last) // 2
    stop_x, stop_y = network.project(fixes.lon[middle], fixes.lat[middle])
    start_x, start_y = network.project(fixes.lon[first], fixes.lat[first])
    end_x, end_y = network.project(fixes.lon[last], fixes.lat[last])
    road_of_pass = np.append(matched.road, np.int32(-1))
    runs = Runs(
        vehicle=(np.searchsorted(fixes.vehicle_start, first, side="right") - 1).astype(np.int32),
        driver=np.full(len(first), -1, np.int32) if fixes.driver is None else fixes.driver[first],
        state=state[first],
        flaw=flaw,
        start_s=time_s[first],
        seconds=(time_s[last] - time_s[first]).astype(np.float32),
        first_road=road_of_pass[first_pass],
        last_road=road_of_pass[last_pass],
        passes=counts,
        length_m=length_m,
        fare=_fares(fixes, bounds)[own],
        stop_s=(time_s[stop_last] - time_s[stop_first]).astype(np.float32),
        stop_x=stop_x.astype(np.float32),
        stop_y=stop_y.astype(np.float32),
        stop_road=road_of_pass[matched.fix_pass[middle]],
        after_stop_m=np.hypot(end_x - stop_x, end_y - stop_y).astype(np.float32),
        start_x=start_x.astype(np.float32),
        start_y=start_y.astype(np.float32),
    )
    return runs, passes


def _end_passes(fixes: Fixes, matched: Matched, first: Ints, last: Ints) -> Ints:
    """The passes of each run's first and last matched fix, or -1 where that is far from the run's own end."""
    found = np.concatenate([[-1], np.flatnonzero(matched.fix_pass >= 0), [len(fixes)]])
    ends = np.stack([first, last])
    inner = np.stack([found[np.searchsorted(found, first)], found[np.searchsorted(found, last, side="right") - 1]])
    inner = inner.clip(first, last)
    return np.where(np.hypot(*offsets_m(fixes.lon, fixes.lat, ends, inner)) <= LANE_M, matched.fix_pass[inner], -1)


def _passes_of(matched: Matched, first_pass: Ints, counts: Ints, start_s: Floats, end_s: Floats) -> Passes:
    ends = np.cumsum(counts)
    starts = ends - counts
    run = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    step = np.arange(len(run), dtype=np.int32) - np.repeat(starts.astype(np.int32), counts)
    source = np.repeat(first_pass.astype(np.int64), counts) + step
    turn, seconds = matched.turn.take(source), matched.seconds.take(source)
    whole = counts > 0
    turn[ends[whole] - 1] = -1
    # The outer passes begin and end with the run, so they hold any time in a lane off the map.
    opening, closing, start_s, end_s = starts[whole], ends[whole] - 1, start_s[whole], end_s[whole]
    seconds[opening] = np.maximum(matched.entered_s[source[opening]] + seconds[opening] - start_s, 0)
    seconds[closing] = np.maximum(end_s - np.where(opening == closing, start_s, matched.entered_s[source[closing]]), 0)
    return Passes(run, step, matched.road.take(source), turn, seconds)


def _fares(fixes: Fixes, bounds: Ints) -> Floats:
    """Each trip's highest fare: a meter's running total, or one figure on any of its fixes or at its drop-off."""
    if fixes.fare is None:
        return np.full(len(bounds) - 1, np.nan, np.float32)
    during = np.fmax.reduceat(fixes.fare, bounds[:-1])
    at_drop_off = np.append(fixes.fare, np.float32("nan"))[bounds[1:]]
    at_drop_off[np.isin(bounds[1:], fixes.vehicle_start)] = np.nan
    return np.where(fixes.state[bounds[:-1]] == OCCUPIED, np.fmax(during, at_drop_off), np.float32("nan"))


@kernel
def _find_longest_stops(time_s: Floats, lon: Floats, lat: Floats, first: Ints, last: Ints, found: Any) -> None:
    """Find the first and last fix of each run's longest stay near one spot. Both begin as the run's first."""
    reach = (STOP_RADIUS_M / METRES_PER_DEGREE) ** 2  # in degrees of latitude, squared
    stop_first, stop_last = found
    for run in range(len(first)):
        anchor = first[run]
        narrowing = np.cos(np.radians(lat[anchor]))
        for fix in range(first[run] + 1, last[run] + 1):
            if ((lon[fix] - lon[anchor]) * narrowing) ** 2 + (lat[fix] - lat[anchor]) ** 2 > reach:
                anchor = fix
            elif time_s[fix] - time_s[anchor] > time_s[stop_last[run]] - time_s[stop_first[run]]:
                stop_first[run], stop_last[run] = anchor, fix
