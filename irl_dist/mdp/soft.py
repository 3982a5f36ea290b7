"""Soft optimal control near a prior policy.

Each action leads to one next state. With temperature T, the values and the policy satisfy

    V(s) = R(s) + γ(s) T log Σ p₀(s′|s) exp(V(s′)/T),        π(s′|s) ∝ p₀(s′|s) exp(V(s′)/T).

Arrays have one column per problem, so that problems on one graph are solved together. The method is modified
policy iteration: a step that takes the policy of the present values, then cheap linear sweeps under it.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from irl_dist.arrays import Floats, Ints

SWEEPS_PER_ROUND = 4
LEAST_LEAD = -30.0  # Smaller weights would give subnormal numbers, which slow the sweeps many times over.


class SoftMdp(NamedTuple):
    action_start: Ints  # [states + 1]
    action_to: Ints  # [actions]
    prior: Floats  # [actions, problems]; a state's need not sum to 1, but not all may be 0
    reward: Floats  # [states, problems]
    discount: Floats  # [states, problems]
    temperature: Floats  # [problems]


class _Step(NamedTuple):
    """The linear problem change = residual + γ Σ π change(s′). Being a correction, it needs only single precision."""

    policy: Floats
    residual: Floats
    change: Floats


class Part:
    """Some states of a problem. Actions may lead past them, to border states whose values are given."""

    def __init__(self, mdp: SoftMdp, values: Floats, borders: int = 0) -> None:
        kinds = (np.uint32, np.uint32, np.float32, np.float32, np.float32, np.float64)
        self._mdp = SoftMdp(*(np.array(array, kind, order="C") for array, kind in zip(mdp, kinds, strict=True)))
        self._states = len(values)
        self._values = np.vstack([values, np.zeros((borders, values.shape[1]))], dtype=np.float64)
        shapes = (mdp.prior.shape, mdp.reward.shape, self._values.shape)
        self._step = _Step(*(np.zeros(shape, np.float32) for shape in shapes))

    @property
    def policy(self) -> Floats:
        return self._step.policy

    def values(self, states: Ints | None = None) -> Floats:
        rows = slice(self._states) if states is None else states
        return self._values[rows] + self._step.change[rows]

    def advance(self, border_values: Floats | float, improve: bool) -> float:
        """One round: a policy step, which returns the Bellman residual, or else sweeps."""
        change = self._step.change
        if not improve:
            change[self._states :] = border_values - self._values[self._states :]
            _sweep(self._mdp, self._step)
            return np.inf
        self._values += change
        self._values[self._states :] = border_values
        change[:] = 0
        _improve(self._mdp, self._values, self._step)
        return float(np.abs(self._step.residual).max(initial=0))


def approach(mdp: SoftMdp, values: Floats, policies: int) -> tuple[Floats, Floats]:
    """The values and policy after a few policy steps from these values: cheap, with no bound on the error."""
    whole = Part(mdp, values)
    for improve in [True, False, False, False] * policies + [True]:
        whole.advance(0.0, improve)
    return whole.values(), whole.policy


def follow_prior(mdp: SoftMdp, rounds: int) -> Floats:
    """The expected rewards of keeping to a prior that sums to 1, over at least four steps per round."""
    whole = Part(mdp, np.zeros(mdp.reward.shape))
    for improve in [True] + [False] * rounds:  # The policy of equal values is the prior itself.
        whole.advance(0.0, improve)
    return whole.values()


def _improve(mdp: SoftMdp, values: Floats, step: _Step) -> None:
    """Fill in the policy of these values, and their Bellman residual. NumPy's exp and log are vectorised."""
    best, total = np.zeros(mdp.reward.shape), step.residual
    _leads(mdp, values, best, step.policy)
    np.exp(step.policy, out=step.policy)
    _normalise(mdp, step.policy, total)
    best += mdp.temperature * np.log(total)
    best *= mdp.discount
    best += mdp.reward
    np.subtract(best, values[: len(best)], out=step.residual, casting="same_kind")


@njit(cache=True, nogil=True)
def _leads(mdp: SoftMdp, values: Floats, best: Floats, lead: Floats) -> None:
    """Each state's best next value, and each action's shortfall from it in units of the temperature."""
    prior, coldness = mdp.prior, 1 / mdp.temperature
    for state in range(len(best)):
        actions = range(mdp.action_start[state], mdp.action_start[state + 1])
        own = best[state]
        for k in range(len(own) if len(actions) else 0):
            own[k] = -np.inf
        for action in actions:
            onward = values[mdp.action_to[action]]
            for k in range(len(own)):
                own[k] = onward[k] if (prior[action, k] > 0) & (onward[k] > own[k]) else own[k]
        for action in actions:
            onward = values[mdp.action_to[action]]
            for k in range(len(own)):
                lead[action, k] = max(min((onward[k] - own[k]) * coldness[k], 0.0), LEAST_LEAD)


@njit(cache=True, nogil=True, error_model="numpy")
def _normalise(mdp: SoftMdp, policy: Floats, total: Floats) -> None:
    """Weigh by the prior, and scale each state's actions to sum to 1. A state with none has a total of 1."""
    prior = mdp.prior
    for state in range(len(total)):
        actions = range(mdp.action_start[state], mdp.action_start[state + 1])
        own = total[state]
        for k in range(len(own)):
            own[k] = len(actions) == 0
        for action in actions:
            for k in range(len(own)):
                policy[action, k] *= prior[action, k]
                own[k] += policy[action, k]
        for action in actions:
            for k in range(len(own)):
                policy[action, k] /= own[k]


@njit(cache=True, nogil=True)
def _sweep(mdp: SoftMdp, step: _Step) -> None:
    """Gauss-Seidel sweeps under a fixed policy, forwards and backwards in turn."""
    policy, residual, change = step
    states, problems = residual.shape
    expected = np.zeros(problems, np.float32)
    for sweep in range(SWEEPS_PER_ROUND):
        for position in range(states):
            state = np.uint32(states - 1 - position if sweep % 2 else position)
            for action in range(mdp.action_start[state], mdp.action_start[state + 1]):
                to = mdp.action_to[action]
                for k in range(problems):
                    expected[k] += policy[action, k] * change[to, k]
            for k in range(problems):
                change[state, k] = residual[state, k] + mdp.discount[state, k] * expected[k]
                expected[k] = 0
