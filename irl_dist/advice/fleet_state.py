"""What a dispatcher remembers: each cab, its route, and when each junction was and will be passed.

Every array has a fixed size, so memory is bounded by the fleet and the map. A stop of a route that lies ahead of its
cab is a claim on the junction at that road's end. A junction's claims form a doubly linked list through the stops.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from irl_dist.arrays import Ints
from irl_dist.compiling import kernel
from irl_dist.roads.network import Network

ROUTE_ROADS = 10  # About three minutes of driving. Where other cabs will be cannot be told much further ahead.

CAB = np.dtype(
    [
        ("time_s", np.float64),  # of its last position, by its own clock; NaN for an unused entry
        ("heard_s", np.float64),  # by the fleet's clock
        *((name, np.float64) for name in ("lat", "lon", "x", "y", "heading", "offset_m")),
        ("queued_s", np.float64),  # since when it has been vacant at its queue
        ("draws", np.int64),  # the counter of its random numbers
        ("road", np.int32),  # -1 if occupied or off the map
        ("queue", np.int32),  # or -1
        ("stops", np.int32),  # of its route, or 0
        ("step", np.int32),  # the stop that it is on
        ("occupied", np.bool_),
    ],
    align=True,
)
STOP = np.dtype(
    [
        ("due_s", np.float64),  # when the cab should reach the road's end
        ("takes_s", np.float32),
        *((name, np.int32) for name in ("road", "next", "previous")),
    ]
)
JUNCTION = np.dtype([("passed_s", np.float64), ("x", np.float32), ("y", np.float32), ("claim", np.int32)], align=True)


class FleetState(NamedTuple):
    cabs: NDArray[np.void]  # of CAB
    stops: NDArray[np.void]  # of STOP, [cabs * ROUTE_ROADS]
    junctions: NDArray[np.void]  # of JUNCTION

    @classmethod
    def empty(cls, network: Network, max_cabs: int) -> "FleetState":
        cabs = np.zeros(max_cabs, CAB)
        cabs["time_s"] = np.nan
        junctions = np.zeros(max(network.tail.max(), network.head.max()) + 1, JUNCTION)
        junctions["claim"] = -1
        for ends, points in ((network.tail, network.point_start[:-1]), (network.head, network.point_start[1:] - 1)):
            junctions["x"][ends], junctions["y"][ends] = network.x[points], network.y[points]
        return cls(cabs, np.zeros(max_cabs * ROUTE_ROADS, STOP), junctions)


@kernel
def claim(stops: Any, junction: Any, stop: int) -> None:
    stops[stop].next, stops[stop].previous = junction.claim, -1
    if junction.claim >= 0:
        stops[junction.claim].previous = stop
    junction.claim = stop


@kernel
def release(stops: Any, junction: Any, stop: int) -> None:
    following, previous = stops[stop].next, stops[stop].previous
    if following >= 0:
        stops[following].previous = previous
    if previous >= 0:
        stops[previous].next = following
    else:
        junction.claim = following


@kernel
def drop_route(state: FleetState, roads: Any, number: int) -> None:
    """Withdraw a cab's route and its claims."""
    cab = state.cabs[number]
    for stop in range(number * ROUTE_ROADS + cab.step, number * ROUTE_ROADS + cab.stops):
        release(state.stops, state.junctions[roads[state.stops[stop].road].head], stop)
    cab.stops = cab.step = 0


@kernel
def drop_routes(state: FleetState, roads: Any, numbers: Ints) -> None:
    for number in numbers:
        drop_route(state, roads, number)


@kernel
def time_route(stops: Any, roads: Any, cab: Any, number: int) -> None:
    """Reckon when the cab is due at each junction ahead, from its last position."""
    first = number * ROUTE_ROADS
    due_s = cab.time_s - stops[first + cab.step].takes_s * min(cab.offset_m / roads[cab.road].length_m, 1.0)
    for stop in range(first + cab.step, first + cab.stops):
        due_s += stops[stop].takes_s
        stops[stop].due_s = due_s
