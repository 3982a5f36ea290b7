"""A printable page for each driver."""

import hashlib
import re
from collections import Counter
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from irl_dist.arrays import Floats
from irl_dist.errors import printable
from irl_dist.files import Location, Output, head
from irl_dist.roads.network import Network

MAX_NAME_CHARACTERS = 50  # of up to four bytes each, within a file name's 255
MAP_ROADS = 2500  # The busiest. They show a city's shape in about 40 kB.
MAP_UNITS = 1000  # along the longer side; finer than a printed line
MAP_MARGIN = 0.06  # of that side, which leaves room for a marker at the edge

CARD = Output("a driver's card", lambda path: b'<meta name="generator" content="irl-dist card">' in head(path), True)


def card_paths(folder: Location, names: list[str]) -> list[Path]:
    """A checked path for each name. Names that a file system would alter or confuse get a digest."""
    stems = [re.sub(r"[^\w-]", "_", name)[:MAX_NAME_CHARACTERS] for name in names]
    alike, seen, paths = Counter(stem.casefold() for stem in stems), Counter[str](), []
    for name, stem in zip(names, stems, strict=True):
        seen[name] += 1  # A driver may be called as a cab is.
        if stem != name or alike[stem.casefold()] > 1:
            stem += "." + hashlib.sha256(f"{seen[name]} {name}".encode(errors="replace")).hexdigest()[:8]
        paths.append(CARD.check(f"{folder}/card-{stem}.html"))
    return paths


def write_cards(league: dict[str, Any], network: Network, passes: Floats) -> None:
    """Write each row's `card`, of what `drivers` returns. `passes` [roads] picks the roads of its map."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["printable"] = printable
    template, busiest = templates.get_template("card.html"), np.argsort(-passes)[:MAP_ROADS]
    ends = np.column_stack([network.point_start[busiest], network.point_start[busiest + 1] - 1])
    lines_m = np.stack([network.x[ends], -network.y[ends]], axis=-1)
    for row in league["drivers"]:
        sketch = _sketch(network, lines_m, row["habits"])
        with CARD.replacing(row["card"]) as scratch:
            scratch.write_bytes(template.render(row, league=league, sketch=sketch).encode(errors="replace"))


def _sketch(network: Network, lines_m: Floats, habits: list[dict[str, Any]]) -> dict[str, Any] | None:
    """A map of the habits' places and the city's heart. `lines_m` is [roads, 2 ends, east and south]."""
    marks = [(number, "less", habit) for number, habit in enumerate(habits, 1) if "queue" not in habit["kind"]]
    if not marks:  # Every driver knows where the queues are, and an airport would shrink the town to a blot.
        return None
    marks += [(number, "more", habit["instead"]) for number, _, habit in marks if habit["instead"]]
    x, y = network.project(*np.array([[place["lon"], place["lat"]] for _, _, place in marks]).T)
    marks_m = np.column_stack([x, -y])
    shown_m = np.vstack([marks_m, np.quantile(lines_m[:, 0], [0.1, 0.9], axis=0)])
    side_m = max(np.ptp(shown_m, axis=0).max(), MAP_UNITS)
    corner_m, scale = shown_m.min(axis=0) - MAP_MARGIN * side_m, MAP_UNITS / side_m
    lines, points = (np.rint((one - corner_m) * scale).astype(int) for one in (lines_m, marks_m))
    return {
        "size": np.rint((np.ptp(shown_m, axis=0) + 2 * MAP_MARGIN * side_m) * scale).astype(int).tolist(),
        "roads": ("M%d %d %d %d" * len(lines)) % tuple(lines.ravel().tolist()),
        "marks": [(number, style, *point) for (number, style, _), point in zip(marks, points.tolist(), strict=True)],
    }
