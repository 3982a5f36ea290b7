"""Settling what no single row can tell about a log's flags: their sense, and what their further values mean."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from irl_dist.arrays import Floats
from irl_dist.errors import InputError
from irl_dist.traces.clean import clean, vacant_by_standing
from irl_dist.traces.fixes import MAX_GAP_S, OCCUPIED, OTHER, VACANT, Fixes, offsets_m
from irl_dist.traces.reading.cells import Cells
from irl_dist.traces.reading.flags import BOOKED, PLAIN_STATES, common_values, flag_values, plain_value, stale_rows
from irl_dist.traces.reading.header import FLAG_ROLES
from irl_dist.traces.reading.rows import convert
from irl_dist.traces.reading.settled import Reading
from irl_dist.traces.tally import Tally

MAX_OTHER_SHARE = 1 / 3  # With more rows in neither state, the flag is probably a code of its own.
EVIDENCE_ROWS = 1_000_000  # cleaned at once: a quarter of an hour of the largest fleets
HEAD_COUNTS = tuple(map(str, range(2, 10)))  # as many as a van seats
MOVING_M_PER_S = 1  # above the drift of a standing receiver
RIDING_SHARE = 0.5  # A full cab moves about as often as one with a single passenger. A parked one, hardly ever.
ON_CALL_SHARE = 0.8  # A value that nearly always leads from 0 to 1 means "on the way to a pickup".
TELLING_STEPS = 200  # of a sample, below which more of the log is read

Evidence = Callable[[], Iterable[Cells]]  # long stretches from all over the log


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


def settle_stale(samples: list[Cells], reading: Reading, tally: Tally) -> Reading:
    """Believe a column that marks stale fixes, unless it marks so many that it must mean something else."""
    marks = [(cells, stale) for cells in samples if (stale := stale_rows(cells.table)) is not None]
    if not marks or reading.settings.columns:
        return reading
    share = np.concatenate([stale for _, stale in marks]).mean()
    if share == 1:
        tally.assumptions.add("The column that would mark stale fixes is ignored: it marks every sampled one.")
        return replace(reading, drops_stale=False)
    if share > 0.5:
        raise InputError(
            f"In {marks[0][0].files[0].path}, a column marks {share:.0%} of the sampled fixes as stale or invalid. "
            "Name it in --columns: valid if 0 marks a bad fix, stale if 1 does, or _ to ignore it."
        )
    return reading


def settle_flag(samples: list[Cells], evidence: Evidence, reading: Reading, tally: Tally) -> Reading:
    """Add the meaning of the flag's values, unless they are plain."""
    settings = reading.settings
    given = {plain_value(value): OCCUPIED for value in settings.occupied_values}
    given |= {plain_value(value): VACANT for value in settings.vacant_values}
    states = dict.fromkeys(FLAG_ROLES, given) if len(set(given.values())) == 2 else {}
    for role in FLAG_ROLES:
        counts, path = _value_counts(samples, role)
        if not counts:
            continue
        question = (
            f"In {path}, the flag holds {_quoted(counts)}, and the log does not show what each means. "
            "List them, as in --occupied-values 1 --vacant-values 0."
        )
        if any("\ufffd" in value for value in common_values(counts)):
            raise InputError(f"In {path}, the flag is not {settings.encoding} text. Give --encoding.")
        if given:
            states[role] = _completed(given, counts, role, question)
            continue
        plain = PLAIN_STATES[role]
        if role == "occupied" and {"0", "1"} <= counts.keys() and counts.keys() & HEAD_COUNTS:
            riding, parked = _head_counts(samples, evidence, reading)
            counts = Counter({value: rows for value, rows in counts.items() if value not in parked})
            if riding:
                plain = states[role] = plain | dict.fromkeys(riding, OCCUPIED)
                tally.assumptions.add(
                    f"The flag's {', '.join(one for one in riding if one in counts)} are read as numbers of "
                    "passengers, since cabs that show them drive as they do with one. --occupied-values overrides this."
                )
        if _are_plain(counts, plain):
            continue
        if len(common := common_values(counts)) != 2:
            raise InputError(question)
        vacant, occupied = _by_standing(common, role, evidence, reading, question)
        tally.assumptions.add(
            f"The flag's {occupied!r} is read as occupied and {vacant!r} as vacant, since cabs that stand "
            f"for long show {vacant!r}. --occupied-values and --vacant-values override this."
        )
        states[role] = {vacant: VACANT, occupied: OCCUPIED}
    return replace(reading, states=states)


def _cleaned(
    cells: Iterable[Cells], role: str, states: dict[str, int], reading: Reading
) -> Iterator[tuple[Fixes, Tally]]:
    """The cells that have this flag, with its values taken for these states."""
    trial, tables = replace(reading, states={role: states}), []
    for batch in cells:
        if batch.role_among(role):
            tables.append(convert(batch, trial)[0].drop_columns("file"))
        if sum(map(len, tables)) >= EVIDENCE_ROWS:
            yield clean(pa.concat_tables(tables))
            tables = []
    if tables:
        yield clean(pa.concat_tables(tables))


def _head_counts(samples: list[Cells], evidence: Evidence, reading: Reading) -> tuple[list[str], list[str]]:
    """Of the values from 2 on, those that count passengers, and those under which cabs hardly move."""
    codes = {"0": VACANT, "1": OCCUPIED} | {value: OTHER + int(value) for value in HEAD_COUNTS}
    size = max(codes.values()) + 1
    for cells in (samples, evidence()):
        by_batch = (_steps_by_state(fixes, size) for fixes, _ in _cleaned(cells, "occupied", codes, reading))
        steps, moving, runs, on_call = sum(by_batch, np.zeros((4, size)))
        if steps[OTHER + 1 :].sum() >= TELLING_STEPS:
            break
    seen = [value for value in HEAD_COUNTS if steps[codes[value]]]
    share = moving / np.maximum(steps, 1)
    parked = [value for value in seen if share[codes[value]] <= RIDING_SHARE * share[OCCUPIED]]
    calls = [value for value in seen if on_call[codes[value]] > ON_CALL_SHARE * runs[codes[value]]]
    riding = [value for value in HEAD_COUNTS if value not in parked + calls]
    moved = set(riding) & set(seen)
    # A 9 with nothing between it and 1 is a code, such as "unknown".
    return riding if "2" in moved or len(moved) > 1 else [], parked


def _steps_by_state(fixes: Fixes, size: int) -> Floats:
    """By state: the steps from a fix, those that move, the runs, and those that lead from vacant to occupied."""
    state, step_s = fixes.state, np.diff(fixes.time_s)
    is_step = step_s <= MAX_GAP_S
    is_step[fixes.vehicle_start[1:-1] - 1] = False
    moves = np.hypot(*offsets_m(fixes.lon, fixes.lat, slice(None, -1), slice(1, None))) > MOVING_M_PER_S * step_s
    runs = state[np.diff(state, prepend=-1) != 0]
    on_call = runs[1:-1][(runs[:-2] == VACANT) & (runs[2:] == OCCUPIED)]
    counted = (state[:-1][is_step], state[:-1][is_step & moves], runs[1:-1], on_call)
    return np.array([np.bincount(states, minlength=size) for states in counted], float)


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


def _by_standing(values: list[str], role: str, evidence: Evidence, reading: Reading, question: str) -> list[str]:
    """The two values, the vacant one first."""
    states = dict(zip(values, (VACANT, OCCUPIED), strict=True))
    standing = sum((tally for _, tally in _cleaned(evidence(), role, states, reading)), Tally())
    if (vacant := vacant_by_standing(standing)) is None:
        raise InputError(question)
    return values if vacant == VACANT else values[::-1]
