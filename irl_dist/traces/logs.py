"""Planning how to read a log, and reading it chunk by chunk."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
import pyarrow as pa

from irl_dist.columns import as_numpy
from irl_dist.settings.logs import OPTIONAL_ROLES, LogSettings
from irl_dist.traces.clean import clean
from irl_dist.traces.reading import checks, survey
from irl_dist.traces.reading.cells import Block, Cells, FilePiece, batched, is_clutter, read_piece, split_file, spread
from irl_dist.traces.reading.files import LogFile, list_files
from irl_dist.traces.reading.header import FLAG_ROLES
from irl_dist.traces.reading.rows import Reading, convert, far_away, role_in, vehicle_of
from irl_dist.traces.tally import Tally

log = logging.getLogger(__name__)

CHUNK_BYTES = 32 << 20
FILE_COST_BYTES = 32 << 10  # Opening a file takes about as long as reading this much.
SAMPLE_BYTES = 3 << 20  # enough for the area, and read in a tenth of a second
SAMPLE_FILES, SAMPLE_WINDOWS = 48, 96
DOUBT_BATCHES = 24  # Some five million rows are read, at most, to settle what the samples leave open.
AREA_TAIL = 0.0005  # the share of fixes that may lie beyond each side of the area


@dataclass(frozen=True)
class Chunk:
    """A unit of work for any node."""

    pieces: tuple[FilePiece, ...]
    reading: Reading


@dataclass(frozen=True)
class LogPlan:
    chunks: list[Chunk]
    tally: Tally  # assumptions and skipped files; it counts no rows
    area: tuple[float, float, float, float]  # west, south, east, north of nearly all sampled fixes
    has_flag: bool


def plan_logs(source: str | os.PathLike[str], settings: LogSettings, *, needs_flag: bool = True) -> LogPlan:
    """List a log's files, and settle from samples how to read them.

    Without `needs_flag`, a log with no occupied column is all vacant, and times may count from any origin.
    """
    source, tally = os.fspath(source), Tally(flag_trusted=settings.trust_flag)
    files = list_files(source)
    if len(files) > 1:
        tally.skipped_files = {file.name: "not a log, by its name" for file in files if is_clutter(file)}
        files = [file for file in files if file.name not in tally.skipped_files]
    pieces = [piece for file in files for piece in split_file(file, settings, CHUNK_BYTES)]

    def more() -> Iterator[Cells]:
        return islice(_cells(pieces, settings, Tally()), DOUBT_BATCHES)

    sampling = Tally() + tally
    samples = _sample(files, settings, sampling) or list(islice(more(), 1))
    if not samples:
        checks.check_any_rows(source, sampling, 0)
    reading = Reading(
        settings,
        needs_flag,
        date_formats=survey.settle_dates(chain(samples, more()), len(samples), settings, tally),
        optional=tuple(role for role in OPTIONAL_ROLES if any(role_in(one.table, role) for one in samples)),
    )
    reading, area = _survey_rows(source, samples, reading, sampling, tally)
    survey.check_booked(samples)
    reading = survey.settle_flag(samples, more(), reading, tally)
    has_flag = any(role_in(cells.table, *FLAG_ROLES) for cells in samples)
    if not has_flag:
        tally.assumptions.add("With no occupied column, every fix is vacant. Training needs that column.")
    for assumption in sorted(tally.assumptions):
        log.info(assumption)
    return LogPlan([Chunk(group, reading) for group in _grouped(pieces)], tally, area, has_flag)


def read_chunk(chunk: Chunk) -> Iterator[tuple[pa.Table, Tally]]:
    """A chunk's rows, in tables of bounded size and one schema, each with its tally. A table may be empty."""
    unparsed = Tally()
    for cells in _cells(chunk.pieces, chunk.reading.settings, unparsed):
        yield convert(cells, chunk.reading)
    if unparsed != Tally():
        schema = chunk.reading.schema
        yield pa.Table.from_arrays([pa.nulls(0, kind) for kind in schema.types], schema.names), unparsed


def _cells(pieces: Sequence[FilePiece], settings: LogSettings, tally: Tally) -> Iterator[Cells]:
    return batched(chain.from_iterable(read_piece(piece, settings, tally) for piece in pieces), tally)


def _sample(files: list[LogFile], settings: LogSettings, tally: Tally) -> list[Cells]:
    chosen = spread([file for file in files if file.size] or files, SAMPLE_FILES)
    # Namesakes in other folders show whether one name is one cab.
    namesakes = [file for file in files if file.name.endswith("/" + chosen[0].name.rpartition("/")[2])]
    chosen = sorted({*chosen, *namesakes[:4]})
    blocks: list[Block] = []
    for file in chosen:
        budget, windows = SAMPLE_BYTES // len(chosen), max(2, SAMPLE_WINDOWS // len(chosen))
        pieces = [FilePiece(file)]
        if file.size > budget:
            pieces = split_file(file, settings, budget // windows, at_most=windows)
        for piece in pieces:
            blocks += islice(read_piece(piece, settings, tally, budget // len(pieces)), 1)
    return list(batched(blocks, tally))


def _survey_rows(
    source: str, samples: list[Cells], reading: Reading, sampling: Tally, tally: Tally
) -> tuple[Reading, tuple[float, float, float, float]]:
    """Check the sampled rows, and find the log's extent. The flag's sense does not matter yet."""
    trial = replace(reading, states={"blank": 0})
    converted = [convert(cells, trial) for cells in samples]
    largest = max(range(len(samples)), key=lambda at: len(samples[at].table))
    checks.check_readable(samples[largest], converted[largest][1], reading)
    rows = pa.concat_tables([table for table, _ in converted])
    sampling = sum((read for _, read in converted), sampling)
    checks.check_any_rows(source, sampling, len(rows))
    reading = checks.settle_extent(source, rows, reading, tally)

    lon, lat = as_numpy(rows["lon"]), as_numpy(rows["lat"])
    fixes, cleaning = clean(rows)
    named_by_file = [cells for cells in samples if not role_in(cells.table, "vehicle")]
    checks.check_vehicles(source, fixes, cleaning + Tally(vehicles=sampling.vehicles), bool(named_by_file))
    if named_by_file:
        file = named_by_file[0].files[0]
        tally.assumptions.add(f"With no vehicle column, {file.name} is the vehicle {vehicle_of(file)!r}, and so on.")
    if fixes.heading is not None and not checks.heading_follows_motion(fixes):
        tally.assumptions.add("The heading is ignored: it is not the direction of travel in degrees from north.")
        reading = replace(reading, optional=tuple(role for role in reading.optional if role != "heading"))
    assert reading.centre
    if not far_away(fixes.lon, fixes.lat, reading.centre).all():
        lon, lat = fixes.lon, fixes.lat
    points = np.stack([lon, lat])[:, ~far_away(lon, lat, reading.centre)]
    west, south = np.quantile(points, AREA_TAIL, axis=1, method="lower").tolist()
    east, north = np.quantile(points, 1 - AREA_TAIL, axis=1, method="higher").tolist()
    return reading, (west, south, east, north)


def _grouped(pieces: list[FilePiece]) -> Iterator[tuple[FilePiece, ...]]:
    group: list[FilePiece] = []
    size = 0
    for piece in pieces:
        cost = CHUNK_BYTES if piece.span else piece.file.size + FILE_COST_BYTES
        if group and size + cost > CHUNK_BYTES:
            yield tuple(group)
            group, size = [], 0
        group.append(piece)
        size += cost
    yield tuple(group)
