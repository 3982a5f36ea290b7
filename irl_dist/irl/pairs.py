"""The state of Rank IRL's dual, and the kernel that moves weight between pairs of its multipliers."""

from typing import NamedTuple

from irl_dist.arrays import Floats, Ints
from irl_dist.compiling import kernel

ON_BOUND = 1e-12  # A multiplier this near to a bound rests on it.


class Dual(NamedTuple):
    row_start: Ints
    column: Ints
    value: Floats
    row: Ints
    group: Ints
    lowest: Floats  # Each multiplier's bounds.
    highest: Floats
    u: Floats
    surplus: Floats
    spread: Floats  # features x 2: v, and beside it in the cache a scratch row that is zero between moves.


@kernel
def sweep(dual: Dual, active: Ints, block_start: Ints, sweeps: int, seed: int) -> None:
    """Take each block in shuffled order, and pair each constraint with the last that is off its bounds."""
    for _ in range(sweeps):
        for block in range(len(block_start) - 1):
            partner, end = -1, block_start[block + 1]
            for place in range(block_start[block], end):
                seed = (seed * 1103515245 + 12345) & 0x7FFFFFFF  # A linear congruential generator.
                drawn = place + (seed * (end - place) >> 31)
                member = active[drawn]
                active[drawn], active[place] = active[place], member
                if partner >= 0:
                    _exchange(dual, min(partner, member), max(partner, member))
                if partner < 0 or _is_free(dual, member) or not _is_free(dual, partner):
                    partner = member


@kernel(inline="always")
def _is_free(dual: Dual, member: int) -> bool:
    return dual.lowest[member] + ON_BOUND < dual.u[member] < dual.highest[member] - ON_BOUND


@kernel(inline="always")
def _exchange(dual: Dual, first: int, second: int) -> None:
    """Add to the first multiplier, and take from the second, the feasible amount that shortens v most."""
    u, column, value, spread = dual.u, dual.column, dual.value, dual.spread
    most = min(dual.highest[first] - u[first], u[second] - dual.lowest[second])
    least = max(dual.lowest[first] - u[first], u[second] - dual.highest[second])
    for between in range(dual.group[first], dual.group[second]):
        least = max(least, -dual.surplus[between])
    if least < most:
        one, other = dual.row[first], dual.row[second]
        slope = curvature = 0.0
        for entry in range(dual.row_start[one], dual.row_start[one + 1]):
            slope -= value[entry] * spread[column[entry], 0]
            curvature += value[entry] * value[entry]
            spread[column[entry], 1] = value[entry]
        for entry in range(dual.row_start[other], dual.row_start[other + 1]):
            slope += value[entry] * spread[column[entry], 0]
            curvature += value[entry] * (value[entry] - 2 * spread[column[entry], 1])
        step = min(max(slope / curvature, least), most) if curvature > 0 else 0.0
        for entry in range(dual.row_start[one], dual.row_start[one + 1]):
            spread[column[entry], 0] += step * value[entry]
            spread[column[entry], 1] = 0
        if step:
            for entry in range(dual.row_start[other], dual.row_start[other + 1]):
                spread[column[entry], 0] -= step * value[entry]
            u[first] += step
            u[second] -= step
            for between in range(dual.group[first], dual.group[second]):
                dual.surplus[between] += step
