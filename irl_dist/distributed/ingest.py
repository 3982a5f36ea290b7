"""Ingest's shuffle: actors read the logs, and hand each day's rows to those that match them.

Rows stay in the object store, and the driver holds only references. Nothing here imports Ray until there is work.
"""

import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from irl_dist.columns import to_arrow
from irl_dist.distributed.filing import Cut, Filed, Filing, file_batch
from irl_dist.roads.network import Network
from irl_dist.store.days import Batch
from irl_dist.store.forgotten import Forgotten
from irl_dist.traces.clean import clean
from irl_dist.traces.day_rows import DayRows, rows_by_day, summed
from irl_dist.traces.days import ServiceDays
from irl_dist.traces.logs import Chunk, read_chunk
from irl_dist.traces.tally import Tally
from irl_dist.traces.values import CodedText

if TYPE_CHECKING:
    from irl_dist.distributed.pool import Pool

BATCH_ROWS = 1_000_000  # A larger day is split by vehicle, which bounds an actor's memory.
TRACING_ROWS = 10_000_000  # More fixes than this add little to a network traced from them.

Advance = Callable[[], None]


class Contents(NamedTuple):
    """What a chunk of the logs holds, in any window or none."""

    days: dict[date, DayRows]
    tally: Tally


class Wanted(NamedTuple):
    """The days whose rows a reader hands on."""

    first: date = date.min
    last: date = date.max
    but: frozenset[date] = frozenset()

    def has(self, day: date) -> bool:
        return self.first <= day <= self.last and day not in self.but


class _Part(NamedTuple):
    """A batch to be matched: a day, or one of its shares of vehicles."""

    cut: Cut
    number: int


class Shuffle:
    """Reads a chunk only if its contents are unknown, or a day that it touches is to be matched."""

    def __init__(
        self,
        pool: Callable[[], "Pool"],
        chunks: Sequence[Chunk],
        known: dict[int, Contents],
        days: ServiceDays,
        forgotten: Forgotten,
    ) -> None:
        self.contents = dict(known)  # by the chunk's number
        self.chunks_read: set[int] = set()
        self._pool, self._chunks, self._days, self._forgotten = pool, chunks, days, forgotten
        self._held: dict[date, dict[int, list[Any]]] = defaultdict(dict)  # by day and chunk
        self._held_since = 0  # the pool's start: rows are lost with the actors that read them

    def survey(self, wanted: Wanted, advance: Advance) -> dict[date, DayRows]:
        """What the logs hold of every day."""
        if unknown := [number for number in range(len(self._chunks)) if number not in self.contents]:
            self._pool().run(lambda: self._read(dict.fromkeys(unknown, wanted), advance))
        self.rows = summed(one.days for one in self.contents.values())
        return self.rows

    def batch_count(self, day: date) -> int:
        return -(-self.rows[day].size // BATCH_ROWS)

    def file(self, cuts: list[Cut], filing: Filing, advance: Advance) -> dict[Cut, list[tuple[Filed, Batch | None]]]:
        """Match and store these days' batches. This uses up all rows that have been read."""
        pool, filed = self._pool(), {}
        shared = pool.share(filing)
        parts = [_Part(cut, number) for cut in cuts for number in range(self.batch_count(cut.day))]
        # The largest go first, so that the actors end together.
        by_size = sorted(parts, key=lambda part: -self.rows[part.cut.day].size / self.batch_count(part.cut.day))

        def step() -> None:
            due = [part for part in by_size if part not in filed]
            tables = self._tables({part.cut.day for part in due})
            self._held.clear()  # A batch's rows then leave the object store when it is done.
            shares = self._deal(tables)
            calls = {part: (shared, part.cut, *shares.pop((part.cut.day, part.number))) for part in due}
            for part, result in pool.each(_file, calls):
                filed[part] = result
                advance()

        pool.run(step)
        return {cut: [filed[part] for part in parts if part.cut == cut] for cut in cuts}

    def trace_network(self, days: Sequence[date]) -> Network:
        """A network built from the fixes of the newest of these days."""
        newest = sorted(days, reverse=True)
        before = np.cumsum([0, *(self.rows[day].size for day in newest)])
        chosen = [day for day, rows in zip(newest, before, strict=False) if rows < TRACING_ROWS]

        def step() -> Network:
            tables = tuple(table for of_day in self._tables(chosen).values() for table in of_day)
            ((_, network),) = self._pool().each(_trace, {0: tables})
            return network

        return self._pool().run(step)

    def _tables(self, days: Collection[date]) -> dict[date, list[Any]]:
        """Within a step of the pool, each day's rows, in the order of the chunks."""
        self._read({})
        missing = {
            number: Wanted(min(due), max(due), frozenset(one.days.keys() - due))
            for number, one in sorted(self.contents.items())
            if (due := {day for day in days if day in one.days and number not in self._held[day]})
        }
        self._read(missing)
        return {day: [table for _, tables in sorted(self._held[day].items()) for table in tables] for day in days}

    def _read(self, wanted: dict[int, Wanted], advance: Advance = lambda: None) -> None:
        pool = self._pool()
        if self._held_since != pool.starts:
            self._held.clear()
            self._held_since = pool.starts
        calls = {number: (self._chunks[number], self._days, own, self._forgotten) for number, own in wanted.items()}
        for number, (contents, tables) in pool.each(_read, calls):
            self.contents.setdefault(number, contents)
            self.chunks_read.add(number)
            for day, of_day in tables.items():
                self._held[day][number] = of_day
            advance()

    def _deal(self, tables: dict[date, list[Any]]) -> dict[tuple[date, int], list[Any]]:
        """Each batch's rows. A large day's are dealt out first, so that no call loads more than about a batch."""
        shares: dict[tuple[date, int], list[Any]] = defaultdict(list)
        calls: dict[tuple[date, int], tuple[Any, ...]] = {}
        for day in list(tables):
            count, own = self.batch_count(day), tables.pop(day)
            if count == 1:
                shares[day, 0] = own
            else:
                calls |= {(day, hand): (count, *own[hand::count]) for hand in range(min(count, len(own)))}
        for (day, _), dealt in self._pool().each(_deal, calls):
            for number, table in enumerate(dealt):
                shares[day, number].append(table)
        return shares


def _read(
    chunk: Chunk, days: ServiceDays, wanted: Wanted, forgotten: Forgotten
) -> tuple[Contents, dict[date, list[Any]]]:
    tables: dict[date, list[Any]] = defaultdict(list)
    waiting: dict[date, list[pa.Table]] = defaultdict(list)
    found, tally = [], Tally()

    def put() -> None:
        """A few large objects cost Ray less than many small ones."""
        for day in list(waiting):
            tables[day].append(_put(waiting.pop(day)))

    for read, counted in read_chunk(chunk):
        rows = forgotten.drop(read)
        tally += replace(counted, vehicles=set())  # A large fleet's names would be most of what the driver receives.
        tally.drop("forgotten", len(read) - len(rows))
        if not len(rows):
            continue
        found.append(rows_by_day(rows, days))
        if due := sorted(filter(wanted.has, found[-1])):
            for day, _, table in days.split(rows, (due[0], due[-1])):
                if day in due:
                    waiting[day].append(table)
        if sum(len(table) for parts in waiting.values() for table in parts) >= BATCH_ROWS:
            put()
    put()
    return Contents(summed(found), tally), dict(tables)


def _deal(count: int, *packed: pa.Buffer) -> list[Any]:
    """These rows in so many shares, each with all the rows of its vehicles."""
    shares: list[list[pa.Table]] = [[] for _ in range(count)]
    for rows in map(_unpacked, packed):
        share = CodedText.of(rows["vehicle"]).map(lambda name: zlib.crc32(name.encode()) % count, np.int32)
        rows = rows.combine_chunks()
        for number, tables in enumerate(shares):
            tables.append(rows.take(to_arrow(np.flatnonzero(share == number))))
    return list(map(_put, shares))


def _file(filing: Filing, cut: Cut, *packed: pa.Buffer) -> tuple[Filed, Batch | None]:
    return file_batch(filing, cut, pa.concat_tables(map(_unpacked, packed)))


def _trace(*packed: pa.Buffer) -> Network:
    from irl_dist.traces.traced_roads import trace_roads

    return trace_roads(clean(pa.concat_tables(map(_unpacked, packed)))[0])


def _put(tables: list[pa.Table]) -> Any:
    """Ray's own way with tables is slow, and imports pandas."""
    from irl_dist.distributed.pool import Pool

    with pa.ipc.new_stream(sink := pa.BufferOutputStream(), tables[0].schema) as stream:
        stream.write_table(pa.concat_tables(tables))
    return Pool.share(sink.getvalue())


def _unpacked(packed: pa.Buffer) -> pa.Table:
    return pa.ipc.open_stream(packed).read_all()
