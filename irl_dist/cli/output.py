"""Results go to standard output; everything else goes to standard error."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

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


def print_streets(title: str, route: Iterable[Mapping[str, Any]]) -> None:
    """A route's roads, with those that follow each other on one street as one row."""
    rows = []
    for name, group in groupby(route, lambda road: road["name"]):
        roads = list(group)
        metres, minutes = (sum(road[key] for road in roads) for key in ("length_m", "minutes"))
        rows.append((name or "(unnamed)", f"{metres:,.0f}", f"{minutes:.1f}"))
    print_table(title, ["Street", "Metres", "Minutes"], rows)
