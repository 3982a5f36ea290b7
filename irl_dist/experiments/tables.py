"""An experiment's tables, as files and as text."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path


def write_table(path: Path, table: Sequence[Mapping[str, object]]) -> str:
    """Write the rows as CSV, and return them as aligned text."""
    lines = [list(table[0]), *([str(cell) for cell in row.values()] for row in table)]
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(lines)
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
