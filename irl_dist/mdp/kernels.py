"""Bellman backups. A policy holds a row for each state, and -1 for a state that has none."""

import numpy as np

from irl_dist.arrays import Floats, Ints
from irl_dist.compiling import kernel
from irl_dist.mdp.model import Mdp


@kernel(inline="always")
def _worth(mdp: Mdp, row: int, values: Floats) -> float:
    if len(mdp.next_state) == len(mdp.rewards):  # Deterministic.
        return mdp.rewards[row] + mdp.discount * values[mdp.next_state[row]]
    onward = 0.0
    for entry in range(mdp.row_start[row], mdp.row_start[row + 1]):
        onward += mdp.probability[entry] * values[mdp.next_state[entry]]
    return mdp.rewards[row] + mdp.discount * onward


@kernel(inline="always")
def _stops(mdp: Mdp, row: int, state: int) -> bool:
    """Whether this row stays in its state for ever, and earns nothing."""
    first = mdp.row_start[row]
    return mdp.next_state[first] == state and mdp.row_start[row + 1] == first + 1 and mdp.rewards[row] == 0


@kernel
def backward_pass(mdp: Mdp, values: Floats, policy: Ints, pending: Ints, descending: bool) -> bool:
    """Back up each state after those it leads to, depth first. False if there is a cycle.

    `values` and `policy` start as NaN and -1, so a backup that comes too early gives NaN. If states are
    numbered by time, and taken from the right end, none does.
    """
    for step in range(len(values)):
        pending[0] = len(values) - 1 - step if descending else step
        depth = 1
        while depth:
            state = pending[depth - 1]
            first, end = mdp.state_start[state], mdp.state_start[state + 1]
            if not np.isnan(values[state]) or first == end:
                values[state] = values[state] if first < end else 0.0
                depth -= 1
                continue
            best, chosen, ready = -np.inf, first, True
            for row in range(first, end):
                worth = _worth(mdp, row, values)
                if np.isnan(worth):
                    worth = 0.0
                    ready &= _stops(mdp, row, state)
                chosen = row if worth > best else chosen
                best = max(best, worth)
            if ready:
                values[state], policy[state] = best, chosen
                depth -= 1
                continue
            if policy[state] >= 0:
                return False
            policy[state] = first  # Marks the state as waiting.
            for entry in range(mdp.row_start[first], mdp.row_start[end]):
                if mdp.next_state[entry] != state and np.isnan(values[mdp.next_state[entry]]):
                    pending[depth] = mdp.next_state[entry]
                    depth += 1
    return True


@kernel
def improve(mdp: Mdp, values: Floats, backed_up: Floats, policy: Ints, tie: float) -> None:
    """One optimal backup. A state changes its row only for one that is better by more than `tie`."""
    for state in range(len(values)):
        first, end = mdp.state_start[state], mdp.state_start[state + 1]
        best, chosen, present = -np.inf, first, -np.inf
        for row in range(first, end):
            worth = _worth(mdp, row, values)
            present = worth if row == policy[state] else present
            chosen = row if worth > best else chosen
            best = max(best, worth)
        if best > present + tie:
            policy[state] = chosen
        backed_up[state] = best if first < end else mdp.discount * values[state]


@kernel
def walk(mdp: Mdp, policy: Ints) -> Floats:
    """A deterministic policy's exact values, in one walk over its trees and cycles.

    With a discount of 1, states that never reach a terminal one get infinity.
    """
    size, discount = len(policy), mdp.discount
    values, rewards = np.empty(size), np.empty(size)
    successor, path = np.empty(size, np.uint32), np.empty(size, np.uint32)
    for state in range(size):
        row = max(policy[state], 0)
        successor[state], rewards[state] = mdp.next_state[row], mdp.rewards[row]
        terminal = policy[state] < 0 or (successor[state] == state and rewards[state] == 0)
        values[state] = 0.0 if terminal else np.nan
    for start in range(size):
        reached, steps = np.uint32(start), 0
        while np.isnan(values[reached]):
            values[reached], path[steps] = np.inf, reached  # Infinity marks the present path.
            reached, steps = successor[reached], steps + 1
        onward = values[reached]
        if onward == np.inf and discount < 1:
            lap, weight = 0.0, 0.0
            for step in range(steps - 1, -1, -1):
                lap = rewards[path[step]] + discount * lap
                weight = 1 + discount * weight  # 1 - discount^length would lose digits.
                if path[step] == reached:
                    break
            onward = lap / (weight * (1 - discount))
        for step in range(steps - 1, -1, -1):
            onward = rewards[path[step]] + discount * onward
            values[path[step]] = onward
    return values
