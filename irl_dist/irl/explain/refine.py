"""Searches for better rewards: the thesis's Algorithm 3.1, and the transforms of its section 3.4.2."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from irl_dist.arrays import Floats
from irl_dist.errors import InputError
from irl_dist.irl.explain.fit import DEFAULT_LIMITS, Explanation, explain_study
from irl_dist.irl.explain.programmes import Limits
from irl_dist.irl.explain.study import Study
from irl_dist.irl.explain.trust import block_numbers, split
from irl_dist.irl.explain.verdicts import Verdicts

STANDARD_ERRORS = 2.0  # By which a transform must gain on held-out decisions; luck does so once in forty tries.
EXPONENT_SPAN = 3.0  # The exponent at a reward's largest value; the reward itself could overflow.


@dataclass(frozen=True)
class Refinement:
    """One change to the set of rewards, and the fit after it.

    Attributes
    ----------
    change : str
        "start", "add NAME" or "drop NAME".
    explanation : Explanation
    """

    change: str
    explanation: Explanation

    @property
    def error(self) -> float:
        """The share of the decisions left unexplained; a tie is explained in part."""
        return 1 - self.explanation.decisions.agreement


@dataclass(frozen=True)
class TransformTrial:
    """A fit with one reward's transforms added.

    Attributes
    ----------
    reward : str
    explanation : Explanation
    held_out : Verdicts
    kept : bool
        Whether it gained more than two standard errors on the held-out decisions.
    """

    reward: str
    explanation: Explanation
    held_out: Verdicts
    kept: bool


@dataclass(frozen=True)
class TransformSearch:
    """The result of `search_transforms`.

    Attributes
    ----------
    rewards : dict of str to ndarray of shape (rows,)
        The given rewards, and the transforms that were kept.
    explanation : Explanation
        By those rewards.
    held_out, held_out_before : Verdicts
        On the held-out decisions, with and without the transforms.
    trials : list of TransformTrial
        One for each reward that has transforms.
    """

    rewards: dict[str, Floats]
    explanation: Explanation
    held_out: Verdicts
    held_out_before: Verdicts
    trials: list[TransformTrial]


def refine_rewards(
    study: Study, start: Sequence[str], threshold: float = 0.0, *, limits: Limits = DEFAULT_LIMITS
) -> list[Refinement]:
    """Add the study's most helpful reward until the error is within `threshold`, then drop those not needed.

    Parameters
    ----------
    study : Study
        Holds every reward that may be used.
    start : sequence of str
        The names of those to begin with.
    threshold : float
        The share of the decisions that may stay unexplained. Adding also ends when no reward helps.
    limits : Limits
        How much work each fit may do.

    Returns
    -------
    list of Refinement
        The last holds the result.

    Raises
    ------
    InputError
        If `start` is empty, or names a reward that the study lacks.
    SolverError
        If an MDP or a programme cannot be solved.
    """
    if not start or not set(start) <= set(study.rewards):
        raise InputError(f"Cannot start from {start!r}. List one or more of {', '.join(study.rewards)}.")

    @cache
    def fit(names: frozenset[str]) -> Explanation:
        rewards = {name: reward for name, reward in study.rewards.items() if name in names}
        return explain_study(study.with_rewards(rewards), limits=limits)

    def best(verb: str, names: list[str]) -> Refinement:
        present = frozenset(steps[-1].explanation.weights)
        return min((Refinement(f"{verb} {name}", fit(present ^ {name})) for name in names), key=lambda s: s.error)

    steps = [Refinement("start", fit(frozenset(start)))]
    while steps[-1].error > threshold:
        unused = [name for name in study.rewards if name not in steps[-1].explanation.weights]
        if not unused or (step := best("add", unused)).error >= steps[-1].error:
            break
        steps.append(step)
    allowed = max(threshold, steps[-1].error)
    while len(used := list(steps[-1].explanation.weights)) > 1:
        if (step := best("drop", used)).error > allowed:
            break
        steps.append(step)
    return steps


def search_transforms(
    study: Study, *, blocks: ArrayLike | None = None, seed: int = 0, limits: Limits = DEFAULT_LIMITS
) -> TransformSearch:
    """Offer each reward's square, logarithm and exponential in turn; keep those that gain when held out.

    Parameters
    ----------
    study : Study
    blocks : array_like of shape (decisions,), optional
        A label for each decision, such as its shift. Decisions that depend on each other must share one, since a
        block is never split. By default each decision is its own.
    seed : int
        Of the choice of held-out blocks.
    limits : Limits
        How much work each fit may do.

    Returns
    -------
    TransformSearch

    Raises
    ------
    InputError
        If an argument is malformed, or the decisions form fewer than four blocks.
    SolverError
        If an MDP or a programme cannot be solved.
    """
    block = block_numbers(study, blocks)
    fitted, held_out = split(study.free(), block, np.random.default_rng(seed))
    rewards, explanation = study.rewards, explain_study(study, fitted, limits=limits)
    before = verdicts = study.judge(explanation.weights, held_out)
    trials = []
    for name, reward in study.rewards.items():
        if not (forms := _transforms(name, reward / study.scales[name])):
            continue
        wider = study.with_rewards(rewards | forms)
        tried = explain_study(wider, fitted, limits=limits)
        judged = wider.judge(tried.weights, held_out)
        gains = np.bincount(block[held_out], judged.credit - verdicts.credit)
        trials.append(TransformTrial(name, tried, judged, bool(gains.sum() > STANDARD_ERRORS * np.linalg.norm(gains))))
        if trials[-1].kept:
            rewards, explanation, verdicts = wider.rewards, tried, judged
    return TransformSearch(rewards, explanation, verdicts, before, trials)


def _transforms(name: str, reward: Floats) -> dict[str, Floats]:
    """Each acts on the reward's size and keeps its sign, so that a cost stays a cost and 0 stays 0."""
    size, sign = np.abs(reward), np.sign(reward)
    if np.isin(size, (0, size.max())).all():
        return {}  # With a single size, every transform is the reward again.
    return {
        f"square({name})": sign * size**2,
        f"log({name})": sign * np.log1p(size),
        f"exp({name})": sign * np.expm1(EXPONENT_SPAN * size / size.max()),
    }
