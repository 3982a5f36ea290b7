"""One self-contained page about a version."""

from pathlib import Path
from typing import Any

import jinja2

from irl_dist.advice.directions import Directions
from irl_dist.files import Location
from irl_dist.judging.gains import PILOT_CABS
from irl_dist.report import charts, wording
from irl_dist.report.areas import SECONDS, area_lists
from irl_dist.report.atlas import PageRoads, build_atlas
from irl_dist.report.basemap import HERE, LEAFLET, map_script, map_style, read_asset, script_hash
from irl_dist.report.changes import find_changes
from irl_dist.report.disclosure import MIN_CABS, Disclosable
from irl_dist.report.health import Health
from irl_dist.report.layers import road_layers
from irl_dist.report.marks import PAGE
from irl_dist.report.outlook import NOISE, Outlook
from irl_dist.report.queues import queue_sheets
from irl_dist.report.week import Week
from irl_dist.settings.fields import require
from irl_dist.store.edition import Edition
from irl_dist.store.freshness import MAX_AGE_DAYS

SCRIPTS = ("routes", "directions", "search", "overlays", "page")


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
    week, disclosable, directions = Week.of(edition), Disclosable.of(edition), Directions(edition.network)
    changes, page_roads = find_changes(edition, week), PageRoads.of(edition, week)
    layers = road_layers(edition, week, disclosable, changes.minutes)
    atlas = build_atlas(edition, week, page_roads, directions, disclosable, layers)
    atlas["queues"] = queue_sheets(edition, week, directions)
    script = "\n".join([map_script(), *(read_asset(f"static/{name}.js") for name in SCRIPTS)])
    page = (
        _templates()
        .get_template("page.html")
        .render(
            edition.details,
            version=edition.version,
            is_current=edition.version.id == edition.store.current_id(),
            default=edition.strategies[0],
            outlook=Outlook.of(edition.details, edition.version.id, evaluation),
            outlook_before=changes.before and Outlook.of(changes.before, ""),
            health=Health.of(edition),
            explanation=explanation,
            changes=changes,
            layers=layers,
            atlas=atlas,
            week=week,
            lists=area_lists(edition, week, page_roads, directions, disclosable),
            details=edition.details,
            style=map_style() + read_asset("static/page.css"),
            licence=read_asset(f"{LEAFLET}/LICENSE"),
            script=script,
            script_hash=script_hash(script),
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

        write_figure(edition, week, layers, picture := target.with_suffix(".png"))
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


def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(HERE / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals |= {
        "charts": charts,
        "day_names": wording.DAY_NAMES,
        "min_cabs": MIN_CABS,
        "max_age_days": MAX_AGE_DAYS,
        "pilot_cabs": PILOT_CABS,
        "seconds": SECONDS,
        "noise": NOISE,
    }
    templates.policies["json.dumps_kwargs"] = {"allow_nan": False, "separators": (",", ":")}
    templates.filters |= {
        "percent": wording.percent,
        "higher": wording.higher,
        "shorter": wording.shorter,
        "counted": wording.count,
        "strategy": wording.strategy_label,
        "number": "{:,}".format,
        "day": wording.day_label,
        "span": wording.span_label,
    }
    return templates
