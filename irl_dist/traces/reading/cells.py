"""From blocks to tables of unconverted cells, one column per role, each of a size that is quick to convert."""

from collections.abc import Iterable, Iterator
from itertools import accumulate, groupby, islice, pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from irl_dist.arrays import Ints
from irl_dist.traces.reading.delimited import parse_delimited
from irl_dist.traces.reading.files import LogFile
from irl_dist.traces.reading.json_lines import parse_json
from irl_dist.traces.reading.pieces import Block
from irl_dist.traces.tally import Tally

SMALL_BLOCK_BYTES, SMALL_BLOCKS = 64 << 10, 32  # A call of the parser costs as much as 2,000 rows, so these share one.
BATCH_ROWS = 250_000  # Small files are converted together, to spread the fixed cost of each Arrow call.


class Cells(NamedTuple):
    table: pa.Table
    files: list[LogFile]
    file: Ints  # each row's position in `files`
    time_name: str = ""  # in the header

    def role_among(self, *roles: str) -> str | None:
        return next((role for role in roles if role in self.table.column_names), None)

    def holds(self, row: int, *roles: str) -> str:
        """A row's file and values, to begin a message."""
        values = " and ".join(repr(str(self.table[role][row])[:60]) for role in roles)
        return f"{self.files[self.file[row]].path} holds {values}"


def batched(blocks: Iterable[Block], tally: Tally) -> Iterator[Cells]:
    """The cells of runs of blocks that have the same columns. Malformed lines are added to the tally."""
    run: list[tuple[pa.Table, LogFile]] = []
    rows, time_name = 0, ""
    for table, (file, _, layout) in _tables(blocks, tally):
        if not len(table):
            continue
        if run and (
            rows + len(table) > BATCH_ROWS or (table.schema, layout.time_name) != (run[0][0].schema, time_name)
        ):
            yield _joined(run, time_name)
            run, rows = [], 0
        run.append((table, file))
        rows, time_name = rows + len(table), layout.time_name
    if run:
        yield _joined(run, time_name)


def _tables(blocks: Iterable[Block], tally: Tally) -> Iterator[tuple[pa.Table, Block]]:
    def is_small_text(block: Block) -> bool:
        return isinstance(block.content, str) and len(block.content) < SMALL_BLOCK_BYTES

    for layout, run in groupby(blocks, lambda block: is_small_text(block) and block.layout):
        while group := list(islice(run, SMALL_BLOCKS if layout else 1)):
            yield from zip(_parse_together(group) or [_parse(block, tally) for block in group], group, strict=True)


def _parse_together(blocks: list[Block]) -> list[pa.Table] | None:
    """Each block's cells, if every line gives a row. Otherwise the rows cannot be traced to their files."""
    if len(blocks) == 1:
        return None
    texts = [block.content.rstrip("\n") for block in blocks]
    starts = list(accumulate((text.count("\n") + 1 for text in texts), initial=0))
    table = _parse(blocks[0]._replace(content="\n".join(texts)), Tally())
    return [table.slice(start, stop - start) for start, stop in pairwise(starts)] if len(table) == starts[-1] else None


def _parse(block: Block, tally: Tally) -> pa.Table:
    file, content, layout = block
    if not isinstance(content, str):
        return content
    table, bad_lines = (parse_delimited if layout.separator else parse_json)(content, layout)
    tally.drop_malformed(file.name, bad_lines)
    return table


def _joined(run: list[tuple[pa.Table, LogFile]], time_name: str) -> Cells:
    tables, files = zip(*run, strict=True)
    file = np.repeat(np.arange(len(run), dtype=np.int32), [len(table) for table in tables])
    return Cells(pa.concat_tables(tables), list(files), file, time_name)
