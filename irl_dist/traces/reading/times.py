"""From any spelling of a time to Unix milliseconds, as floats with NaN for what is unreadable."""

import datetime as dt
import re
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.columns import as_numpy, to_arrow, whole
from irl_dist.csv_tables import PADDING
from irl_dist.traces.values import CodedText, as_text, numbers

DAY_MS = 86_400_000
CHANGE_STEP_MS = 300_000  # Clocks change on a multiple of five minutes.
ADJACENT_MS = 600_000  # Rows this close belong to one stretch of driving.
GPS_ERA_MS = 631_152_000_000  # 1990: no fleet logged positions earlier
LONGEST_DAY_S = 2 * 86_400  # A count of seconds from midnight may run on through the night.
LATEST_MS = 7e12  # the year 2191, within what time zone rules can be asked about
PLAIN_DATES: tuple[str, ...] = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%Y年%m月%d日")
PLAIN_DATES += ("%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y")
# Only the log's own dates can tell these apart. Nobody writes the month first with dots.
RIVAL_DATES = tuple(
    order.replace("/", mark)
    for mark in "/-."
    for order in ("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%y/%m/%d")
    if mark != "." or order.startswith("%d")
)
_PARTS = (
    r"(?i)^(?:(?P<date>.*?),?[ T_]+)?(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>(?:[0-5]\d|60)(?:[.,]\d+)?))?[\s\x{202f}]*(?P<half>[AP]M)?"
    r"\s*(?P<offset>Z|UTC|GMT|(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?)?$"
)
_DIGITS = {"%Y": 4, "%j": 3, "%f": 3} | dict.fromkeys(("%y", "%m", "%d", "%H", "%I", "%M", "%S"), 2)
_COMPACT = (1.98e13, 2.2e13)  # 20180104125839 is a date; as milliseconds it would be the year 2609.


class Times(NamedTuple):
    ms: Floats
    local: Bools  # where `ms` is a reading of the city's clocks and not yet an instant


def clock_parts(column: pa.Array | pa.ChunkedArray) -> tuple[dict[str, pa.Array], Ints]:
    """The date, hour and other parts of each distinct value, and each row's position among those."""
    encoded = whole(column.cast(pa.string()).dictionary_encode(null_encoding="encode"))
    parts = pc.extract_regex(pc.utf8_trim(encoded.dictionary, PADDING), _PARTS)
    return dict(zip(parts.type.names, parts.flatten(), strict=True)), as_numpy(encoded.indices)


def date_ms(text: str, formats: tuple[str, ...]) -> float:
    for pattern in formats:
        with suppress(ValueError):
            return dt.datetime.strptime(text, pattern).replace(tzinfo=dt.UTC).timestamp() * 1000
    return np.nan


def date_part(time_format: str) -> str | None:
    """The date's format, if what follows it is an ordinary clock or nothing."""
    date = re.sub(r",?[ T_]*(%[HI]:%M(:%S)?|%T)([.,]%f)? ?(%p)? ?(%z)?$", "", time_format)
    return None if re.search("%[HIMST]", date) else date


def read_times(
    column: pa.ChunkedArray, day_ms: Floats | float, date_formats: tuple[str, ...], time_format: str | None
) -> Times:
    """`day_ms` is the date of values that hold only a time of day."""
    if pa.types.is_timestamp(column.type):
        return _from_timestamps(column)
    if time_format and date_part(time_format) is None:
        return by_format(column, time_format, day_ms)
    if pa.types.is_time(column.type) or pa.types.is_dictionary(column.type):
        column = column.cast(pa.string())
    if pa.types.is_temporal(column.type):
        return Times(np.full(len(column), np.nan), np.zeros(len(column), np.bool_))
    if not isinstance(first := column[0].as_py(), str) or ":" not in first:
        times = from_numbers(numbers(_as_integers(column) if str(first).isdigit() else column), day_ms)
    elif not (time_format or "").startswith("%Y-%d") and (instants := _from_iso(column)):
        return instants
    else:
        times = _from_clocks(column, day_ms, date_formats)
    if (rest := np.isnan(times.ms)).any():  # Files of one log may differ.
        left = column.filter(to_arrow(rest))
        left_day_ms = np.broadcast_to(day_ms, len(rest))[rest]
        clocks, counted = _from_clocks(left, left_day_ms, date_formats), from_numbers(numbers(left), left_day_ms)
        times.ms[rest], times.local[rest] = np.fmax(clocks.ms, counted.ms), clocks.local | counted.local
    return times


def _as_integers(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """If they all are. Those parse in half the time of floats."""
    with suppress(pa.ArrowInvalid):
        return column.cast(pa.int64())
    return column


def _from_iso(column: pa.ChunkedArray) -> Times | None:
    """The quick way, if every value is ISO 8601 with a time of day, and all or none have an offset."""
    if pc.min(pc.binary_length(column)).as_py() >= len("2018-01-04T12:58"):
        for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
            with suppress(pa.ArrowInvalid):
                column[:1].cast(kind)  # A cast that fails does so only after trying every row.
                return _from_timestamps(column.cast(kind))
    return None


def _from_timestamps(column: pa.ChunkedArray) -> Times:
    per_ms = {"s": 1e-3, "ms": 1, "us": 1e3, "ns": 1e6}[column.type.unit]
    ms = np.rint(numbers(column.cast(pa.int64())) / per_ms)
    return Times(ms, np.full(len(ms), column.type.tz is None))


def digit_count(time_format: str) -> int:
    """How many digits a format of digits alone takes, with three for %f; 0 for any other."""
    fields = re.findall("%.|.", time_format)
    return sum(map(_DIGITS.__getitem__, fields)) if set(fields) <= _DIGITS.keys() else 0


def by_format(column: pa.ChunkedArray, time_format: str, day_ms: Floats | float) -> Times:
    text, fraction_ms = pc.utf8_trim(as_text(column), PADDING), np.zeros(1)
    before, has_fraction, after = time_format.partition("%f")
    if width := digit_count(time_format):  # A number loses the zeros of the small hours, or of the first days.
        text = pc.utf8_lpad(text, width, "0")
    if has_fraction:  # which Arrow's strptime lacks
        before, mark = (before[:-1], "[.,]") if before.endswith((".", ",")) else (before, "")
        width = digit_count(before)
        start = rf"\d{{{'1,' if mark else ''}{width}}}" if width else _as_pattern(before)
        parts = pc.extract_regex(text, rf"^(?P<start>{start})(?:{mark}(?P<part>\d+))?(?P<end>{_as_pattern(after)})$")
        start_text, part, end = whole(parts).flatten()
        text = pc.binary_join_element_wise(
            pc.utf8_lpad(start_text, width, "0"), end, pc.utf8_slice_codeunits(end, 0, 0)
        )
        fraction_ms = np.rint(np.nan_to_num(numbers(part) / 10 ** numbers(pc.binary_length(part))) * 1000)
        time_format = before + after
    ms, local = _from_timestamps(pc.strptime(text, time_format, "ms", error_is_null=True))
    return Times((ms if re.search("%[YyFD]", time_format) else ms % DAY_MS + day_ms) + fraction_ms, local)


def _as_pattern(time_format: str) -> str:
    """A regular expression that takes as much of a text as this format would."""
    fields = re.findall("%.|.", time_format.replace("%T", "%H:%M:%S"))
    return "".join(
        rf"\d{{1,{_DIGITS[one]}}}" if one in _DIGITS else ".+?" if one[1:] else re.escape(one) for one in fields
    )


def is_time_of_day(column: pa.ChunkedArray) -> bool:
    """Whether numbers are too small to hold a date."""
    return not pa.types.is_temporal(column.type) and bool((numbers(column[:100]) < GPS_ERA_MS / 1000).any())


def from_numbers(values: Floats, day_ms: Floats | float = np.nan) -> Times:
    """Seconds, milliseconds, microseconds or nanoseconds: no two give a date between 1974 and 5000.

    Where a day is known, small numbers are the seconds since its midnight.
    """
    if values.max() < 1e11:
        ms, local = np.rint(values * 1e3), np.zeros(len(values), np.bool_)
    else:
        ms = np.rint(values / np.array([1e-3, 1, 1e3, 1e6])[np.searchsorted([1e11, 1e14, 1e17], values)])
        if (local := (values > _COMPACT[0]) & (values < _COMPACT[1])).any():
            seconds, part = np.divmod(values[local], 1)
            compact = by_format(to_arrow(seconds.astype(np.int64)), "%Y%m%d%H%M%S", np.nan)
            ms[local] = compact.ms + np.rint(part * 100) * 10  # A float has no room for a finer fraction.
    if not np.isnan(day_ms).all():
        of_day = (values >= 0) & (values < LONGEST_DAY_S) & ~np.isnan(day_ms)
        ms, local = np.where(of_day, ms + day_ms, ms), local | of_day
    return Times(ms, local)


def _from_clocks(column: pa.ChunkedArray, day_ms: Floats | float, date_formats: tuple[str, ...]) -> Times:
    parts, row = clock_parts(column)
    dates, half, offset = (CodedText.of(parts[name]) for name in ("date", "half", "offset"))
    hour = numbers(parts["hour"])
    noon = half.map(lambda name: {"am": 0, "pm": 12}.get(name.lower(), np.nan), float)
    hour = np.where(np.isnan(noon), hour, hour % 12 + noon)
    seconds = hour * 3600 + numbers(parts["minute"]) * 60 + np.nan_to_num(numbers(parts["second"]))
    clock_ms = np.rint(seconds * 1000) - offset.map(_offset_ms, float)
    day = dates.map(lambda date: date_ms(date, date_formats), float)
    ms = np.where(dates.map(bool, bool)[row], day[row], day_ms) + clock_ms[row]
    return Times(ms, ~offset.map(bool, bool)[row] & ~np.isnan(ms))


def _offset_ms(offset: str) -> float:
    found = re.search(r"([+-])(\d\d?):?(\d\d)?$", offset)
    return int(found[1] + "60000") * (int(found[2]) * 60 + int(found[3] or 0)) if found else 0


def to_instants(local_ms: Floats, zone: dt.tzinfo, vehicle: Ints) -> Floats:
    """Unix times of clock readings. NaN if the clocks skipped it, or showed it twice and order is no help."""
    days_ms = np.arange(local_ms.min() - DAY_MS, local_ms.max() + 2 * DAY_MS, DAY_MS)
    if len(days_ms) < len(local_ms) and not np.ptp(daily_ms := _zone_offset_ms(days_ms, DAY_MS, zone, 0)):
        return local_ms - daily_ms[0]  # The clocks did not change.
    first_ms, second_ms = (_zone_offset_ms(local_ms + fold * DAY_MS, DAY_MS, zone, fold) for fold in (0, 1))
    changing = first_ms != second_ms  # The day begins and ends with different offsets.
    for fold, offset_ms in enumerate((first_ms, second_ms)):
        offset_ms[changing] = _zone_offset_ms(local_ms[changing], CHANGE_STEP_MS, zone, fold)
    repeat_ms = first_ms - second_ms  # below 0 for a skipped reading
    instants = np.where(repeat_ms < 0, np.nan, local_ms - first_ms)
    if (repeat_ms > 0).any():
        order = np.argsort(vehicle, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(vehicle[order])) + 1):
            instants[rows] += _second_time_ms(instants[rows], repeat_ms[rows])
    return instants


def _zone_offset_ms(local_ms: Floats, step_ms: int, zone: dt.tzinfo, fold: int) -> Ints:
    """The offset from UTC at the start of each reading's step. PyArrow would need the system's zone files."""
    steps = to_arrow(local_ms.astype(np.int64) // step_ms).dictionary_encode()
    starts_ms = (as_numpy(steps.dictionary) * step_ms).clip(-LATEST_MS, LATEST_MS)
    epoch = dt.datetime(1970, 1, 1, tzinfo=zone)
    starts = [(epoch + dt.timedelta(milliseconds=ms)).replace(fold=fold) for ms in starts_ms.tolist()]
    return np.array([start.utcoffset() for start in starts], "m8[ms]").astype(np.int64)[as_numpy(steps.indices)]


def _second_time_ms(early_ms: Floats, repeat_ms: Ints) -> Floats:
    """What to add to one vehicle's times, in the file's order, for those in the second of two equal hours."""
    if np.sign(np.diff(early_ms))[~np.isnan(np.diff(early_ms))].sum() < 0:  # newest first
        return _second_time_ms(early_ms[::-1], repeat_ms[::-1])[::-1]
    added = np.zeros(len(early_ms))
    repeated = np.flatnonzero(repeat_ms > 0)
    for rows in np.split(repeated, np.flatnonzero(np.diff(repeated) > 1) + 1) if len(repeated) else []:
        first, last, shift = rows[0], rows[-1], repeat_ms[rows[0]]
        steps_back = np.flatnonzero(np.diff(early_ms[rows]) < 0)
        follows = first > 0 and 0 <= early_ms[first] - early_ms[first - 1] <= ADJACENT_MS
        leads = last + 1 < len(early_ms) and 0 <= early_ms[last + 1] - early_ms[last] - shift <= ADJACENT_MS
        if len(steps_back) == 1 and len(rows) > 4:  # Fewer rows could be so by chance.
            added[rows[steps_back[0] + 1 :]] = shift
        elif len(steps_back) == 0 and follows != leads:
            added[rows] = shift * leads
        else:
            added[rows] = np.nan
    return added
