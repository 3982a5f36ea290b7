"""The driver's page and the office's. Each is one document, and may connect to nothing but the service."""

from functools import cache
from pathlib import Path

from starlette.responses import HTMLResponse

from irl_dist.report.basemap import map_script, map_style, script_hash

HERE = Path(__file__).parent
SCRIPTS = {"driver": ("common", "voice", "driver"), "office": ("common", "cabs", "office")}
POLICY = (
    "default-src 'none'; script-src 'sha256-{}'; style-src 'unsafe-inline'; img-src data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
)


def page(name: str) -> HTMLResponse:
    """The page "driver" or "office"."""
    document, policy = _build(name)
    return HTMLResponse(document, headers={"Content-Security-Policy": policy, "Referrer-Policy": "no-referrer"})


@cache
def _build(name: str) -> tuple[str, str]:
    script = "\n".join([map_script(), *(_read(f"{one}.js") for one in SCRIPTS[name])])
    style = map_style() + _read("common.css") + _read(f"{name}.css")
    document = _read("page.html").format(style=style, body=_read(f"{name}.html"), script=script)
    return document, POLICY.format(script_hash(script))


def _read(name: str) -> str:
    return (HERE / "static" / name).read_text(encoding="utf-8")
