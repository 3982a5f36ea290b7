"""A finite MDP, checked once and laid out for the kernels.

Callers give one row for each state-action pair: its reward, its sparse row of next states, and its state.
A state is terminal if it has no rows, or stays where it is for a reward of 0.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from irl_dist.arrays import Floats, Ints
from irl_dist.compiling import kernel
from irl_dist.errors import InputError
from irl_dist.mdp.checks import as_csr, as_floats, as_indices, as_matrix, as_numbers, frozen, unsigned

SUM_TOLERANCE = 1e-5  # Probabilities that were stored as float32 miss 1 by less; they are rescaled.
SUM_ROUNDING = 4e-15  # What adding up float64 probabilities loses.


class Mdp(NamedTuple):
    state_start: Ints  # states + 1: each state's rows
    row_start: Ints  # rows + 1: each row's entries
    next_state: Ints
    probability: Floats
    rewards: Floats  # rows
    discount: float

    @property
    def state_count(self) -> int:
        return len(self.state_start) - 1

    @property
    def deterministic(self) -> bool:
        return len(self.next_state) == len(self.rewards)

    def transitions(self) -> csr_array:
        arrays = self.probability, self.next_state.view(np.int32), self.row_start.view(np.int32)
        return csr_array(arrays, shape=(len(self.rewards), self.state_count))

    def row_states(self) -> Ints:
        return np.repeat(np.arange(self.state_count), np.diff(self.state_start))

    def with_rewards(self, rewards: Floats) -> "Mdp":
        return self._replace(rewards=frozen(rewards, np.float64))


def build_mdp(rewards: ArrayLike, transitions: Any, states: ArrayLike, discount: float) -> tuple[Mdp, Ints | None]:
    """The MDP with its rows in order of state and, if that moved them, the caller's number for each row."""
    if not 0 <= discount <= 1:
        raise InputError(f"The discount is {discount}. Give a number from 0 to 1.")
    matrix, amounts = as_csr(transitions, "transitions"), as_numbers(rewards, "rewards")
    owners = np.asarray(states)
    for name, vector in ("state", owners), ("reward", amounts):
        if vector.shape != matrix.shape[:1]:
            raise InputError(
                f"The transitions have {matrix.shape[0]} rows, but the {name}s have shape {vector.shape}. "
                f"Give one {name} for each state-action pair."
            )
    if owners.dtype.kind in "iu":
        mdp, clean = _scanned(amounts, matrix, owners, discount)
        if clean:
            return mdp, None
    order = np.argsort(as_indices(owners, "states", 0, matrix.shape[1]), kind="stable")
    matrix = _cleaned(as_matrix(matrix, "transitions"))
    return lay_out(as_floats(amounts, "rewards")[order], matrix[order], owners[order], discount), order


def check_dynamics(transitions: Any, states: ArrayLike, discount: float) -> tuple[csr_array, Ints]:
    """Transitions whose rows are probabilities, and each row's state, in the caller's order."""
    mdp, order = build_mdp(np.zeros(np.shape(states)[:1]), transitions, states, discount)
    return mdp.transitions() if order is None else mdp.transitions()[np.argsort(order)], np.asarray(states)


def lay_out(rewards: Floats, transitions: csr_array, states: Ints, discount: float) -> Mdp:
    """An MDP from checked rows that are in order of state."""
    return _scanned(rewards, transitions, states, discount)[0]


def _scanned(rewards: Floats, transitions: csr_array, states: Ints, discount: float) -> tuple[Mdp, bool]:
    state_start = np.empty(transitions.shape[1] + 1, np.int32)
    indices = map(unsigned, (state_start, transitions.indptr, transitions.indices))
    numbers = frozen(transitions.data, np.float64), frozen(rewards, np.float64)
    mdp = Mdp._make((*indices, *numbers, float(discount)))
    return mdp, _scan(mdp, frozen(states, np.int64), state_start)


@kernel
def _scan(mdp: Mdp, states: Ints, state_start: Ints) -> bool:
    """Find each state's first row, and tell in the same pass whether the input is fit to use as it is."""
    state_count = len(state_start) - 1
    clean, started = True, 0
    for row in range(len(states)):
        if not max(started - 1, 0) <= states[row] < state_count:
            return False
        while started <= states[row]:
            state_start[started] = row
            started += 1
        total = 0.0
        for entry in range(mdp.row_start[row], mdp.row_start[row + 1]):
            total += mdp.probability[entry]
            clean &= (mdp.probability[entry] > 0) & (mdp.next_state[entry] < state_count)
        clean &= (abs(total - 1) <= SUM_ROUNDING) & np.isfinite(mdp.rewards[row])
    state_start[started:] = len(states)
    return clean


def _cleaned(matrix: csr_array) -> csr_array:
    totals = matrix.sum(axis=1)
    if (matrix.data < 0).any():
        entry = matrix.data.argmin()
        row = np.searchsorted(matrix.indptr, entry, "right") - 1
        raise InputError(
            f"Row {row} of the transitions holds the negative probability {matrix.data[entry]:.6g}. "
            "Give probabilities from 0 to 1 that sum to 1."
        )
    wrong = np.abs(totals - 1) > SUM_TOLERANCE
    if wrong.any():
        raise InputError(
            f"Row {wrong.argmax()} of the transitions sums to {totals[wrong.argmax()]:.6g}, so it is no "
            "probability distribution. Make each row's probabilities sum to 1; to end an episode, lead to a "
            "state that has no rows."
        )
    rescaled = matrix.copy()
    rescaled.data /= np.repeat(totals, np.diff(matrix.indptr))
    rescaled.eliminate_zeros()
    return rescaled
