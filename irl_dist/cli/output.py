"""Results go to standard output; everything else goes to standard error."""

import json
import sys
from collections.abc import Iterable, Sequence

from irl_dist.errors import printable
from irl_dist.terminal import unfiltered


def print_json(result: object) -> None:
    print(json.dumps(result, allow_nan=False))


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*map(printable, header), title=printable(title), title_justify="left", box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*(printable(str(cell)) for cell in row))
    # Street names and ids are text, whatever brackets or colons they hold.
    Console(file=unfiltered(sys.stdout), markup=False, emoji=False, highlight=False).print(table)
