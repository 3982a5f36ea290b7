"""Approximate evaluation of a policy by Gauss-Seidel sweeps, for modified policy iteration.

A constant added to all values fades only at the rate of the discount, and does not affect the policy. So the
values' common drift is taken out of the rewards instead of being waited for. Error bounds come from a full
backup afterwards, and rest on nothing here.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from irl_dist.arrays import Floats, Ints
from irl_dist.compiling import kernel
from irl_dist.mdp.model import Mdp

BLOCK = 256  # States. Within a block the even ones go first, so that no backup waits for the one before it.
LOOSEST_GAIN = 0.3  # Sweeps cut the residual to this share, or to the share of states whose row just changed.
MAX_SWEEPS = 50  # Between improvements,
MAX_SWEEPS_IN_FLUX = 16  # and while they still change the policy.
ROUND_SWEEPS = 8  # What an improvement and packing cost, in sweeps.
FIRST_BUDGET = 1000  # Sweeps that cost about one exact evaluation.


class Packed(NamedTuple):
    """A copy of one policy's rows, which fits the cache better than the whole MDP."""

    state: Ints  # The order of a sweep.
    row: Ints  # The row that is copied to each place.
    start: Ints
    next_state: Ints
    weight: Floats  # Probability times discount.
    rewards: Floats


class Sweeper:
    """Sweeps while that pays. When its budget is spent it asks for an exact evaluation, and halves it."""

    def __init__(self, mdp: Mdp) -> None:
        size, room = mdp.state_count, len(mdp.next_state)
        order = np.arange(size, dtype=np.uint32)
        blocks = order[: size - size % BLOCK].reshape(-1, BLOCK)
        blocks[:] = np.hstack([blocks[:, ::2], blocks[:, 1::2]])
        rows, starts = np.full(size, -1, np.int32), np.zeros(size + 1, np.uint32)
        self.mdp = mdp
        self.packed = Packed(order, rows, starts, np.empty(room, np.uint32), np.empty(room), np.zeros(size))
        self.budget, self.spent, self.is_first = FIRST_BUDGET, 0, True

    def sweep(self, policy: Ints, values: Floats, drift: float, span: float, goal: float) -> bool:
        """Move `values` towards the policy's, given their last change's mean and span. False if exhausted."""
        if self.spent >= self.budget:
            self.budget, self.spent = self.budget // 2, 0
            return False
        changed, anchored = _pack(self.mdp, policy, self.packed)
        if self.is_first and anchored and self.mdp.discount < 1:
            # From below, a way to a goal stands out at once. From above, all other ways must first sink.
            values[:] = values.min() / (1 - self.mdp.discount)
        self.is_first = False
        target = max(goal, min(LOOSEST_GAIN, changed / len(policy)) * span)
        drift, response = (0.0, np.inf) if anchored else (drift * self.mdp.discount, self._response)
        sweeps = _relax(self.packed, values, drift, response, target, MAX_SWEEPS_IN_FLUX if changed else MAX_SWEEPS)
        self.spent += ROUND_SWEEPS + sweeps if sweeps else self.budget
        return True

    @cached_property
    def _response(self) -> float:
        """How far one sweep moves the sum of values if all rewards rise by 1. One policy's serves for all."""
        moved = np.zeros(self.mdp.state_count)
        _relax(self.packed._replace(rewards=moved + 1), moved, 0.0, np.inf, 0.0, 1)
        return float(moved.sum())


@kernel
def _pack(mdp: Mdp, policy: Ints, packed: Packed) -> tuple[int, bool]:
    """Copy the rows that changed, and count them. Also tells whether a state is never left.

    Such a state gets its exact value, which anchors the others: they do not drift.
    """
    changed, anchored, shifted = 0, False, False
    for place in range(len(policy)):
        state = packed.state[place]
        row = policy[state]
        if shifted or row != packed.row[place]:
            changed += row != packed.row[place]
            packed.row[place], slot = row, np.int64(packed.start[place])
            if row >= 0:
                first, end, reward = mdp.row_start[row], mdp.row_start[row + 1], mdp.rewards[row]
                if end == first + 1 and mdp.next_state[first] == state and (mdp.discount < 1 or not reward):
                    end, reward = first, reward / (1 - mdp.discount) if reward else 0.0
                packed.rewards[place] = reward
                for entry in range(first, end):
                    packed.next_state[slot] = mdp.next_state[entry]
                    packed.weight[slot] = mdp.discount * mdp.probability[entry]
                    slot += 1
            shifted |= slot != packed.start[place + 1]  # A row of another length moves all later ones.
            packed.start[place + 1] = slot
        anchored |= packed.start[place] == packed.start[place + 1]
    return changed, anchored


@kernel(fastmath={"contract", "nnan", "nsz"})
def _relax(packed: Packed, values: Floats, drift: float, response: float, target: float, most: int) -> int:
    """Sweep until the changes span at most `target`. Returns the sweeps made, or 0 if the changes grow."""
    narrowest, weight, onward = np.inf, packed.weight, packed.next_state
    one = np.uint64(1)  # Unsigned indices need no wrapping.
    for sweep in range(1, most + 1):
        low, high, total = np.inf, -np.inf, 0.0
        entry = np.uint64(0)
        for place in range(len(values)):
            value, end = packed.rewards[place] - drift, np.uint64(packed.start[place + 1])
            while entry + one < end:  # In pairs: the compiler would unroll by eight, which slows short rows.
                value += weight[entry] * values[onward[entry]] + weight[entry + one] * values[onward[entry + one]]
                entry += one + one
            if entry < end:
                value += weight[entry] * values[onward[entry]]
                entry = end
            change = value - values[packed.state[place]]
            values[packed.state[place]] = value
            low, high, total = min(low, change), max(high, change), total + change
        if high - low <= target:
            return sweep
        if high - low > 10 * narrowest:
            return 0
        narrowest = min(narrowest, high - low)
        drift += total / response
    return most
