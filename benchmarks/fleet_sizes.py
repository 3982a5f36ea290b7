"""Whether the default advice loses at any share in simulated cities of 30 and of 5,000 cabs, by their trials."""

import json
import tempfile
from pathlib import Path

from benchmarks.process import IRL_DIST, measure
from irl_dist.cli.scores import print_markets
from irl_dist.experiments.city import simulate_city

CITIES = [{"cabs": 30, "blocks": 28, "days": 15}, {"cabs": 5000, "blocks": 104, "days": 5, "weekdays_only": True}]


def main() -> None:
    for size in CITIES:
        with tempfile.TemporaryDirectory() as folder:
            city = simulate_city(folder, seed=1, **size)
            flags = ["--traces", city.traces, "--roads", city.roads, "--timezone", city.timezone]
            summary = json.loads(measure(*IRL_DIST, "train", *flags, "--out", Path(folder, "store"), "--json").output)
        print(size, summary["run"]["seconds"], summary["trial"]["markets"]["calibration"], sep="\n")
        print_markets(summary["trial"]["markets"])


if __name__ == "__main__":
    main()
