"""The whole product on a simulated city, through the same code as real data."""

import json
import re
import shutil
from pathlib import Path
from typing import Any

import numpy as np

from irl_dist.arrays import Floats
from irl_dist.distributed.connection import launch
from irl_dist.errors import InputError
from irl_dist.experiments.city import FIRST_DAY, ORIGIN_LON_LAT, TIMEZONE, simulate_city
from irl_dist.files import Location, Output, head, is_parquet_with
from irl_dist.progress import Steps
from irl_dist.report.marks import PAGE
from irl_dist.store.edition import Edition
from irl_dist.store.store import Store, Version

TRAINING_DAYS, LATER_DAYS = 10, 3
_MONTH = f"{FIRST_DAY:%Y-%m}"  # All of the demo's days lie in it.
MARKER = "DEMO.txt"
ABOUT = "A simulated city and fleet, written by `irl-dist demo`. Running it again replaces traces/ and later/.\n"


def demo(out: Location = "irl-dist-demo", seed: int = 0) -> dict[str, Any]:
    """Simulate a fleet, train on its first days, advise a cab, evaluate on the later days and write the report.

    Parameters
    ----------
    out : path
        The folder for the city, its store and its report. Only an earlier demo's files are replaced.
    seed : int
        Which city to simulate.

    Returns
    -------
    dict
        What `irl-dist demo --json` prints.
    """
    folder, steps = Path(out).expanduser(), Steps()
    store, page = folder / "store", folder / "report.html"
    _claim(folder)
    with launch() as connect:
        # A private cluster starts during the simulation.
        from irl_dist import evaluate, load_model, train, write_report

        with steps("Simulating"):
            city = simulate_city(folder, days=TRAINING_DAYS + LATER_DAYS, seed=seed, airport=True, habits=True)
            (later := folder / "later").mkdir(exist_ok=True)
            for day in city.days[TRAINING_DAYS:]:
                shutil.move(city.traces / f"{day}.csv", later)
        with connect():
            summary = train(city.traces, city.roads, store, timezone=city.timezone)
            evaluation = evaluate(store, later)
    lon, lat = city.depots[0].tolist()
    evening = f"{city.days[-1]}T18:00"
    advice = load_model(store).advise(lat, lon, evening)
    with steps("Reporting"):
        write_report(store, page, evaluation=evaluation)
    return {
        "folder": str(folder),
        "train": summary,
        "position": {"lat": round(lat, 5), "lon": round(lon, 5), "time": evening},
        "advice": advice,
        "evaluation": evaluation,
        "reward_follows_demand": reward_against_demand(Edition.open(store), city.demand),
        "report": str(page),
    }


def reward_against_demand(edition: Edition, demand: Floats) -> float:
    """The correlation, over the fleet's passes, of the learned reward with the logarithm of the hidden demand."""
    findings = edition.findings
    covariance = np.cov(findings.reward.mean(axis=1), np.log(demand), aweights=findings.passes.sum(axis=1))
    return float(covariance[0, 1] / max(np.sqrt(covariance[0, 0] * covariance[1, 1]), 1e-30))


def _claim(folder: Path) -> None:
    """Clear away an earlier demo's logs, unless the demo would replace or read a file that it did not write."""
    logs = [path for name in ("traces", "later") for path in sorted((folder / name).glob("*"))]
    if strangers := [path for path in logs if not (path.name.startswith(".") or _LOG.is_at(path))]:
        raise InputError(
            f"{strangers[0]} is no log that the demo wrote, and would be read as one. "
            "Move it away, or give another --out."
        )
    for name, kind in ((MARKER, _MARKER), ("roads.parquet", _ROADS), ("report.html", PAGE)):
        kind.check(folder / name)
    taken = [name for name in ("traces", "later", "store", "roads.parquet", "report.html") if (folder / name).exists()]
    if taken and not (folder / MARKER).exists():
        raise InputError(f"--out {folder} already holds {taken[0]}. Give a new or empty folder.")
    if (store := Store(folder / "store")).exists() and not all(map(_is_simulated, store.versions())):
        raise InputError(f"{store.location} holds a version that the demo did not train. Give another --out.")
    with _MARKER.replacing(folder / MARKER) as scratch:
        scratch.write_text(ABOUT)
    for path in filter(_LOG.is_at, logs):
        path.unlink()


def _is_simulated(version: Version) -> bool:
    return bool(version.details["timezone"] == TIMEZONE and version.details["first_day"].startswith(_MONTH))


def _is_demo_map(path: Path) -> bool:
    import pyarrow.parquet as pq

    if not is_parquet_with(path, ("edge_id", "u", "v", "highway", "name", "geometry")):
        return False
    corner = json.loads(pq.read_schema(path).metadata[b"geo"])["columns"]["geometry"]["bbox"][:2]
    return bool(np.allclose(corner, ORIGIN_LON_LAT, rtol=0, atol=0.01))


_MARKER = Output("the demo's note", lambda path: head(path).startswith(b"A simulated city and fleet, written by"))
_ROADS = Output("the demo's map", _is_demo_map)
_LOG = Output(
    "a log of the demo",
    lambda path: bool(
        re.fullmatch(rf"{_MONTH}-\d\d\.csv", path.name)
        and re.match(rb"vehicle,time,lon,lat,occupied\n(cab-|$)", head(path))
    ),
)
