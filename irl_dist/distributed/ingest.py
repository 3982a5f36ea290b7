"""Ingest, as Ray tasks: read the logs, shuffle rows by service day, then clean, match and file each day."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import ray

from irl_dist.arrays import Ints
from irl_dist.distributed.tasks import fetch, run_tasks
from irl_dist.roads.columns import to_arrow, to_numpy
from irl_dist.roads.network import Network
from irl_dist.store.days import Batch, Shelf, batch_facts, batch_key, write_batch
from irl_dist.store.store import Store
from irl_dist.taxi.activity import NamedRuns
from irl_dist.traces.clean import clean
from irl_dist.traces.days import LEAD_MS, TAIL_MS, ServiceDays
from irl_dist.traces.fixes import OCCUPIED
from irl_dist.traces.logs import Chunk, LogPlan, read_chunk
from irl_dist.traces.matching import Matcher, match_fixes
from irl_dist.traces.matching.quality import measure_fit
from irl_dist.traces.reading.columns import Labels
from irl_dist.traces.runs import cut_runs
from irl_dist.traces.tally import Tally

BATCH_ROWS = 1_000_000  # A larger day is split by vehicle, which bounds a task's memory.
TRACING_ROWS = 10_000_000  # More fixes than this add little to a network traced from them.

Window = tuple[date, date]
Span = tuple[int, int]  # the first and last time
Advance = Callable[[], None]


@dataclass(frozen=True)
class Shuffled:
    """The rows stay in the object store; the driver holds only references."""

    tables: dict[date, list[Any]]
    rows: dict[date, int]  # in order, without the overlap; no day is empty
    tally: Tally
    spans_ms: Sequence[Span | None] = ()  # of each chunk, in the window or not

    def batches(self) -> list[tuple[date, int, int]]:
        """Each batch's day, its number within the day, and how many the day has."""
        return [
            (day, part, parts)
            for day, rows in self.rows.items()
            for parts in [-(-rows // BATCH_ROWS)]
            for part in range(parts)
        ]


class Filing(NamedTuple):
    """What every matching task needs."""

    network: Network
    matcher: Matcher
    cell_of_road: Ints
    days: ServiceDays
    shelf: Shelf
    folder: str
    stored: dict[str, Batch]  # by key


class Filed(NamedTuple):
    batch: Batch | None  # None if no run begins in it
    tally: Tally
    facts: dict[str, Any]  # "fixes", "matched" and "occupied" in the day, and the "fit" to the roads
    fingerprint: str
    reused: bool
    node: str


def shuffle_by_day(plan: LogPlan, days: ServiceDays, window: Window | None, cpus: int, advance: Advance) -> Shuffled:
    tables, rows, tally = defaultdict(list), Counter[date](), plan.tally
    spans_ms = []
    for references in run_tasks(_read, [(chunk, days, window) for chunk in plan.chunks], cpus, advance):
        index, read, span_ms = fetch(references[-1])
        tally += read
        spans_ms.append(span_ms)
        for (day, own_rows), table in zip(index, references[:-1], strict=True):
            tables[day].append(table)
            rows[day] += own_rows
    rows = +rows
    return Shuffled({day: tables[day] for day in rows}, dict(sorted(rows.items())), tally, spans_ms)


def file_days(shuffled: Shuffled, filing: Filing, cpus: int, advance: Advance) -> list[Filed]:
    """Match every batch that is not stored already. This uses up the shuffled rows."""
    shared = ray.put(filing)
    calls = [(shared, *batch, *shuffled.tables[batch[0]]) for batch in shuffled.batches()]
    shuffled.tables.clear()  # A day's rows then leave the object store with its last task.
    return [fetch(references[0]) for references in run_tasks(_file, calls, cpus, advance)]


def trace_network(shuffled: Shuffled) -> Network:
    """A network built from the newest days' fixes."""
    newest = list(reversed(shuffled.rows))
    before = np.cumsum([0, *(shuffled.rows[day] for day in newest)])
    tables = [
        table
        for day, rows in zip(newest, before, strict=False)
        if rows < TRACING_ROWS
        for table in shuffled.tables[day]
    ]
    return fetch(run_tasks(_trace, [tuple(tables)], 1, lambda: None)[0][0])


def _read(chunk: Chunk, days: ServiceDays, window: Window | None) -> Iterator[Any]:
    """Yields tables of one day each, and last of all their index."""
    index, tally, times_ms = [], Tally(), []
    for rows, read in read_chunk(chunk):
        tally += read
        if not len(rows):
            continue
        time_ms, inside = to_numpy(rows["time_ms"]), 0
        times_ms += [first := int(time_ms.min()), last := int(time_ms.max())]
        if not window or (days.day_of(first - TAIL_MS) <= window[1] and days.day_of(last + LEAD_MS) >= window[0]):
            for day, own_rows, table in days.split(rows, window):
                index.append((day, own_rows))
                inside += own_rows
                yield table
        tally.drop("outside the window", len(rows) - inside)
    yield index, tally, (min(times_ms), max(times_ms)) if times_ms else None


def _file(filing: Filing, day: date, part: int, parts: int, *tables: pa.Table) -> Iterator[Filed]:
    if parts > 1:
        tables = tuple(_share_of_vehicles(table, part, parts) for table in tables)
    begins_ms, ends_ms = bounds_ms = filing.days.bounds_ms(day)
    fixes, tally = clean(pa.concat_tables(tables), bounds_ms)
    fingerprint, node = fixes.fingerprint(), ray.get_runtime_context().get_node_id()
    key = batch_key(fingerprint, bounds_ms, filing.network)
    stored, shelf = filing.stored.get(key), filing.shelf
    if stored and isinstance(shelf, Store) and all(map(shelf.is_intact, stored.files.values())):
        yield Filed(stored, tally, batch_facts(shelf, stored)["match"], fingerprint, True, node)
        return
    matched = match_fixes(filing.matcher, fixes)
    own = (fixes.time_s >= begins_ms / 1000) & (fixes.time_s < ends_ms / 1000)
    facts = {
        "fixes": int(own.sum()),
        "matched": int((own & (matched.fix_pass >= 0)).sum()),
        "occupied": int((own & (fixes.state == OCCUPIED)).sum()),
        "fit": measure_fit(filing.matcher, fixes, matched).tolist(),
    }
    runs, passes = cut_runs(filing.network, fixes, matched, begins_ms / 1000, ends_ms / 1000)
    named, batch = NamedRuns(day, runs, fixes.vehicles, fixes.drivers or []), None
    if len(runs.state):
        batch = write_batch(shelf, filing.folder, key, named, passes, filing.cell_of_road, {"match": facts})
    yield Filed(batch, tally, facts, fingerprint, False, node)


def _trace(*tables: pa.Table) -> Iterator[Network]:
    from irl_dist.roads.infer import infer_network

    fixes, _ = clean(pa.concat_tables(tables))
    track = np.repeat(np.arange(len(fixes.vehicles)), np.diff(fixes.vehicle_start))
    yield infer_network(fixes.lon, fixes.lat, fixes.time_s, track)


def _share_of_vehicles(rows: pa.Table, part: int, parts: int) -> pa.Table:
    own = Labels.of(rows["vehicle"]).map(lambda name: zlib.crc32(name.encode()) % parts == part, np.bool_)
    return rows.take(to_arrow(np.flatnonzero(own)))
