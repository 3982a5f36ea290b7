"""Results go to standard output; everything else goes to standard error."""

import json
from collections.abc import Iterable, Sequence


def print_json(result: object) -> None:
    print(json.dumps(result, allow_nan=False))


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*header, title=title, title_justify="left", box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*map(str, row))
    # Street names and ids are text, whatever brackets or colons they hold.
    Console(markup=False, emoji=False, highlight=False).print(table)
