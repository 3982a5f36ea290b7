"""From rows to clean fixes. No rule looks further than a quarter of an hour along one vehicle's fixes."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.columns import as_numpy
from irl_dist.errors import InputError
from irl_dist.settings.logs import OPTIONAL_ROLES
from irl_dist.traces.copies import check_copies_agree
from irl_dist.traces.fixes import OCCUPIED, VACANT, Fixes, offsets_m
from irl_dist.traces.tally import Tally
from irl_dist.traces.values import CodedText

NEIGHBOUR_S = 600  # Fixes further apart say nothing of each other: a cab can cross a city in this time.
# A step is a jump if it is longer than a cab at 150 km/h and a poor receiver's error can explain.
TOP_SPEED_M_PER_S, POSITION_ERROR_M = 42, 100
SPIKE_FIXES, SPIKE_S = 3, 380  # A longer stay elsewhere is left to the matcher.
CROWDED_SPIKES, CROWDED_FIXES = 4, 15  # With so many spikes in so few fixes, the true track is unknown.
# A state seen at one fix is a flicker if the fixes on both sides are so close that it cannot be real.
SHORTEST_FARE_S = 130  # One fix at one a minute: a fare of about a minute.
SHORTEST_CHANGEOVER_S = 20  # for one passenger to pay and leave, and the next to get in
NONSTOP_M_PER_S = 14  # A cab that averages 50 km/h into and out of a fix did not stop there.
STANDING_S, STANDING_M = 480, 100  # longer than any traffic light, within a receiver's drift
# Cabs stand vacant some ten times as long as occupied. Less than this is no evidence.
CLEAR_RATIO, CLEAR_STANDING_S = 4, 3600
CLEAR_MAJORITY = 1.4  # of cabs' days, one way to the other: two in five may be inverted
DAY_MS = 86_400_000
SAME_TIME, SPIKE, AMONG_SPIKES = "another fix at the same time", "spike", "among many spikes"

Columns = dict[str, NDArray[Any]]


def clean(rows: pa.Table, counted_ms: tuple[int, int] | None = None) -> tuple[Fixes, Tally]:
    """Sort rows and drop or mend the faulty ones, whatever their order.

    Only rows with `counted_ms[0] <= time_ms < counted_ms[1]` are tallied, so that overlapping calls add up.
    Two files that are copies, and disagree, are refused.
    """
    tally = Tally()
    labels = {name: CodedText.of(rows[name]).select() for name in ("vehicle", "driver") if name in rows.column_names}
    names = [
        name for name in ("vehicle", "time_ms", "lon", "lat", "state", *OPTIONAL_ROLES) if name in rows.column_names
    ]
    columns, order = _sorted({name: labels[name].codes if name in labels else as_numpy(rows[name]) for name in names})
    repeats = _repeats(columns)
    if len(repeats[SAME_TIME]) and "file" in rows.column_names:
        files = CodedText.of(rows["file"]).select()
        if len(files.names) > 1:
            check_copies_agree(columns, CodedText(files.names, files.codes[order]), repeats[SAME_TIME])
    first, last = counted_ms or (-np.inf, np.inf)
    columns["counted"] = (columns["time_ms"] >= first) & (columns["time_ms"] < last)

    def drop(rules: dict[str, Ints]) -> None:
        if any(map(len, rules.values())):
            kept = np.ones(len(columns["clock_ms"]), np.bool_)
            for reason, faulty in rules.items():
                tally.drop(reason, columns["counted"][faulty].sum())
                kept[faulty] = False
            columns.update({name: values[kept] for name, values in columns.items()})

    drop(repeats)
    spikes = _spikes(columns)
    drop({SPIKE: spikes, AMONG_SPIKES: _among_spikes(columns, spikes), "lone fix": _lone(columns)})
    for state, name in ((OCCUPIED, "occupied"), (VACANT, "vacant")):
        flickers = _flickers(columns, state)
        columns["state"][flickers] = OCCUPIED + VACANT - state
        if mended := int(columns["counted"][flickers].sum()):
            tally.mended[f"flag flickered to {name}"] = mended
    tally.rows_kept = int(columns["counted"].sum())
    _tally_standing(columns, tally)
    return _as_fixes(columns, labels), tally


def vacant_by_standing(tally: Tally) -> int | None:
    """The state in which cabs stand for long, if that is clear on most cabs' days.

    Hours alone would let a few cabs with an inverted flag, parked all day, outweigh the fleet.
    """
    for state, seconds, days, other_days in (
        (VACANT, tally.standing_vacant_s, tally.days_standing_vacant, tally.days_standing_occupied),
        (OCCUPIED, tally.standing_occupied_s, tally.days_standing_occupied, tally.days_standing_vacant),
    ):
        if seconds >= CLEAR_STANDING_S and days > CLEAR_MAJORITY * other_days:
            return state
    return None


def check_flag(tally: Tally) -> None:
    """Refuse a log whose summed evidence shows the flag mapped the wrong way round."""
    if vacant_by_standing(tally) == OCCUPIED and not tally.flag_trusted:
        raise InputError(
            "The flag seems to be the wrong way round: cabs stand still for "
            f"{tally.standing_occupied_s / 3600:,.1f} hours while occupied and "
            f"{tally.standing_vacant_s / 3600:,.1f} while vacant. Exchange occupied and vacant in --columns, "
            "or give --occupied-values and --vacant-values. If the flag is right, give --trust-flag."
        )


def reach_m(step_s: Floats) -> Floats:
    """How far apart two true fixes of a cab can lie."""
    return POSITION_ERROR_M + TOP_SPEED_M_PER_S * step_s


def count_jumps(fixes: Fixes) -> int:
    is_jump = _is_jump(fixes.lon, fixes.lat, np.diff(fixes.time_s))
    is_jump[fixes.vehicle_start[1:-1] - 1] = False
    return int(is_jump.sum())


def _sorted(columns: Columns) -> tuple[Columns, Ints]:
    """Sorted columns, and their order. `clock_ms` is added: one time line, with vehicles a day apart on it."""
    time_ms = columns["time_ms"]
    span_ms = np.ptp(time_ms) + DAY_MS if len(time_ms) else 0
    clock_ms = columns["vehicle"].astype(np.int64) * span_ms + time_ms
    order = np.argsort(clock_ms, kind="stable")  # quick on the sorted runs that logs consist of
    clock_ms = clock_ms[order]
    ties = np.flatnonzero(clock_ms[1:] == clock_ms[:-1])
    if len(ties):  # Their values order them, so that the order of reading does not.
        tied = np.union1d(ties, ties + 1)
        order[tied] = order[tied][np.lexsort([values[order[tied]] for values in reversed(columns.values())])]
    return {name: values.take(order) for name, values in columns.items()} | {"clock_ms": clock_ms}, order


def _repeats(columns: Columns) -> dict[str, Ints]:
    later = np.flatnonzero(columns["clock_ms"][1:] == columns["clock_ms"][:-1]) + 1
    same = np.all([columns[name][later] == columns[name][later - 1] for name in ("lon", "lat", "state")], axis=0)
    return {"duplicate": later[same], SAME_TIME: later[~same]}


def _distance_m(columns: Columns, start: Ints, end: Ints) -> Floats:
    return np.hypot(*offsets_m(columns["lon"], columns["lat"], start, end))


def _is_jump(lon: Floats, lat: Floats, step_s: Floats) -> Bools:
    east, north = offsets_m(lon, lat, slice(None, -1), slice(1, None))
    return east**2 + north**2 > reach_m(step_s.astype(np.float32)) ** 2


def _spikes(columns: Columns) -> Ints:
    """Fixes between a jump away and a jump back. A jump alone is mostly a true fix, stamped late."""
    clock_ms = columns["clock_ms"]
    jumps = np.flatnonzero(_is_jump(columns["lon"], columns["lat"], np.diff(clock_ms) / 1000))
    before, after = jumps[:-1], jumps[1:] + 1
    count = after - before - 1
    away_m = np.minimum(_distance_m(columns, before, before + 1), _distance_m(columns, after - 1, after))
    returns = (_distance_m(columns, before, after) < away_m / 2) & (count <= SPIKE_FIXES)
    returns &= clock_ms[after] - clock_ms[before] <= SPIKE_S * 1000
    # The good fixes between two spikes also look like one.
    length = np.pad(np.where(returns, count, np.inf), 1, constant_values=np.inf)
    returns &= (count <= length[:-2]) & (count <= length[2:])
    return np.concatenate([before[returns & (count >= step)] + step for step in range(1, SPIKE_FIXES + 1)])


def _among_spikes(columns: Columns, spikes: Ints) -> Ints:
    """The other fixes of a stretch that keeps jumping, as when two cabs report under one id."""
    clock_ms = columns["clock_ms"]
    starts = np.setdiff1d(spikes, spikes + 1)
    earlier, later = starts[: 1 - CROWDED_SPIKES], starts[CROWDED_SPIKES - 1 :]
    crowded = (later - earlier <= CROWDED_FIXES) & (clock_ms[later] - clock_ms[earlier] <= NEIGHBOUR_S * 1000)
    between = np.minimum(earlier[crowded, None] + np.arange(CROWDED_FIXES), later[crowded, None])
    return np.setdiff1d(between, spikes)


def _lone(columns: Columns) -> Ints:
    apart = np.pad(np.diff(columns["clock_ms"]) > NEIGHBOUR_S * 1000, 1, constant_values=True)
    return np.flatnonzero((apart[:-1] & apart[1:])[: len(columns["clock_ms"])])


def _flickers(columns: Columns, state: int) -> Ints:
    states, clock_ms, opposite = columns["state"], columns["clock_ms"], OCCUPIED + VACANT - state
    at = np.flatnonzero((states[1:-1] == state) & (states[:-2] == opposite) & (states[2:] == opposite)) + 1
    in_s, out_s = (clock_ms[at] - clock_ms[at - 1]) / 1000, (clock_ms[at + 1] - clock_ms[at]) / 1000
    brief = in_s + out_s <= SHORTEST_FARE_S
    if state == OCCUPIED:
        return at[brief]
    speed = np.minimum(_distance_m(columns, at - 1, at) / in_s, _distance_m(columns, at, at + 1) / out_s)
    return at[(in_s + out_s <= SHORTEST_CHANGEOVER_S) | (brief & (speed > NONSTOP_M_PER_S))]


def _tally_standing(columns: Columns, tally: Tally) -> None:
    """Add the seconds, vacant and occupied, from fixes after which the cab stays where it is."""
    clock_ms, state = columns["clock_ms"], columns["state"]
    # Latitude alone rules out most fixes, cheaply.
    at = np.flatnonzero((abs(np.diff(columns["lat"])) < STANDING_M / 2e5) & columns["counted"][:-1])
    later = np.searchsorted(clock_ms, clock_ms[at] + STANDING_S * 1000).clip(max=len(clock_ms) - 1)
    wait_s = (clock_ms[later] - clock_ms[at]) / 1000
    stays = (wait_s >= STANDING_S) & (wait_s <= NEIGHBOUR_S) & (state[later] == state[at])
    at = at[stays & (_distance_m(columns, at, later) < STANDING_M)]
    at = at[_distance_m(columns, at, at + 1) < STANDING_M]
    # Whole seconds of each time stamp add up alike however the log is split.
    time_s = [columns["time_ms"][one] // 1000 for one in (at, at + 1)]
    day, vehicle = columns["time_ms"][at] // DAY_MS, columns["vehicle"][at]
    cab_day = np.cumsum((np.diff(day, prepend=day[:1]) != 0) | (np.diff(vehicle, prepend=vehicle[:1]) != 0))
    vacant_s, occupied_s = (
        np.bincount(cab_day, (time_s[1] - time_s[0]) * (state[at] == one)) for one in (VACANT, OCCUPIED)
    )
    tally.standing_vacant_s, tally.standing_occupied_s = int(vacant_s.sum()), int(occupied_s.sum())
    tally.days_standing_vacant = int((vacant_s > CLEAR_RATIO * occupied_s).sum())
    tally.days_standing_occupied = int((occupied_s > CLEAR_RATIO * vacant_s).sum())


def _as_fixes(columns: Columns, labels: dict[str, CodedText]) -> Fixes:
    vehicle = columns["vehicle"]
    starts = np.flatnonzero(np.diff(vehicle, prepend=np.int32(-1)) > 0)
    optional: dict[str, Any] = {role: columns[role] for role in OPTIONAL_ROLES if role in columns}
    if "driver" in labels:
        drivers, driver = CodedText(labels["driver"].names, columns["driver"]).select()
        blank = drivers[:1] == [""]
        optional |= {"drivers": drivers[blank:], "driver": driver - np.int32(blank)}
    return Fixes(
        vehicles=[labels["vehicle"].names[code] for code in vehicle[starts]],
        vehicle_start=np.append(starts, len(vehicle)),
        time_s=columns["time_ms"] / 1000,
        lon=columns["lon"],
        lat=columns["lat"],
        state=columns["state"],
        **optional,
    )
