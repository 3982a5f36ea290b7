"""Random turns, for every kernel that drives a cab. A draw depends on a counter alone, so runs repeat exactly."""

import numpy as np

from irl_dist.arrays import Floats, Ints
from irl_dist.compiling import kernel


@kernel(inline="always")
def uniform(counter: int) -> float:
    """The random number in (0, 1) that belongs to a counter, by SplitMix64."""
    bits = (np.uint64(counter) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return (float(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(12))) + 0.5) / 2.0**52


@kernel(inline="always")
def draw_turn(turn_start: Ints, policy: Floats, road: int, draw: float) -> int:
    """The turn from `road` that a draw in (0, 1) selects, or -1 at a dead end. `policy` is one slot's [turns]."""
    chosen = np.int64(-1)
    # With no early exit and no signed index, this compiles to a loop without a branch for the draw to mispredict.
    for turn in range(np.uint64(turn_start[road]), np.uint64(turn_start[road + 1])):
        chosen = np.int64(turn) if (draw > 0) & (policy[turn] > 0) else chosen
        draw -= policy[turn]
    return int(chosen)
