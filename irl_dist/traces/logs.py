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
from irl_dist.traces.fixes import VACANT
from irl_dist.traces.reading import checks, survey
from irl_dist.traces.reading.cells import Cells, batched
from irl_dist.traces.reading.dates import check_files_agree, settle_dates
from irl_dist.traces.reading.digits import check_numbers_count_time
from irl_dist.traces.reading.files import CLUTTER, LogFile, is_clutter, list_files
from irl_dist.traces.reading.flags import BLANK, PLAIN_STATES
from irl_dist.traces.reading.header import FLAG_ROLES
from irl_dist.traces.reading.paths import common_names, vehicle_of
from irl_dist.traces.reading.pieces import Block, FilePiece, read_piece, split_file
from irl_dist.traces.reading.row_times import times_of, zone_of
from irl_dist.traces.reading.rows import convert
from irl_dist.traces.reading.samples import file_heads, long_stretches, sample_blocks, with_members
from irl_dist.traces.reading.settled import Reading
from irl_dist.traces.reading.strays import far_away
from irl_dist.traces.reading.times import RIVAL_DATES
from irl_dist.traces.reading.vehicles import check_no_column_names_vehicles
from irl_dist.traces.reading.zones import stated_zone
from irl_dist.traces.tally import Tally

log = logging.getLogger(__name__)

CHUNK_BYTES = 32 << 20  # a tenth of a second of work, beside which handing it to a worker costs little
FILE_COST_BYTES = 32 << 10  # Opening a file takes about as long as reading this much.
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
    has_zone: bool = True  # Otherwise times are clock readings, counted as if they were UTC.


def plan_logs(
    source: str | os.PathLike[str], settings: LogSettings, *, needs_flag: bool = True, needs_zone: bool = True
) -> LogPlan:
    """List a log's files, and settle from samples how to read them.

    Parameters
    ----------
    source : path
        A file, a folder, a glob or an s3:// prefix.
    settings : LogSettings
        What the user has said about the log.
    needs_flag : bool
        If false, a log with no occupied column is all vacant, and a track's times may count from its start.
    needs_zone : bool
        If false, local times need no zone.

    Returns
    -------
    LogPlan
        Its chunks can be read in any order, on any node.
    """
    source, tally = os.fspath(source), Tally(flag_trusted=settings.trust_flag)
    files = list_files(source)
    if len(files) > 1:
        tally.skipped_files = {file.name: CLUTTER for file in files if is_clutter(file)}
        files = [file for file in files if file.name not in tally.skipped_files]
    groups = list(_grouped([piece for file in files for piece in split_file(file, settings, CHUNK_BYTES)]))

    def evidence() -> Iterator[Cells]:
        return long_stretches(groups, settings)

    sampling = Tally() + tally
    blocks = sample_blocks(files, settings, sampling) if files else []
    samples = list(batched(blocks, sampling)) or list(islice(_cells(list(chain(*groups)), settings, Tally()), 1))
    if not samples:
        checks.check_any_rows(source, sampling, 0)
    optional = tuple(role for role in OPTIONAL_ROLES if any(cells.role_among(role) for cells in samples))
    reading = Reading(settings, needs_flag, optional=optional)
    reading = _settle_times(files, samples, evidence(), reading, needs_zone, tally)
    reading = survey.settle_stale(samples, reading, tally)
    reading = _settle_vehicles(files, blocks, reading, tally)
    reading, area = _survey_rows(source, samples, reading, sampling, tally)
    checks.check_fares(samples)
    survey.check_booked(samples)
    reading = survey.settle_flag(samples, evidence, reading, tally)
    has_flag = any(cells.role_among(*FLAG_ROLES) for cells in samples)
    if not has_flag:
        tally.assumptions.add("With no occupied column, every fix is vacant. Training needs that column.")
    for assumption in sorted(tally.assumptions):
        log.info(assumption)
    return LogPlan([Chunk(group, reading) for group in groups], tally, area, has_flag, not reading.zoneless)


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


def _settle_times(
    files: list[LogFile], samples: list[Cells], more: Iterator[Cells], reading: Reading, needs_zone: bool, tally: Tally
) -> Reading:
    settings = reading.settings
    for cells in samples:
        check_numbers_count_time(cells, settings)
    formats = settle_dates(chain(samples, file_heads(files, settings), more), len(samples), settings, tally)
    if formats[0] in RIVAL_DATES and len(files) > 1:
        check_files_agree(chain(samples, file_heads(files, settings)), formats[0], bool(settings.time_format))
    reading = replace(reading, date_formats=formats)
    for cells in samples:
        is_stated = stated_zone(cells.time_name, settings.timezone)
        if (is_stated or not needs_zone) and times_of(cells, reading).local.mean() > 0.5:
            if not (zone := zone_of(cells, reading)):
                tally.assumptions.add("With no --timezone, times are kept as the clock showed them, in no zone.")
                return replace(reading, zoneless=True)
            if is_stated:
                tally.assumptions.add(f"The times under {cells.time_name!r} are read in {zone}.")
    return reading


def _settle_vehicles(files: list[LogFile], blocks: list[Block], reading: Reading, tally: Tally) -> Reading:
    """Where no column names the vehicle, paths do."""
    block = next((block for block in blocks if "vehicle" not in block.layout.positions), None)
    if block is None:
        return reading
    reading = replace(reading, common_names=common_names(with_members(files), block.file))
    if not reading.settings.columns:
        container = next(file for file in files if f"{block.file.path}/".startswith(f"{file.path}/"))
        check_no_column_names_vehicles(
            block,
            replace(reading, needs_flag=False),
            len({vehicle_of(one.file, reading.common_names) for one in blocks}) == 1,
            lambda settings: list(batched(sample_blocks([container], settings, Tally()), Tally())),
        )
    vehicle = vehicle_of(block.file, reading.common_names)
    tally.assumptions.add(f"With no vehicle column, {block.file.name} is the vehicle {vehicle!r}, and so on.")
    return reading


def _survey_rows(
    source: str, samples: list[Cells], reading: Reading, sampling: Tally, tally: Tally
) -> tuple[Reading, tuple[float, float, float, float]]:
    """Check the sampled rows, and find the log's extent. The flag's sense does not matter yet."""
    trial = replace(reading, states={role: PLAIN_STATES[role] | {BLANK: VACANT} for role in FLAG_ROLES})
    converted = [convert(cells, trial) for cells in samples]
    largest = max(range(len(samples)), key=lambda at: len(samples[at].table))
    checks.check_readable(samples[largest], converted[largest][1], reading)
    rows = pa.concat_tables([table for table, _ in converted])
    sampling = sum((read for _, read in converted), sampling)
    checks.check_any_rows(source, sampling, len(rows))
    reading = checks.settle_extent(source, rows, reading, tally)

    lon, lat = as_numpy(rows["lon"]), as_numpy(rows["lat"])
    fixes, cleaning = clean(rows.drop_columns("file"))  # Windows of files cannot show which are copies.
    named_by_file = not all(cells.role_among("vehicle") for cells in samples)
    checks.check_vehicles(source, fixes, cleaning + Tally(vehicles=sampling.vehicles), named_by_file)
    unit = 1 if fixes.heading is None else checks.heading_unit_degrees(fixes)
    if unit and unit > 1:
        tally.assumptions.add(f"The heading is read in units of {unit} degrees, in which it follows the motion.")
        reading = replace(reading, heading_unit_degrees=unit)
    elif not unit:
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
