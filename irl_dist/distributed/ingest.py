"""Ingest, on the actors: read the logs, shuffle rows by service day, then clean, match and file each day."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import ray

from irl_dist.arrays import Ints
from irl_dist.columns import as_numpy, to_arrow
from irl_dist.distributed.pool import Pool
from irl_dist.fleet.activity import NamedRuns
from irl_dist.roads.network import Network
from irl_dist.store.days import Batch, DayFiles, batch_facts, batch_key, write_batch
from irl_dist.store.store import Store
from irl_dist.traces.clean import clean
from irl_dist.traces.days import LEAD_MS, TAIL_MS, ServiceDays
from irl_dist.traces.fixes import OCCUPIED
from irl_dist.traces.logs import Chunk, LogPlan, read_chunk
from irl_dist.traces.matching import Matcher, match_fixes
from irl_dist.traces.matching.quality import measure_fit
from irl_dist.traces.runs import cut_runs
from irl_dist.traces.tally import Tally
from irl_dist.traces.values import CodedText

BATCH_ROWS = 1_000_000  # A larger day is split by vehicle, which bounds an actor's memory.
TRACING_ROWS = 10_000_000  # More fixes than this add little to a network traced from them.

Window = tuple[date, date]
Span = tuple[int, int]  # the first and last time
Advance = Callable[[], None]


class Shuffled:
    """The logs' rows by service day. They stay in the object store; the driver holds only references."""

    def __init__(self, pool: Pool, plan: LogPlan, days: ServiceDays, window: Window | None, advance: Advance) -> None:
        self.pool, self.days = pool, days
        self._calls = {number: (chunk, days, window) for number, chunk in enumerate(plan.chunks)}
        chunks = pool.run(lambda: self._read(advance))
        self.tally = sum((chunk.tally for chunk in chunks), plan.tally)
        self.spans_ms = [chunk.span_ms for chunk in chunks]
        rows = sum((chunk.rows for chunk in chunks), Counter[date]())
        self.rows = dict(sorted(rows.items()))  # without the overlap; no day is empty

    def batches(self) -> list[tuple[date, int, int]]:
        """Each batch's day, its number within the day, and how many the day has."""
        return [
            (day, part, parts)
            for day, rows in self.rows.items()
            for parts in [-(-rows // BATCH_ROWS)]
            for part in range(parts)
        ]

    def tables(self) -> dict[date, list[Any]]:
        """Within a step of the pool. Rows are lost with the actors that read them, and are then read again."""
        if self._read_at != self.pool.starts:
            self._read(lambda: None)
        return self._tables

    def _read(self, advance: Advance) -> list["_Read"]:
        self._tables: dict[date, list[Any]] = defaultdict(list)
        self._read_at, chunks = self.pool.starts, {}
        for number, chunk in self.pool.each(_read, dict(self._calls)):
            chunks[number] = chunk
            advance()
        for number in self._calls:
            for day, table in chunks[number].tables:
                self._tables[day].append(table)
        return [chunks[number] for number in self._calls]


class _Read(NamedTuple):
    tables: list[tuple[date, Any]]
    rows: Counter[date]
    tally: Tally
    span_ms: Span | None  # in the window or not


class Filing(NamedTuple):
    """What matching any batch needs."""

    network: Network
    matcher: Matcher
    cell_of_road: Ints
    days: ServiceDays
    source: DayFiles
    folder: str
    stored: dict[str, Batch]  # by key


class Filed(NamedTuple):
    batch: Batch | None  # None if no run begins in it
    tally: Tally
    facts: dict[str, Any]  # "fixes", "matched" and "occupied" in the day, and the "fit" to the roads
    fingerprint: str
    reused: bool


def file_days(shuffled: Shuffled, filing: Filing, advance: Advance) -> list[Filed]:
    """Match every batch that is not stored already. This uses up the shuffled rows."""
    pool, batches = shuffled.pool, shuffled.batches()
    largest_first = sorted(batches, key=lambda batch: -shuffled.rows[batch[0]] / batch[2])  # Actors then end together.
    shared = pool.share(filing)
    filed: dict[tuple[date, int, int], Filed] = {}

    def step() -> None:
        tables = shuffled.tables()
        calls = {batch: (shared, *batch, *tables[batch[0]]) for batch in largest_first if batch not in filed}
        tables.clear()  # A day's rows then leave the object store with its last batch.
        for batch, one in pool.each(_file, calls):
            filed[batch] = one
            advance()

    pool.run(step)
    return [filed[batch] for batch in batches]


def trace_network(shuffled: Shuffled) -> Network:
    """A network built from the newest days' fixes."""
    newest = list(reversed(shuffled.rows))
    before = np.cumsum([0, *(shuffled.rows[day] for day in newest)])
    days = [day for day, rows in zip(newest, before, strict=False) if rows < TRACING_ROWS]

    def step() -> Network:
        tables = tuple(table for day in days for table in shuffled.tables()[day])
        ((_, network),) = shuffled.pool.each(_trace, {0: tables})
        return network

    return shuffled.pool.run(step)


def _read(chunk: Chunk, days: ServiceDays, window: Window | None) -> _Read:
    tables: list[tuple[date, Any]] = []
    own, tally, times_ms = Counter[date](), Tally(), []
    waiting: dict[date, list[pa.Table]] = defaultdict(list)

    def put() -> None:
        """A few large objects cost Ray less than many small ones."""
        tables.extend((day, ray.put(_packed(waiting.pop(day)))) for day in list(waiting))

    for rows, read in read_chunk(chunk):
        tally += read
        if not len(rows):
            continue
        time_ms, inside = as_numpy(rows["time_ms"]), 0
        times_ms += [first := int(time_ms.min()), last := int(time_ms.max())]
        if not window or (days.day_of(first - TAIL_MS) <= window[1] and days.day_of(last + LEAD_MS) >= window[0]):
            for day, own_rows, table in days.split(rows, window):
                waiting[day].append(table)
                own[day] += own_rows
                inside += own_rows
        tally.drop("outside the window", len(rows) - inside)
        if sum(len(table) for parts in waiting.values() for table in parts) >= BATCH_ROWS:
            put()
    put()
    return _Read(tables, own, tally, (min(times_ms), max(times_ms)) if times_ms else None)


def _file(filing: Filing, day: date, part: int, parts: int, *packed: pa.Buffer) -> Filed:
    tables = list(map(_unpacked, packed))
    if parts > 1:
        tables = [_share_of_vehicles(table, part, parts) for table in tables]
    begins_ms, ends_ms = bounds_ms = filing.days.bounds_ms(day)
    fixes, tally = clean(pa.concat_tables(tables), bounds_ms)
    fingerprint = fixes.fingerprint()
    key = batch_key(fingerprint, bounds_ms, filing.network)
    stored, source = filing.stored.get(key), filing.source
    if stored and isinstance(source, Store) and all(map(source.is_intact, stored.files.values())):
        return Filed(stored, tally, batch_facts(source, stored)["match"], fingerprint, reused=True)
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
        batch = write_batch(source, filing.folder, key, named, passes, filing.cell_of_road, {"match": facts})
    return Filed(batch, tally, facts, fingerprint, reused=False)


def _trace(*packed: pa.Buffer) -> Network:
    from irl_dist.roads.tracing.infer import infer_network

    fixes, _ = clean(pa.concat_tables(map(_unpacked, packed)))
    track = np.repeat(np.arange(len(fixes.vehicles)), np.diff(fixes.vehicle_start))
    return infer_network(fixes.lon, fixes.lat, fixes.time_s, track)


def _packed(tables: list[pa.Table]) -> pa.Buffer:
    """Ray's own way with tables is slow, and imports pandas."""
    with pa.ipc.new_stream(sink := pa.BufferOutputStream(), tables[0].schema) as stream:
        stream.write_table(pa.concat_tables(tables))
    return sink.getvalue()


def _unpacked(packed: pa.Buffer) -> pa.Table:
    return pa.ipc.open_stream(packed).read_all()


def _share_of_vehicles(rows: pa.Table, part: int, parts: int) -> pa.Table:
    own = CodedText.of(rows["vehicle"]).map(lambda name: zlib.crc32(name.encode()) % parts == part, np.bool_)
    return rows.take(to_arrow(np.flatnonzero(own)))
