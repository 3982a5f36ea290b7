"""Reading and cleaning San Francisco's logs in several layouts, beside pandas.

python -m benchmarks.logs [CABS]
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks import data
from irl_dist.settings.logs import LogSettings
from irl_dist.traces.clean import clean
from irl_dist.traces.logs import LogPlan, plan_logs, read_chunk
from irl_dist.traces.tally import Tally

ZONE = "America/Los_Angeles"
COLUMNS = ["lat", "lon", "occupied", "time"]
RUNS = 3  # The first also pays for fresh memory.
SMALL_FILE_ROWS = 170  # all of San Francisco in 50,000 files


def layouts(cabs: list[Path], root: Path) -> Iterator[tuple[str, Path, str | None]]:
    """Each layout's name, its folder, and the format of its times if they are text."""
    log = pd.concat(pd.read_csv(cab, sep=" ", names=COLUMNS).assign(vehicle=cab.stem) for cab in cabs)
    by_time = log.sort_values("time", kind="stable")

    def folder() -> Path:
        return Path(tempfile.mkdtemp(dir=root))

    target = folder()
    for vehicle, rows in log.groupby("vehicle"):
        rows.to_csv(target / f"{vehicle}.csv", index=False)
    yield "a file per cab", target, None
    target = folder()
    for start in range(0, len(log), SMALL_FILE_ROWS):
        log[start : start + SMALL_FILE_ROWS].to_csv(target / f"{start}.csv", index=False)
    yield "small files", target, None
    local = pd.to_datetime(by_time["time"], unit="s", utc=True).dt.tz_convert(ZONE).dt.tz_localize(None)
    for name, file, time_format in [
        ("one file, ISO", "log.csv", "%Y-%m-%d %H:%M:%S"),
        ("one gzip, day first", "log.csv.gz", "%d/%m/%Y %H:%M:%S"),
    ]:
        by_time.assign(time=local).to_csv((target := folder()) / file, index=False, date_format=time_format)
        yield name, target, time_format


def with_pandas(folder: Path, time_format: str | None) -> Any:
    """What a script would do that knows the layout and checks nothing."""
    log = pd.concat(pd.read_csv(file, dtype={"vehicle": str}) for file in sorted(folder.iterdir()))
    if time_format:
        local = pd.to_datetime(log["time"], format=time_format).dt.tz_localize(ZONE)
        log["time"] = local.dt.as_unit("s").astype("int64")
    return log


def read(plan: LogPlan) -> tuple[pa.Table, tuple[Tally, ...]]:
    tables, tallies = zip(*(read for chunk in plan.chunks for read in read_chunk(chunk)), strict=True)
    return pa.concat_tables(tables), tallies


def quickest(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """The result, and the least CPU seconds of several runs."""
    seconds = []
    for _ in range(RUNS):
        start = time.process_time()
        result = work(*arguments)
        seconds.append(time.process_time() - start)
    return result, min(seconds)


def main() -> None:
    cabs = sorted(data.san_francisco()[0].iterdir())[: int(sys.argv[1]) if sys.argv[1:] else None]
    print(f"{'CPU seconds':<22}{'rows':>10}{'plan':>7}{'read':>7}{'clean':>7}{'pandas':>8}{'ratio':>7}")
    with tempfile.TemporaryDirectory() as root:
        for name, folder, time_format in layouts(cabs, Path(root)):
            plan, plan_s = quickest(plan_logs, folder, LogSettings(timezone=ZONE))
            (rows, tallies), read_s = quickest(read, plan)
            _, clean_s = quickest(clean, rows)
            peer, peer_s = quickest(with_pandas, folder, time_format)
            assert sum(tally.rows_read for tally in tallies) == len(peer)
            same = np.isin(rows["time_ms"].to_numpy(), peer["time"].to_numpy() * 1000)
            assert same.all()
            assert len(peer) - len(rows) == sum(tally.dropped["far from the city"] for tally in tallies)
            print(
                f"{name:<22}{len(peer):>10,}{plan_s:>7.2f}{read_s:>7.2f}{clean_s:>7.2f}"
                f"{peer_s:>8.2f}{peer_s / read_s:>6.1f}×"
            )


if __name__ == "__main__":
    main()
