"""Clean fixes of whole vehicles, on one machine and in bounded memory."""

import tempfile
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from irl_dist.arrays import Ints
from irl_dist.roads.columns import to_arrow
from irl_dist.traces.clean import clean
from irl_dist.traces.fixes import Fixes
from irl_dist.traces.logs import LogPlan, read_chunk
from irl_dist.traces.reading.columns import Labels
from irl_dist.traces.tally import Tally

BATCH_ROWS = 500_000  # A vehicle with more is a batch of its own.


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
    tally = plan.tally
    sizes = Counter[str]()
    spills: list[_Spill] = []
    # A vehicle's rows may be anywhere in the log, so all of it passes through the disk.
    with tempfile.TemporaryDirectory(prefix="irl-dist-") as folder:
        for chunk in plan.chunks:
            for rows, read in read_chunk(chunk):
                tally += read
                if len(rows):
                    spills.append(spill := _spill(rows, Path(folder, str(len(spills)))))
                    sizes.update(dict(zip(spill.vehicles, np.diff(spill.vehicle_start).tolist(), strict=True)))
        for first, last in _ranges(sizes):
            fixes, cleaning = clean(pa.concat_tables([rows for one in spills for rows in one.rows(first, last)]))
            yield fixes, tally + cleaning
            tally = Tally()


def _spill(rows: pa.Table, path: Path) -> _Spill:
    vehicles, codes = Labels.of(rows["vehicle"]).select()
    if (codes[1:] < codes[:-1]).any():
        rows = rows.take(to_arrow(np.argsort(codes, kind="stable")))
    with pa.ipc.new_file(str(path), rows.schema) as writer:
        writer.write_table(rows)
    return _Spill(path, vehicles, np.append(0, np.bincount(codes).cumsum()))


def _ranges(sizes: Counter[str]) -> Iterator[tuple[str, str]]:
    """The first and last vehicle of each batch."""
    vehicles = sorted(sizes)
    first, rows = 0, 0
    for last, vehicle in enumerate(vehicles):
        rows += sizes[vehicle]
        if rows >= BATCH_ROWS or last == len(vehicles) - 1:
            yield vehicles[first], vehicle
            first, rows = last + 1, 0
