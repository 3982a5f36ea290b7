"""Bellman backups. A policy holds a row for each state, and -1 for a state that has none."""

import numpy as np
from numba import njit

from irl_dist.arrays import Floats, Ints
from irl_dist.mdp.model import Mdp


@njit(cache=True, nogil=True, inline="always")
def _worth(mdp: Mdp, row: int, values: Floats) -> float:
    onward = 0.0
    for entry in range(mdp.row_start[row], mdp.row_start[row + 1]):
        onward += mdp.probability[entry] * values[mdp.next_state[entry]]
    return mdp.rewards[row] + mdp.discount * onward


@njit(cache=True, nogil=True, inline="always")
def _stops(mdp: Mdp, row: int, state: int) -> bool:
    """Whether this row stays in its state for ever, and earns nothing."""
    first = mdp.row_start[row]
    return mdp.next_state[first] == state and mdp.row_start[row + 1] == first + 1 and mdp.rewards[row] == 0


@njit(cache=True, nogil=True)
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


@njit(cache=True, nogil=True)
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
        backed_up[state] = best if first < end else 0.0


@njit(cache=True, nogil=True)
def follow(mdp: Mdp, values: Floats, backed_up: Floats, policy: Ints) -> None:
    """One backup under a fixed policy."""
    for state in range(len(values)):
        backed_up[state] = _worth(mdp, policy[state], values) if policy[state] >= 0 else 0.0


@njit(cache=True, nogil=True)
def walk(mdp: Mdp, values: Floats, policy: Ints, path: Ints) -> None:
    """A deterministic policy's exact values, in one walk over its trees and cycles.

    `values` start as NaN. With a discount of 1, states that never reach a terminal one get infinity.
    """
    for start in range(len(values)):
        state, steps = start, 0
        while np.isnan(values[state]):
            if policy[state] < 0 or _stops(mdp, policy[state], state):
                values[state] = 0.0
                break
            values[state] = np.inf  # On the present path.
            path[steps] = state
            steps += 1
            state = mdp.next_state[policy[state]]
        onward = values[state]
        if onward == np.inf and mdp.discount < 1:
            lap, weight = 0.0, 0.0
            for step in range(steps - 1, -1, -1):
                lap = mdp.rewards[policy[path[step]]] + mdp.discount * lap
                weight = 1 + mdp.discount * weight  # 1 - discount^length would lose digits.
                if path[step] == state:
                    break
            onward = lap / (weight * (1 - mdp.discount))
        for step in range(steps - 1, -1, -1):
            onward = mdp.rewards[policy[path[step]]] + mdp.discount * onward
            values[path[step]] = onward
