"""Route mismatch on the tracks of Kubička et al. (2015), beside fastmm's.

Mismatch is the length wrongly added plus the length missed, over the true length.
The matcher's constants were chosen on every other track; the rest are held out.
"""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks import data
from irl_dist.arrays import Ints
from irl_dist.cli.output import print_table
from irl_dist.roads.network import Network
from irl_dist.traces.fixes import Fixes
from irl_dist.traces.matching import build_matcher, match_fixes

INTERVALS_S = (1, 5, 15, 30, 60, 120)


def read_network(track: Path) -> Network:
    """One road for each arc of the track's map."""
    arcs = np.loadtxt(track.with_suffix(".arcs"), dtype=np.int64)
    lon, lat = np.loadtxt(track.with_suffix(".nodes"))[arcs.ravel()].T
    attributes = pa.table({"edge_id": np.arange(len(arcs)), "u": arcs[:, 0], "v": arcs[:, 1]})
    return Network.from_lines(attributes, lon, lat, 2 * np.arange(len(arcs) + 1))


def read_fixes(track: Path, every: int) -> Fixes:
    """The track's first fix in each period of so many seconds, and its last one."""
    rows = np.loadtxt(track)
    rows = rows[np.unique(rows[:, 2], return_index=True)[1]]
    firsts = np.unique((rows[:, 2] - rows[0, 2]) // every, return_index=True)[1]
    lon, lat, time_s = rows[np.union1d(firsts, len(rows) - 1)].T.copy()
    return Fixes([track.stem], np.array([0, len(lon)]), time_s, lon, lat, np.zeros(len(lon), np.int8))


def mismatch(network: Network, found: Ints, true: Ints) -> float:
    return float(network.length_m[np.setxor1d(found, true)].sum() / network.length_m[np.unique(true)].sum())


def score(track: Path) -> list[tuple[float, float]]:
    """Our mismatch and fastmm's at each interval."""
    from benchmarks.peer_fastmm import Fastmm

    network, true = read_network(track), np.loadtxt(track.with_suffix(".route"), dtype=np.int64)
    matcher, peer = build_matcher(network), Fastmm(network)
    return [
        (
            mismatch(network, match_fixes(matcher, fixes).road, true),
            mismatch(network, peer.routes(fixes)[0], true),
        )
        for fixes in (read_fixes(track, every) for every in INTERVALS_S)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tracks", type=int, help="use only the first so many tracks (at least 2)")
    tracks = sorted(data.unpacked("matching/kubicka.tar.xz").rglob("*.track"))[: parser.parse_args().tracks]
    scores = np.array([score(track) for track in tracks])
    for title, part in (("Tuning", scores[::2]), ("Held out", scores[1::2]), ("All", scores)):
        rows = [
            (f"{every} s", f"{ours:.2%}", f"{theirs:.2%}", f"{ours / theirs:.2f}")
            for every, (ours, theirs) in zip(INTERVALS_S, part.mean(axis=0), strict=True)
        ]
        print_table(f"{title}: {len(part)} tracks", ("A fix every", "irl-dist", "fastmm", "Ratio"), rows)


if __name__ == "__main__":
    main()
