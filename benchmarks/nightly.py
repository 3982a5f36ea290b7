"""A night that adds one day, against a run from scratch on the same window. Each is a whole process."""

import argparse
import json
import shutil
import tempfile
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from benchmarks import data
from benchmarks.process import IRL_DIST, SAN_FRANCISCO, measure
from irl_dist.experiments.city import simulate_city
from irl_dist.store.store import Store

LAST_WHOLE_DAY = date(2008, 6, 2)  # of San Francisco's logs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulated", action="store_true", help="Use a simulated city, not San Francisco.")
    parser.add_argument("--repeats", type=int, default=3, help="The quickest of this many runs counts.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        flags, day = simulated(folder) if options.simulated else san_francisco()
        yesterday, full, night = folder / "yesterday", folder / "full", folder / "night"
        run(flags, yesterday, day - timedelta(days=1))  # This also compiles the kernels.
        runs: dict[str, list[tuple[float, dict[str, Any]]]] = {
            "from scratch": [],
            "one new day": [],
            "repeated": [],
        }
        for _ in range(options.repeats):
            shutil.copytree(yesterday, night)
            for own, store in zip(runs.values(), (full, night, night), strict=True):
                own.append(run(flags, store, day))
            if checksums(night) != checksums(full):
                raise SystemExit("The night's tables differ from those of the run from scratch.")
            for store in (full, night):
                shutil.rmtree(store)
    best = {name: min(own, key=lambda one: one[0]) for name, own in runs.items()}
    for name, (seconds, record) in best.items():
        steps = ", ".join(f"{step} {took:.1f}" for step, took in record["run"]["seconds"].items())
        share = seconds / best["from scratch"][0]
        print(f"{name:<13}{seconds:6.1f} s {share:5.0%}  {record['outcome']}: {steps}")
    record = best["one new day"][1]
    print(f"{len(record['run']['reused_days'])} of {len(record['days'])} days were reused. Tables are equal.")


def san_francisco() -> tuple[list[str], date]:
    traces, roads = data.san_francisco()
    return [f"--traces={traces}", f"--roads={roads}", *SAN_FRANCISCO], LAST_WHOLE_DAY


def simulated(folder: Path) -> tuple[list[str], date]:
    city = simulate_city(folder, days=18)
    return [f"--traces={city.traces}", f"--roads={city.roads}", f"--timezone={city.timezone}"], city.days[-1]


def run(flags: list[str], store: Path, day: date) -> tuple[float, dict[str, Any]]:
    done = measure(*IRL_DIST, "nightly", *flags, "--out", store, "--date", day, "--report=none", "--json")
    return done.seconds, json.loads(done.output)


def checksums(store: Path) -> dict[str, str]:
    return {name: file.checksum for name, file in Store(store).current().files.items()}


if __name__ == "__main__":
    main()
