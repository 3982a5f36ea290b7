"""One self-contained page about a version."""

import base64
import hashlib
from pathlib import Path
from typing import Any

import jinja2

from irl_dist.files import Location
from irl_dist.report import charts
from irl_dist.report.atlas import build_atlas
from irl_dist.report.changes import find_changes
from irl_dist.report.crowd import MIN_CABS, Crowd
from irl_dist.report.layers import road_layers
from irl_dist.report.marks import PAGE
from irl_dist.report.stretches import street_lists
from irl_dist.settings.fields import require
from irl_dist.store.edition import Edition

HERE = Path(__file__).parent
LEAFLET = "vendor/leaflet"
SCRIPTS = ("unpack", "roads", "routes", "drawing", "overlays", "page")


def write_report(
    store: Location,
    out: Location,
    *,
    version: str | None = None,
    evaluation: dict[str, Any] | None = None,
    explanation: dict[str, Any] | None = None,
    png: bool = False,
) -> dict[str, Any]:
    """Write the page of a version, by default the current one. A run that fails leaves `out` as it was.

    `evaluation` and `explanation` are what `evaluate` and `explain` return. An explanation that holds only a
    `problem` puts that on the page instead.
    """
    target = page_path(out, png)
    edition = Edition.open(store, version)
    crowd, changes = Crowd.of(edition), find_changes(edition)
    layers = road_layers(edition, crowd, changes.minutes)
    atlas = build_atlas(edition, crowd, layers)
    # The source map is not shipped, and a browser's tools would ask for it.
    library = _read(f"{LEAFLET}/leaflet.js").partition("//# sourceMappingURL")[0]
    script = "\n".join([library, *(_read(f"static/{name}.js") for name in SCRIPTS)])
    page = (
        _templates()
        .get_template("page.html")
        .render(
            edition.details,
            version=edition.version,
            default=edition.strategies[0],
            evaluation=evaluation and charts.evaluation_charts(evaluation),
            explanation=explanation,
            changes=changes,
            layers=layers,
            atlas=atlas,
            lists=street_lists(edition, crowd),
            details=edition.details,
            min_cabs=MIN_CABS,
            style=_read(f"{LEAFLET}/leaflet.css") + _read("static/page.css"),
            licence=_read(f"{LEAFLET}/LICENSE"),
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )
    with PAGE.replacing(target) as scratch:
        scratch.write_bytes(content := page.encode(errors="replace"))
    written = {
        "out": str(target),
        "version": edition.version.id,
        "bytes": len(content),
        "roads": atlas["roads"]["count"],
    }
    if png:
        from irl_dist.report.figure import write_figure

        write_figure(edition, layers, picture := target.with_suffix(".png"))
        written["png"] = str(picture)
    return written


def page_path(out: Location, png: bool = False) -> Path:
    """Refuse a page, or the picture beside it, that may not be written. Call it before the long work."""
    fits = "://" not in str(out) and Path(out).suffix.lower() in (".html", ".htm")
    require(fits, "out", str(out), "give a local file whose name ends in .html")
    PAGE.check(out)
    if png:
        from irl_dist.report.figure import FIGURE

        FIGURE.check(Path(out).with_suffix(".png"))
    return Path(out).expanduser()


def _read(name: str) -> str:
    return (HERE / name).read_text(encoding="utf-8")


def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(HERE / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals["charts"] = charts
    templates.policies["json.dumps_kwargs"] = {"allow_nan": False, "separators": (",", ":")}
    templates.filters |= {
        "percent": charts.percent,
        "slot": charts.slot_label,
        "number": "{:,}".format,
        "day": charts.day_label,
        "span": charts.span_label,
    }
    return templates
