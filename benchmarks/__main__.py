"""Reruns every figure in the docs, one benchmark at a time. It takes about two hours, and needs an idle machine."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import data
from benchmarks.advice import split_logs
from benchmarks.process import SAN_FRANCISCO


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, (_, late) = Path(name), split_logs()
        store, features, page = folder / "default", folder / "features", folder / "report.html"
        (traces, roads), whole = data.san_francisco(), folder / "whole"
        commands = [
            ["benchmarks.advice", "--out", folder],
            ["irl_dist", "train", "--traces", traces, "--roads", roads, *SAN_FRANCISCO, "--out", whole],
            ["benchmarks.live", store, whole],
            ["benchmarks.directions", store],
            ["benchmarks.coaching", whole],
            ["benchmarks.pilot", whole],
            ["benchmarks.fleet_sizes"],
            ["benchmarks.train"],
            ["benchmarks.parallel"],
            ["benchmarks.nightly"],
            ["benchmarks.interfaces"],
            ["benchmarks.scale"],
            ["benchmarks.parallel", "hangzhou"],
            ["benchmarks.logs", 60],
            ["benchmarks.roads"],
            ["benchmarks.matching_accuracy"],
            ["benchmarks.matching_speed"],
            ["benchmarks.matching_large"],
            ["benchmarks.matching_simulated"],
            ["benchmarks.inferred_roads", "--every", 1, 25],
            ["benchmarks.second_city"],
            ["irl_dist", "export", store, "--features", features],
            ["benchmarks.rank_irl", features],
            ["benchmarks.mdp"],
            ["benchmarks.routes", store, late],
            ["benchmarks.service", store],
            ["benchmarks.dispatcher", store],
            ["benchmarks.explain_library"],
            ["benchmarks.place_and_time"],
            ["irl_dist", "explain", store],
            ["irl_dist", "explain", store, "--only", "distance,time_stopped,passengers"],
            ["irl_dist", "report", store, "--out", page],
            ["tests.report.browser", page],
            *(["irl_dist", "reproduce", study, "--out", folder] for study in ("proposition", "gridworld", "passenger")),
        ]
        for command in commands:
            print(f"\n$ python -m {' '.join(map(str, command))}", flush=True)
            began = time.perf_counter()
            subprocess.run([sys.executable, "-m", *map(str, command)], check=True)
            print(f"({time.perf_counter() - began:.1f} s)", flush=True)


if __name__ == "__main__":
    main()
