"""Every command as a whole process, and advice on a loaded model, on the simulated city and on San Francisco."""

import os
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import data
from benchmarks.advice import split_logs
from benchmarks.process import IRL_DIST, SAN_FRANCISCO, measure
from irl_dist import load_model
from irl_dist.cli.output import print_table
from irl_dist.experiments.city import TIMEZONE
from irl_dist.store.edition import Edition

TIME = "2008-06-04T21:00"
POSITIONS = 200_000


def time_city(folder: Path, early: Path, late: Path, roads: Path, logs: tuple[str, ...]) -> dict[str, str]:
    store, figures = folder / "store", {}

    def run(name: str, *arguments: object) -> None:
        figures[name] = f"{measure(*IRL_DIST, name.split()[0], *arguments).seconds:.2f} s"

    run("inspect", "--traces", early, *logs)
    run("roads", "--roads", roads, "--out", folder / "prepared.parquet")
    run("match", "--traces", early, "--roads", roads, "--out", folder / "passes.parquet", *logs)
    run("train", "--traces", early, "--roads", roads, "--out", store, *logs)
    run("evaluate", store, "--traces", late, *logs)
    network = Edition.open(store).network
    drawn = np.random.default_rng(0).choice(np.flatnonzero(network.core), POSITIONS)
    lat, lon = network.mid_lat[drawn], network.mid_lon[drawn]
    run("advise", store, "--lat", lat[0], "--lon", lon[0], "--time", TIME)
    run("route", store, "--from", f"{lat[0]},{lon[0]}", "--to", f"{lat[1]},{lon[1]}")
    run("export --turns", store, "--turns", folder / "turns.parquet", "--time", TIME)
    run("export --roads", store, "--roads", folder / "roads.gpkg", "--time", TIME)
    run("export --all-slots", store, "--all-slots", folder / "slots")
    run("export --features", store, "--features", folder / "features")
    run("explain", store)
    run("report", store, "--out", folder / "report.html")
    run("versions", store)

    model = load_model(store)
    model.advise(lat[0], lon[0], TIME)
    began = time.perf_counter()
    for position in zip(lat[:2000].tolist(), lon[:2000].tolist(), strict=True):
        model.advise(*position, TIME)
    middle = time.perf_counter()
    model.advise_batch(lat, lon, TIME)
    figures["model.advise"] = f"{(middle - began) / 2:.2f} ms"
    figures["model.advise_batch"] = f"{POSITIONS / (time.perf_counter() - middle):,.0f} /s"
    return figures


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        small, large = Path(scratch, "small"), Path(scratch, "large")
        os.environ["NUMBA_CACHE_DIR"] = str(Path(scratch, "kernels"))
        cold, warm = (measure(*IRL_DIST, "demo", "--out", Path(scratch, name)).seconds for name in ("cold", "warm"))
        help_s = min(measure(*IRL_DIST, "--help").seconds for _ in range(5))
        print(
            f"demo: {cold:.1f} s with no kernel compiled, then {warm:.1f} s. --help: {help_s:.2f} s.",
            flush=True,
        )
        demo = Path(scratch, "warm")
        figures = time_city(small, demo / "traces", demo / "later", demo / "roads.parquet", ("--timezone", TIMEZONE))
        real = time_city(large, *split_logs(), data.san_francisco()[1], SAN_FRANCISCO)
    rows = [(name, figure, real[name]) for name, figure in figures.items()]
    print_table("Wall time", ["", "Simulated city", "San Francisco, 13 days"], rows)


if __name__ == "__main__":
    main()
