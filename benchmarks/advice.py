"""San Francisco's advice, scored on its last five days and trained on the others; and the same for six days between."""

import argparse
import tempfile
from datetime import date
from pathlib import Path

from benchmarks import data
from benchmarks.process import IRL_DIST, SAN_FRANCISCO, measure
from irl_dist.traces.days import ServiceDays

LAST_DAYS = date(2008, 5, 30), date(2008, 6, 3)
UNTUNED_DAYS = date(2008, 5, 24), date(2008, 5, 29)  # No constant was chosen by its score on these.


def split_logs(scored: tuple[date, date] = LAST_DAYS) -> tuple[Path, Path]:
    """The logs of the other service days, and those from the first to the last of these."""
    others, own = (data.CACHE / f"{name}-{scored[0]}" for name in ("trained", "scored"))
    if not own.exists():
        logs = {log.name: log.read_text().splitlines(keepends=True) for log in data.san_francisco()[0].iterdir()}
        days = ServiceDays(SAN_FRANCISCO[-1], 3)
        seconds = range(days.bounds_ms(scored[0])[0] // 1000, days.bounds_ms(scored[1])[1] // 1000)
        for folder in (others, own):
            folder.mkdir(exist_ok=True)
            for name, lines in logs.items():
                if kept := [line for line in lines if (int(line.split()[-1]) in seconds) == (folder is own)]:
                    (folder / name).write_text("".join(kept))
    return others, own


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, help="keep the stores here")
    roads = "--roads", data.san_francisco()[1]
    cases = {
        "default": (LAST_DAYS, roads),
        "untuned": (UNTUNED_DAYS, roads),
        "tenth": (LAST_DAYS, (*roads, "--adoption", 0.1)),
        "traced": (LAST_DAYS, ()),
    }
    with tempfile.TemporaryDirectory() as scratch:
        for name, (days, flags) in cases.items():
            store, (trained, scored) = (parser.parse_args().out or Path(scratch)) / name, split_logs(days)
            measure(*IRL_DIST, "train", "--traces", trained, "--out", store, *SAN_FRANCISCO, *flags)
            live = "--live-days", 6 * (name == "untuned")
            print(f"== {name}", measure(*IRL_DIST, "evaluate", store, "--traces", scored, *live).output, sep="\n")


if __name__ == "__main__":
    main()
