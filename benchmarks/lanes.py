"""The planner's sweep of values with lanes, against the same sweep in plain Numba, on San Francisco's roads."""

import time

import numpy as np
from numba import njit

from benchmarks import data
from irl_dist.planning.lanes import in_columns, in_lanes
from irl_dist.planning.sweeps import Graph, sweep_values
from irl_dist.roads.partition import cut_regions
from irl_dist.roads.reading.read import read_roads
from irl_dist.roads.regions import road_cells
from irl_dist.roads.streets import Streets, normalised

SWEEPS, REPEATS = 4, 5


@njit(fastmath=True)
def plain_sweep(start, to, policy, minutes, going_on, value, sweeps):
    """Over [rows, columns], with the columns innermost so that LLVM may vectorise them."""
    ahead, roads = np.empty(value.shape[1], np.float32), len(start) - 1
    for sweep in range(sweeps):
        for step in range(roads):
            road = roads - 1 - step if sweep & 1 else step
            ahead[:] = 0
            for turn in range(start[road], start[road + 1]):
                onward = to[turn]
                for column in range(len(ahead)):
                    ahead[column] += policy[turn, column] * value[onward, column]
            for column in range(len(ahead)):
                value[road, column] = minutes[road, column] + going_on[road, column] * ahead[column]


def cpu_s(sweep, problems):
    def once():
        began = time.process_time()
        for problem in problems:
            sweep(*problem, SWEEPS)
        return time.process_time() - began

    return min(once() for _ in range(1 + REPEATS))


def main() -> None:
    network, rng = read_roads(str(data.san_francisco()[1])), np.random.default_rng(0)
    regions = cut_regions(Streets.of(network, road_cells(network, 7)))
    for columns in (16, 48, 96):
        plain, laned = [], []
        for region in regions:
            graph = Graph.of(region, region.advised_turn)
            policy = normalised(graph.turn_start, rng.random((len(graph.turn_to), columns), np.float32))
            by_road = rng.random((2, len(region), columns), np.float32)
            arrays = policy, *by_road, np.zeros((len(region) + region.beyond, columns), np.float32)
            plain.append((graph.turn_start, graph.turn_to, *arrays))
            laned.append((graph, *map(in_lanes, arrays)))
        plain_s, lanes_s = cpu_s(plain_sweep, plain), cpu_s(sweep_values, laned)
        for one, other in zip(plain, laned, strict=True):
            np.testing.assert_allclose(one[-1], in_columns(other[-1], columns), rtol=1e-4)
        print(
            f"{columns} columns: lanes {1000 * lanes_s:.1f} ms, plain {1000 * plain_s:.1f} ms, {plain_s / lanes_s:.1f} times"
        )


if __name__ == "__main__":
    main()
