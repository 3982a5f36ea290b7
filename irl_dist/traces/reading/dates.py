"""Settling the order of day and month, and finding a file that has them the other way round."""

import datetime as dt
import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from irl_dist.errors import InputError
from irl_dist.settings.logs import LogSettings
from irl_dist.traces.reading.cells import Cells
from irl_dist.traces.reading.files import LogFile
from irl_dist.traces.reading.paths import day_in_path_ms
from irl_dist.traces.reading.row_times import day_column
from irl_dist.traces.reading.times import (
    DAY_MS,
    PLAIN_DATES,
    RIVAL_DATES,
    clock_parts,
    date_ms,
    date_part,
    is_time_of_day,
)
from irl_dist.traces.tally import Tally
from irl_dist.traces.values import CodedText

NEAR_MS = 13 * DAY_MS  # In a log without gaps, every day lies this near one whose number is over 12.


def settle_dates(cells: Iterable[Cells], sampled: int, settings: LogSettings, tally: Tally) -> tuple[str, ...]:
    """The formats of the log's dates. Cells beyond the first `sampled` are read only while in doubt."""
    if re.search("%[djFD]", settings.time_format or ""):
        return (date_part(settings.time_format or "") or "", *PLAIN_DATES)
    readable: dict[str, set[str]] = {pattern: set() for pattern in RIVAL_DATES}
    examples: dict[str, str] = {}  # by date
    fitting: list[str] = []
    for number, batch in enumerate(cells, 1):
        dates = _dates(batch)
        for date in sorted(set(dates.names) - examples.keys()):
            for pattern in RIVAL_DATES if np.isnan(date_ms(date, PLAIN_DATES)) else ():
                if not np.isnan(date_ms(date, (pattern,))):
                    readable[pattern].add(date)
                    examples[date] = examples.get(date) or _example(batch, dates, date)
        fitting = [pattern for pattern, read in readable.items() if read == examples.keys()]
        meanings = {tuple(date_ms(date, (pattern,)) for date in examples) for pattern in fitting}
        if number >= sampled and not examples:
            return PLAIN_DATES
        if number >= sampled and len(meanings) == 1:
            tally.assumptions.add(f"Dates are read as {fitting[0]}.")
            return (fitting[0], *PLAIN_DATES)
        if not fitting:
            usual, other = sorted(readable.values(), key=len)[-1], set(examples)
            one, two = (
                min(usual - min((read for read in readable.values() if read - usual), key=len)),
                min(other - usual),
            )
            raise InputError(f"{examples[one]}, but {examples[two]}, in another order. Write all dates in one way.")
    flags = " or ".join(f"--time-format '{pattern} %H:%M:%S'" for pattern in fitting)
    raise InputError(
        f"{next(iter(examples.values()))}, and nothing that was read tells the day from the month. Give {flags}."
    )


def check_files_agree(cells: Iterable[Cells], pattern: str, is_given: bool) -> None:
    """Refuse a file whose dates can be read by `pattern`, but that is evidently in the other order.

    The evidence is a date that only the other order reads; or the date in the file's name; or, unless the user
    gave the pattern, that the other order alone puts the file among the days of the rest.
    """
    swapped = re.sub("%[dm]", lambda field: "%d" if field[0] == "%m" else "%m", pattern)
    days_ms: dict[LogFile, set[tuple[float, float]]] = defaultdict(set)  # as read, and swapped
    for batch in cells:
        names, codes = _dates(batch)
        readings = [(date_ms(name, (pattern,)), date_ms(name, (swapped,))) for name in names]
        for pair in np.unique(batch.file.astype(np.int64) * len(names) + codes).tolist():
            if not np.isnan(both := readings[pair % len(names)]).all():
                days_ms[batch.files[pair // len(names)]].add(both)
    doubtful, sure_ms, witness = {}, [], None
    for file, pairs in days_ms.items():
        own, other = np.array(list(pairs)).T
        named_ms = day_in_path_ms(file)
        if np.isnan(other).any() or named_ms in own or (own == other).all():
            sure_ms += own[~np.isnan(own)].tolist()
            witness = witness or (file if np.isnan(other).any() else None)
        else:
            doubtful[file] = own, other, np.isnan(own).any() or named_ms in other

    def near(some_ms: Iterable[float]) -> bool:
        return any((abs(np.array(sure_ms) - one) <= NEAR_MS).any() for one in some_ms)

    while joining := [file for file, (own, _, is_swapped) in doubtful.items() if not is_swapped and near(own)]:
        sure_ms += [one for file in joining for one in doubtful.pop(file)[0]]
    for file, (_, other, is_swapped) in doubtful.items():
        if is_swapped or (not is_given and near(other)):
            day = dt.datetime.fromtimestamp(other.min() / 1000, dt.UTC)
            raise InputError(
                f"{file.path} holds {day:{swapped}}, which seems to mean {day:%Y-%m-%d}, but dates are {pattern} "
                f"{f'in {witness.path}' if witness else 'elsewhere'}. Write all dates in one order."
                + ("" if is_swapped else f" If they are, give --time-format '{pattern} %H:%M:%S'.")
            )


def _dates(cells: Cells) -> CodedText:
    """The dates within the times, or those of a date column where the times have none."""
    column = cells.table["time"]
    if pa.types.is_timestamp(column.type):
        return CodedText([""], np.zeros(len(column), np.int32))
    parts, row = clock_parts(column)
    if cells.role_among("date") and ("" in parts["date"].to_pylist() or is_time_of_day(column)):
        return day_column(cells.table)
    names, codes = CodedText.of(parts["date"])
    return CodedText(names, codes[row])


def _example(cells: Cells, dates: CodedText, date: str) -> str:
    row = int((dates.codes == dates.names.index(date)).argmax())
    return cells.holds(row, "time" if date in str(cells.table["time"][row]) else "date")
