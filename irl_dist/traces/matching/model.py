"""The arrays that the matcher's kernels share."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from irl_dist.arrays import Floats, Ints

# The matcher numbers roads by place, so that neighbours share pages of memory. `row` is the network's number.
# `back` is the street's other side if a U-turn onto it is legal, else -1.
# `ahead` and `behind` are where the road's two labels begin.
ROAD = np.dtype(
    [
        ("length_m", np.float32),
        ("weight", np.float32),
        ("row", np.int32),
        ("back", np.int32),
        ("first_turn", np.uint32),
        ("ahead", np.uint32),
        ("behind", np.uint32),
    ]
)

# How a state follows from the one before it.
STARTED, MOVED, STOOD, SKIPPED = range(4)
ALONG, TURNED_BACK = -1, -2  # in place of a hub: on along the same road, or a U-turn part of the way along it

# Where the cab may be at one fix: the point (x, y), `offset_m` along `road`, facing (east, north).
# Costs are in metres: of its misfit to the fix, of the road up to it, and of the rest of the road.
CANDIDATE = np.dtype(
    [
        *((name, np.float32) for name in ("x", "y", "east", "north", "offset_m", "away_m")),
        *((name, np.float32) for name in ("misfit_m", "done_m", "left_m")),
        *((name, np.uint32) for name in ("road", "ahead", "behind")),
        ("back", np.int32),
    ]
)

# A fix worth judging. Its candidates run from `first` to the next one's `first`, nearest first.
JUDGED = np.dtype(
    [
        ("fix", np.uint32),
        ("first", np.uint32),
        *((name, np.uint32) for name in ("listed", "listed_end")),  # its cell's part of `Grid.cell_segments`
        *((name, np.int32) for name in ("low", "high", "leader")),  # the layer before it, and its best state
        ("scale_m", np.float32),  # the cost of one unit of misfit
        ("reach_m", np.float32),  # how far from it the cab may be
        ("per_error_m", np.float32),  # one over its likely distance from the road
        ("until_m", np.float32),  # the distance to the next such fix
    ]
)

STATE = np.dtype(
    [
        ("score", np.float64),  # the cost in metres of the best way here
        ("away_m", np.float32),  # from the fix
        *((name, np.uint32) for name in ("candidate", "fix")),
        ("seen", np.uint32),  # the last fix that it explains
        ("before", np.int32),  # the state that it follows, or -1
        *((name, np.int32) for name in ("hub", "kind")),
    ]
)


class RouteIndex(NamedTuple):
    roads: NDArray[Any]  # ROAD
    road_cost: Ints  # int32[roads]
    turn_to: Ints  # int32, in the network's order of turns
    ahead: Ints  # entries of the hub labels
    behind: Ints


class Track(NamedTuple):
    """One vehicle's fixes."""

    x: Floats  # float64 metres
    y: Floats
    time_s: Floats
    heading: Floats  # float32 radians from north, NaN where it says nothing


class Workspace(NamedTuple):
    """Room to match one vehicle."""

    judged: NDArray[Any]  # JUDGED, closed by one whose `fix` is the number of fixes
    candidates: NDArray[Any]  # CANDIDATE
    states: NDArray[Any]  # STATE, layer after layer
    keys: Ints  # int64[segments + 1]: for ranking the segments near a fix
    direct: Ints  # int64: the coded score at the start of each of a fix's candidates' roads
    hubs: Ints  # int64[roads]: the coded score on leaving each hub
    floor: Ints  # int64[1]: no hub holds a lower score, in cost units
    dearest_road: int  # its cost


class Matched(NamedTuple):
    """The roads driven. A pass is one vehicle's one drive along one road."""

    road: Ints  # int32[passes], in driving order, vehicle by vehicle
    entered_s: Floats  # float64[passes], Unix time; a piece's first pass is entered at its first fix
    seconds: Floats  # float32[passes], with any time spent standing there
    turn: Ints  # int32[passes]: the network's turn to the next pass, -1 at the end of a connected piece
    pass_start: Ints  # int64[vehicles + 1]
    fix_pass: Ints  # int32[fixes]: the pass on which the fix lies, -1 if unmatched
