"""Roads built from San Francisco's fixes, against its real roads.

The network is built from earlier days. The last days are then matched to both networks, which gives every
road its traffic. A metre of road is found in the other network if that has a road within 20 m, and within
45 degrees of its direction.
"""

import argparse
import time

import numpy as np
import shapely
from scipy.spatial import KDTree

from benchmarks import data
from benchmarks.fixes import clean_fixes, select
from irl_dist import ragged
from irl_dist.pipeline.roads import road_shapes
from irl_dist.roads.network import Network
from irl_dist.roads.reading.read import read_roads
from irl_dist.settings.logs import LogSettings
from irl_dist.traces.fixes import Fixes
from irl_dist.traces.matching import build_matcher, match_fixes
from irl_dist.traces.traced_roads import trace_roads

NEAR_M, MIN_COSINE, PIECE_DEGREES = 20.0, np.cos(np.pi / 4), 1e-4
MAPPED_M = 100.0  # Further than this from any real road, the map has no say: it leaves out whole towns.
HELD_OUT_S = 2 * 86_400


class Pieces:
    """A network cut into pieces of about ten metres, each with its traffic."""

    def __init__(self, network: Network, frame: Network, fixes: Fixes) -> None:
        matched = match_fixes(build_matcher(network), fixes)
        self.matched_share = float((matched.fix_pass >= 0).mean())
        lines = road_shapes(network)
        lines = shapely.segmentize(np.where(shapely.length(lines) > 0, lines, None), PIECE_DEGREES)
        points, road = shapely.get_coordinates(lines, return_index=True)
        points = np.column_stack(frame.project(*points.T))
        step = np.diff(points, axis=0)
        is_piece = (np.diff(road) == 0) & step.any(axis=1)
        self.middle, road = (points[:-1] + step / 2)[is_piece], road[1:][is_piece]
        self.length_m = np.hypot(*step[is_piece].T)
        self.direction = step[is_piece] / self.length_m[:, None]
        self.traffic = self.length_m * np.bincount(matched.road, minlength=len(network))[road]
        self.tree = KDTree(self.middle)

    def found_in(self, other: "Pieces") -> tuple[np.ndarray, np.ndarray]:
        """Which pieces the other has in the same direction, and which in either direction."""
        pairs = self.tree.sparse_distance_matrix(other.tree, NEAR_M, output_type="ndarray")
        cosine = (self.direction[pairs["i"]] * other.direction[pairs["j"]]).sum(axis=1)
        same, either = (
            np.bincount(pairs["i"], agreement >= MIN_COSINE, len(self.middle)) > 0
            for agreement in (cosine, np.abs(cosine))
        )
        return same, either


def compare(inferred: Pieces, real: Pieces) -> dict[str, float]:
    is_mapped = real.tree.query(inferred.middle, distance_upper_bound=MAPPED_M)[0] <= MAPPED_M
    is_right, is_street = inferred.found_in(real)
    is_found, _ = real.found_in(inferred)
    return {
        "precision by traffic": np.average(is_right, weights=inferred.traffic * is_mapped),
        "recall by traffic": np.average(is_found, weights=real.traffic),
        "precision by length": np.average(is_right, weights=inferred.length_m * is_mapped),
        "recall by length": np.average(is_found, weights=real.length_m),
        "wrong way by traffic": np.average(is_street & ~is_right, weights=inferred.traffic * is_mapped),
        "wrong way by length": np.average(is_street & ~is_right, weights=inferred.length_m * is_mapped),
        "traffic beyond the map": np.average(~is_mapped, weights=inferred.traffic),
        "fixes matched": inferred.matched_share,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, nargs="+", default=[1, 5, 25], help="use every nth cab")
    samples = parser.parse_args().every
    roads = read_roads(data.san_francisco()[1])
    fixes = clean_fixes(data.san_francisco()[0], LogSettings(columns="lat,lon,occupied,time"))
    is_late, cab = fixes.time_s > fixes.time_s.max() - HELD_OUT_S, ragged.owners(fixes.vehicle_start)
    later = select(fixes, is_late)
    real = Pieces(roads, roads, later)
    print(f"Real roads: {len(roads):,}; {real.matched_share:.1%} of {len(later):,} held-out fixes matched")
    trace_roads(select(fixes, cab < 5))  # Compiles the kernels.
    for every in samples:
        earlier = select(fixes, ~is_late & (cab % every == 0))
        start = time.process_time()
        network = trace_roads(earlier)
        seconds = time.process_time() - start
        print(f"\n{len(earlier):,} fixes: {len(network):,} roads, {network.core.mean():.1%} core, {seconds:.1f} s")
        for name, share in compare(Pieces(network, roads, later), real).items():
            print(f"  {name:24}{share:7.1%}")


if __name__ == "__main__":
    main()
