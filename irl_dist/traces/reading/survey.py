"""Settling from samples what no single row can tell: the order of day and month, and the flag's sense."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from irl_dist.errors import InputError
from irl_dist.settings.logs import LogSettings
from irl_dist.traces.clean import clean, vacant_by_standing
from irl_dist.traces.fixes import OCCUPIED, VACANT
from irl_dist.traces.reading.cells import Cells
from irl_dist.traces.reading.flags import BOOKED, PLAIN_STATES, common_values, flag_values, plain_value
from irl_dist.traces.reading.header import FLAG_ROLES
from irl_dist.traces.reading.rows import Reading, convert, day_column, time_column
from irl_dist.traces.reading.times import PLAIN_DATES, RIVAL_DATES, clock_parts, date_ms, date_part
from irl_dist.traces.tally import Tally
from irl_dist.traces.values import CodedText

MAX_OTHER_SHARE = 1 / 3  # With more rows in neither state, the flag is probably a code or a head count.
EVIDENCE_ROWS = 1_000_000  # cleaned at once: a quarter of an hour of the largest fleets


def _dates(cells: Cells) -> set[str]:
    """The dates within the times, and those of a date column where the times have none."""
    column = time_column(cells.table)
    if pa.types.is_timestamp(column.type):
        return set()
    dates = set(clock_parts(column)[0]["date"].drop_null().to_pylist())
    if "" in dates and "date" in cells.table.column_names:
        dates.update(day_column(cells.table).names)
    return dates


def settle_dates(cells: Iterable[Cells], sampled: int, settings: LogSettings, tally: Tally) -> tuple[str, ...]:
    """The formats of the log's dates. Cells beyond the first `sampled` are read only while in doubt."""
    if settings.time_format:
        return (date_part(settings.time_format) or "", *PLAIN_DATES)
    readable: dict[str, set[str]] = {pattern: set() for pattern in RIVAL_DATES}
    dates: set[str] = set()
    fitting: list[str] = []
    example = ""
    for number, batch in enumerate(cells, 1):
        for date in sorted(_dates(batch) - dates):
            for pattern in RIVAL_DATES if np.isnan(date_ms(date, PLAIN_DATES)) else ():
                if not np.isnan(date_ms(date, (pattern,))):
                    readable[pattern].add(date)
                    dates.add(date)
                    example = example or _example(batch, date)
        fitting = [pattern for pattern, read in readable.items() if read == dates]
        meanings = {tuple(date_ms(date, (pattern,)) for date in dates) for pattern in fitting}
        if number >= sampled and not dates:
            return PLAIN_DATES
        if number >= sampled and len(meanings) == 1:
            tally.assumptions.add(f"Dates are read as {fitting[0]}.")
            return (fitting[0], *PLAIN_DATES)
        if not fitting:
            break
    options = fitting or [pattern for pattern, read in readable.items() if read]
    flags = " or ".join(f"--time-format '{pattern} %H:%M:%S'" for pattern in options)
    trouble = "nothing that was read tells the day from the month" if fitting else "other dates are in another order"
    raise InputError(f"{example}, and {trouble}. Give {flags}.")


def _example(cells: Cells, date: str) -> str:
    values = CodedText.of(time_column(cells.table))
    if not any(value.startswith(date) for value in values.names):
        values = day_column(cells.table)
    row = int(values.map(lambda value: value.startswith(date), bool).argmax())
    return f"{cells.files[cells.file[row]].path} holds {values.names[values.codes[row]]!r}"


def _value_counts(samples: list[Cells], role: str) -> tuple[Counter[str], str]:
    """How often a column holds each value, and a file that has the column."""
    having = [cells for cells in samples if role in cells.table.column_names]
    counts = sum((Counter(flag_values(cells.table[role]).counts()) for cells in having), Counter[str]())
    return counts, having[0].files[0].path if having else ""


def _quoted(counts: Counter[str]) -> str:
    return ", ".join(f"{value[:30]!r} ({rows / counts.total():.0%})" for value, rows in counts.most_common(6))


def check_booked(samples: list[Cells]) -> None:
    counts, path = _value_counts(samples, "booked")
    if sum(rows for value, rows in counts.items() if value not in BOOKED) > MAX_OTHER_SHARE**2 * counts.total():
        raise InputError(
            f"In {path}, the booked column holds {_quoted(counts)}. "
            "Write 1 for a dispatched pickup and 0 otherwise, or skip the column with _ in --columns."
        )


def settle_flag(samples: list[Cells], more: Iterator[Cells], reading: Reading, tally: Tally) -> Reading:
    """Add the meaning of the flag's values, unless they are plain."""
    settings = reading.settings
    given = {plain_value(value): OCCUPIED for value in settings.occupied_values}
    given |= {plain_value(value): VACANT for value in settings.vacant_values}
    for role in FLAG_ROLES:
        counts, path = _value_counts(samples, role)
        if not counts:
            continue
        common = common_values(counts)
        question = (
            f"In {path}, the flag holds {_quoted(counts)}, and the log does not show what each means. "
            "List them, as in --occupied-values 1 --vacant-values 0."
        )
        if any("\ufffd" in value for value in common):
            raise InputError(f"In {path}, the flag is not {settings.encoding} text. Give --encoding.")
        if given:
            return replace(reading, states=_completed(given, counts, role, question))
        if _are_plain(counts, PLAIN_STATES[role]):
            continue
        if len(common) != 2:
            raise InputError(question)
        vacant, occupied = _by_standing(common, more, reading, question)
        tally.assumptions.add(
            f"The flag's {occupied!r} is read as occupied and {vacant!r} as vacant, since cabs that stand "
            f"for long show {vacant!r}. --occupied-values and --vacant-values override this."
        )
        return replace(reading, states={vacant: VACANT, occupied: OCCUPIED})
    return reading


def _are_plain(counts: Counter[str], states: dict[str, int]) -> bool:
    common = common_values(counts)
    others = sum(counts[value] for value in common if value not in states)
    has_both = {states.get(value) for value in counts} >= {VACANT, OCCUPIED}
    return not others or (has_both and others <= MAX_OTHER_SHARE * counts.total())


def _completed(given: dict[str, int], counts: Counter[str], role: str, question: str) -> dict[str, int]:
    """Where only one state's values are listed, the other's are the rest, if that is beyond doubt."""
    missing = {VACANT, OCCUPIED} - set(given.values())
    rest = [value for value in common_values(counts) if value not in given]
    if not given.keys() & counts.keys() and (len(rest) > 1 or not missing):
        raise InputError(question.replace("the log does not show what each means", "none is among those given"))
    if not missing:
        return given
    state = missing.pop()
    plain = [value for value, meaning in PLAIN_STATES[role].items() if meaning == state]
    if len(rest) > 1 and not set(rest) & set(plain):
        raise InputError(question)
    return dict.fromkeys(rest if len(rest) == 1 else plain, state) | given


def _by_standing(values: list[str], more: Iterator[Cells], reading: Reading, question: str) -> list[str]:
    """The two values, the vacant one first."""
    trial = replace(reading, states=dict(zip(values, (VACANT, OCCUPIED), strict=True)))
    evidence, tables = Tally(), []
    for cells in more:
        tables.append(convert(cells, trial)[0])
        if sum(map(len, tables)) >= EVIDENCE_ROWS:
            evidence, tables = evidence + clean(pa.concat_tables(tables))[1], []
            if vacant_by_standing(evidence) is not None:
                break
    if tables:
        evidence += clean(pa.concat_tables(tables))[1]
    if (vacant := vacant_by_standing(evidence)) is None:
        raise InputError(question)
    return values if vacant == VACANT else values[::-1]
