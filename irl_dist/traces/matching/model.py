"""The arrays that the matcher's kernels share."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from irl_dist.arrays import Floats, Ints

# Without reference counts, handing a tuple of arrays to a helper costs nothing. Kernels allocate nothing.
kernel = njit(cache=True, nogil=True, _nrt=False, error_model="numpy")
helper = njit(
    _nrt=False, error_model="numpy", forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True
)


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading an array's item, since the matcher mostly waits for memory. Any index is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *3 * [cgutils.int32_t]])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # read, keep, data

    return types.void(array, types.intp), generate


MAX_GAP_S = 300.0  # in a longer silence a cab may have gone anywhere

# `back` is the street's other side if a U-turn onto it is legal, else -1.
# `ahead` and `behind` are where the road's two labels begin.
ROAD = np.dtype(
    [
        ("length_m", np.float32),
        ("weight", np.float32),
        ("back", np.int32),
        ("first_turn", np.int32),
        ("ahead", np.int64),
        ("behind", np.int64),
    ]
)

# How a state follows from the one before it.
STARTED, MOVED, STOOD, SKIPPED = range(4)
ALONG, TURNED_BACK = -1, -2  # in place of a hub: on along the same road, or a U-turn part of the way along it

# Where the cab may be at one fix: the point (x, y), `offset_m` along `road`, facing (east, north).
STATE = np.dtype(
    [
        ("score", np.float64),  # the cost in metres of the best way here
        *(
            (name, np.float32) for name in ("x", "y", "east", "north", "offset_m", "away_m")
        ),  # away from the fix
        *((name, np.int32) for name in ("road", "hub", "kind", "fix")),
        ("before", np.int32),  # the state that it follows, or -1
        ("seen", np.int32),  # the last fix that it explains
    ]
)


class Routes(NamedTuple):
    roads: NDArray[Any]  # ROAD
    road_cost: Ints  # int32[roads]
    turn_to: Ints
    ahead: Ints  # entries of the hub labels
    behind: Ints


class Track(NamedTuple):
    """One vehicle's fixes."""

    x: Floats  # float64 metres
    y: Floats
    time_s: Floats
    heading: Floats  # float32 radians from north, NaN where it says nothing


class Matched(NamedTuple):
    """The roads driven. A pass is one vehicle's one drive along one road."""

    road: Ints  # int32[passes], in driving order, vehicle by vehicle
    entered_s: Floats  # float64[passes], Unix time; a piece's first pass is entered at its first fix
    seconds: Floats  # float32[passes], with any time spent standing there
    turn: Ints  # int32[passes]: the network's turn to the next pass, -1 at the end of a connected piece
    pass_start: Ints  # int64[vehicles + 1]
    fix_pass: Ints  # int32[fixes]: the pass on which the fix lies, -1 if unmatched
    fix_offset_m: Floats  # float32[fixes]: how far along that road; NaN if unmatched
    fix_away_m: Floats  # float32[fixes]: how far from it; NaN if unmatched or too near the last fix to judge
