"""A finite MDP, checked once and laid out for the kernels.

Callers give one row for each state-action pair: its reward, its sparse row of next states, and its state.
A state is terminal if it has no rows, or stays where it is for a reward of 0.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from irl_dist.arrays import Floats, Ints
from irl_dist.errors import InputError
from irl_dist.mdp.checks import as_csr, as_floats, as_indices, as_matrix, frozen, unsigned

SUM_TOLERANCE = 1e-5  # Probabilities that were stored as float32 miss 1 by less; they are rescaled.
SUM_ROUNDING = 2e-15  # What adding up float64 probabilities loses.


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


def build_mdp(
    rewards: ArrayLike, transitions: Any, states: ArrayLike, discount: float
) -> tuple[Mdp, Ints | None]:
    """The MDP with its rows in order of state and, if that moved them, the caller's number for each row."""
    matrix, owners = check_dynamics(transitions, states, discount)
    amounts = as_floats(rewards, "rewards")
    if amounts.shape != owners.shape:
        raise InputError(
            f"The transitions have {len(owners)} rows, but the rewards have shape {amounts.shape}. "
            "Give one reward for each state-action pair."
        )
    if (owners[:-1] <= owners[1:]).all():
        return lay_out(amounts, matrix, owners, discount), None
    order = np.argsort(owners, kind="stable")
    return lay_out(amounts[order], matrix[order], owners[order], discount), order


def lay_out(rewards: Floats, transitions: csr_array, states: Ints, discount: float) -> Mdp:
    """An MDP from checked rows that are in order of state."""
    state_start = np.zeros(transitions.shape[1] + 1, np.int32)
    np.cumsum(np.bincount(states, minlength=transitions.shape[1]), out=state_start[1:])
    indices = map(unsigned, (state_start, transitions.indptr, transitions.indices))
    numbers = frozen(transitions.data, np.float64), frozen(rewards, np.float64)
    return Mdp._make((*indices, *numbers, float(discount)))


def check_dynamics(transitions: Any, states: ArrayLike, discount: float) -> tuple[csr_array, Ints]:
    """Transitions whose rows are probabilities with no stored zeros, and each row's state."""
    if not 0 <= discount <= 1:
        raise InputError(f"The discount is {discount}. Give a number from 0 to 1.")
    matrix = as_csr(transitions, "transitions")
    rows, state_count = matrix.shape
    owners = as_indices(states, "states", 0, state_count)
    if len(owners) != rows:
        raise InputError(
            f"The transitions have {rows} rows, but there are {len(owners)} states given. "
            "Give the state of each row."
        )
    arrays = unsigned(matrix.indptr), unsigned(matrix.indices), frozen(matrix.data, np.float64)
    return matrix if _is_clean(*arrays, state_count) else _cleaned(as_matrix(matrix, "transitions")), owners


@njit(cache=True, nogil=True)
def _is_clean(row_start: Ints, next_state: Ints, probability: Floats, state_count: int) -> bool:
    clean = True
    for row in range(len(row_start) - 1):
        total = 0.0
        for entry in range(row_start[row], row_start[row + 1]):
            total += probability[entry]
            clean &= (probability[entry] > 0) & (next_state[entry] < state_count)
        clean &= abs(total - 1) <= SUM_ROUNDING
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
