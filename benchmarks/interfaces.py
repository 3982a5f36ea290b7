"""Every command and its function, on a small and a large city: with no kernel compiled, warm, and called in Python."""

import argparse
import json
import shutil
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import irl_dist
from benchmarks import data
from benchmarks.advice import split_logs
from benchmarks.process import IRL_DIST, SAN_FRANCISCO, measure
from irl_dist.cli.output import print_table
from irl_dist.experiments.city import simulate_city
from irl_dist.store.edition import Edition

TIME = "2008-06-04T21:00"
BATCH, CALLS, STREAMED = 200_000, 2000, 10_000  # positions
EARLY_DAYS, LATER_DAYS = 10, 3

Case = tuple[str, Callable[[], object] | None]  # a command's words, and the same in Python


@dataclass(frozen=True)
class Logs:
    early: Path
    late: Path
    roads: Path
    settings: dict[str, str]


def simulated(folder: Path, blocks: int, cabs: int, seed: int) -> Logs:
    city = simulate_city(folder, blocks=blocks, cabs=cabs, days=EARLY_DAYS + LATER_DAYS, seed=seed)
    (late := folder / "later").mkdir()
    for day in city.days[EARLY_DAYS:]:
        shutil.move(city.traces / f"{day}.csv", late)
    return Logs(city.traces, late, city.roads, {"timezone": city.timezone})


def positions(store: Path, count: int) -> tuple[np.ndarray, np.ndarray]:
    network = Edition.open(store).network
    drawn = np.random.default_rng(0).choice(np.flatnonzero(network.core), count)
    return network.mid_lat[drawn], network.mid_lon[drawn]


def cases(logs: Logs, store: Path, out: Path) -> dict[str, Case]:
    """Each reads `store`, which has two versions, and writes into `out`."""
    early, roads, settings = logs.early, logs.roads, logs.settings
    lat, lon = positions(store, STREAMED)
    stream = store.with_name("positions.jsonl")
    stream.write_text("".join(json.dumps({"lat": y, "lon": x}) + "\n" for y, x in zip(lat, lon, strict=True)))
    flags = " ".join(f"--{name}={value}" for name, value in settings.items())
    inputs, day = f"--traces={early} --roads={roads} {flags}", Edition.open(store).dates[-2]
    here, there = (lat[0], lon[0]), (lat[1], lon[1])
    exports = {"turns": "turns.parquet", "roads": "roads.gpkg", "all_slots": "slots", "features": "features"}
    return {
        "inspect": (f"--traces={early} {flags}", lambda: irl_dist.inspect_logs(early, **settings)),
        "roads": (f"--roads={roads} --out={out}/a.parquet", lambda: irl_dist.prepare_roads(roads, out / "a.parquet")),
        "match": (
            f"{inputs} --out={out}/a.parquet",
            lambda: irl_dist.match(early, roads, out / "a.parquet", **settings),
        ),
        "train": (f"{inputs} --out={out}", lambda: irl_dist.train(early, roads, out, **settings)),
        "nightly": (
            f"{inputs} --out={out} --date={day} --force-publish",
            lambda: irl_dist.nightly(early, roads, out, date=str(day), force_publish=True, **settings),
        ),
        "evaluate": (f"{store} --traces={logs.late}", lambda: irl_dist.evaluate(store, logs.late)),
        "advise": (
            f"{store} --lat={here[0]} --lon={here[1]} --time={TIME}",
            lambda: irl_dist.load_model(store).advise(*here, TIME),
        ),
        "advise --positions": (f"{store} --positions={stream} --time={TIME}", None),
        "route": (
            f"{store} --from={here[0]},{here[1]} --to={there[0]},{there[1]}",
            lambda: irl_dist.route(store, here, there),
        ),
        **{
            f"export {flag}": (
                f"{store} {flag}={out / name} --time={TIME}",
                lambda target={kind: out / name}: irl_dist.export(store, time=TIME, **target),
            )
            for kind, name in exports.items()
            for flag in [f"--{kind.replace('_', '-')}"]
        },
        "explain": (f"{store}", lambda: irl_dist.explain(store)),
        "report": (f"{store} --out={out}/a.html", lambda: irl_dist.write_report(store, out / "a.html")),
        "drivers": (f"{store} --out={out}", lambda: irl_dist.drivers(store, out)),
        "pilot": (f"{store} --cabs=10", lambda: irl_dist.pilot(store, 10)),
        "status": (f"{store} --max-age-days=100000", lambda: irl_dist.status(store)),
        "versions": (f"{store}", lambda: irl_dist.list_versions(store)),
        "rollback": (
            f"{store} {(first := Edition.open(store).version.previous)}",
            lambda: irl_dist.rollback(store, first),
        ),
    }


def time_modes(command: str, case: Case, out: Path) -> list[str]:
    """Cold and warm as a process, and as a function's second call in this one."""
    words, function = [*IRL_DIST, command, *case[0].split()], case[1]

    def afresh() -> None:
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()

    seconds = []
    with tempfile.TemporaryDirectory() as kernels:
        for _ in ("cold", "warm"):
            afresh()
            seconds.append(f"{measure('env', f'NUMBA_CACHE_DIR={kernels}', *words).seconds:.2f}")
    called = ""
    for _ in range(2 if function else 0):
        afresh()
        began = time.perf_counter()
        function()
        called = f"{time.perf_counter() - began:.3f}"
    return [*seconds, called]


def time_model(store: Path) -> None:
    model, (lat, lon) = irl_dist.load_model(store), positions(store, BATCH)
    model.advise(lat[0], lon[0], TIME)
    began = time.perf_counter()
    for position in zip(lat[:CALLS].tolist(), lon[:CALLS].tolist(), strict=True):
        model.advise(*position, TIME)
    print(f"model.advise: {1000 * (time.perf_counter() - began) / CALLS:.2f} ms a call")
    times = (np.datetime64(TIME) + np.arange(BATCH).astype("timedelta64[m]")).astype(str).tolist()
    cabs = [f"cab {number}" for number in range(BATCH)]
    for name, when, vehicle in (("one time", TIME, None), ("a time and a vehicle each", times, cabs)):
        began = time.perf_counter()
        model.advise_batch(lat, lon, when, vehicle=vehicle)
        print(f"model.advise_batch, {name}: {BATCH / (time.perf_counter() - began):,.0f} a second", flush=True)


def time_city(name: str, logs: Logs, folder: Path) -> None:
    store, out = folder / "store", folder / "out"
    for _ in range(2):
        irl_dist.train(logs.early, logs.roads, store, **logs.settings)
    rows = [[label, *time_modes(label.split()[0], case, out)] for label, case in cases(logs, store, out).items()]
    print_table(f"{name}, in seconds", ["", "Cold", "Warm", "Function"], rows)
    time_model(store)


def time_without_inputs(folder: Path) -> None:
    out = folder / "out"
    rows = [["demo", *time_modes("demo", (f"--out={out}", lambda: irl_dist.demo(out)), out)]]
    rows.append(["--help", *time_modes("--help", ("", None), out)])
    print_table("With no input, in seconds", ["", "Cold", "Warm", "Function"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=7, help="of the simulated cities")
    parser.add_argument("cities", nargs="*", default=["none", "small", "large", "san-francisco"])
    options = parser.parse_args()
    by_name: dict[str, Callable[[Path], Logs]] = {
        "small": lambda folder: simulated(folder, 28, 30, options.seed),
        "large": lambda folder: simulated(folder, 130, 400, options.seed),
        "san-francisco": lambda _: Logs(
            *split_logs(), data.san_francisco()[1], {"columns": SAN_FRANCISCO[1], "timezone": SAN_FRANCISCO[3]}
        ),
    }
    for name in options.cities:
        with tempfile.TemporaryDirectory() as scratch:
            if name == "none":
                time_without_inputs(Path(scratch))
            else:
                time_city(name, by_name[name](Path(scratch, "city")), Path(scratch))


if __name__ == "__main__":
    main()
