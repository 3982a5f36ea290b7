"""Where the rows of an MDP lead. A model with a structure of its own can supply a faster solver."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from irl_dist.arrays import Floats, Ints
from irl_dist.mdp import evaluate_policy, solve_mdp
from irl_dist.mdp.model import check_dynamics


class Lookahead(NamedTuple):
    onward: Floats  # For each row asked about, the expected optimal value of its next state.
    policy: Any  # In whatever form `follow` takes.
    error_bound: float


class Dynamics(ABC):
    entries: int  # Of the transitions: a measure of what one solve costs.

    @abstractmethod
    def optimise(self, reward: Floats, rows: Ints) -> Lookahead:
        """Solve the MDP for a reward that has a value for every row."""

    @abstractmethod
    def follow(self, policy: Any, rewards: Mapping[str, Floats], rows: Ints) -> Floats:
        """[rows, rewards]: the expected value of each row's next state under the policy."""


class MatrixDynamics(Dynamics):
    """Any MDP, given as for `solve_mdp`."""

    def __init__(self, transitions: Any, states: ArrayLike, discount: float) -> None:
        self._transitions, self._states = check_dynamics(transitions, states, discount)
        self._discount = discount
        self.entries = self._transitions.nnz

    def optimise(self, reward: Floats, rows: Ints) -> Lookahead:
        solution = solve_mdp(reward, self._transitions, self._states, self._discount)
        return Lookahead(self._transitions[rows] @ solution.values, solution.policy, solution.error_bound)

    def follow(self, policy: Ints, rewards: Mapping[str, Floats], rows: Ints) -> Floats:
        # Only the policy's rows are handed over, so the rewards are never copied whole.
        acting = np.flatnonzero(policy >= 0)
        taken, renumbered = policy[acting], policy.copy()
        renumbered[acting] = np.arange(len(taken))
        earned = np.array([reward[taken] for reward in rewards.values()]).T
        values = evaluate_policy(earned, self._transitions[taken], acting, renumbered, self._discount)
        onward = self._transitions[rows]
        return np.column_stack([onward @ column for column in values.T])
