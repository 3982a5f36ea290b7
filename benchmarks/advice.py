"""San Francisco's advice, trained on all but its last five days and scored on those five."""

import argparse
import tempfile
from datetime import timedelta
from pathlib import Path

from benchmarks import data
from benchmarks.process import IRL_DIST, SAN_FRANCISCO, measure
from irl_dist.traces.days import ServiceDays

LATER_DAYS = 5


def split_logs() -> tuple[Path, Path]:
    """The logs before their last five service days, and those days."""
    early, late = data.CACHE / "early", data.CACHE / "late"
    if not late.exists():
        logs = {log.name: log.read_text().splitlines(keepends=True) for log in data.san_francisco()[0].iterdir()}
        days = ServiceDays(SAN_FRANCISCO[-1], 3)
        last = days.day_of(1000 * max(int(lines[0].split()[-1]) for lines in logs.values() if lines))
        cut_s = days.bounds_ms(last - timedelta(LATER_DAYS - 1))[0] / 1000
        for folder in (early, late):
            folder.mkdir(exist_ok=True)
            for name, lines in logs.items():
                if own := [line for line in lines if (int(line.split()[-1]) < cut_s) == (folder is early)]:
                    (folder / name).write_text("".join(own))
    return early, late


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, help="keep the stores here")
    (early, late), roads = split_logs(), ("--roads", data.san_francisco()[1])
    cases = {
        "default": roads,
        "tenth": (*roads, "--adoption", 0.1),
        "traced": (),
    }
    with tempfile.TemporaryDirectory() as scratch:
        for name, flags in cases.items():
            store = (parser.parse_args().out or Path(scratch)) / name
            measure(*IRL_DIST, "train", "--traces", early, "--out", store, *SAN_FRANCISCO, *flags)
            scores = measure(*IRL_DIST, "evaluate", store, "--traces", late, *SAN_FRANCISCO[:2]).output
            print(
                f"== {name}: train {' '.join(map(str, flags[2:])) if flags else 'with no --roads'}\n{scores}",
                flush=True,
            )


if __name__ == "__main__":
    main()
