"""The paper's pair of maps as a picture: where the best shifts search, beside the value function."""

import struct
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from irl_dist import ragged
from irl_dist.arrays import Bools, Floats
from irl_dist.files import Location, Output, head
from irl_dist.report.layers import Layer, busy_area
from irl_dist.report.marks import PAGE
from irl_dist.report.week import Week
from irl_dist.report.wording import span_label
from irl_dist.roads.network import Network
from irl_dist.store.edition import Edition

SLIDE_INCHES, DOTS_PER_INCH = (12.8, 7.2), 150
BLANK_COLOUR = "#e0e2e5"


def _is_figure(path: Path) -> bool:
    """Release 0.2.0 left no mark of its own: its picture is Matplotlib's, of this size, and beside its page."""
    start = head(path)
    size = b"IHDR" + struct.pack(">II", *(round(inches * DOTS_PER_INCH) for inches in SLIDE_INCHES))
    has_page = any(PAGE.is_at(path.with_suffix(suffix)) for suffix in (".html", ".htm"))
    return b"Software\0irl-dist" in start or (has_page and size in start and b"Software\0Matplotlib" in start)


FIGURE = Output("a pair of maps", _is_figure)


def write_figure(edition: Edition, week: Week, layers: dict[str, Layer], out: Location) -> None:
    """Draw the busiest slot of a version as a PNG file."""
    passes, slot, area = edition.findings.passes, week.busiest, busy_area(edition)
    figure = Figure(SLIDE_INCHES, DOTS_PER_INCH, layout=ConstrainedLayoutEngine(h_pad=0.12))
    left, right = figure.subplots(1, 2)
    _draw(left, edition.network, layers["best"], 0, passes.sum(axis=1), area)
    _draw(right, edition.network, layers["value"], slot, passes[:, week.plain[slot]], area)
    left.set_title("Where the best shifts search, at all hours", loc="left", fontsize=15)
    right.set_title(f"Value of each road, {week.labels[slot]}", loc="left", fontsize=15)
    source = f"Logs of {span_label(edition.details['days'])}. {edition.network.credit}"
    figure.supxlabel(source, x=0.99, ha="right", fontsize=9, color="#555", parse_math=False)
    with FIGURE.replacing(out) as scratch:
        figure.savefig(scratch, format="png", metadata={"Software": "irl-dist"})


def _draw(axes: Axes, network: Network, layer: Layer, column: int, passes: Floats, area: Floats) -> None:
    values, breaks = layer.values[:, column], layer.breaks(column, passes)
    classes = np.where(np.isnan(values), -1, np.digitize(values, breaks))
    for number, (colour, width) in enumerate(
        zip((BLANK_COLOUR, *layer.colours), (0.8, *layer.widths), strict=True), -1
    ):
        axes.plot(*_lines(network, classes == number), color=colour, linewidth=0.7 * width, solid_capstyle="round")
    square = area.mean(axis=0) + np.ptp(area, axis=0).max() * np.array([[-0.5], [0.5]])
    axes.set(xlim=square[:, 0], ylim=square[:, 1], xticks=[], yticks=[], aspect="equal")
    axes.spines[:].set_color(BLANK_COLOUR)
    scale = ScalarMappable(BoundaryNorm(breaks, len(layer.colours), extend="both"), ListedColormap(layer.colours))
    axes.figure.colorbar(scale, ax=axes, location="bottom", shrink=0.7, pad=0.02, aspect=30, label=str(layer.unit))


def _lines(network: Network, chosen: Bools) -> tuple[Floats, Floats]:
    """The chosen roads as one line, which NaN breaks between roads."""
    counts = np.diff(network.point_start)[chosen]
    points, ends = ragged.spans(network.point_start[:-1][chosen], counts), np.cumsum(counts)
    return np.insert(network.x[points], ends, np.nan), np.insert(network.y[points], ends, np.nan)
