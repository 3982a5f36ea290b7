"""Finds the cabs whose receiver or meter was faulty on a day, from that day's fixes alone."""

from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.compiling import kernel
from irl_dist.traces.clean import CLEAR_RATIO, CLEAR_STANDING_S, NEIGHBOUR_S, STANDING_M, STANDING_S
from irl_dist.traces.fixes import METRES_PER_DEGREE, OCCUPIED, OTHER, VACANT, Fixes
from irl_dist.traces.runs import Runs

FROZEN, STUCK = "frozen position", "stuck meter"
INVERTED = "inverted flag or meter left on"  # Both stand while occupied, and one day does not tell them apart.

# A working receiver drifts, so even a parked cab does not give the very same position for this long.
FROZEN_S = 4 * 3600
FROZEN_CHANGES = 6  # Three fares at one position. In 8,600 days of San Francisco's cabs the most is one.
# Of driving, by state, with no change of the meter. One real day in a thousand reaches about half of these.
STUCK_S = {VACANT: 4 * 3600, OCCUPIED: 3 * 3600}
CREEP_S = 60  # A cab that takes longer to get STANDING_M away was standing for the rest.
WITNESS_STANDING_S = 1200  # A cab that stands for less says little about its day's flag.

_MOTION = np.dtype(
    [
        *((name, np.float64, OTHER + 1) for name in ("logged_s", "driven_m", "standing_s", "longest_drive_s")),
        ("fixes", np.int64, OTHER + 1),
        ("moves", np.int64),
        ("changes_in_place", np.int64),  # the most changes of state at one position
    ]
)


class Faults(NamedTuple):
    reason: Any  # str[vehicles]: FROZEN, STUCK, INVERTED, or empty for a sound cab
    counts: dict[str, int]  # of the day's own fixes, to be summed over its batches

    def by_name(self, vehicles: list[str]) -> dict[str, str]:
        return {name: reason for name, reason in zip(vehicles, self.reason.tolist(), strict=True) if reason}


def find_faults(fixes: Fixes, is_own: Bools, trusts_flag: bool) -> Faults:
    """Judge each cab by its fixes within one day.

    Parameters
    ----------
    fixes : Fixes
        The day's, with its overlap.
    is_own : bool[fixes]
        Which lie within the day.
    trusts_flag : bool
        Whether cabs may stand for long while occupied.

    Returns
    -------
    Faults
    """
    motion = np.zeros(len(fixes.vehicles), _MOTION)
    _measure((fixes.time_s, fixes.lon, fixes.lat, fixes.state), fixes.vehicle_start, is_own, motion)
    inverted = _is_inverted(motion) & (not trusts_flag)
    reason = np.select([_is_frozen(motion), _is_stuck(motion), inverted], [FROZEN, STUCK, INVERTED], "")

    own_fixes, has_bad_meter = motion["fixes"].sum(axis=1), np.isin(reason, (STUCK, INVERTED))
    counts = {
        "frozen_fixes": own_fixes[reason == FROZEN].sum(),
        "bad_meter_fixes": own_fixes[has_bad_meter].sum(),
        "bad_meter_occupied": motion["fixes"][has_bad_meter, OCCUPIED].sum(),
    }
    return _faults(reason, motion, own_fixes > 0, counts)


def find_faults_in_runs(runs: Runs, vehicles: int, trusts_flag: bool) -> Faults:
    """The same for a stored day whose fixes are gone. Each run's longest stop stands in for its standing."""
    motion, cab_and_state = np.zeros(vehicles, _MOTION), (runs.vehicle, runs.state)
    np.add.at(motion["standing_s"], cab_and_state, runs.stop_s * (runs.stop_s >= STANDING_S))
    np.add.at(motion["logged_s"], cab_and_state, runs.seconds * (runs.passes > 0))
    np.add.at(motion["driven_m"], cab_and_state, runs.length_m)
    whole_runs, on_one_road = (np.bincount(runs.vehicle, own, vehicles) for own in (runs.passes > 0, runs.passes == 1))
    frozen = (on_one_road >= FROZEN_CHANGES) & (on_one_road == whole_runs)
    reason = np.select([frozen, _is_inverted(motion) & (not trusts_flag)], [FROZEN, INVERTED], "")
    return _faults(reason, motion, np.bincount(runs.vehicle, minlength=vehicles) > 0, {})


def of_cabs(fixes: Fixes, kept: Bools) -> Fixes:
    """The fixes of some vehicles."""
    if kept.all():
        return fixes
    sizes = np.diff(fixes.vehicle_start)
    rows = np.repeat(kept, sizes)
    columns: dict[str, Any] = {
        field.name: column[rows]
        for field in fields(fixes)
        if field.name != "vehicle_start" and isinstance(column := getattr(fixes, field.name), np.ndarray)
    }
    vehicles = [fixes.vehicles[number] for number in np.flatnonzero(kept)]
    return replace(fixes, vehicles=vehicles, vehicle_start=np.append(0, np.cumsum(sizes[kept])), **columns)


def _faults(reason: Any, motion: Any, is_present: Bools, counts: dict[str, Any]) -> Faults:
    """Adds the evidence on the day's flag. Each cab has one vote, so that a few forgotten meters decide nothing."""
    standing_s = motion["standing_s"][np.isin(reason, ("", INVERTED))]
    vacant_s, occupied_s = standing_s[:, VACANT], standing_s[:, OCCUPIED]
    votes = vacant_s + occupied_s >= WITNESS_STANDING_S
    counts = counts | {
        "cabs": is_present.sum(),
        "cabs_left_out": np.count_nonzero(reason),
        "standing_vacant_s": vacant_s.sum(),
        "standing_occupied_s": occupied_s.sum(),
        "standing_cabs": votes.sum(),
        "standing_occupied_percents": (100 * occupied_s[votes] // (vacant_s + occupied_s)[votes]).sum(),
    }
    return Faults(reason, {name: int(count) for name, count in counts.items()})


def _is_frozen(motion: Any) -> Bools:
    """It never moves at all, is hired for hours without leaving its place, or takes fares at one position."""
    logged_s = motion["logged_s"]
    is_dead = (motion["moves"] == 0) & ((logged_s.sum(axis=1) >= FROZEN_S) | (logged_s[:, OTHER] >= CLEAR_STANDING_S))
    is_hired_in_place = (motion["driven_m"].sum(axis=1) == 0) & (logged_s[:, OCCUPIED] >= CLEAR_STANDING_S)
    return is_dead | is_hired_in_place | (motion["changes_in_place"] >= FROZEN_CHANGES)


def _is_stuck(motion: Any) -> Bools:
    return np.any([motion["longest_drive_s"][:, state] >= limit_s for state, limit_s in STUCK_S.items()], axis=0)


def _is_inverted(motion: Any) -> Bools:
    """Real cabs stand while vacant, and go faster while occupied, whatever share of their time that is."""
    standing_s, speed = motion["standing_s"], motion["driven_m"] / np.maximum(motion["logged_s"], 1)
    vacant_s, occupied_s = standing_s[:, VACANT], standing_s[:, OCCUPIED]
    is_clear = occupied_s >= np.maximum(CLEAR_STANDING_S, CLEAR_RATIO * vacant_s)
    return is_clear | ((occupied_s > vacant_s) & (speed[:, OCCUPIED] < speed[:, VACANT]))


@kernel
def _measure(columns: tuple[Floats, Floats, Floats, Ints], start: Ints, is_own: Bools, motion: Any) -> None:
    """Each cab's way is counted from one place to the next that lies STANDING_M away, so drift adds nothing."""
    time_s, lon, lat, state = columns
    for cab in range(len(motion)):
        own, place, end, drive_s, stay_s, changes = motion[cab], start[cab], start[cab + 1], 0.0, 0.0, 0
        while place < end and not is_own[place]:
            place += 1
        while place < end and not is_own[end - 1]:
            end -= 1
        if place == end:
            continue
        narrowing = np.cos(np.radians(lat[place]))
        own.fixes[state[place]] += 1
        for fix in range(place + 1, end):
            own.fixes[state[fix]] += 1
            step_s, before = time_s[fix] - time_s[fix - 1], state[fix - 1]
            east, north = (lon[fix] - lon[place]) * narrowing, lat[fix] - lat[place]
            away_m = METRES_PER_DEGREE * np.sqrt(east * east + north * north)
            is_silence, has_left, has_changed = step_s > NEIGHBOUR_S, away_m > STANDING_M, state[fix] != before
            if not is_silence:
                own.logged_s[before] += step_s
                if has_left:
                    own.driven_m[before] += away_m
                    drive_s += min(time_s[fix] - time_s[place], max(step_s, CREEP_S))
                    own.longest_drive_s[before] = max(own.longest_drive_s[before], drive_s)
            if lon[fix] != lon[fix - 1] or lat[fix] != lat[fix - 1]:
                own.moves, changes = own.moves + 1, 0
            elif has_changed:
                changes += 1
                own.changes_in_place = max(own.changes_in_place, changes)
            stay_ends = is_silence or has_left or has_changed
            if not stay_ends:
                stay_s += step_s
            if stay_ends or fix == end - 1:
                own.standing_s[before] += stay_s if stay_s >= STANDING_S else 0.0
                stay_s = 0.0
            if has_left or is_silence:
                place = fix
            if has_changed:
                drive_s = 0.0
