"""An MDP with named rewards and observed decisions: all the work that touches the whole MDP.

For a policy π, a row's successor features are F(s, a) = φ(s, a) + γ Σ P(s′|s, a) Ψ(s′), where Ψ holds each
reward's value under π. If π is optimal for the weights w, F·w is the row's optimal value, and F its gradient.
"""

from collections.abc import Collection, Mapping
from functools import cached_property
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.errors import InputError
from irl_dist.irl.explain.constraints import Constraints
from irl_dist.irl.explain.dynamics import Dynamics, Lookahead, MatrixDynamics
from irl_dist.irl.explain.verdicts import Verdicts
from irl_dist.mdp.checks import as_floats, as_indices

TIE = 1e-9  # Share of the largest value within which two rows tie: above rounding, below any preference.


class Study:
    """Checks its input once, and remembers every MDP that it solves, so that fits, also in threads, share work.

    Each reward is divided by its root mean square. `transitions` may also be a `Dynamics`.

    Parameters
    ----------
    rewards : mapping of str to array_like of shape (rows,)
        Each named reward's value for every row. More is better: negate a cost.
    transitions, states, discount
        The MDP, as for `solve_mdp`: one row for each state-action pair.
    decisions : array_like of int, of shape (decisions,)
        The rows that were chosen. Repeats count by their number.
    centre : bool
        Take each reward's z-score instead.
    unplanned : collection of str
        The rewards that count in the decision itself, and in none that follows: the agent does not plan for them.

    Raises
    ------
    InputError
        If an argument is malformed, or there is no reward or no decision.
    """

    def __init__(
        self,
        rewards: Mapping[str, ArrayLike],
        transitions: Any,
        states: ArrayLike,
        decisions: ArrayLike,
        discount: float,
        *,
        centre: bool = False,
        unplanned: Collection[str] = (),
    ) -> None:
        ready = isinstance(transitions, Dynamics)
        self._dynamics: Dynamics = transitions if ready else MatrixDynamics(transitions, states, discount)
        self._states, self._discount, self._centre = np.asarray(states), discount, centre
        self._unplanned = unplanned
        self.entries = self._dynamics.entries
        self.rewards = _checked_rewards(rewards, len(self._states))
        self._planned = np.array([name not in unplanned for name in self.rewards])
        if not np.size(decisions):
            raise InputError("There are no decisions to explain. List the rows that were chosen.")
        self.decisions = as_indices(decisions, "decisions", 0, len(self._states))
        if centre:
            self.rewards = {name: r - r.mean() if np.ptp(r) else 0 * r for name, r in self.rewards.items()}
        self.scales = {name: float(np.sqrt(r @ r / len(r))) or 1.0 for name, r in self.rewards.items()}
        self._pair_rows()
        self._lookaheads: dict[bytes, Lookahead] = {}
        self._leads: dict[bytes, Floats] = {}
        self._feature_leads: dict[bytes, Floats] = {}
        self._solving = Lock()  # Fits in threads ask for the same solves, and each is made once.

    def _pair_rows(self) -> None:
        """Pair each distinct decision with every row of its state, itself included."""
        chosen, self._distinct = np.unique(self.decisions, return_inverse=True)
        self._rows = np.flatnonzero(np.isin(self._states, self._states[chosen], kind="table"))
        places = self._states[self._rows], np.arange(len(self._rows))
        options = csr_array((np.ones(len(self._rows), bool), places))[self._states[chosen]]
        self._pair_start, self._rival = options.indptr, options.indices
        self._pair_decision = np.repeat(np.arange(len(chosen)), np.diff(options.indptr))
        self._chosen = np.searchsorted(self._rows, chosen)[self._pair_decision]

    def with_rewards(self, rewards: Mapping[str, ArrayLike]) -> "Study":
        """The same MDP and decisions with other named rewards, each of shape (rows,)."""
        world = self._dynamics, self._states, self.decisions, self._discount
        return Study(rewards, *world, centre=self._centre, unplanned=self._unplanned)

    def free(self, among: ArrayLike | None = None) -> Bools:
        """Which of the selected decisions had an alternative: a boolean for each decision, as `among` is."""
        selected = np.ones(len(self.decisions), bool) if among is None else np.asarray(among)
        if selected.dtype != bool or selected.shape != self.decisions.shape:
            raise InputError(
                f"The selection holds {selected.dtype} of shape {selected.shape}. "
                f"Give a boolean for each of the {len(self.decisions)} decisions."
            )
        free = selected & (np.diff(self._pair_start) > 1)[self._distinct]
        if not free.any():
            raise InputError(
                f"None of the {selected.sum()} decisions was made in a state with more than one row. "
                "Give decisions between alternatives."
            )
        return free

    def judge(self, weights: Mapping[str, float], among: ArrayLike | None = None) -> Verdicts:
        """Solve the MDP for these weights of the scaled rewards, and compare it with the decisions.

        Parameters
        ----------
        weights : mapping of str to float
            A reward that is left out weighs 0.
        among : array_like of bool, of shape (decisions,), optional
            Selects some of the decisions. By default, all.

        Returns
        -------
        Verdicts

        Raises
        ------
        InputError
            If a reward is unknown, or no selected decision had an alternative.
        """
        if unknown := set(weights) - set(self.rewards):
            raise InputError(f"There is no reward {min(unknown)!r}. Choose from {', '.join(self.rewards)}.")
        positions = np.flatnonzero(self.free(among))
        vector = as_floats([weights.get(name, 0.0) for name in self.rewards], "weights")
        with self._solving:
            if vector.tobytes() not in self._leads:
                lookahead = self._lookahead(vector)
                worth = self._at_once @ vector + self._discount * lookahead.onward
                self._leads[vector.tobytes()] = self._compare(worth, 2 * lookahead.error_bound)
        leads, distinct = self._leads[vector.tobytes()], self._distinct[positions]
        starts = self._pair_start[:-1]
        return Verdicts(
            positions,
            self._states[self.decisions[positions]],
            rivals=np.diff(self._pair_start)[distinct] - 1,
            better=np.add.reduceat(leads < 0, starts)[distinct],
            equal=np.add.reduceat(leads == 0, starts)[distinct] - 1,
            shortfall=np.abs(np.minimum.reduceat(leads, starts))[distinct],
        )

    def feature_leads(self, weights: Floats) -> Floats:
        """Each chosen row's successor features less each rival's, under the weights' optimal policy."""
        with self._solving:
            if weights.tobytes() not in self._feature_leads:
                features = self._at_once.copy()
                if planned := {name: reward for name, reward in self.rewards.items() if name not in self._unplanned}:
                    onward = self._dynamics.follow(self._solve(weights).policy, planned, self._rows)
                    features[:, self._planned] += self._discount * onward / [self.scales[name] for name in planned]
                self._feature_leads[weights.tobytes()] = self._compare(features)
        return self._feature_leads[weights.tobytes()]

    @cached_property
    def separate_leads(self) -> Floats:
        """The thesis's leads: each reward's own optimal value of the next state, with no immediate reward."""
        onward = [self._lookahead(alone).onward for alone in np.eye(len(self.rewards))]
        return self._compare(np.column_stack(onward))

    def constraints(self, leads: Floats, repeats: Ints | Bools, per_action: bool) -> Constraints:
        """Of the decisions, each taken `repeats` times; a group for each decision, or for each rival."""
        counts = np.bincount(self._distinct, repeats).astype(float)
        if per_action:
            pairs = Constraints(leads, np.arange(len(leads)), counts[self._pair_decision])
        else:
            pairs = Constraints(leads, self._pair_decision, counts)
        return pairs.only((self._chosen != self._rival) & (counts[self._pair_decision] > 0))

    @cached_property
    def _at_once(self) -> Floats:
        """[compared rows, rewards]: each scaled reward of the row itself."""
        return np.column_stack([reward[self._rows] / self.scales[name] for name, reward in self.rewards.items()])

    def _lookahead(self, weights: Floats) -> Lookahead:
        """Without its policy. Weights that differ only in unplanned rewards share one."""
        return self._lookaheads.get((weights * self._planned).tobytes()) or self._solve(weights)

    def _solve(self, weights: Floats) -> Lookahead:
        planned, mixed = weights * self._planned, np.zeros(len(self._states))
        for weight, (name, reward) in zip(planned, self.rewards.items(), strict=True):
            if weight:
                mixed += reward * (weight / self.scales[name])
        lookahead = self._dynamics.optimise(mixed, self._rows)
        self._lookaheads[planned.tobytes()] = lookahead._replace(policy=None)
        return lookahead

    def _compare(self, worth: Floats, error: float = 0.0) -> Floats:
        leads = worth[self._chosen] - worth[self._rival]
        return np.where(np.abs(leads) > TIE * np.abs(worth).max(axis=0) + error, leads, 0)


def _checked_rewards(rewards: Mapping[str, ArrayLike], rows: int) -> dict[str, Floats]:
    if not isinstance(rewards, Mapping) or not rewards:
        raise InputError("There are no named rewards. Give a dictionary of one array for each name.")
    checked = {name: as_floats(reward, f"values of the reward {name!r}") for name, reward in rewards.items()}
    for name, reward in checked.items():
        if reward.shape != (rows,):
            raise InputError(
                f"The reward {name!r} has shape {reward.shape}, but the transitions have {rows} rows. "
                "Give one value for each state-action pair."
            )
    return checked
