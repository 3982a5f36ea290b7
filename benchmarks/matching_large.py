"""The matcher on large simulated networks: its set-up, size and speed, and its routes' costs against Dijkstra's."""

import argparse
import tempfile
import time
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from benchmarks.cpu import best_time
from irl_dist.cli.output import print_table
from irl_dist.experiments.city import simulate_city
from irl_dist.roads.network import Network
from irl_dist.roads.reading.read import read_roads
from irl_dist.settings.logs import LogSettings
from irl_dist.traces.batches import vehicle_batches
from irl_dist.traces.logs import plan_logs
from irl_dist.traces.matching import Matcher, build_matcher, match_fixes
from irl_dist.traces.matching.costs import UNITS_PER_M, turn_graphs
from irl_dist.traces.matching.labels import COST_SHIFT, END, ROAD_MASK

SOURCES = 20
BANDS_KM = (0.5, 1, 2, 4.5)


def label(entries: np.ndarray, start: int, road: int, road_cost: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A road's hubs, itself among them, and the cost between it and each."""
    end = start
    while entries[end] != END:
        end += 1
    return np.append(entries[start:end] & ROAD_MASK, road), np.append(
        entries[start:end] >> COST_SHIFT, -road_cost[road]
    )


def excess_by_band(network: Network, matcher: Matcher) -> list[str]:
    roads, road_cost, _, ahead, behind = matcher.routes
    graph, _ = turn_graphs(network, matcher.grid.segments, np.argsort(roads["row"]).astype(np.int32))
    steps = csr_array((graph.turn_cost + road_cost[graph.turn_to], graph.turn_to, graph.turn_start), dtype=float)
    units, pairs = 1000 * UNITS_PER_M * np.array(BANDS_KM), []
    for source in np.random.default_rng(0).integers(len(network), size=SOURCES):
        true, through = dijkstra(steps, indices=source, limit=units[-1]) - road_cost, np.full(len(network), np.inf)
        hubs, costs = label(ahead, int(roads["ahead"][source]), source, road_cost)
        np.minimum.at(through, hubs, costs + road_cost[hubs])
        for target in np.flatnonzero(np.isfinite(true) & (true >= units[0])):
            hubs, costs = label(behind, int(roads["behind"][target]), target, road_cost)
            pairs.append((true[target], (through[hubs] + costs).min() / true[target] - 1))
    true, excess = np.array(pairs).T
    bands = (excess[(true >= low) & (true < high)] for low, high in pairwise(units))
    return [f"{band.mean():.1%}, {np.quantile(band, 0.99):.0%}" for band in bands]


def measure(blocks: int) -> list[object]:
    with tempfile.TemporaryDirectory() as folder:
        city = simulate_city(folder, blocks=blocks, cabs=200, days=1)
        network = read_roads(city.roads)
        batches = [fixes for fixes, _ in vehicle_batches(plan_logs(city.traces, LogSettings(timezone=city.timezone)))]
    began = time.process_time()
    matcher = build_matcher(network)
    set_up_s = time.process_time() - began
    size = sum(field.nbytes for part in matcher for field in part if isinstance(field, np.ndarray))
    seconds, _ = best_time(lambda: [match_fixes(matcher, fixes) for fixes in batches])
    speed = sum(map(len, batches)) / seconds
    return [
        f"{len(network):,}",
        f"{set_up_s:.1f} s",
        f"{size / 1e9:.2f} GB",
        f"{speed:,.0f}",
        *excess_by_band(network, matcher),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("blocks", type=int, nargs="*", default=[168, 530], help="the widths of the cities")
    bands = [f"{low} to {high} km" for low, high in pairwise(BANDS_KM)]
    rows = [measure(blocks) for blocks in parser.parse_args().blocks]
    print_table("In CPU time", ["Roads", "Set-up", "Size", "Fixes per second", *bands], rows)


if __name__ == "__main__":
    main()
