"""Parsing lines of delimited text."""

import re

import pyarrow as pa
from pyarrow import csv

from irl_dist.csv_tables import open_quotes
from irl_dist.traces.reading.layout import Layout


def parse_delimited(lines: str, layout: Layout) -> tuple[pa.Table, int]:
    """The cells by role, and the number of lines that gave none."""
    assert layout.separator
    table, bad_lines = _parse(lines, layout)
    # An open quote ends the text, or spoils its line, or swallows later ones, which are then neither rows nor bad.
    if '"' in lines and (lines.count('"') % 2 or len(table) != lines.rstrip("\n").count("\n") + 1):
        cuts = [0, *(at for line in open_quotes(lines, layout.separator, layout.width) for at in line.span()), None]
        if len(cuts) > 2:
            table, bad_lines = _parse("".join(lines[a:b] for a, b in zip(cuts[::2], cuts[1::2], strict=True)), layout)
            bad_lines += len(cuts) // 2 - 1
    return layout.by_role(dict(zip(layout.wanted, table.columns, strict=True))), bad_lines


def _parse(lines: str, layout: Layout) -> tuple[pa.Table, int]:
    names = [str(at) for at in range(layout.width)]
    wanted, bad_lines = [names[at] for at in layout.wanted], 0

    def parsed(text: str, on_bad_row: object) -> pa.Table:
        data = text.encode()
        return csv.read_csv(
            pa.BufferReader(data or b"\n"),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            csv.ParseOptions(delimiter=layout.separator, invalid_row_handler=on_bad_row),
            csv.ConvertOptions(
                column_types=dict.fromkeys(wanted, pa.string()), include_columns=wanted, check_utf8=False
            ),
        )

    def count(row: csv.InvalidRow) -> str:
        nonlocal bad_lines
        if row.text.strip(f" \t\x1a{layout.separator}"):
            bad_lines += row.text.strip().count("\n") + 1
        return "skip"

    try:
        table = parsed(lines, None if layout.separator == " " else count)
    except pa.ArrowInvalid:  # Columns aligned with runs of spaces.
        table = parsed(re.sub(r"(?m)^ | $", "", re.sub(r"[ \t]{2,}|\t", " ", lines)), count)
    return table, bad_lines
