"""Stored days: the runs of each service day, and the passes of its searches and trips, grouped by H3 cell."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from irl_dist.arrays import Bools, Ints
from irl_dist.columns import to_arrow, to_numpy
from irl_dist.fleet.activity import Activity, NamedRuns
from irl_dist.fleet.calendar import Calendar
from irl_dist.roads.network import Network
from irl_dist.roads.regions import road_cells
from irl_dist.store.store import Store, StoredFile
from irl_dist.traces.fixes import OCCUPIED, VACANT
from irl_dist.traces.runs import Passes, Runs

# Raise this when cleaning, matching or cutting runs gives other results, so that stored days are matched again.
MATCHING_REVISION = 2
CELL_RESOLUTION = 7  # of the grouping in files, whatever the regions' resolution
ROW_GROUP_PASSES = 1 << 15  # a few cells' worth, so that a region reads little beyond its own
KINDS = ("runs", "searches", "trips")
_WHOLE_NUMBERS = ("cell", "run", "step", "road", "turn")


class InMemory:
    """Stands in for a store where days are used once: a file is its own bytes."""

    def write_table(self, folder: str, name: str, table: pa.Table, **parquet_options: Any) -> Any:
        pq.write_table(table, sink := pa.BufferOutputStream(), **parquet_options)
        return sink.getvalue()

    def open_parquet(self, file: Any) -> pq.ParquetFile:
        return pq.ParquetFile(pa.BufferReader(file))


DayFiles = Store | InMemory


class Batch(NamedTuple):
    """One day's files, or those of some of its vehicles."""

    day: date
    key: str
    files: dict[str, StoredFile]  # by kind


def batch_key(fixes_fingerprint: str, bounds_ms: tuple[int, int], network: Network, trusts_flag: bool) -> str:
    """Batches with equal keys hold the same."""
    facts = [fixes_fingerprint, bounds_ms, network.fingerprint, trusts_flag, MATCHING_REVISION]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:24]


def file_cells(network: Network) -> Ints:
    """[roads]: the number of the cell under which each road's passes are filed."""
    cell = np.unique(road_cells(network, CELL_RESOLUTION), return_inverse=True)[1]
    return cell.astype(np.min_scalar_type(int(cell.max())))  # Small types sort by radix.


def write_batch(
    source: DayFiles,
    folder: str,
    key: str,
    named: NamedRuns,
    passes: Passes,
    cell_of_road: Ints,
    facts: dict[str, Any],
) -> Batch:
    name = f"days/{named.day}-{key}"
    runs = _to_table(named.runs._asdict()).replace_schema_metadata(
        {"facts": json.dumps({"vehicles": named.vehicles, "drivers": named.drivers, **facts})}
    )
    cells = cell_of_road.take(passes.road)

    def write_passes(kind: str, state: int) -> StoredFile:
        rows = np.flatnonzero(np.repeat(named.runs.state == state, named.runs.passes))
        rows = rows.take(np.argsort(cells.take(rows), kind="stable"))
        columns = {"cell": cells.take(rows).astype(np.int32)}
        columns |= {column: values.take(rows) for column, values in passes._asdict().items()}
        return source.write_table(
            folder,
            f"{name}-{kind}",
            _to_table(columns),
            row_group_size=ROW_GROUP_PASSES,
            compression="none",
            use_dictionary=False,
            column_encoding=dict.fromkeys(_WHOLE_NUMBERS, "DELTA_BINARY_PACKED"),
            write_statistics=["cell"],
        )

    with ThreadPoolExecutor(len(KINDS)) as writers:  # One file is encoded while another waits for the disk.
        files = [
            writers.submit(source.write_table, folder, f"{name}-runs", runs, compression="lz4", use_dictionary=False),
            writers.submit(write_passes, "searches", VACANT),
            writers.submit(write_passes, "trips", OCCUPIED),
        ]
    return Batch(named.day, key, {kind: file.result() for kind, file in zip(KINDS, files, strict=True)})


def is_intact(source: DayFiles, batch: Batch) -> bool:
    return isinstance(source, InMemory) or all(map(source.is_intact, batch.files.values()))


def batch_facts(source: DayFiles, batch: Batch) -> dict[str, Any]:
    return json.loads(source.open_parquet(batch.files["runs"]).schema_arrow.metadata[b"facts"])


def read_runs(source: DayFiles, batch: Batch) -> NamedRuns:
    """A column that is newer than the file is unknown, and so NaN."""
    table = source.open_parquet(batch.files["runs"]).read()
    facts = json.loads(table.schema.metadata[b"facts"])
    runs = Runs._make(
        to_numpy(table[name]) if name in table.column_names else np.full(len(table), np.nan, np.float32)
        for name in Runs._fields
    )
    return NamedRuns(batch.day, runs, facts["vehicles"], facts["drivers"])


def manifest_files(batches: Sequence[Batch]) -> dict[str, StoredFile]:
    return {f"days/{one.day}/{one.key}/{kind}": one.files[kind] for one in batches for kind in KINDS}


def listed_batches(files: dict[str, StoredFile]) -> list[Batch]:
    """The batches that a version's files name, in order."""
    stems = [name.removesuffix("/runs") for name in files if name.startswith("days/") and name.endswith("/runs")]
    return [
        Batch(
            date.fromisoformat(stem.split("/")[1]),
            stem.split("/")[2],
            {kind: files[f"{stem}/{kind}"] for kind in KINDS},
        )
        for stem in stems
    ]


@dataclass(frozen=True)
class Days:
    """Some batches, with their runs numbered through in order."""

    source: DayFiles
    batches: Sequence[Batch]

    def activity(self, calendar: Calendar) -> Activity:
        return Activity.of([read_runs(self.source, batch) for batch in self.batches], calendar)

    def passes(
        self, kind: str = "searches", roads: Bools | None = None, cell_of_road: Ints | None = None
    ) -> Iterator[Passes]:
        """Each batch's passes of "searches" or "trips". Given some roads and `file_cells`, it reads only theirs."""
        first_run = 0
        for batch in self.batches:
            file = self.source.open_parquet(batch.files[kind])
            groups = list(range(file.num_row_groups))
            if roads is not None and cell_of_road is not None:
                wanted = np.bincount(cell_of_road, roads) > 0
                spans = [file.metadata.row_group(group).column(0).statistics for group in groups]
                groups = [
                    group for group in groups if spans[group] and wanted[spans[group].min : spans[group].max + 1].any()
                ]
            table = file.read_row_groups(groups, columns=list(Passes._fields), use_threads=False)
            if len(table):
                passes = Passes(*map(to_numpy, table.columns))
                passes.run[:] += first_run
                if roads is not None:
                    own = np.flatnonzero(roads.take(passes.road))
                    passes = Passes._make(column.take(own) for column in passes)
                yield passes
            first_run += self.source.open_parquet(batch.files["runs"]).metadata.num_rows


def _to_table(columns: dict[str, Any]) -> pa.Table:
    arrays = [to_arrow(values) for values in columns.values()]
    # Parquet writes a column faster if it can hold no null.
    fields = [pa.field(name, array.type, nullable=False) for name, array in zip(columns, arrays, strict=True)]
    return pa.Table.from_arrays(arrays, schema=pa.schema(fields))
