"""The whole of `train` on San Francisco, from process start, beside fastmm merely matching the same fixes."""

import argparse
import statistics
import time

from benchmarks import data
from benchmarks.peer_fastmm import Fastmm
from benchmarks.process import SAN_FRANCISCO, measure_train
from irl_dist.cli.output import print_table
from irl_dist.roads.reading.read import read_roads
from irl_dist.settings.logs import LogSettings
from irl_dist.traces.batches import vehicle_batches
from irl_dist.traces.logs import plan_logs
from irl_dist.traces.matching import build_matcher, match_fixes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="trainings; the median counts")
    traces, roads = data.san_francisco()
    runs = [measure_train(traces, "--roads", roads, *SAN_FRANCISCO) for _ in range(parser.parse_args().runs)]
    train_s = statistics.median(measured.seconds for measured, _ in runs)
    print_table("Steps of the last training", ["Step", "Seconds"], runs[-1][1]["run"]["seconds"].items())

    network = read_roads(roads)
    peer, matcher, matching_s, count = Fastmm(network), build_matcher(network), 0.0, 0
    for fixes, _ in vehicle_batches(plan_logs(traces, LogSettings(columns=SAN_FRANCISCO[1]))):
        peer.time(fixes)
        began = time.process_time()
        match_fixes(matcher, fixes)
        matching_s += time.process_time() - began
        count += len(fixes)
    peak = f"{max(measured.peak_gb for measured, _ in runs):.2f}"
    rows = [
        ("fastmm, matching alone, one core", f"{peer.seconds:.1f}", "1", ""),
        ("irl-dist, matching alone, one core", f"{matching_s:.1f}", f"{peer.seconds / matching_s:.1f}", ""),
        ("irl-dist train, whole process", f"{train_s:.1f}", f"{peer.seconds / train_s:.1f}", peak),
    ]
    print_table(f"{count:,} fixes", ["", "Seconds", "Times fastmm", "Peak GB"], rows)


if __name__ == "__main__":
    main()
