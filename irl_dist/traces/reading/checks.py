"""Refusing, from samples, a log that would be misread or that lies past a limit."""

import datetime as dt
from dataclasses import replace

import numpy as np
import pyarrow as pa

from irl_dist.errors import InputError
from irl_dist.traces.clean import SAME_TIME, count_jumps
from irl_dist.traces.fixes import Fixes, offsets_m
from irl_dist.traces.reading import rows as rules
from irl_dist.traces.reading.cells import MALFORMED, Cells
from irl_dist.traces.reading.columns import Labels, numbers, to_numpy
from irl_dist.traces.reading.rows import Reading, time_column
from irl_dist.traces.reading.times import DAY_MS, clock_parts
from irl_dist.traces.tally import Tally

# Beyond this share of the sample, and this many rows, oddities are no strays but part of the log.
MAX_ODD_SHARE, MAX_ODD_ROWS = 0.2, 20
GPS_ERA_MS = 631_152_000_000  # 1990: no fleet logged positions earlier


def _many(odd: int, rows: int) -> bool:
    return odd > max(MAX_ODD_ROWS, MAX_ODD_SHARE * rows)


def _day(time_ms: float) -> dt.date:
    return dt.date(1970, 1, 1) + dt.timedelta(milliseconds=float(time_ms))


def check_readable(cells: Cells, tally: Tally, reading: Reading) -> None:
    """Refuse a batch of which most rows were lost for one reason, naming its likely cause."""
    table = cells.table
    if "vehicle" in table.column_names:
        ids = Labels.of(table["vehicle"])
        garbled = ids.map(lambda name: "\ufffd" in name, bool)
        if garbled.sum() > max(1, len(table) // 100):
            row = int(garbled.argmax())
            raise InputError(
                f"{cells.files[cells.file[row]].path} is not {reading.settings.encoding} text: it holds the vehicle "
                f"{ids.names[ids.codes[row]]!r}. Name its encoding, as in --encoding gb18030 or cp1252."
            )
    row = len(table) // 2
    path, lon, lat = cells.files[cells.file[row]].path, str(table["lon"][row]), str(table["lat"][row])
    position = f"{path} holds longitude {lon[:40]!r} and latitude {lat[:40]!r}"
    if tally.dropped[rules.BAD_TIME] * 2 > tally.rows_read:
        time = time_column(table)[row : row + 1]
        if clock_parts(time)[0]["date"].to_pylist() == [""] and "date" not in table.column_names:
            remedy = "which has no date. Give --log-date 2018-01-04, or --log-date from-name if the files' names hold it"
        else:
            remedy = "which cannot be read. Check --columns, or give a format such as --time-format '%d/%m/%Y %H:%M:%S'"
        raise InputError(f"{path} holds the time {str(time[0])[:60]!r}, {remedy}.")
    if tally.dropped[rules.BAD_POSITION] * 2 > tally.rows_read:
        raise InputError(f"{position}, which are no numbers. Write decimal degrees, or check --columns.")
    if tally.dropped[rules.OUT_OF_RANGE] * 2 > tally.rows_read:
        swapped = (abs(numbers(table["lon"])) <= 90) & (abs(numbers(table["lat"])) <= 180)
        if swapped.mean() > 0.5:
            raise InputError(
                f"{position}: they seem to be swapped. Name them the other way round by --columns."
            )
        raise InputError(
            f"{position}, which are not degrees: perhaps metres, or millionths of a degree. "
            "Convert them to WGS-84 degrees, or check --columns."
        )


def check_any_rows(source: str, tally: Tally, rows: int) -> None:
    if tally.dropped[MALFORMED] * 2 > tally.rows_read:
        raise InputError(
            f"In {tally.damaged_files.most_common(1)[0][0]} of --traces {source}, most lines have more or fewer "
            "cells than there are columns. Quote values that hold the separator, or name the columns by --columns."
        )
    if not rows:
        reasons = [f"{name}: {reason}" for name, reason in sorted(tally.skipped_files.items())[:3]]
        reasons += [f"{count:,} rows: {reason}" for reason, count in tally.dropped.most_common(3)]
        raise InputError(
            f"--traces {source} holds no fixes ({'; '.join(reasons) or 'no rows'}). Give CSV, gzip or Parquet "
            "files with one fix a line, and a header such as vehicle,time,lon,lat,occupied or --columns."
        )


def settle_extent(source: str, rows: pa.Table, reading: Reading, tally: Tally) -> Reading:
    """Add where and when the log lies, by which strays are known."""
    lon, lat, time_ms = (to_numpy(rows[name]).astype(float) for name in ("lon", "lat", "time_ms"))
    centre_lon, centre_lat, middle_ms = (
        np.quantile(one, 0.5, method="higher") for one in (lon, lat, time_ms)
    )
    far = rules.far_away(lon, lat, (centre_lon, centre_lat))
    if _many(far.sum(), len(far)) or far.all():
        raise InputError(
            f"--traces {source} covers too large an area: {far.mean():.0%} of the sampled fixes, such as "
            f"{lat[far][0]}, {lon[far][0]}, lie over {rules.MAX_RADIUS_KM} km from its middle. "
            "Give one city's logs, and check --columns."
        )
    distant = rules.long_ago_or_ahead(time_ms, middle_ms)
    if _many(distant.sum(), len(distant)):
        raise InputError(
            f"--traces {source} spans too long: {distant.mean():.0%} of the sampled fixes, such as one of "
            f"{_day(time_ms[distant][0])}, lie over {rules.MAX_YEARS} years from {_day(middle_ms)}. "
            "Give fewer years, and check --columns."
        )
    if middle_ms < GPS_ERA_MS:
        early = (
            f"The times of --traces {source}, such as {middle_ms / 1000:.15g}, fall in {_day(middle_ms).year}"
        )
        # A spreadsheet counts days from 1900, so that a whole log seems to last seconds.
        if reading.needs_flag or (3e7 < middle_ms < 6e7 and np.median(np.diff(np.sort(time_ms))) < 10):
            raise InputError(f"{early} as Unix time. Write Unix or ISO 8601 times, or give --time-format.")
        tally.assumptions.add(f"{early}: they serve for matching, but not for training.")
    near_ms = time_ms[~distant]
    usual = np.append(near_ms[~rules.lonely(near_ms, min(rules.LONELY_ROWS, len(near_ms) / 10))], middle_ms)
    margin = rules.LONELY_DAYS * DAY_MS
    return replace(
        reading,
        centre=(float(centre_lon), float(centre_lat)),
        middle_ms=float(middle_ms),
        usual_ms=(float(usual.min() - margin), float(usual.max() + margin)),
    )


def check_vehicles(source: str, fixes: Fixes, tally: Tally, named_by_file: bool) -> None:
    """Refuse ids that do not each stand for one cab."""
    rows = tally.rows_kept + tally.dropped.total()
    if not named_by_file and len(tally.vehicles) >= rows > 10 * MAX_ODD_ROWS:
        raise InputError(
            f"In --traces {source}, every sampled row has a vehicle of its own, such as {min(tally.vehicles)!r}. "
            "If that column numbers the rows, skip it with _ in --columns."
        )
    clashes = tally.dropped[SAME_TIME]
    if _many(clashes + count_jumps(fixes), rows) if named_by_file else _many(clashes, 4 * rows):
        cause = (
            "With no vehicle column, files of one name are one cab. Name that column by --columns, or rename the files"
            if named_by_file
            else "Check that --columns names the vehicle, and that times were not rounded"
        )
        raise InputError(f"In --traces {source}, one vehicle is often in two places at once. {cause}.")


def heading_follows_motion(fixes: Fixes) -> bool:
    """False if the column is something else, such as a compass point from 0 to 7."""
    assert fixes.heading is not None
    east, north = offsets_m(fixes.lon, fixes.lat, slice(None, -1), slice(1, None))
    step_s = np.diff(fixes.time_s)
    error = abs((np.degrees(np.arctan2(east, north)) - fixes.heading[1:] + 180) % 360 - 180)
    error = error[(np.hypot(east, north) > 10) & (step_s > 0) & (step_s < 150) & ~np.isnan(error)]
    # Unrelated angles differ by 90° in the median; a cab that turns between fixes, by under 45°.
    return len(error) < 100 or bool(np.median(error) < 60)
