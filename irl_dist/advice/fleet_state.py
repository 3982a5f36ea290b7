"""What a dispatcher remembers: each cab, its route, and when each junction was and will be passed.

Every array has a fixed size, so memory is bounded by the fleet and the map. A stop of a route that lies ahead of its
cab is a claim on the junction at that road's end. A junction counts its claims by half-minute, on a dial
of 64, so the nearest is found at the same cost however many cabs there are.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from irl_dist.arrays import Bools, Ints
from irl_dist.compiling import kernel
from irl_dist.roads.network import Network

ROUTE_ROADS = 10  # About three minutes of driving. Where other cabs will be cannot be told much further ahead.
LONGEST_HEADWAY_S = 1800.0  # A junction that is passed less often is as good as never passed.
HEADWAY_WEIGHT = 0.15  # of the latest headway: a street's traffic changes within the hour
MARK_S, MARKS = 30, 64  # The dial turns in 32 minutes, which is longer than a route and a silence together.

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
        ("is_leaving", np.bool_),  # its queue, as it was told to
    ],
    align=True,
)
# `mark` is where on the dial of its junction the stop is claimed, or -1.
STOP = np.dtype([("road", np.int32), ("junction", np.int32), ("takes_s", np.float32), ("mark", np.int32)])
# `claimed` has a bit for each mark of the dial that holds a claim.
# `headway_s` is a moving mean of the time between its passes.
JUNCTION = np.dtype(
    [("passed_s", np.float64), ("claimed", np.uint64), *((name, np.float32) for name in ("headway_s", "x", "y"))],
    align=True,
)
# Moving means over the latest positions of vacant cabs, and how many there have been.
FLEET = np.dtype([(name, np.float64) for name in ("noise_m", "advised_share", "positions")])


class FleetState(NamedTuple):
    cabs: NDArray[np.void]  # of CAB
    stops: NDArray[np.void]  # of STOP, [cabs * ROUTE_ROADS]
    junctions: NDArray[np.void]  # of JUNCTION
    claims: Ints  # [junctions, MARKS]
    fleet: NDArray[np.void]  # one of FLEET

    @classmethod
    def empty(cls, network: Network, max_cabs: int) -> "FleetState":
        cabs = np.zeros(max_cabs, CAB)
        cabs["time_s"] = np.nan
        junctions = np.zeros(max(network.tail.max(), network.head.max()) + 1, JUNCTION)
        for ends, points in ((network.tail, network.point_start[:-1]), (network.head, network.point_start[1:] - 1)):
            junctions["x"][ends], junctions["y"][ends] = network.x[points], network.y[points]
        junctions["headway_s"], claims = LONGEST_HEADWAY_S, np.zeros((len(junctions), MARKS), np.int32)
        return cls(cabs, np.zeros(max_cabs * ROUTE_ROADS, STOP), junctions, claims, np.zeros(1, FLEET))


@kernel
def mean_headway_s(junction: Any, time_s: float) -> float:
    """What a junction's mean headway would be after a pass at this time."""
    latest_s = min(max(time_s - junction.passed_s, 1.0), LONGEST_HEADWAY_S)
    return junction.headway_s + HEADWAY_WEIGHT * (latest_s - junction.headway_s)


@kernel
def move_claim(junctions: Any, claims: Ints, stop: Any, mark: int) -> None:
    """To another mark of the dial, or with -1 to none."""
    junction = junctions[stop.junction]
    if stop.mark >= 0:
        claims[stop.junction, stop.mark] -= 1
        if not claims[stop.junction, stop.mark]:
            junction.claimed &= ~np.uint64(1 << stop.mark)
    if mark >= 0:
        claims[stop.junction, mark] += 1
        junction.claimed |= np.uint64(1 << mark)
    stop.mark = mark


@kernel
def nearest_claims_s(claimed: int, time_s: float) -> tuple[float, float]:
    """How long before and after a time the nearest claims of a junction are, or infinity."""
    mark = int(time_s / MARK_S)
    turn = np.uint64(mark % MARKS)
    # Turned so that the lowest bit is this time's mark, and the highest the one before.
    dial = np.uint64(claimed) >> turn | np.uint64(claimed) << ((np.uint64(MARKS) - turn) % np.uint64(MARKS))
    earlier, later = np.int64(dial >> np.uint64(32)), np.int64(dial & np.uint64(0xFFFFFFFF))
    past_middle_s = time_s - MARK_S * (mark + 0.5)
    before_s = MARK_S * (33 - math.frexp(float(earlier))[1]) + past_middle_s if earlier else math.inf
    after_s = abs(MARK_S * (math.frexp(float(later & -later))[1] - 1) - past_middle_s) if later else math.inf
    return before_s, after_s


@kernel
def drop_route(state: FleetState, number: int) -> None:
    """Withdraw a cab's route and its claims."""
    cab = state.cabs[number]
    for stop in range(number * ROUTE_ROADS + cab.step, number * ROUTE_ROADS + cab.stops):
        move_claim(state.junctions, state.claims, state.stops[stop], -1)
    cab.stops = cab.step = 0


@kernel
def drop_routes(state: FleetState, numbers: Ints) -> None:
    for number in numbers:
        drop_route(state, number)


@kernel
def claim_route(state: FleetState, number: int, driven: float) -> None:
    """Claim each junction ahead of a cab for when it is due there. It has driven this share of its road."""
    cab, first = state.cabs[number], number * ROUTE_ROADS
    due_s = cab.time_s - state.stops[first + cab.step].takes_s * min(driven, 1.0)
    for stop in range(first + cab.step, first + cab.stops):
        due_s += state.stops[stop].takes_s
        mark = int(due_s / MARK_S) % MARKS
        if mark != state.stops[stop].mark:
            move_claim(state.junctions, state.claims, state.stops[stop], mark)


@kernel
def routes_left(state: FleetState, numbers: Ints, wanted: Bools, road_only: Bools) -> tuple[Ints, Ints]:
    """Where the route of each wanted cab starts, and the roads that are left of them, or only the one it is on."""
    start, roads = np.zeros(len(numbers) + 1, np.int64), np.empty(len(numbers) * ROUTE_ROADS, np.int32)
    for row, number in enumerate(numbers):
        cab, first = state.cabs[number], start[row]
        count = 1 if road_only[row] else (cab.stops - cab.step) * wanted[row]
        for place in range(count):
            roads[first + place] = state.stops[number * ROUTE_ROADS + cab.step + place].road if place else cab.road
        start[row + 1] = first + count
    return start, roads[: start[-1]]
