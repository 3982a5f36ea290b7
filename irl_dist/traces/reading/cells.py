"""From a piece of a file to tables of unconverted cells, one column per role."""

import io
import lzma
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby, islice, pairwise
from typing import IO, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
from pyarrow import csv

from irl_dist.arrays import Ints
from irl_dist.errors import InputError
from irl_dist.settings.logs import LogSettings
from irl_dist.traces.reading.files import LogFile, decompressed, is_parquet, open_file
from irl_dist.traces.reading.header import is_header
from irl_dist.traces.reading.layout import (
    Layout,
    NoLogError,
    find_layout,
    given_positions,
    named_positions,
    unknown_columns,
)
from irl_dist.traces.tally import Tally

T = TypeVar("T")

BLOCK_BYTES = 2 << 20  # parsed at once
SMALL_BLOCK_BYTES, SMALL_BLOCKS = 64 << 10, 32  # A call of the parser costs as much as 2,000 rows, so these share one.
HEAD_BYTES = 64 << 10  # searched for the layout
MAX_LINE = 1 << 20  # characters
BATCH_ROWS = 250_000  # Small files are converted together, to spread the fixed cost of each Arrow call.
ROW_BYTES = 40  # a typical row, to turn a budget of bytes into rows of Parquet
MALFORMED = "cut-off or malformed line"
_NOT_LOGS = re.compile(r"(^|/)(\.|__MACOSX/|_(common_)?metadata$|(readme|licen[cs]e)[^/]*$)", re.IGNORECASE)
_ODD_QUOTES = re.compile(r'^[^"\n]*"(?:[^"\n]*"[^"\n]*")*[^"\n]*$', re.MULTILINE)


class FilePiece(NamedTuple):
    """A whole file; or the lines that begin in a range of its bytes; or a range of its row groups."""

    file: LogFile
    span: range | None = None
    layout: Layout | None = None  # goes with a range of bytes


class Block(NamedTuple):
    """Whole lines of text with their layout, or cells of Parquet."""

    file: LogFile
    content: str | pa.Table
    layout: Layout | None = None


class Cells(NamedTuple):
    table: pa.Table
    files: list[LogFile]
    file: Ints  # each row's position in `files`


def is_clutter(file: LogFile) -> bool:
    return bool(_NOT_LOGS.search(file.name))


def spread(items: Sequence[T], count: int | None) -> list[T]:
    """At most `count` items, evenly from the first to the last."""
    positions = np.linspace(0, len(items) - 1, min(count or len(items), len(items)))
    return [items[at] for at in positions.round().astype(int)]


def split_file(file: LogFile, settings: LogSettings, piece_bytes: int, at_most: int | None = None) -> list[FilePiece]:
    """Pieces of about this size, where the format allows a reader to begin in the middle."""
    if file.size <= piece_bytes:
        return [FilePiece(file)]
    with open_file(file) as stream:
        if is_parquet(stream):
            groups = _open_parquet(stream, file).num_row_groups
            step = max(1, groups * piece_bytes // file.size)
            starts = spread(range(0, groups, step), at_most)
            return [FilePiece(file, range(at, min(at + step, groups))) for at in starts] or [FilePiece(file)]
        if decompressed(stream) is not stream or "\n".encode(settings.encoding) != b"\n":
            return [FilePiece(file)]
        head = stream.read(HEAD_BYTES)
    try:
        layout = find_layout(_decoded(io.BytesIO(head), settings).read().lstrip("\ufeff"), file, settings)
    except NoLogError:
        return [FilePiece(file)]
    if b"\n" not in head:
        return [FilePiece(file)]
    starts = spread(range(0, file.size, piece_bytes), at_most)
    return [FilePiece(file, range(at, at + piece_bytes), layout) for at in starts]


def read_piece(
    piece: FilePiece, settings: LogSettings, tally: Tally, block_bytes: int = BLOCK_BYTES
) -> Iterator[Block]:
    """A piece, block by block. A file that is no log is added to the tally."""
    with open_file(piece.file) as stream:
        try:
            if is_parquet(stream):
                yield from _parquet_blocks(stream, piece, settings, block_bytes // ROW_BYTES)
            else:
                yield from _text_blocks(stream, piece, settings, tally, block_bytes)
        except NoLogError as reason:
            tally.skipped_files[piece.file.name] = str(reason)


def batched(blocks: Iterable[Block], tally: Tally) -> Iterator[Cells]:
    """The cells of runs of blocks that have the same columns. Malformed lines are added to the tally."""
    run: list[tuple[pa.Table, LogFile]] = []
    rows = 0
    for table, file in _tables(blocks, tally):
        if not len(table):
            continue
        if run and (rows + len(table) > BATCH_ROWS or table.schema != run[0][0].schema):
            yield _joined(run)
            run, rows = [], 0
        run.append((table, file))
        rows += len(table)
    if run:
        yield _joined(run)


def _tables(blocks: Iterable[Block], tally: Tally) -> Iterator[tuple[pa.Table, LogFile]]:
    for layout, run in groupby(blocks, lambda block: len(block.content) < SMALL_BLOCK_BYTES and block.layout):
        while group := list(islice(run, SMALL_BLOCKS if layout else 1)):
            tables = _parse_together(group) or [_parse(block, tally) for block in group]
            yield from zip(tables, (block.file for block in group), strict=True)


def _parse_together(blocks: list[Block]) -> list[pa.Table] | None:
    """Each block's cells, if every line gives a row. Otherwise the rows cannot be traced to their files."""
    if len(blocks) == 1:
        return None
    texts = [block.content.rstrip("\n") for block in blocks]
    starts = list(accumulate((text.count("\n") + 1 for text in texts), initial=0))
    table = _parse(blocks[0]._replace(content="\n".join(texts)), Tally())
    return [table.slice(start, stop - start) for start, stop in pairwise(starts)] if len(table) == starts[-1] else None


def _joined(run: list[tuple[pa.Table, LogFile]]) -> Cells:
    tables, files = zip(*run, strict=True)
    file = np.repeat(np.arange(len(run), dtype=np.int32), [len(table) for table in tables])
    return Cells(pa.concat_tables(tables), list(files), file)


def _open_parquet(stream: IO[bytes], file: LogFile) -> "pa.parquet.ParquetFile":
    from pyarrow import parquet

    try:
        return parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
    except (pa.ArrowException, OSError) as error:
        raise _damaged(file, error) from error


def _damaged(file: LogFile, error: Exception) -> InputError:
    return InputError(f"{file.path} is damaged: {str(error).rstrip('.')}. Replace it or move it away.")


def _parquet_blocks(stream: IO[bytes], piece: FilePiece, settings: LogSettings, rows: int) -> Iterator[Block]:
    reader = _open_parquet(stream, piece.file)
    names = [name for name in reader.schema_arrow.names if not name.startswith("__index_level_")]
    if settings.columns and len(settings.columns) == len(names):
        positions = given_positions(settings)
    elif not settings.columns and is_header(tuple(names)):
        positions = named_positions(names, piece.file)
    elif "geometry" in names:
        raise NoLogError("a map, with no columns for longitude and latitude")
    else:
        raise unknown_columns(piece.file, settings, ",".join(names))
    wanted = [names[at] for at in positions.values()]
    for name in wanted:
        if names.count(name) > 1:
            raise InputError(f"In {piece.file.path}, several columns are named {name!r}. Rename all but one.")
    try:
        for batch in reader.iter_batches(max(rows, 1), piece.span, wanted, use_threads=False):
            columns = [_plain_column(batch, name, piece.file) for name in wanted]
            yield Block(piece.file, pa.Table.from_arrays(columns, list(positions)))
    except (pa.ArrowException, OSError) as error:
        raise _damaged(piece.file, error) from error


def _plain_column(batch: pa.RecordBatch, name: str, file: LogFile) -> pa.Array:
    """A column as numbers, times or ordinary text."""
    column = batch[name]
    if pa.types.is_primitive(column.type) or pa.types.is_decimal(column.type) or pa.types.is_dictionary(column.type):
        return column
    try:
        return column.cast(pa.string())
    except pa.ArrowException as error:
        raise InputError(
            f"In {file.path}, {name!r} holds {column.type}. Save it as numbers or UTF-8 text, or give --columns."
        ) from error


class _UntilCut(io.RawIOBase):
    """What a compressed stream holds, up to where it was cut off."""

    def __init__(self, stream: IO[bytes], file: LogFile, tally: Tally) -> None:
        self.stream, self.file, self.tally = stream, file, tally

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        try:
            return self.stream.readinto1(buffer)  # type: ignore[attr-defined]
        except EOFError:
            self.tally.skipped_files[self.file.name] = "cut off; read up to the cut"
            return 0
        except (OSError, zlib.error, lzma.LZMAError) as error:
            raise _damaged(self.file, error) from error


def _decoded(stream: IO[bytes], settings: LogSettings) -> IO[str]:
    # A bad byte spoils only its own cell. Planning refuses a log in which many ids have one.
    return io.TextIOWrapper(stream, settings.encoding, errors="replace")


def _lines_beginning_in(stream: IO[bytes], span: range) -> IO[bytes]:
    start, stop = (_next_line_start(stream, at) for at in (span.start, span.stop))
    stream.seek(start)
    return io.BytesIO(stream.read(max(stop - start, 0)))


def _next_line_start(stream: IO[bytes], at: int) -> int:
    stream.seek(max(at - 1, 0))
    return at - 1 + len(stream.readline(MAX_LINE)) if at else 0


def _text_blocks(
    stream: io.BufferedReader, piece: FilePiece, settings: LogSettings, tally: Tally, block_bytes: int
) -> Iterator[Block]:
    content = _lines_beginning_in(stream, piece.span) if piece.span else decompressed(stream)
    if not piece.span and content is not stream:
        content = io.BufferedReader(_UntilCut(content, piece.file, tally))
    layout, at_start = piece.layout, not piece.span or piece.span.start == 0
    text = _decoded(content, settings)
    try:
        while block := text.read(block_bytes) + text.readline(MAX_LINE):
            if at_start:
                block = block.lstrip("\ufeff")
                layout = layout or find_layout(block[:HEAD_BYTES], piece.file, settings)
                block = "".join(block.split("\n", layout.skipped_lines)[layout.skipped_lines :])
                at_start = False
            assert layout
            if block:
                yield Block(piece.file, block, layout)
    except UnicodeError as error:
        raise InputError(f"{piece.file.path} is not {settings.encoding}: {error}. Mend --encoding.") from error
    if layout is None:
        raise NoLogError("empty")


def _parse(block: Block, tally: Tally) -> pa.Table:
    file, lines, layout = block
    if layout is None:
        return block.content
    for at in range(0, len(lines) - MAX_LINE + 1, MAX_LINE):
        if lines.find("\n", at, at + MAX_LINE) < 0:
            raise InputError(
                f"{file.path} has a line of over {MAX_LINE:,} characters, "
                f"which holds {lines[at : at + 40]!r}. Write one fix a line."
            )
    bad_lines = 0
    if '"' in lines and lines.count('"') % 2:  # A quote left open would swallow the lines after it.
        lines, bad_lines = _ODD_QUOTES.subn("", lines)
    names = [str(at) for at in range(layout.width)]
    wanted = [names[at] for at in layout.positions.values()]

    def parsed(text: str, on_bad_row: object) -> pa.Table:
        data = text.encode()
        return csv.read_csv(
            pa.BufferReader(data or b"\n"),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            csv.ParseOptions(delimiter=layout.separator, invalid_row_handler=on_bad_row),
            csv.ConvertOptions(
                column_types=dict.fromkeys(wanted, pa.string()), include_columns=wanted, check_utf8=False
            ),
        ).rename_columns(list(layout.positions))

    def count(row: csv.InvalidRow) -> str:
        nonlocal bad_lines
        if row.text.strip(" \t\x1a" + layout.separator):
            bad_lines += row.text.strip().count("\n") + 1
        return "skip"

    try:
        table = parsed(lines, None if layout.separator == " " else count)
    except pa.ArrowInvalid:  # Columns aligned with runs of spaces.
        table = parsed(re.sub(r"(?m)^ | $", "", re.sub(r"[ \t]{2,}|\t", " ", lines)), count)
    if bad_lines:
        tally.rows_read += bad_lines
        tally.drop(MALFORMED, bad_lines)
        tally.damaged_files[file.name] += bad_lines
    return table
