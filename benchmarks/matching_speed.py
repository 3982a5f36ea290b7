"""Fixes matched per second of one core on San Francisco, beside fastmm."""

import argparse
import time

import numpy as np

from benchmarks import data
from benchmarks.peer_fastmm import Fastmm
from irl_dist.cli.output import print_table
from irl_dist.roads.read import read_roads
from irl_dist.settings.logs import LogSettings
from irl_dist.traces.batches import vehicle_batches
from irl_dist.traces.fixes import Fixes
from irl_dist.traces.logs import plan_logs
from irl_dist.traces.matching import build_matcher, match_fixes

SHARED_FIXES = 300  # routes are compared on stretches this short, in which a cab repeats few roads
MIN_SHARED = 0.7  # no truth is known here, but two working matchers find mostly the same roads


def stretches(fixes: Fixes, length: int) -> Fixes:
    """The first so many fixes of each vehicle."""
    start = fixes.vehicle_start
    kept = np.arange(len(fixes)) - np.repeat(start[:-1], np.diff(start)) < length
    columns = (column[kept] for column in (fixes.time_s, fixes.lon, fixes.lat, fixes.state))
    return Fixes(fixes.vehicles, np.append(0, np.minimum(np.diff(start), length).cumsum()), *columns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, default=1, help="batches of 500,000 fixes; 17 is every fix")
    traces, roads = data.san_francisco()
    network = read_roads(roads)
    batches = vehicle_batches(plan_logs(traces, LogSettings(columns="lat,lon,occupied,time")))
    sample = [fixes for _, (fixes, _) in zip(range(parser.parse_args().batches), batches, strict=False)]
    short = stretches(sample[0], SHARED_FIXES)
    matched = match_fixes(build_matcher(network), short)  # also loads the kernels

    clock = [time.process_time()]
    matcher = build_matcher(network)
    clock.append(time.process_time())
    for fixes in sample:
        match_fixes(matcher, fixes)
    clock.append(time.process_time())
    peer = Fastmm(network)
    clock.append(time.process_time())
    peer_s = sum(map(peer.time, sample))
    set_up_s, our_s, peer_set_up_s = np.diff(clock)

    pairs = list(zip(np.split(matched.road, matched.pass_start[1:-1]), peer.routes(short), strict=True))
    shared_m = sum(network.length_m[np.intersect1d(*pair)].sum() for pair in pairs)
    shared = shared_m / sum(network.length_m[np.unique(theirs)].sum() for _, theirs in pairs)
    if shared < MIN_SHARED:
        raise SystemExit(f"Only {shared:.0%} of fastmm's routes are in ours, so the times do not compare.")
    count = sum(map(len, sample))
    rows = [
        ("irl-dist", f"{set_up_s:.1f}", f"{count / our_s:,.0f}", f"{peer_s / our_s:.1f}"),
        ("fastmm", f"{peer_set_up_s:.1f}", f"{count / peer_s:,.0f}", "1"),
    ]
    title = f"{count:,} fixes; {shared:.0%} of fastmm's routes are in ours"
    print_table(title, ("Matcher", "Set-up (s)", "Fixes per second", "Times fastmm"), rows)


if __name__ == "__main__":
    main()
