"""Soft optimal control near a prior policy.

Each action leads to one next state. With temperature T, the values and the policy satisfy

    V(s) = R(s) + γ(s) T log Σ p₀(s′|s) exp(V(s′)/T),        π(s′|s) ∝ p₀(s′|s) exp(V(s′)/T).

Arrays have one column per problem, so that problems on one graph are solved together; no column affects
another. The method is modified policy iteration: a step that takes the policy of the present values, then cheap
linear sweeps under it.
"""

from typing import Any, NamedTuple

import numpy as np

from irl_dist.arrays import Floats, Ints
from irl_dist.compiling import kernel
from irl_dist.mdp.lanes import LANES, each, larger, load, smaller, store, where_positive

SWEEPS_PER_ROUND = 12  # Parts exchange borders after each round; fewer sweeps need more exchanges for the same work.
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
        self._states, self._problems = values.shape
        self._mdp = SoftMdp(
            mdp.action_start.astype(np.uint32),
            mdp.action_to.astype(np.uint32),
            _in_lanes(mdp.prior, np.float32),
            _in_lanes(mdp.reward, np.float32),
            _in_lanes(mdp.discount, np.float32),
            _in_lanes(mdp.temperature[None], np.float64),
        )
        self._values = _in_lanes(np.pad(values, [(0, borders), (0, 0)]), np.float64)
        shapes = (self._mdp.prior.shape, self._mdp.reward.shape, self._values.shape)
        self._step = _Step(*(np.zeros(shape, np.float32) for shape in shapes))

    @property
    def policy(self) -> Floats:
        return self._step.policy[:, : self._problems]

    def values(self, states: Ints | None = None) -> Floats:
        rows = slice(self._states) if states is None else states
        return (self._values[rows] + self._step.change[rows])[:, : self._problems]

    def advance(self, border_values: Floats | float, improve: bool) -> float:
        """One round: a policy step, which returns the Bellman residual, or else sweeps."""
        change, borders = self._step.change, (slice(self._states, None), slice(self._problems))
        if not improve:
            change[borders] = border_values - self._values[borders]
            _sweep(self._mdp, self._step)
            return np.inf
        self._values += change
        self._values[borders] = border_values
        change[:] = 0
        _improve(self._mdp, self._values, self._step)
        return float(np.abs(self._step.residual[:, : self._problems]).max(initial=0))


def approach(mdp: SoftMdp, values: Floats, policies: int) -> tuple[Floats, Floats]:
    """The values and policy after a few policy steps from these values: cheap, with no bound on the error."""
    whole = Part(mdp, values)
    for improve in [True, False] * policies + [True]:
        whole.advance(0.0, improve)
    return whole.values(), whole.policy


def follow_prior(mdp: SoftMdp, rounds: int) -> Floats:
    """The expected rewards of keeping to a prior that sums to 1, over at least a step for each sweep."""
    whole = Part(mdp, np.zeros(mdp.reward.shape))
    for improve in [True] + [False] * rounds:  # The policy of equal values is the prior itself.
        whole.advance(0.0, improve)
    return whole.values()


def reweigh(action_start: Ints, policy: Floats, weights: Floats) -> Floats:
    """The policy times these weights, scaled to sum to 1 for each state."""
    result = _in_lanes(policy.copy(), np.float32)
    total = np.empty((len(action_start) - 1, result.shape[1]), np.float32)
    _normalise(action_start.astype(np.uint32), _in_lanes(weights, np.float32), result, total)
    return np.ascontiguousarray(result[:, : policy.shape[1]])


def _in_lanes(array: Floats, kind: type[np.floating[Any]]) -> Floats:
    """With its last column repeated up to whole lanes. A read-only array would need kernels of its own."""
    if missing := -array.shape[1] % LANES:
        array = np.hstack([array, np.repeat(array[:, -1:], missing, axis=1)])
    return np.require(array, kind, ["C", "W"])


def _improve(mdp: SoftMdp, values: Floats, step: _Step) -> None:
    """Fill in the policy of these values, and their Bellman residual. NumPy's exp and log are vectorised."""
    total = np.empty_like(step.residual)
    _leads(mdp, values, step)
    np.exp(step.policy, out=step.policy)
    _normalise(mdp.action_start, mdp.prior, step.policy, total)
    np.log(total, out=total)
    total *= mdp.discount
    total *= mdp.temperature.astype(np.float32)
    np.add(step.residual, total, out=step.residual)


@kernel
def _leads(mdp: SoftMdp, values: Floats, step: _Step) -> None:
    """The residual if each state took its best action, and each action's shortfall in units of the temperature."""
    start, to, prior, reward, discount, temperature = mdp
    lead, residual, coldness = step.policy, step.residual, 1 / temperature
    for state in range(len(reward)):
        actions = range(start[state], start[state + 1])
        for k in range(0, reward.shape[1], LANES):
            best = each(-np.inf if len(actions) else 0.0)
            for action in actions:
                best = larger(best, where_positive(load(values, to[action], k), load(prior, action, k)))
            for action in actions:
                shortfall = (load(values, to[action], k) - best) * load(coldness, 0, k)
                store(lead, action, k, larger(smaller(shortfall, 0.0), LEAST_LEAD))
            store(residual, state, k, load(reward, state, k) + load(discount, state, k) * best - load(values, state, k))


@kernel
def _normalise(start: Ints, prior: Floats, policy: Floats, total: Floats) -> None:
    """Weigh by the prior, and scale each state's actions to sum to 1. A state with none has a total of 1."""
    for state in range(len(total)):
        actions = range(start[state], start[state + 1])
        for k in range(0, total.shape[1], LANES):
            own = each(np.float32(len(actions) == 0))
            for action in actions:
                own = own + load(policy, action, k) * load(prior, action, k)
            for action in actions:
                store(policy, action, k, load(policy, action, k) * load(prior, action, k) / own)
            store(total, state, k, own)


@kernel
def _sweep(mdp: SoftMdp, step: _Step) -> None:
    """Gauss-Seidel sweeps under a fixed policy, forwards and backwards in turn."""
    start, to, discount = mdp.action_start, mdp.action_to, mdp.discount
    policy, residual, change = step
    states, problems = residual.shape
    for sweep in range(SWEEPS_PER_ROUND):
        for position in range(states):
            state = np.uint32(states - 1 - position if sweep % 2 else position)
            for k in range(0, problems, LANES):
                expected = each(np.float32(0))
                for action in range(start[state], start[state + 1]):
                    expected = expected + load(policy, action, k) * load(change, to[action], k)
                store(change, state, k, load(residual, state, k) + load(discount, state, k) * expected)
