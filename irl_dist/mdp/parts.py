"""Solves a soft MDP in parts that exchange the values on their borders.

Each part advances with the values beyond its border held fixed, and rests while its residual is known to be small.
The exchange ends when no state's Bellman residual exceeds the tolerance, so the values are within
tolerance / (1 − max γ) of the solution, whatever the parts. Who holds which part does not affect the result.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from irl_dist.arrays import Floats, Ints
from irl_dist.errors import SolverError
from irl_dist.mdp.soft import Part, SoftMdp

ROUNDS_PER_POLICY = 2  # A policy step costs about as much as one round of sweeps.
MAX_POLICIES = 5000


class Outline(NamedTuple):
    """A part's place in the whole."""

    states: Ints
    actions: Ints
    borders: Ints  # the states of other parts to which its actions lead
    exposed: Ints  # positions in `states` of those on other parts' borders


class SoftSolution(NamedTuple):
    values: Floats  # [states, problems]
    policy: Floats  # [actions, problems]
    residual: float
    rounds: int


Replies = dict[int, tuple[Floats, float]]


class Holder:
    """Holds some of the parts."""

    def __init__(self, mdp: SoftMdp, start: Floats, outlines: dict[int, Outline]) -> None:
        self._outlines = outlines
        self._parts = {}
        degree = np.diff(mdp.action_start)
        local = np.zeros(len(start), np.int64)
        for number, (states, actions, borders, _) in outlines.items():
            local[np.concatenate([states, borders])] = np.arange(len(states) + len(borders))
            graph = np.append(0, np.cumsum(degree[states])), local[mdp.action_to[actions]]
            own = SoftMdp(*graph, mdp.prior[actions], mdp.reward[states], mdp.discount[states], mdp.temperature)
            self._parts[number] = Part(own, start[states], len(borders))

    def advance(self, border_values: dict[int, Floats], improve: bool) -> Replies:
        """One round of these parts. Each replies with its exposed values and its residual."""
        replies = {}
        for number, values in border_values.items():
            residual = self._parts[number].advance(values, improve)
            replies[number] = self._parts[number].values(self._outlines[number].exposed), residual
        return replies

    def results(self) -> dict[int, tuple[Floats, Floats]]:
        return {number: (part.values(), part.policy) for number, part in self._parts.items()}


def outline_parts(action_start: Ints, action_to: Ints, part_of_state: Ints) -> list[Outline]:
    """Parts are numbered from 0."""
    part_of_action = np.repeat(part_of_state, np.diff(action_start))
    leaves = part_of_state[action_to] != part_of_action
    is_exposed = np.bincount(action_to[leaves], minlength=len(part_of_state)) > 0
    parts = int(part_of_state.max()) + 1
    return [
        Outline(
            states,
            actions,
            np.unique(action_to[actions[leaves[actions]]]),
            np.flatnonzero(is_exposed[states]),
        )
        for states, actions in zip(members(part_of_state, parts), members(part_of_action, parts), strict=True)
    ]


def members(group: Ints, groups: int) -> list[Ints]:
    """The positions that hold each group number."""
    return np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group, minlength=groups))[:-1])


def stitch(
    outlines: list[Outline],
    start: Floats,
    advance: Callable[[dict[int, Floats], bool], Replies],
    results: Callable[[], dict[int, tuple[Floats, Floats]]],
    tolerance: float,
) -> SoftSolution:
    """Exchange borders between the parts behind `advance` and `results` until the whole has converged."""
    values = np.array(start, np.float64)
    exposed = [outline.states[outline.exposed] for outline in outlines]
    given = [values[outline.borders] for outline in outlines]
    residuals = np.full(len(outlines), np.inf)
    rounds = 0

    def exchange(numbers: Ints, improve: bool) -> None:
        nonlocal rounds
        rounds += 1
        borders = {number: values[outlines[number].borders] for number in numbers.tolist()}
        for number, (own, residual) in advance(borders, improve).items():
            values[exposed[number]], residuals[number], given[number] = own, residual, borders[number]

    for _ in range(MAX_POLICIES):
        # A part's residual has grown by no more than its borders have moved since it was measured.
        moved = [np.abs(values[one.borders] - old).max(initial=0) for one, old in zip(outlines, given, strict=True)]
        bounds = residuals + moved
        if bounds.max() <= tolerance:
            break
        exchange(np.flatnonzero(bounds > tolerance), improve=True)
        if len(unsettled := np.flatnonzero(residuals > tolerance)):
            for _ in range(ROUNDS_PER_POLICY):
                exchange(unsettled, improve=False)
    else:
        raise SolverError(f"The values did not come within {tolerance:g} in {rounds:,} rounds.")

    policy = np.empty((sum(len(outline.actions) for outline in outlines), values.shape[1]), np.float32)
    for number, result in results().items():
        values[outlines[number].states], policy[outlines[number].actions] = result
    return SoftSolution(values, policy, float(bounds.max()), rounds)


def solve_soft(mdp: SoftMdp, start: Floats, part_of_state: Ints, tolerance: float) -> SoftSolution:
    """Solve in this process."""
    outlines = outline_parts(mdp.action_start, mdp.action_to, part_of_state)
    holder = Holder(mdp, start, dict(enumerate(outlines)))
    return stitch(outlines, start, holder.advance, holder.results, tolerance)
