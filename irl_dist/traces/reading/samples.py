"""Parts of a log that stand for the whole, for settling how to read it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

from irl_dist.settings.logs import LogSettings
from irl_dist.traces.reading.cells import Cells, batched
from irl_dist.traces.reading.containers import is_zip, members
from irl_dist.traces.reading.files import LogFile, open_file
from irl_dist.traces.reading.layout import NoLogError
from irl_dist.traces.reading.pieces import ROW_BYTES, Block, FilePiece, read_piece, split_file, spread
from irl_dist.traces.tally import Tally

SAMPLE_BYTES = 3 << 20  # enough for the area, and read in a tenth of a second
SAMPLE_FILES, SAMPLE_WINDOWS, NAMESAKES = 48, 96, 4
HEAD_FILES, FILE_HEAD_BYTES = 1000, 16 << 10  # a file a day for years, and some hundred rows of each
# Some five million rows, from so many places that a few bad days or cabs are outvoted.
EVIDENCE_BYTES, EVIDENCE_PLACES = 200 << 20, 12


def sample_blocks(files: Sequence[LogFile], settings: LogSettings, tally: Tally) -> list[Block]:
    """Short windows, spread over the files and within them."""
    chosen = spread([file for file in files if file.size] or files, SAMPLE_FILES)
    # Namesakes in other folders show whether one name is one cab.
    namesakes = [file for file in files if file.name.endswith("/" + chosen[0].name.rpartition("/")[2])]
    chosen = sorted({*chosen, *namesakes[:NAMESAKES]})
    blocks: list[Block] = []
    for file in chosen:
        budget, windows = SAMPLE_BYTES // len(chosen), max(2, SAMPLE_WINDOWS // len(chosen))
        pieces = [FilePiece(file)]
        if file.size > budget:
            pieces = split_file(file, settings, budget // windows, at_most=windows)
        for piece in pieces:
            blocks += _up_to(read_piece(piece, settings, tally, budget // len(pieces)), budget // len(pieces))
    return blocks


def file_heads(files: Sequence[LogFile], settings: LogSettings) -> Iterator[Cells]:
    """The first rows of nearly every file."""
    heads = (read_piece(FilePiece(file), settings, Tally(), FILE_HEAD_BYTES) for file in spread(files, HEAD_FILES))
    return batched(chain.from_iterable(islice(blocks, 1) for blocks in heads), Tally())


def long_stretches(groups: Sequence[Sequence[FilePiece]], settings: LogSettings) -> Iterator[Cells]:
    """Enough of several groups of pieces to show what cabs do over minutes and hours."""
    chosen = spread(groups, EVIDENCE_PLACES)
    for group in chosen:
        blocks = chain.from_iterable(read_piece(piece, settings, Tally()) for piece in group)
        yield from batched(_up_to(blocks, EVIDENCE_BYTES // len(chosen)), Tally())


def with_members(files: Sequence[LogFile]) -> list[LogFile]:
    """The files, with those in a zip archive in its place."""
    found = [file for file in files if not file.name.lower().endswith(".zip")]
    for file in sorted(set(files) - set(found)):
        with open_file(file) as stream, suppress(NoLogError):
            found += [member for member, _ in members(stream, file)] if is_zip(stream) else [file]
    return found


def _up_to(blocks: Iterable[Block], size_bytes: int) -> Iterator[Block]:
    for block in blocks:
        yield block
        if (size_bytes := size_bytes - block.size_bytes - ROW_BYTES) <= 0:
            return
