"""How the time and memory of `train` grow, beside San Francisco in the same run. Inputs are generated and cached."""

import argparse
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks import data
from benchmarks.process import SAN_FRANCISCO, measure_train
from irl_dist.experiments.city import TIMEZONE, simulate_city

COPIES = 10
SMALL_FILES = 50_000


def ten_fleets(folder: Path) -> None:
    """Each of San Francisco's cabs ten times, under new names."""
    for log in data.san_francisco()[0].iterdir():
        for copy in range(COPIES):
            (folder / f"{log.stem}-{copy}.txt").symlink_to(log)


def named_lines(log: Path, copy: int) -> bytes:
    vehicle = f",{log.stem}-{copy}\n".encode()
    return log.read_bytes().replace(b" ", b",").replace(b"\n", vehicle)


def one_file(folder: Path) -> None:
    with (folder / "fleet.csv").open("wb") as file:
        file.write(b"lat,lon,occupied,time,vehicle\n")
        for log in sorted(data.san_francisco()[0].iterdir()):
            file.writelines(named_lines(log, copy) for copy in range(COPIES))


def small_files(folder: Path) -> None:
    logs = sorted(data.san_francisco()[0].iterdir())
    pieces = -(-SMALL_FILES // (COPIES * len(logs)))
    for log in logs:
        for copy in range(COPIES):
            text = named_lines(log, copy)
            cuts = [text.rfind(b"\n", 0, int(end)) + 1 for end in np.linspace(0, len(text), pieces + 1)]
            for piece in range(pieces):
                lines = text[cuts[piece] : cuts[piece + 1]]
                (folder / f"{log.stem}-{copy}-{piece}.csv").write_bytes(b"lat,lon,occupied,time,vehicle\n" + lines)


GENERATORS: dict[str, Callable[[Path], object]] = {
    "ten-fleets": ten_fleets,
    "one-file": one_file,
    "small-files": small_files,
    "hangzhou": lambda folder: simulate_city(folder, blocks=104, cabs=5000, days=22, weekdays_only=True),
    "small-city": lambda folder: simulate_city(folder, blocks=104, cabs=550, days=10),
    "million-roads": lambda folder: simulate_city(folder, blocks=540, cabs=550, days=10),
}


def generated(name: str) -> Path:
    folder = data.CACHE / name
    if not folder.exists():
        shutil.rmtree(partial := folder.with_suffix(".partial"), ignore_errors=True)
        partial.mkdir(parents=True)
        GENERATORS[name](partial)
        partial.rename(folder)
    return folder


def inputs(name: str) -> tuple[Path, *tuple[object, ...]]:
    traces, roads = data.san_francisco()
    if name == "san-francisco":
        return traces, "--roads", roads, *SAN_FRANCISCO
    folder = generated(name)
    if (folder / "roads.parquet").exists():
        return folder / "traces", "--roads", folder / "roads.parquet", "--timezone", TIMEZONE
    return folder, "--roads", roads, *(SAN_FRANCISCO if name == "ten-fleets" else SAN_FRANCISCO[2:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"of {', '.join(GENERATORS)}; default: all")
    base_us = None
    for name in ["san-francisco", *(parser.parse_args().cases or GENERATORS)]:
        measured, summary = measure_train(*inputs(name))
        rows = summary["logs"]["rows"]
        per_fix_us = 1e6 * measured.seconds / rows
        base_us = base_us or per_fix_us
        print(
            f"{name}: {rows:,} fixes, {summary['roads']['count']:,} roads, {measured.seconds:.1f} s, "
            f"{per_fix_us / base_us:.2f} times San Francisco's time per fix, {measured.peak_gb:.2f} GB at peak, "
            f"trial gain {summary['trial']['markets']['gain']:.1%}\n    {summary['run']['seconds']}",
            flush=True,
        )


if __name__ == "__main__":
    main()
