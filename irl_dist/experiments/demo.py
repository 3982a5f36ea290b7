"""The whole product on a simulated city, through the same code as real data."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np

from irl_dist.arrays import Floats
from irl_dist.distributed.connection import launch
from irl_dist.errors import InputError
from irl_dist.files import Location
from irl_dist.progress import Steps
from irl_dist.store.edition import Edition

TRAINING_DAYS, LATER_DAYS = 10, 3
MARKER = "DEMO.txt"
ABOUT = "A simulated city and fleet, written by `irl-dist demo`. Running it again replaces traces/ and later/.\n"


def demo(out: Location = "irl-dist-demo", seed: int = 0) -> dict[str, Any]:
    """Simulate a fleet, train on its first days, advise a cab, evaluate on the later days and write the report."""
    folder, steps = Path(out).expanduser(), Steps()
    store, page = folder / "store", folder / "report.html"
    _claim(folder)
    with launch() as connect:
        # A private cluster starts during the simulation.
        from irl_dist import evaluate, load_model, train, write_report
        from irl_dist.experiments.city import simulate_city

        with steps("Simulating"):
            city = simulate_city(folder, days=TRAINING_DAYS + LATER_DAYS, seed=seed)
            (later := folder / "later").mkdir()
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
    """Never write over files that an earlier demo did not make."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        own = [folder / name for name in ("traces", "later", "store", "roads.parquet", "report.html")]
        if not (folder / MARKER).exists() and (taken := [path for path in own if path.exists()]):
            raise InputError(f"--out {folder} already holds {taken[0].name}. Give a new or empty folder.")
        (folder / MARKER).write_text(ABOUT)
        for logs in own[:2]:
            shutil.rmtree(logs, ignore_errors=True)
    except OSError as error:
        raise InputError(f"Cannot write to --out {folder}: {error.strerror}. Give another folder.") from error
