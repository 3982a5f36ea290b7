"""The peer of the matching benchmarks: fastmm 0.3.2, with its route table built beforehand."""

import ctypes
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import fastmm
import numpy as np

from irl_dist.arrays import Ints
from irl_dist.roads.network import Network
from irl_dist.traces.fixes import Fixes

BETWEEN_CANDIDATES_M = 3000
SETTINGS = {"max_candidates": 8, "candidate_search_radius": 50, "gps_error": 15, "reverse_tolerance": 30}


@contextmanager
def _silenced() -> Iterator[None]:
    """fastmm logs to standard output from C++, and has no switch for it."""
    saved, nowhere = os.dup(1), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    try:
        yield
    finally:
        ctypes.CDLL(None).fflush(None)
        os.dup2(saved, 1)
        os.close(saved)
        os.close(nowhere)


class Fastmm:
    """fastmm in shortest-path mode on one network. `seconds` sums the CPU time of its matching alone."""

    @_silenced()
    def __init__(self, network: Network) -> None:
        self.network, self.seconds = network, 0.0
        self.roads = fastmm.Network()  # kept, since the matcher does not own it
        points = list(zip(network.x.tolist(), network.y.tolist(), strict=True))
        for road, (tail, head) in enumerate(zip(network.tail.tolist(), network.head.tolist(), strict=True)):
            self.roads.add_edge(road, tail, head, points[network.point_start[road] : network.point_start[road + 1]])
        self.roads.finalize()
        with tempfile.TemporaryDirectory() as cache:
            self.matcher = fastmm.FastMapMatch(
                self.roads,
                fastmm.TransitionMode.SHORTEST,
                max_distance_between_candidates=BETWEEN_CANDIDATES_M,
                cache_dir=cache,
            )

    @_silenced()
    def time(self, fixes: Fixes) -> float:
        """The CPU seconds that it takes to match these fixes, without converting them or the results."""
        before = self.seconds
        for _ in self._results(fixes):
            pass
        return self.seconds - before

    @_silenced()
    def routes(self, fixes: Fixes) -> list[Ints]:
        """The roads that each vehicle drove, in order."""
        routes = []
        for result in self._results(fixes):
            steps = (step for piece in result.subtrajectories for step in piece.segments)
            roads = np.array([edge.edge_id for step in steps for edge in step.edges], np.int64)
            routes.append(roads[np.diff(roads, prepend=-1) != 0])
        return routes

    def _results(self, fixes: Fixes) -> Iterator[Any]:
        for low, high in zip(fixes.vehicle_start[:-1], fixes.vehicle_start[1:], strict=True):
            x, y = self.network.project(fixes.lon[low:high], fixes.lat[low:high])
            points = list(zip(x.tolist(), y.tolist(), fixes.time_s[low:high].tolist(), strict=True))
            trajectory = fastmm.Trajectory.from_xyt_tuples(points)
            started = time.process_time()
            result = self.matcher.match(trajectory, **SETTINGS)
            self.seconds += time.process_time() - started
            yield result
