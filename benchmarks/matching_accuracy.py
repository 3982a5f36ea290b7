"""Route mismatch on the tracks of Kubička et al. (2015), beside fastmm's.

Mismatch is the length wrongly added plus the length missed, over the true length.
The matcher's constants were chosen on every other track; the rest are held out.
fastmm's route table is too slow to build for the whole maps, so the two are compared on a corridor of each.
"""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy.spatial import KDTree

from benchmarks import data
from irl_dist.arrays import Ints
from irl_dist.cli.output import print_table
from irl_dist.roads.network import Network
from irl_dist.traces.fixes import Fixes
from irl_dist.traces.matching import build_matcher, match_fixes

INTERVALS_S = (1, 5, 15, 30, 60, 120)
CORRIDOR_M = 300.0  # on each side of the track and its true route: a few blocks in which to go wrong


def read_network(track: Path, kept: Ints | slice = slice(None)) -> Network:
    """One road for each arc of the track's map."""
    arcs = np.loadtxt(track.with_suffix(".arcs"), dtype=np.int64)[kept]
    lon, lat = np.loadtxt(track.with_suffix(".nodes"))[arcs.ravel()].T
    attributes = pa.table({"edge_id": np.arange(len(arcs)), "u": arcs[:, 0], "v": arcs[:, 1]})
    return Network.from_lines(attributes, lon, lat, 2 * np.arange(len(arcs) + 1))


def corridor(network: Network, fixes: Fixes, true: Ints) -> Ints:
    """The roads with an end near a fix or the true route."""
    ends = np.column_stack([network.x, network.y]).reshape(-1, 2, 2)
    driven = np.vstack([np.column_stack(network.project(fixes.lon, fixes.lat)), *ends[true]])
    away_m = KDTree(driven).query(ends, distance_upper_bound=CORRIDOR_M)[0]
    return np.flatnonzero(np.isfinite(away_m).any(axis=1))


def read_fixes(track: Path, every: int) -> Fixes:
    """The track's first fix in each period of so many seconds, and its last one."""
    rows = np.loadtxt(track)
    rows = rows[np.unique(rows[:, 2], return_index=True)[1]]
    firsts = np.unique((rows[:, 2] - rows[0, 2]) // every, return_index=True)[1]
    lon, lat, time_s = rows[np.union1d(firsts, len(rows) - 1)].T.copy()
    return Fixes([track.stem], np.array([0, len(lon)]), time_s, lon, lat, np.zeros(len(lon), np.int8))


def mismatch(network: Network, found: Ints, true: Ints) -> float:
    return float(network.length_m[np.setxor1d(found, true)].sum() / network.length_m[np.unique(true)].sum())


def score(track: Path) -> list[list[float]]:
    """At each interval, our mismatch on the whole map, and ours and fastmm's on the corridor."""
    from benchmarks.peer_fastmm import Fastmm

    whole, true = read_network(track), np.loadtxt(track.with_suffix(".route"), dtype=np.int64)
    kept = corridor(whole, read_fixes(track, 1), true)
    clipped = read_network(track, kept)
    on_whole, on_clipped, peer = build_matcher(whole), build_matcher(clipped), Fastmm(clipped)
    scores = []
    for every in INTERVALS_S:
        fixes = read_fixes(track, every)
        ours = match_fixes(on_whole, fixes).road, kept[match_fixes(on_clipped, fixes).road]
        scores.append([mismatch(whole, found, true) for found in (*ours, kept[peer.routes(fixes)[0]])])
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tracks", type=int, help="use only the first so many tracks (at least 2)")
    tracks = sorted(data.unpacked("matching/kubicka.tar.xz").rglob("*.track"))[: parser.parse_args().tracks]
    scores = np.array([score(track) for track in tracks])
    for title, part in (("Tuning", scores[::2]), ("Held out", scores[1::2]), ("All", scores)):
        rows = [
            (f"{every} s", f"{whole:.2%}", f"{ours:.2%}", f"{theirs:.2%}", f"{ours / theirs:.2f}")
            for every, (whole, ours, theirs) in zip(INTERVALS_S, part.mean(axis=0), strict=True)
        ]
        columns = ("A fix every", "Whole map", "Corridor", "fastmm, corridor", "Ratio")
        print_table(f"{title}: {len(part)} tracks", columns, rows)


if __name__ == "__main__":
    main()
