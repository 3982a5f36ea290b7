"""How far to trust an explanation: held-out decisions, resampling, and the differences between groups."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.errors import InputError
from irl_dist.irl.explain.fit import DEFAULT_LIMITS, Explanation, explain_study
from irl_dist.irl.explain.programmes import STRICT_MARGIN, Limits
from irl_dist.irl.explain.search import search_weights
from irl_dist.irl.explain.study import Study
from irl_dist.irl.explain.verdicts import Verdicts

HELD_OUT_SHARE = 0.25  # Of the blocks: enough to judge by, and most are left to fit.
RESAMPLES = 20  # The fewest that leave one beyond each end of the interval.
INTERVAL = (0.05, 0.95)  # Quantiles of the resamples.
FEWEST_BLOCKS = 4  # One to hold out, and three to resample.


@dataclass(frozen=True)
class Assessment:
    """An explanation, and how well it holds on other decisions.

    Attributes
    ----------
    explanation : Explanation
        Fitted without the held-out decisions.
    held_out : Verdicts
        Its verdicts on those.
    held_out_alone : dict of str to Verdicts
        Each reward's by itself, on the same decisions.
    decisions : Verdicts
        On all that were selected, fitted or held out.
    resampled : dict of str to ndarray of shape (resamples,)
        Each reward's weight in each resample.
    """

    explanation: Explanation
    held_out: Verdicts
    held_out_alone: dict[str, Verdicts]
    decisions: Verdicts
    resampled: dict[str, Floats]

    @property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """The middle nine tenths of each weight's resamples."""
        return {name: _interval(weights) for name, weights in self.resampled.items()}


@dataclass(frozen=True)
class Difference:
    """One reward's weight in one group, less that in another.

    Attributes
    ----------
    value : float
    low, high : float
        The ends of the middle nine tenths of the differences between resamples.
    """

    value: float
    low: float
    high: float

    @property
    def clear(self) -> bool:
        """Whether the interval leaves out 0."""
        return self.low > 0 or self.high < 0


def assess(
    study: Study,
    among: ArrayLike | None = None,
    *,
    blocks: ArrayLike | None = None,
    held_out: ArrayLike | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
    limits: Limits = DEFAULT_LIMITS,
) -> Assessment:
    """Fit to three quarters of the decisions, judge on the rest, and refit to resamples of the first part.

    Parameters
    ----------
    study : Study
    among : array_like of bool, of shape (decisions,), optional
        Selects some of the decisions. By default, all.
    blocks : array_like of shape (decisions,), optional
        A label for each decision, such as its shift. Decisions that depend on each other must share one, since a
        block is never split. By default each decision is its own.
    held_out : array_like of bool, of shape (decisions,), optional
        The decisions to judge on, such as those of the latest days, in place of a random quarter of the blocks.
    resamples : int
    seed : int
        Of the split and the resamples.
    limits : Limits
        How much work each fit may do.

    Returns
    -------
    Assessment

    Raises
    ------
    InputError
        If an argument is malformed, the decisions form fewer than four blocks, or `held_out` takes all or none.
    SolverError
        If an MDP or a programme cannot be solved.
    """
    if resamples < 1:
        raise InputError(f"Cannot take {resamples} resamples. Ask for at least 1.")
    rng = np.random.default_rng(seed)
    block = block_numbers(study, blocks)
    selected = study.free(among)
    judged = split(selected, block, rng)[1] if held_out is None else selected & study.free(held_out)
    fitted = selected & ~judged
    explanation = explain_study(study, fitted, limits=limits)

    # Near the fitted weights their successor features are right to first order, so no MDP is solved again.
    leads = study.feature_leads(np.array(list(explanation.weights.values())))
    present = np.unique(block[fitted])
    resampled = []
    for _ in range(resamples):
        draws = np.bincount(rng.choice(present, len(present)), minlength=block.max() + 1)
        constraints = study.constraints(leads, draws[block] * fitted, per_action=False)
        resampled.append(search_weights(constraints.normalised(STRICT_MARGIN).contested()[0], rng, climbs=1))
    return Assessment(
        explanation,
        held_out=study.judge(explanation.weights, judged),
        held_out_alone={name: study.judge({name: 1.0}, judged) for name in study.rewards},
        decisions=study.judge(explanation.weights, among),
        resampled=dict(zip(study.rewards, np.transpose(resampled), strict=True)),
    )


def compare(first: Assessment, second: Assessment) -> dict[str, Difference]:
    """What the first of two separate groups of a study's decisions weighs more than the second.

    Parameters
    ----------
    first, second : Assessment
        Of the same rewards, on decisions that do not overlap.

    Returns
    -------
    dict of str to Difference
        One for each reward.
    """
    return {
        name: Difference(
            weight - second.explanation.weights[name],
            *_interval(np.subtract.outer(first.resampled[name], second.resampled[name])),
        )
        for name, weight in first.explanation.weights.items()
    }


def block_numbers(study: Study, blocks: ArrayLike | None) -> Ints:
    if blocks is None:
        return np.arange(len(study.decisions))
    if np.shape(blocks) != study.decisions.shape:
        raise InputError(
            f"The blocks have shape {np.shape(blocks)}. Label each of the {len(study.decisions)} decisions."
        )
    return np.unique(blocks, return_inverse=True)[1]


def split(selected: Bools, block: Ints, rng: np.random.Generator) -> tuple[Bools, Bools]:
    """The selected decisions to fit, and those to hold out."""
    present = np.unique(block[selected])
    if len(present) < FEWEST_BLOCKS:
        raise InputError(
            f"The {selected.sum()} decisions between alternatives form {len(present)} blocks, too few to "
            f"hold some out. Give more decisions or smaller blocks: at least {FEWEST_BLOCKS}."
        )
    held_out = np.isin(block, rng.choice(present, round(HELD_OUT_SHARE * len(present)), replace=False))
    return selected & ~held_out, selected & held_out


def _interval(values: Floats) -> tuple[float, float]:
    low, high = np.quantile(values, INTERVAL).tolist()
    return low, high
