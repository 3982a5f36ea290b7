"""Fixes matched per second of one core on San Francisco, beside fastmm."""

import argparse
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from typing import Any

import numpy as np

from benchmarks import data
from benchmarks.cpu import best_time
from benchmarks.peer_fastmm import Fastmm
from irl_dist.cli.output import print_table
from irl_dist.roads.reading.read import read_roads
from irl_dist.settings.logs import LogSettings
from irl_dist.traces.batches import vehicle_batches
from irl_dist.traces.fixes import Fixes
from irl_dist.traces.logs import plan_logs
from irl_dist.traces.matching import build_matcher, match_fixes

SHARED_FIXES = 300  # routes are compared on stretches this short, in which a cab repeats few roads
COLUMNS = ("time_s", "lon", "lat", "state")
TURNS = 4
MIN_SHARED = 0.7  # no truth is known here, but two working matchers find mostly the same roads


def joined(vehicles: list[Fixes], length: int | None = None) -> Fixes:
    """One batch of single vehicles, each with its first so many fixes."""
    start = np.cumsum([0, *(len(one.time_s[:length]) for one in vehicles)])
    columns: dict[str, Any] = {
        name: np.concatenate([getattr(one, name)[:length] for one in vehicles]) for name in COLUMNS
    }
    return Fixes([one.vehicles[0] for one in vehicles], start, **columns)


def each_vehicle(batches: Iterable[Fixes]) -> Iterator[Fixes]:
    for fixes in batches:
        for name, (low, high) in zip(fixes.vehicles, pairwise(fixes.vehicle_start), strict=True):
            yield Fixes([name], np.array([0, high - low]), *(getattr(fixes, one)[low:high] for one in COLUMNS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=16, help="take one vehicle in so many, across the fleet")
    every = parser.parse_args().every
    traces, roads = data.san_francisco()
    network = read_roads(roads)
    batches = vehicle_batches(plan_logs(traces, LogSettings(columns="lat,lon,occupied,time")))
    vehicles = list(islice(each_vehicle(fixes for fixes, _ in batches), 0, None, every))
    sample, short = joined(vehicles), joined(vehicles, SHARED_FIXES)
    matched = match_fixes(build_matcher(network), short)  # also loads the kernels

    set_up_s, matcher = best_time(lambda: build_matcher(network), repeats=1)
    peer_set_up_s, peer = best_time(lambda: Fastmm(network), repeats=1)
    # The two take turns, so that a change in the machine's load falls on both.
    our_s = peer_s = 0.0
    for turn in range(TURNS):
        our_s += best_time(lambda: match_fixes(matcher, sample), repeats=1)[0] / TURNS
        peer_s += sum(map(peer.time, vehicles[turn::TURNS]))

    pairs = list(zip(np.split(matched.road, matched.pass_start[1:-1]), peer.routes(short), strict=True))
    shared_m = sum(network.length_m[np.intersect1d(*pair)].sum() for pair in pairs)
    shared = shared_m / sum(network.length_m[np.unique(theirs)].sum() for _, theirs in pairs)
    if shared < MIN_SHARED:
        raise SystemExit(f"Only {shared:.0%} of fastmm's routes are in ours, so the times do not compare.")
    count = len(sample)
    rows = [
        ("irl-dist", f"{set_up_s:.1f}", f"{count / our_s:,.0f}", f"{peer_s / our_s:.1f}"),
        ("fastmm", f"{peer_set_up_s:.1f}", f"{count / peer_s:,.0f}", "1"),
    ]
    title = f"{count:,} fixes; {shared:.0%} of fastmm's routes are in ours"
    print_table(title, ("Matcher", "Set-up (s)", "Fixes per second", "Times fastmm"), rows)


if __name__ == "__main__":
    main()
