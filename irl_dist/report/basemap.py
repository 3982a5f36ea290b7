"""A map of the roads in a page, for the report and the service alike: its data, its scripts and its style."""

import base64
import hashlib
from pathlib import Path
from typing import Any

import numpy as np

from irl_dist import ragged
from irl_dist.arrays import Floats, Ints
from irl_dist.columns import to_arrow
from irl_dist.report.packing import pack, pack_json
from irl_dist.roads.network import Network

HERE = Path(__file__).parent
LEAFLET = "vendor/leaflet"
POINT_STEP_M = 0.5  # finer than any map is drawn


def pack_roads(network: Network, roads: Ints, x: Floats, y: Floats, fame: Ints) -> dict[str, Any]:
    """What `Roads` of static/roads.js is made from.

    Parameters
    ----------
    roads : ndarray, shape (drawn,)
        Ascending. The page numbers them from 0.
    x, y : ndarray, shape (points,)
        Every point of the network, in metres.
    fame : ndarray of uint8, shape (drawn,)
        Streets with more are named first.
    """
    counts = network.point_start[roads + 1] - network.point_start[roads]
    points = ragged.spans(network.point_start[roads], counts)
    x_steps, y_steps = (np.diff(np.round(axis[points] / POINT_STEP_M), prepend=0).astype(np.int32) for axis in (x, y))
    reverse = np.searchsorted(roads, network.reverse[roads]).astype(np.int32)
    reverse[np.append(roads, -2)[reverse] != network.reverse[roads]] = -1
    return {
        "count": len(roads),
        "names": pack_json(network.attributes["name"].take(to_arrow(roads)).to_pylist()),
        "pointCounts": pack(counts.astype(np.int32)),
        "stepM": POINT_STEP_M,
        "xSteps": pack(x_steps),
        "ySteps": pack(y_steps),
        "reverse": pack(reverse),
        "fame": pack(fame),
    }


def read_asset(name: str) -> str:
    return (HERE / name).read_text(encoding="utf-8")


def map_script() -> str:
    """Leaflet, and all that unpacks and draws the roads of `pack_roads`."""
    # The source map is not shipped, and a browser's tools would ask for it.
    library = read_asset(f"{LEAFLET}/leaflet.js").partition("//# sourceMappingURL")[0]
    return "\n".join([library, *(read_asset(f"static/{name}.js") for name in ("unpack", "roads", "drawing"))])


def map_style() -> str:
    return read_asset(f"{LEAFLET}/leaflet.css")


def script_hash(script: str) -> str:
    """By which a Content Security Policy allows this script and no other."""
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
