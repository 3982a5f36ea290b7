"""Clean fixes of whole vehicles, on one machine and in bounded memory."""

import tempfile
import threading
from bisect import bisect_left, bisect_right
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, takewhile
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from irl_dist.arrays import Ints
from irl_dist.columns import to_arrow
from irl_dist.cores import usable_cores
from irl_dist.traces.clean import clean
from irl_dist.traces.fixes import Fixes
from irl_dist.traces.logs import LogPlan, read_chunk
from irl_dist.traces.tally import Tally
from irl_dist.traces.values import CodedText

T = TypeVar("T")

BATCH_ROWS = 500_000  # A vehicle with more is a batch of its own.
THREADS = min(usable_cores(), 4)  # Each holds a batch in memory, and more would wait for the interpreter.


class _Spill(NamedTuple):
    """A table on disk, sorted by vehicle."""

    path: Path
    vehicles: list[str]
    vehicle_start: Ints

    def rows(self, first: str, last: str) -> list[pa.Table]:
        start = self.vehicle_start[bisect_left(self.vehicles, first)]
        stop = self.vehicle_start[bisect_right(self.vehicles, last)]
        if start == stop:
            return []
        with pa.memory_map(str(self.path)) as source:
            return [pa.ipc.open_file(source).read_all().slice(start, stop - start)]


def vehicle_batches(plan: LogPlan) -> Iterator[tuple[Fixes, Tally]]:
    """Vehicles in sorted order. The tallies add up to the whole log's, and a batch may be empty."""
    return map_batches(plan, lambda fixes, tally: (fixes, tally), ahead=0)


def map_batches(plan: LogPlan, work: Callable[[Fixes, Tally], T], ahead: int = THREADS) -> Iterator[T]:
    """The result of `work` for each of the `vehicle_batches`, in order. Threads work on `ahead` further ones."""
    # A vehicle's rows may be anywhere in the log, so all of it passes through the disk.
    with tempfile.TemporaryDirectory(prefix="irl-dist-") as folder, ThreadPoolExecutor(THREADS) as pool:
        spills, read = _spill_log(plan, Path(folder), pool)

        def clean_and_work(first: str, last: str, earlier: Tally) -> T:
            fixes, cleaning = clean(pa.concat_tables([rows for one in spills for rows in one.rows(first, last)]))
            return work(fixes, earlier + cleaning)

        running = deque[Future[T]]()
        for number, (first, last) in enumerate(_ranges(spills)):
            running.append(pool.submit(clean_and_work, first, last, Tally() if number else read))
            if len(running) > ahead:
                yield running.popleft().result()
        yield from (future.result() for future in running)


def _spill_log(plan: LogPlan, folder: Path, pool: ThreadPoolExecutor) -> tuple[list[_Spill], Tally]:
    stopped = threading.Event()

    def spill_chunk(number: int) -> tuple[list[_Spill], Tally]:
        spills: list[_Spill] = []
        tally = Tally()
        for rows, read in takewhile(lambda _: not stopped.is_set(), read_chunk(plan.chunks[number])):
            tally += read
            if len(rows):
                spills.append(_spill(rows, folder / f"{number}-{len(spills)}"))
        return spills, tally

    try:
        spills, tallies = zip(*pool.map(spill_chunk, range(len(plan.chunks))), strict=True)
    finally:
        stopped.set()  # After an error or Ctrl-C, no thread reads a huge compressed file to its end.
    return list(chain.from_iterable(spills)), sum(tallies, plan.tally)


def _spill(rows: pa.Table, path: Path) -> _Spill:
    vehicles, codes = CodedText.of(rows["vehicle"]).select()
    if (codes[1:] < codes[:-1]).any():
        rows = rows.take(to_arrow(np.argsort(codes, kind="stable")))
    with pa.ipc.new_file(str(path), rows.schema) as writer:
        writer.write_table(rows)
    return _Spill(path, vehicles, np.append(0, np.bincount(codes).cumsum()))


def _ranges(spills: list[_Spill]) -> Iterator[tuple[str, str]]:
    """The first and last vehicle of each batch."""
    sizes = Counter[str]()
    for spill in spills:
        sizes.update(dict(zip(spill.vehicles, np.diff(spill.vehicle_start).tolist(), strict=True)))
    vehicles = sorted(sizes)
    first, rows = 0, 0
    for last, vehicle in enumerate(vehicles):
        rows += sizes[vehicle]
        if rows >= BATCH_ROWS or last == len(vehicles) - 1:
            yield vehicles[first], vehicle
            first, rows = last + 1, 0
