"""A night that adds one day, against a run from scratch on the same window. Each is a whole process.

The logs are a file for each service day, and the last one arrives after the night before.
"""

import argparse
import json
import shutil
import tempfile
from datetime import date
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from benchmarks import data
from benchmarks.process import IRL_DIST, SAN_FRANCISCO, measure
from irl_dist.experiments.city import simulate_city
from irl_dist.settings.logs import LogSettings
from irl_dist.store.store import Store
from irl_dist.traces.days import ServiceDays
from irl_dist.traces.logs import plan_logs, read_chunk


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulated", action="store_true", help="Use a simulated city, not San Francisco.")
    parser.add_argument("--repeats", type=int, default=3, help="The quickest of this many runs counts.")
    parser.add_argument("--fleets", type=int, default=3, help="How many copies of San Francisco's fleet drive.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        flags = simulated(folder) if options.simulated else san_francisco(folder / "traces", options.fleets)
        *_, before, newest = sorted((folder / "traces").iterdir())
        day = date.fromisoformat(newest.stem)
        yesterday, full, night = folder / "yesterday", folder / "full", folder / "night"
        late = newest.rename(folder / newest.name)
        run(flags, yesterday, date.fromisoformat(before.stem))  # This also compiles the kernels.
        late.rename(newest)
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
    print(f"{record['counts']['files_unread']} files were not read.")


def san_francisco(traces: Path, fleets: int) -> list[str]:
    logs, roads = data.san_francisco()
    columns, timezone = SAN_FRANCISCO[1::2]
    plan = plan_logs(logs, LogSettings(columns=columns, timezone=timezone))
    rows = pa.concat_tables(table for chunk in plan.chunks for table, _ in read_chunk(chunk))
    days, options = ServiceDays(timezone, 3), csv.WriteOptions(include_header=False, quoting_style="none")
    traces.mkdir()
    for day, own_rows, table in days.split(rows):
        if own_rows:
            begins_ms, ends_ms = days.bounds_ms(day)
            own = table.filter((pc.field("time_ms") >= begins_ms) & (pc.field("time_ms") < ends_ms))
            with (traces / f"{day}.csv").open("wb") as file:
                file.write(b"vehicle,time,lon,lat,occupied\n")
                for copy in range(fleets):
                    vehicle = pc.binary_join_element_wise(own["vehicle"].cast(pa.string()), str(copy), "-")
                    cells = [vehicle, pc.divide(own["time_ms"], 1000), own["lon"], own["lat"], own["state"]]
                    csv.write_csv(pa.table(cells, list("vtxyo")), file, options)
    return [f"--traces={traces}", f"--roads={roads}", f"--timezone={timezone}"]


def simulated(folder: Path) -> list[str]:
    city = simulate_city(folder, days=18)
    return [f"--traces={city.traces}", f"--roads={city.roads}", f"--timezone={city.timezone}"]


def run(flags: list[str], store: Path, day: date) -> tuple[float, dict[str, Any]]:
    done = measure(*IRL_DIST, "nightly", *flags, "--out", store, "--date", day, "--report=none", "--json")
    return done.seconds, json.loads(done.output)


def checksums(store: Path) -> dict[str, str]:
    return {name: file.checksum for name, file in Store(store).current().files.items()}


if __name__ == "__main__":
    main()
