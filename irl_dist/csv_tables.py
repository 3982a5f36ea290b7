"""CSV as people save it: any usual separator, title rows above the header, and quotes left open.

Logs, which may be larger than memory, use the layout alone. Lists and other small tables are read whole.
"""

import csv
import functools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from irl_dist.errors import InputError

SEPARATORS = ("\t", ";", "|", ",")  # Commas come last: they also occur within values.
PADDING = " \t\0\"'\u00a0\u3000\ufeff"  # around a value, and no part of it
HEAD_LINES = 100  # A table must begin within these.
MAX_LINE_CHARACTERS = 1 << 20  # holds the outline of a whole city
MAX_TABLE_CHARACTERS = 64 << 20  # a year of shifts of the largest fleets


class SplitLine(NamedTuple):
    number: int  # from 0
    separator: str
    cells: list[str]


class CsvTable(NamedTuple):
    """Cells of text. No row is empty, and none is shorter than `names`."""

    names: list[str]
    rows: list[list[str]]
    lines: list[int]  # where each row begins in its file, from 1
    separator: str

    def column(self, position: int) -> list[str]:
        return [row[position] for row in self.rows]


def split_line(line: str, separator: str) -> list[str]:
    """One line's cells, unpadded. A space as the separator stands for any run of white space."""
    line = line[: csv.field_size_limit()].replace("\0", "")
    if separator == " ":
        line = " ".join(line.split())
    return [cell.strip(PADDING) for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def head_splits(lines: Iterable[str], separators: Sequence[str] = SEPARATORS) -> Iterator[SplitLine]:
    """Each way to split each of the first lines: by the separators that it holds, or else as one cell."""
    for number, line in enumerate(islice(lines, HEAD_LINES)):
        for separator in [one for one in separators if one in line] or [","]:
            yield SplitLine(number, separator, split_line(line, separator))


def headers(
    lines: Sequence[str], is_header: Callable[[list[str]], bool], separators: Sequence[str] = SEPARATORS
) -> Iterator[SplitLine]:
    """The first lines that could be the header, in order. One may be marked as a comment."""
    uncommented = (re.sub(r"^#+ *(?=\w)", "", line) for line in lines)
    return (split for split in head_splits(uncommented, separators) if is_header(split.cells))


def open_quotes(text: str, separator: str, width: int) -> Iterator[re.Match[str]]:
    """The lines that leave a quote open, and so would swallow the rows below them.

    A cell may run over several lines if its quote is closed in its place, and unless two of those lines each
    have the `width` cells of a row.
    """
    opening, record = _quote_patterns(separator)
    at = 0
    while line := opening.search(text, at):
        whole = record.match(text, line.start())
        if whole and sum(part.count(separator) + 1 >= width for part in whole[0].split("\n")) < 2:
            at = whole.end() + 1
        else:
            at = line.end() + 1
            yield line


@functools.cache
def _quote_patterns(separator: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """A line that ends within quotes; and a well-formed row of any number of lines."""
    mark, pad = re.escape(separator), "" if separator == " " else " *+"
    bare, quoted_in_line = rf'(?!{pad}")[^{mark}\n]*+', rf'{pad}"(?:[^"\n]++|"")*+'
    cell = rf'(?:{pad}"(?:[^"]++|"")*+"{pad}|{bare})'
    opening = rf'^(?:(?:{quoted_in_line}"[^{mark}\n]*+|{bare}){mark})*+{quoted_in_line}$'
    return re.compile(opening, re.MULTILINE), re.compile(rf"{cell}(?:{mark}{cell})*+$", re.MULTILINE)


def read_lines(path: str | Path, source: str, max_characters: int = MAX_TABLE_CHARACTERS) -> list[str]:
    """The lines of a local UTF-8 file, without their ends. `source` names the file in messages."""
    lines: list[str] = []
    try:
        with Path(path).expanduser().open(encoding="utf-8-sig", errors="replace") as file:
            left = max_characters
            while line := file.readline(MAX_LINE_CHARACTERS + 1):
                lines.append(normalize("NFC", line.removesuffix("\n")))
                if len(line.removesuffix("\n")) > MAX_LINE_CHARACTERS:
                    raise InputError(
                        f"Line {len(lines)} of {source} has over {MAX_LINE_CHARACTERS:,} characters, "
                        f"and begins {line[:40]!r}. Write one entry a line."
                    )
                if "\0" in line:
                    raise InputError(f"{source} is not UTF-8 text. Save it as CSV UTF-8.")
                if (left := left - len(line)) < 0:
                    raise InputError(f"{source} has over {max_characters:,} characters. Give a smaller file.")
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror}. Give a local CSV file.") from error
    return lines


def table_below(lines: Sequence[str], header: SplitLine, source: str) -> CsvTable:
    """The rows below a header, whose number is -1 if the file has none. An open quote is refused."""
    start, separator, names = header.number + 1, header.separator, header.cells
    text = "\n".join(lines[start:])
    for line in open_quotes(text, separator, len(names)) if '"' in text else ():
        number = start + text.count("\n", 0, line.start()) + 1
        raise InputError(
            f"Line {number} of {source} leaves a quote open: {line[0][:80]!r}. Close it on that line, or remove it."
        )
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    reader = csv.reader((line + "\n" for line in lines[start:]), delimiter=separator, skipinitialspace=True)
    table, number = CsvTable(names, [], [], separator), start + 1
    for row in reader:
        if any(cells := [cell.strip() for cell in row]):
            table.rows.append(cells + [""] * (len(names) - len(cells)))
            table.lines.append(number)
        number = start + reader.line_num + 1
    return table


def read_table(
    path: str | Path, source: str, is_header: Callable[[list[str]], bool], max_characters: int = MAX_TABLE_CHARACTERS
) -> CsvTable | None:
    """Read a small table from a local CSV file.

    Parameters
    ----------
    path
        The file, in UTF-8. A byte that is not becomes U+FFFD.
    source
        What messages call the file, such as ``--avoid closed.csv``.
    is_header
        Whether a line's cells are the header. Lines above the first that is are titles.
    max_characters
        A larger file is refused.

    Returns
    -------
    CsvTable or None
        None if there is no header. Under a header of one name, a whole line is one cell.

    Raises
    ------
    InputError
        Naming the line, if one is too long, leaves a quote open, or has more cells than there are names.
    """
    lines = read_lines(path, source, max_characters)
    if (header := next(headers(lines, is_header), None)) is None:
        return None
    if len(header.cells) == 1:  # A comma then belongs to the value, even without quotes.
        header = header._replace(separator="\0")
    return without_surplus(table_below(lines, header, source), source)


def without_surplus(table: CsvTable, source: str) -> CsvTable:
    """Refuse a row with more cells than names, as an unquoted decimal comma makes."""
    for row, line in zip(table.rows, table.lines, strict=True):
        if any(row[len(table.names) :]):
            raise InputError(
                f"Line {line} of {source} has more cells than names: {table.separator.join(row)[:80]!r}. "
                f"Quote values that hold {table.separator!r}."
            )
    return table
