"""Splitting a file into pieces that workers can read apart, and reading a piece block by block."""

import io
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from typing import IO, Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from irl_dist.csv_tables import MAX_LINE_CHARACTERS
from irl_dist.errors import InputError
from irl_dist.settings.logs import LogSettings
from irl_dist.traces.reading.containers import decompressed, is_compressed, is_parquet, is_zip, members
from irl_dist.traces.reading.files import CLUTTER, LogFile, damaged, is_clutter, open_file
from irl_dist.traces.reading.json_lines import find_json_layout, is_json
from irl_dist.traces.reading.layout import Layout, NoLogError, find_layout
from irl_dist.traces.reading.parquet import open_parquet, read_parquet
from irl_dist.traces.tally import Tally

T = TypeVar("T")

BLOCK_BYTES = 2 << 20  # parsed at once, within the processor's cache
HEAD_BYTES = 64 << 10  # searched for the layout: a hundred long lines
ROW_BYTES = 40  # a typical row, to turn a budget of bytes into rows of Parquet


class FilePiece(NamedTuple):
    """A whole file; or the lines that begin in a range of its bytes; or a range of its row groups."""

    file: LogFile
    span: range | None = None
    layout: Layout | None = None  # goes with a range of bytes


class Block(NamedTuple):
    """Whole lines of text, or cells of Parquet by role."""

    file: LogFile
    content: str | pa.Table
    layout: Layout

    @property
    def size_bytes(self) -> int:
        return len(self.content) * (1 if isinstance(self.content, str) else ROW_BYTES)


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
            groups = open_parquet(stream, file).num_row_groups
            step = max(1, groups * piece_bytes // file.size)
            starts = spread(range(0, groups, step), at_most)
            return [FilePiece(file, range(at, min(at + step, groups))) for at in starts] or [FilePiece(file)]
        if is_compressed(stream) or is_zip(stream) or "\n".encode(settings.encoding) != b"\n":
            return [FilePiece(file)]
        head = stream.read(HEAD_BYTES)
    try:
        layout = _text_layout(_decoded(io.BytesIO(head), settings).read().lstrip("\ufeff"), file, settings)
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

    def blocks(stream: io.BufferedReader, piece: FilePiece, may_be_zip: bool) -> Iterator[Block]:
        file = piece.file
        try:
            if may_be_zip and is_zip(stream):
                for member, content in members(stream, file):
                    if is_clutter(member):
                        tally.skipped_files[member.name] = CLUTTER
                    else:
                        yield from blocks(content, FilePiece(member), may_be_zip=False)
            elif is_parquet(stream):
                for table, layout in read_parquet(stream, file, piece.span, settings, block_bytes // ROW_BYTES):
                    yield Block(file, table, layout)
            else:
                yield from _text_blocks(stream, piece, settings, tally, block_bytes)
        except NoLogError as reason:
            tally.skipped_files[file.name] = str(reason)
        except (zipfile.BadZipFile, zlib.error) as error:
            raise damaged(file, error) from error

    with open_file(piece.file) as stream:
        yield from blocks(stream, piece, may_be_zip=True)


def _text_layout(head: str, file: LogFile, settings: LogSettings) -> Layout:
    return (find_json_layout if is_json(head) else find_layout)(head, file, settings)


def _decoded(stream: IO[bytes], settings: LogSettings) -> IO[str]:
    # A bad byte spoils only its own cell. Planning refuses a log in which many ids have one.
    return io.TextIOWrapper(stream, settings.encoding, errors="replace")


def _too_long(file: LogFile, part: str | bytes) -> InputError:
    return InputError(
        f"{file.path} has a line of over {MAX_LINE_CHARACTERS:,} characters, which holds {part[:40]!r}. "
        "Write one fix a line."
    )


def _lines_beginning_in(stream: io.BufferedReader, span: range, file: LogFile) -> IO[bytes]:
    def next_line_start(at: int) -> int:
        stream.seek(at - 1)
        if len(rest := stream.readline(MAX_LINE_CHARACTERS + 2)) > MAX_LINE_CHARACTERS + 1:
            raise _too_long(file, rest)
        return at - 1 + len(rest)

    start, stop = span.start and next_line_start(span.start), next_line_start(span.stop)
    stream.seek(start)
    return io.BufferedReader(_Limited(stream, max(stop - start, 0)))


class _Limited(io.RawIOBase):
    """The next bytes of a stream."""

    def __init__(self, stream: io.BufferedReader, size: int) -> None:
        self.stream, self.left = stream, size

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self.stream.readinto(memoryview(buffer)[: self.left])
        self.left -= size
        return size


def _text_blocks(
    stream: io.BufferedReader, piece: FilePiece, settings: LogSettings, tally: Tally, block_bytes: int
) -> Iterator[Block]:
    file, span, layout = piece
    text = _decoded(_lines_beginning_in(stream, span, file) if span else decompressed(stream, file, tally), settings)
    at_start = not span or span.start == 0
    try:
        while block := text.read(block_bytes) + text.readline(MAX_LINE_CHARACTERS + 1):
            if at_start:
                block = block.lstrip("\ufeff")
                layout = layout or _text_layout(block[:HEAD_BYTES], file, settings)
                block = "".join(block.split("\n", layout.skipped_lines)[layout.skipped_lines :])
                at_start = False
            assert layout
            at = 0
            while len(block) - at > MAX_LINE_CHARACTERS:
                if (end := block.rfind("\n", at, at + MAX_LINE_CHARACTERS + 1)) < 0:
                    raise _too_long(file, block[at:])
                at = end + 1
            if file.name in tally.skipped_files and not block.endswith("\n"):  # cut off, perhaps within a number
                block = block[: block.rfind("\n") + 1]
                tally.drop_malformed(file.name, 1)
            if block:
                yield Block(file, block, layout)
    except UnicodeError as error:
        raise InputError(f"{file.path} is not {settings.encoding}: {error}. Mend --encoding.") from error
    if layout is None:
        raise NoLogError("empty")
