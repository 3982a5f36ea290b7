"""Each row's time, from its cells, its file's name and header, and the settings."""

import datetime as dt
import re
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.errors import InputError
from irl_dist.settings.logs import DATE_FROM_NAME
from irl_dist.traces.reading.cells import Cells
from irl_dist.traces.reading.paths import day_in_path_ms
from irl_dist.traces.reading.settled import Reading
from irl_dist.traces.reading.times import PLAIN_DATES, Times, date_ms, read_times, to_instants
from irl_dist.traces.reading.zones import stated_zone
from irl_dist.traces.values import CodedText


def day_column(table: pa.Table) -> CodedText:
    """The date column, without the midnight that a database adds."""
    names, codes = CodedText.of(table["date"])
    return CodedText([re.sub("[ T]0?0:00.*", "", name) for name in names], codes)


def times_of(cells: Cells, reading: Reading) -> Times:
    return read_times(cells.table["time"], _day_ms(cells, reading), reading.date_formats, reading.settings.time_format)


def _day_ms(cells: Cells, reading: Reading) -> Floats | float:
    """The date of rows whose time has none."""
    log_date = reading.settings.log_date
    if cells.role_among("date"):
        return day_column(cells.table).map(lambda date: date_ms(date, reading.date_formats), float)
    if log_date != DATE_FROM_NAME:
        return date_ms(log_date or "", PLAIN_DATES)
    days_ms = np.array([day_in_path_ms(file) for file in cells.files])
    if np.isnan(days_ms).any():
        path = cells.files[np.isnan(days_ms).argmax()].path
        raise InputError(f"{path} has no date such as 2018-01-04 in its name. Give --log-date that date.")
    return days_ms[cells.file]


def zone_of(cells: Cells, reading: Reading) -> dt.tzinfo | None:
    """The zone of times that have no offset, if it is known."""
    settings = reading.settings
    stated = stated_zone(cells.time_name, settings.timezone)
    if stated and (stated.is_exact or not settings.log_timezone):
        if stated.zone is None:
            raise _unclear_zone(cells, "which could mean several zones")
        return stated.zone
    name = settings.log_timezone or settings.timezone
    return ZoneInfo(name) if name else dt.UTC if reading.zoneless else None


def instants_ms(cells: Cells, reading: Reading, local_ms: Floats, vehicle: Ints, zone: dt.tzinfo) -> Floats:
    """Unix times of clock readings in the cells' zone. NaN where a clock change leaves that open."""
    instants, settings = to_instants(local_ms, zone, vehicle), reading.settings
    stated = stated_zone(cells.time_name, settings.timezone)
    if stated and stated.may_mean_local and settings.timezone and not settings.log_timezone:
        differs: Bools = abs(to_instants(local_ms, ZoneInfo(settings.timezone), vehicle) - instants) > 0
        if differs.any():
            raise _unclear_zone(cells, f"but on some of its dates the clocks of {settings.timezone} show another time")
    return instants


def _unclear_zone(cells: Cells, trouble: str) -> InputError:
    return InputError(
        f"{cells.files[0].path} names its times {cells.time_name!r}, {trouble}. "
        "Write the offset in that name, as in 'time (UTC-8)', or for logs give their zone by --log-timezone."
    )
