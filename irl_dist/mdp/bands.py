"""Exact values of a policy in an MDP whose moves all lead to states of nearby numbers, as with a stock or a queue.

I - discount P is then a band around its diagonal, and Gaussian elimination stays inside the band. With a discount
below 1 the diagonal dominates, so no rows need swapping.
"""

from typing import NamedTuple

import numpy as np

from irl_dist.arrays import Floats, Ints
from irl_dist.compiling import kernel
from irl_dist.mdp.model import Mdp

# Products of an elimination for each entry of a policy. Up to here it costs less than the sweeps that it saves.
MOST_PRODUCTS_PER_ENTRY = 40


class Band(NamedTuple):
    below: int  # The most by which a move lowers the state's number,
    above: int  # and raises it.


def narrow_band(mdp: Mdp) -> Band | None:
    """The band that holds every move, or None if elimination does not pay."""
    if mdp.discount == 1 or mdp.deterministic:
        return None
    most = MOST_PRODUCTS_PER_ENTRY * len(mdp.next_state) / len(mdp.rewards)
    below, above = _reach(mdp, most)
    return Band(below, above) if (below + 1) * (above + 1) <= most else None


@kernel
def _reach(mdp: Mdp, most_products: float) -> tuple[int, int]:
    """Gives up as soon as the band is too wide."""
    below = above = 0
    for state in range(len(mdp.state_start) - 1):
        lowest = highest = np.uint32(state)
        onward = mdp.next_state[mdp.row_start[mdp.state_start[state]] : mdp.row_start[mdp.state_start[state + 1]]]
        for entry in range(len(onward)):
            lowest, highest = min(lowest, onward[entry]), max(highest, onward[entry])
        below, above = max(below, state - np.int64(lowest).item()), max(above, np.int64(highest).item() - state)
        if (below + 1) * (above + 1) > most_products:
            break
    return below, above


@kernel(fastmath={"contract"})
def band_values(mdp: Mdp, policy: Ints, band: Band) -> Floats:
    """Write each state's value in terms of later states' alone, then substitute from the last state back."""
    size, below, above = len(policy), band.below, band.above
    values, later = np.zeros(size + above), np.zeros((size, above))
    weights = np.empty(below + 1 + above)  # Of the states around the present one, which has the place `below`.
    # Unsigned indices need no wrapping.
    for state in range(size):
        row = policy[state]
        if row < 0:
            continue
        weights[:] = 0
        value = mdp.rewards[row]
        for entry in range(mdp.row_start[row], mdp.row_start[row + 1]):
            weights[below + mdp.next_state[entry] - state] += mdp.discount * mdp.probability[entry]
        for place in range(below):
            weight, earlier = weights[place], state - below + place
            if weight != 0:
                value += weight * values[earlier]
                for step in range(above):
                    weights[np.uint64(place + 1 + step)] += weight * later[np.uint64(earlier), step]
        returns = 1 / (1 - weights[below])
        values[state] = value * returns
        for step in range(above):
            later[state, step] = weights[below + 1 + step] * returns
    for state in range(size - 1, -1, -1):
        onward = 0.0
        for step in range(above - 1, -1, -1):  # The newest value comes last, so that the others need not wait for it.
            onward += later[state, step] * values[np.uint64(state + 1 + step)]
        values[state] += onward
    return values[:size]
