"""Which mix of named rewards explains the decisions.

The constraints are linear only under a fixed policy. So a fit starts from equal weights and alternates: solve
the MDP, take that policy's successor features, and solve the programme on them. It keeps the round that truly
agrees best with the decisions, and stops when the weights repeat, all is explained, or two rounds bring no gain.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from irl_dist.arrays import Bools, Floats
from irl_dist.errors import InputError
from irl_dist.irl.explain import programmes
from irl_dist.irl.explain.programmes import STRICT_MARGIN, Limits
from irl_dist.irl.explain.study import Study
from irl_dist.irl.explain.verdicts import Verdicts

METHODS = {
    "milp": programmes.fewest_violations,
    "thesis": programmes.fewest_violations_or_ties,
    "ng-russell": programmes.largest_total_lead,
}
BINARIES = ("state", "action")
SAME_WEIGHTS = 0.002  # Weights this close count as a repeat.
PATIENCE = 2  # Rounds without a gain. With noisy decisions the weights wander, and need not repeat.
SMALL_MDP_ENTRIES = 100_000  # Of the transitions. Up to here, a hundred more solves take about a second.
PROBES_PER_REWARD = 20  # Random weights tried on a small MDP: those hundred solves, for five rewards.
SLIP_CHANCES = np.append(1e-15, np.geomspace(1e-4, 0.99, 100))  # The likeliest of these is taken.
DEFAULT_LIMITS = Limits()


@dataclass(frozen=True)
class Explanation:
    """The mix of rewards that best explains some decisions.

    Attributes
    ----------
    weights : dict of str to float
        Of the scaled rewards. They sum to 1.
    scales : dict of str to float
        What each reward was divided by.
    decisions : Verdicts
        By the MDP solved for these weights.
    alone : dict of str to Verdicts
        The same for each reward by itself.
    indistinct : list of tuple of str
        Rewards that can stand in for each other. One that is listed alone changes nothing.
    violations : int
        The programme's objective: binaries that are 1, each counted as often as it was observed.
    rounds : int
        How many programmes were solved.
    """

    weights: dict[str, float]
    scales: dict[str, float]
    decisions: Verdicts
    alone: dict[str, Verdicts]
    indistinct: list[tuple[str, ...]]
    violations: int
    rounds: int
    _prove_bound: Callable[[], int] = field(repr=False, compare=False)

    @cached_property
    def lower_bound(self) -> int:
        """On `violations`, over all weights, with the successor features held as they are."""
        return self._prove_bound()

    @property
    def raw_weights(self) -> dict[str, float]:
        """The same mix as weights of the rewards in their own units, summing to 1."""
        raw = {name: weight / self.scales[name] for name, weight in self.weights.items()}
        return {name: weight / sum(raw.values()) for name, weight in raw.items()}

    @property
    def gap(self) -> float:
        """The share of the violations that other weights might still avoid; 0 if there are provably none."""
        return 1 - self.lower_bound / self.violations if self.violations > self.lower_bound else 0.0

    @property
    def violating_states(self) -> list[int]:
        """The states in which a decision is violated."""
        return self.decisions.violating_states.tolist()


def explain_decisions(
    rewards: Mapping[str, ArrayLike],
    transitions: Any,
    states: ArrayLike,
    decisions: ArrayLike,
    discount: float,
    *,
    method: str = "milp",
    binaries: str = "state",
    limits: Limits = DEFAULT_LIMITS,
) -> Explanation:
    """Find the weights, from 0 to 1 and summing to 1, under which the most decisions are optimal.

    Parameters
    ----------
    rewards : mapping of str to array_like of shape (rows,)
        Each named reward's value for every row. More is better: negate a cost.
    transitions, states, discount
        The MDP, as for `solve_mdp`: one row for each state-action pair.
    decisions : array_like of int, of shape (decisions,)
        The rows that were chosen. Repeats count by their number.
    method : {"milp", "thesis", "ng-russell"}
        The fewest violations; Araújo's equations 3.3 to 3.6 as published; or Ng and Russell's linear programme.
    binaries : {"state", "action"}
        Count the decisions that any row beats, or the rows that beat them.
    limits : Limits
        How much work each fit may do.

    Returns
    -------
    Explanation

    Raises
    ------
    InputError
        If an argument is malformed, or no decision had an alternative.
    SolverError
        If an MDP or a programme cannot be solved.
    """
    study = Study(rewards, transitions, states, decisions, discount, centre=method == "thesis")
    return explain_study(study, method=method, binaries=binaries, limits=limits)


def explain_study(
    study: Study,
    among: ArrayLike | None = None,
    *,
    method: str = "milp",
    binaries: str = "state",
    limits: Limits = DEFAULT_LIMITS,
) -> Explanation:
    """`explain_decisions` for some or all of a study's decisions.

    Parameters
    ----------
    study : Study
    among : array_like of bool, of shape (decisions,), optional
        Selects some of the decisions. By default, all.
    method, binaries, limits
        As for `explain_decisions`.

    Returns
    -------
    Explanation

    Raises
    ------
    InputError
        If an argument is malformed, or no decision had an alternative.
    SolverError
        If an MDP or a programme cannot be solved.
    """
    for kind, given, known in (("method", method, METHODS), ("kind of binaries", binaries, BINARIES)):
        if given not in known:
            raise InputError(f"There is no {kind} {given!r}. Choose from {', '.join(known)}.")
    if min(limits) < 1:
        raise InputError(f"Nothing can be solved within {limits}. Give limits of at least 1.")
    fit = _Fit(study, study.free(among), method, binaries == "action", limits)
    names = list(study.rewards)
    equal = np.full(len(names), 1 / len(names))
    if method == "thesis":
        leads, margin = study.separate_leads, 0.0
        weights = fit.solve(leads, equal)
    else:
        weights = fit.alternate(equal)
        leads, margin = study.feature_leads(weights), STRICT_MARGIN
    constraints = study.constraints(leads, fit.among, fit.per_action).normalised(margin)
    return Explanation(
        weights=dict(zip(names, weights.tolist(), strict=True)),
        scales=study.scales,
        decisions=fit.judge(weights),
        alone={name: study.judge({name: 1.0}, fit.among) for name in names},
        indistinct=[tuple(names[number] for number in numbers) for numbers in constraints.alike()],
        violations=round(constraints.violations(weights)),
        rounds=fit.rounds,
        _prove_bound=partial(programmes.lower_bound, constraints, weights, limits),
    )


@dataclass
class _Fit:
    study: Study
    among: Bools
    method: str
    per_action: bool
    limits: Limits
    rounds: int = 0

    def solve(self, leads: Floats, start: Floats) -> Floats:
        self.rounds += 1
        constraints = self.study.constraints(leads, self.among, self.per_action)
        return METHODS[self.method](constraints, start, self.limits)

    def judge(self, weights: Floats) -> Verdicts:
        return self.study.judge(dict(zip(self.study.rewards, weights, strict=True)), self.among)

    def misfit(self, weights: Floats) -> float:
        """How unlikely the decisions are from an optimal agent who draws lots at ties and sometimes slips.

        Without ties this orders weights by their violations. With ties it neither lets a constant reward win,
        nor prefers a mix that breaks the true reward's ties by luck and pays with violations.
        """
        verdicts = self.judge(weights)
        if self.per_action:
            better, equal = verdicts.better.sum(), verdicts.equal.sum()
            credit, counts = (
                np.array([0, 0.5, 1]),
                np.array([better, equal, verdicts.rivals.sum() - better - equal]),
            )
        else:
            credit, counts = np.unique(verdicts.credit, return_counts=True)
        chance = 0.5 if self.per_action else verdicts.chance
        likelihood = np.outer(1 - SLIP_CHANCES, credit) + chance * SLIP_CHANCES[:, None]
        return round(-float((np.log(likelihood) @ counts).max()), 6)

    def alternate(self, start: Floats) -> Floats:
        best = self._descend(start)
        if self.method != "milp":
            return best
        # A descent can settle on a policy with the wrong goal, or miss a reward that is best alone.
        rewards = len(start)
        small = self.study.entries <= SMALL_MDP_ENTRIES and self.misfit(best) > 0
        probes = np.random.default_rng(0).dirichlet(np.ones(rewards), PROBES_PER_REWARD * rewards * small)
        other = min([*np.eye(rewards), *probes], key=self.misfit)
        if small or self.misfit(other) < self.misfit(best):
            return min(best, self._descend(other), other, key=self.misfit)
        return best

    def _descend(self, start: Floats) -> Floats:
        path, leads = [start], self.study.feature_leads(start)
        for _ in range(self.limits.rounds):
            weights = self.solve(leads, path[-1])
            repeated = np.abs(np.array(path) - weights).max(axis=1).min() < SAME_WEIGHTS
            path.append(weights)
            leads = self.study.feature_leads(weights)
            misfits = [self.misfit(step) for step in path[1:]]
            if repeated or min(misfits) == 0 or np.argmin(misfits) < len(misfits) - PATIENCE:
                break
        return min(path[1:], key=self.misfit)
