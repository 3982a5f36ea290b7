"""Approximate evaluation of a policy by Gauss-Seidel sweeps, for modified policy iteration.

A constant added to all values fades only at the rate of the discount, and does not affect the policy. So the
values' common drift is taken out of the rewards instead of being waited for. Error bounds come from a full
backup afterwards, and rest on nothing here.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from irl_dist.arrays import Floats, Ints
from irl_dist.mdp.kernels import stops
from irl_dist.mdp.model import Mdp

BLOCK = 64  # States. Within a block the even ones go first, so that no backup waits for the one before it.
LOOSEST_GAIN = 0.3  # Sweeps cut the residual to this share, or to the share of states whose row just changed.
MAX_SWEEPS = 50  # Between improvements.
ROUND_SWEEPS = 8  # What an improvement and packing cost, in sweeps.
FIRST_BUDGET = 1000  # Sweeps that cost about one exact evaluation.


class Packed(NamedTuple):
    """A copy of one policy's rows, which fits the cache better than the whole MDP."""

    state: Ints  # The order of a sweep.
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
        starts, targets = np.zeros(size + 1, np.uint32), np.empty(room, np.uint32)
        self.mdp, self.packed = mdp, Packed(order, starts, targets, np.empty(room), np.empty(size))
        self.policy = np.full(size, -1, np.int32)
        self.response, self.budget, self.spent = np.inf, FIRST_BUDGET, 0

    def sweep(self, policy: Ints, values: Floats, drift: float, span: float, goal: float) -> bool:
        """Move `values` towards the policy's, given their last change's mean and span. False if exhausted."""
        if self.spent >= self.budget:
            self.budget, self.spent = self.budget // 2, 0
            return False
        changed = np.count_nonzero(policy != self.policy) / len(policy)
        if changed:
            self.policy[:] = policy
            self.response = _pack(self.mdp, policy, self.packed)
        target = max(goal, min(LOOSEST_GAIN, changed) * span)
        drift = drift * self.mdp.discount if self.response < np.inf else 0.0
        sweeps = _relax(self.packed, values, drift, self.response, target)
        self.spent += ROUND_SWEEPS + sweeps if sweeps else self.budget
        return True


@njit(cache=True, nogil=True)
def _pack(mdp: Mdp, policy: Ints, packed: Packed) -> float:
    """Copy the policy's rows. Returns how far one sweep moves the sum of values if all rewards rise by 1.

    That is given as infinity if there is a terminal state: it anchors the values, so they do not drift.
    """
    count, total, responses = 0, 0.0, np.zeros(len(policy), np.float32)
    for place in range(len(policy)):
        state = packed.state[place]
        row, response = policy[state], 1.0
        if row < 0 or stops(mdp, row, state):
            packed.rewards[place], total = 0, np.inf
        else:
            packed.rewards[place] = mdp.rewards[row]
            for entry in range(mdp.row_start[row], mdp.row_start[row + 1]):
                onward, weight = mdp.next_state[entry], mdp.discount * mdp.probability[entry]
                packed.next_state[count], packed.weight[count] = onward, weight
                response += weight * responses[onward]
                count += 1
        packed.start[place + 1], responses[state] = count, response
        total += response
    return total


@njit(cache=True, nogil=True, fastmath={"contract", "nnan", "nsz"})
def _relax(packed: Packed, values: Floats, drift: float, response: float, target: float) -> int:
    """Sweep until the changes span at most `target`. Returns the sweeps made, or 0 if the changes grow."""
    narrowest = np.inf
    for sweep in range(1, MAX_SWEEPS + 1):
        low, high, total = np.inf, -np.inf, 0.0
        for place in range(len(values)):
            value = packed.rewards[place] - drift
            for entry in range(packed.start[place], packed.start[place + 1]):
                value += packed.weight[entry] * values[packed.next_state[entry]]
            change = value - values[packed.state[place]]
            values[packed.state[place]] = value
            low, high, total = min(low, change), max(high, change), total + change
        if high - low <= target:
            return sweep
        if high - low > 10 * narrowest:
            return 0
        narrowest = min(narrowest, high - low)
        drift += total / response
    return MAX_SWEEPS
