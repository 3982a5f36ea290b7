"""Refusing, from samples, a log that would be misread or that lies past a limit."""

import datetime as dt
from dataclasses import replace

import numpy as np
import pyarrow as pa

from irl_dist.arrays import Bools
from irl_dist.columns import as_numpy, to_arrow
from irl_dist.errors import InputError
from irl_dist.traces.clean import AMONG_SPIKES, SAME_TIME, SPIKE, count_jumps
from irl_dist.traces.fixes import Fixes, offsets_m
from irl_dist.traces.reading import rows as rules
from irl_dist.traces.reading import strays
from irl_dist.traces.reading.cells import Cells
from irl_dist.traces.reading.row_times import times_of
from irl_dist.traces.reading.settled import Reading
from irl_dist.traces.reading.times import DAY_MS, GPS_ERA_MS, clock_parts
from irl_dist.traces.tally import MALFORMED, Tally
from irl_dist.traces.values import CodedText, doubtful_amount, numbers

# Beyond this share of the sample, and this many rows, oddities are no strays but part of the log.
MAX_ODD_SHARE, MAX_ODD_ROWS = 0.2, 20
FAR_FUTURE_MS = 4_102_444_800_000  # 2100
TRACK_START_MS = 60_000  # Times that begin within this of zero count from the start of a track.
# The cab's course is known from steps that are longer than a receiver's noise, and too brief for many turns.
COURSE_M, COURSE_S, LEAST_COURSES = 10, 150, 100
HEADING_ERROR_DEGREES = (
    60  # Unrelated angles differ by 90° in the median; a cab that turns between fixes, by under 45°.
)


def _many(odd: int, rows: int) -> bool:
    return odd > max(MAX_ODD_ROWS, MAX_ODD_SHARE * rows)


def _most(lost: int, tally: Tally) -> bool:
    return lost * 2 > tally.rows_read


def _day(time_ms: float) -> dt.date:
    return dt.date(1970, 1, 1) + dt.timedelta(milliseconds=float(time_ms))


def check_readable(cells: Cells, tally: Tally, reading: Reading) -> None:
    """Refuse a sample that lost many rows for one reason, naming the likely cause."""
    table = cells.table

    def holds(faulty: Bools, *roles: str) -> str:
        return cells.holds(int(np.flatnonzero(faulty)[faulty.sum() // 2]), *roles)

    if "vehicle" in table.column_names:
        garbled = CodedText.of(table["vehicle"]).map(lambda name: "\ufffd" in name, bool)
        if garbled.sum() > max(1, len(table) // 100):
            raise InputError(
                f"{holds(garbled, 'vehicle')} as a vehicle, "
                f"which is not {reading.settings.encoding} text. "
                "Name its encoding, as in --encoding gb18030 or --encoding cp1252."
            )
    if _most(bad := tally.dropped[rules.BAD_TIME], tally) or _many(bad, tally.rows_read):
        unread = np.isnan(times_of(cells, reading).ms)
        dates = clock_parts(table["time"].filter(to_arrow(unread)))[0]["date"]
        has_date = "date" in table.column_names
        shown = ["date", "time"] if has_date else ["time"]
        remedy = "which cannot be read. Check --columns, or give a format: --time-format '%d/%m/%Y %H:%M:%S'"
        if "" in dates.to_pylist() and not has_date:
            remedy = "with no date. Give --log-date YYYY-MM-DD, or --log-date from-name if file names hold it"
        raise InputError(f"{holds(unread, *shown)} as a time, {remedy}.")
    lon, lat = abs(numbers(table["lon"])), abs(numbers(table["lat"]))
    if _most(tally.dropped[rules.BAD_POSITION], tally):
        faulty, cause = np.isnan(lon + lat), "are no numbers. Write decimal degrees, or check --columns"
    elif not _most(tally.dropped[rules.OUT_OF_RANGE], tally):
        return
    elif (faulty := (lon <= 90) & (lat > 90) & (lat <= 180)).mean() > 0.5:
        cause = "seem to be swapped. Name them the other way round by --columns"
    else:
        faulty = (lon > 180) | (lat > 90)
        cause = "are not degrees: perhaps metres, or millionths of a degree. Convert them, or check --columns"
    raise InputError(f"{holds(faulty, 'lon', 'lat')} as longitude and latitude, which {cause}.")


def check_fares(samples: list[Cells]) -> None:
    having = [cells for cells in samples if cells.role_among("fare") and pa.types.is_string(cells.table["fare"].type)]
    fares = {fare: cells for cells in having for fare in CodedText.of(cells.table["fare"]).names}
    if doubtful := doubtful_amount(fares):
        row = int(CodedText.of(fares[doubtful].table["fare"]).map(doubtful.__eq__, bool).argmax())
        raise InputError(
            f"{fares[doubtful].holds(row, 'fare')} as a fare, which could hold thousands or decimals. "
            "Write fares without a mark for thousands, or skip the column with _ in --columns."
        )


def check_any_rows(source: str, tally: Tally, rows: int) -> None:
    if _most(tally.dropped[MALFORMED], tally):
        raise InputError(
            f"In {tally.damaged_files.most_common(1)[0][0]} of --traces {source}, most lines have more or "
            "fewer cells than there are columns. Quote values that hold the separator, or give --columns."
        )
    if not rows:
        reasons = [f"{name}: {reason}" for name, reason in sorted(tally.skipped_files.items())[:3]]
        reasons += [f"{count:,} rows: {reason}" for reason, count in tally.dropped.most_common(3)]
        raise InputError(
            f"--traces {source} holds no fixes ({'; '.join(reasons) or 'no rows'}). Give CSV, JSON lines or "
            "Parquet with one fix a row, and a header such as vehicle,time,lon,lat,occupied or --columns."
        )


def settle_extent(source: str, rows: pa.Table, reading: Reading, tally: Tally) -> Reading:
    """Add where and when the log lies, by which strays are known."""
    lon, lat, time_ms = (as_numpy(rows[name]).astype(float) for name in ("lon", "lat", "time_ms"))
    centre_lon, centre_lat, middle_ms = (np.quantile(one, 0.5, method="higher") for one in (lon, lat, time_ms))
    far = strays.far_away(lon, lat, (centre_lon, centre_lat))
    if _many(far.sum(), len(far)) or far.all():
        raise InputError(
            f"--traces {source} covers too large an area: {far.mean():.0%} of the sampled fixes, such as "
            f"{lat[far][0]}, {lon[far][0]}, lie over {strays.MAX_RADIUS_KM} km from its middle. "
            "Give one city's logs, and check --columns."
        )
    distant = strays.long_ago_or_ahead(time_ms, middle_ms)
    if _many(distant.sum(), len(distant)):
        raise InputError(
            f"--traces {source} spans too long: {distant.mean():.0%} of the sampled fixes, such as one of "
            f"{_day(time_ms[distant][0])}, lie over {strays.MAX_YEARS} years from {_day(middle_ms)}. "
            "Give fewer years, and check --columns."
        )
    if not GPS_ERA_MS <= middle_ms < FAR_FUTURE_MS:
        early = f"The times of --traces {source}, such as {middle_ms / 1000:.15g}, fall in {_day(middle_ms).year}"
        if reading.needs_flag or not _count_from_a_start(rows, middle_ms, reading):
            raise InputError(
                f"{early} as Unix time. Write Unix or ISO 8601 times, or give --time-format. Seconds since midnight "
                "need --log-date. For `inspect` and `match`, --time-format '%s' takes seconds from any start."
            )
        tally.assumptions.add(
            f"{early}: they serve for matching, but not for training. If they count from midnight, give --log-date."
        )
    near_ms = time_ms[~distant]
    usual = np.append(near_ms[~strays.lonely(near_ms, min(strays.LONELY_ROWS, len(near_ms) / 10))], middle_ms)
    margin = strays.LONELY_DAYS * DAY_MS
    return replace(
        reading,
        centre=(float(centre_lon), float(centre_lat)),
        middle_ms=float(middle_ms),
        usual_ms=(float(usual.min() - margin), float(usual.max() + margin)),
    )


def _count_from_a_start(rows: pa.Table, middle_ms: float, reading: Reading) -> bool:
    """Whether times that give no real date are the seconds of a bare track, and not a fleet's misread clock."""
    if reading.settings.time_format == "%s":
        return True
    time_ms = as_numpy(rows["time_ms"])
    # A spreadsheet counts days from 1900, so that a whole log seems to last seconds.
    is_days = 3e7 < middle_ms < 6e7 and np.median(np.diff(np.sort(time_ms))) < 10
    is_track = not np.ptp(as_numpy(rows["state"])) or time_ms.min() < TRACK_START_MS
    return bool(is_track and middle_ms < GPS_ERA_MS and not is_days and not reading.settings.log_date)


def check_vehicles(source: str, fixes: Fixes, tally: Tally, named_by_file: bool) -> None:
    """Refuse ids that do not each stand for one cab."""
    rows = tally.rows_kept + tally.dropped.total()
    if not named_by_file and len(tally.vehicles) >= rows > 10 * MAX_ODD_ROWS:
        raise InputError(
            f"In --traces {source}, every sampled row has a vehicle of its own, "
            f"such as {min(tally.vehicles)!r}. If that column numbers the rows, skip it with _ in --columns."
        )
    clashes = tally.dropped[SAME_TIME]
    jumps = tally.dropped[SPIKE] + tally.dropped[AMONG_SPIKES] + count_jumps(fixes)
    # A vehicle column is believed unless nearly all rows clash.
    if _many(clashes + jumps, rows) if named_by_file else _many(clashes, 4 * rows):
        cause = (
            "With no vehicle column, files of one name are one cab. Name that column by --columns, or rename the files"
            if named_by_file
            else "Check that --columns names the vehicle, and that times were not rounded"
        )
        raise InputError(f"In --traces {source}, one vehicle is often in two places at once. {cause}.")
    if jumps > max(MAX_ODD_ROWS, rows / 2):
        raise InputError(
            f"In --traces {source}, cabs go faster than 150 km/h between most fixes. Check that times are in "
            "seconds or give --time-format, and check that --columns names one cab as the vehicle."
        )


def heading_unit_degrees(fixes: Fixes) -> int | None:
    """1; or 2, as trackers write it to fit a byte; or None if the column is something else, such as a compass point."""
    assert fixes.heading is not None
    east, north = offsets_m(fixes.lon, fixes.lat, slice(None, -1), slice(1, None))
    step_s = np.diff(fixes.time_s)
    is_course = (np.hypot(east, north) > COURSE_M) & (step_s > 0) & (step_s < COURSE_S) & ~np.isnan(fixes.heading[1:])
    course, heading = np.degrees(np.arctan2(east, north))[is_course], fixes.heading[1:][is_course]
    if len(course) < LEAST_COURSES:
        return 1
    errors = {unit: np.median(abs((course - unit * heading + 180) % 360 - 180)) for unit in (1, 2)}
    best = 2 if errors[2] < errors[1] and np.quantile(heading, 0.99) <= 180 else 1
    return best if errors[best] < HEADING_ERROR_DEGREES else None
