"""Rank IRL's sum-of-margins programme (Shashua and Levin, 2002), checked once for all solvers.

Row x of the features is one demonstrator; ranks run from 1 (best) to k. For each boundary j < k:

    maximise    sum_j (b_j - a_j) - C sum slack
    subject to  w.x >= b_j - slack   for x in rank j
                w.x <= a_j + slack   for x in rank j + 1
                b_1 >= a_1 >= b_2 >= ... >= a_(k-1),   slack >= 0,   |w| <= 1

The constraints fall into 2(k - 1) groups, one for each threshold in that order.

Any weights give a lower bound on the optimum, and any feasible multipliers of the dual (dual.py) an upper one. A solver
stops when the two are within its tolerance. Whether the optimum is 0 does not depend on the features' units, so that is
judged with each feature divided by its extent: its largest magnitude, once centred (features.py).
"""

from bisect import bisect
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, floor, isfinite, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from irl_dist.arrays import Floats, Ints
from irl_dist.errors import InputError
from irl_dist.irl.features import Standardised

ROUNDING = 1e-9  # Lets C = 1/n count as exactly that.
NO_MARGIN = 1e-6  # An optimum below this share of the distance between the end ranks' means counts as 0.
RESOLUTION = 1e-11  # Share of the size of a score's terms below which rounding hides a margin or a gap.


class OverlappingRanks(InputError):
    """No direction puts the ranks in order with a positive margin, so the weights would mean nothing.

    It is an `InputError`. More slack (a smaller c, a larger nu), pruning or further features may separate the ranks.
    """


class Answer(NamedTuple):
    """What a solver found."""

    direction: Floats  # The weights, at any length.
    optimum: float  # An upper bound on it; exactly 0 if the ranks were shown to overlap.
    converged: bool


def length(vector: Floats) -> float:
    """The Euclidean norm, without BLAS, whose sums depend on the number of threads."""
    return sqrt(np.einsum("i,i", vector, vector))


@dataclass(frozen=True)
class Programme:
    features: csr_array  # rows x features
    extents: Floats  # Each feature's largest magnitude.
    c: float
    row: Ints  # Each constraint's row, group by group. Those of middle ranks stand twice.
    copies: Ints  # The demonstrators that each constraint stands for.
    group: Ints  # Each constraint's group.
    sign: Floats  # Each constraint's side: +1 for staying above a b, -1 for staying below an a.
    group_start: Ints  # groups + 1

    @cached_property
    def prices(self) -> Floats:
        """Of each constraint's slack."""
        return self.c * self.copies

    @cached_property
    def sizes(self) -> Ints:
        """The demonstrators in each group."""
        return np.add.reduceat(self.copies, self.group_start[:-1])

    @cached_property
    def levelling(self) -> Floats:
        """The factor that brings each feature to an extent of 1."""
        return 1 / np.maximum(self.extents, np.finfo(np.float64).tiny)

    @cached_property
    def least_margin(self) -> float:
        """At or below this optimum of the levelled features, the ranks overlap."""
        shares = self.sign * self.copies / self.sizes[self.group]
        return NO_MARGIN * length(self.levelling * (self.features.T @ np.bincount(self.row, shares))) + RESOLUTION

    def levelled(self) -> "Programme":
        """The programme whose features all have an extent of 1. Its ranks overlap if and only if these do."""
        return replace(self, features=csr_array(self.features * self.levelling), extents=np.sign(self.extents))

    def shows_overlap(self, v: Floats) -> bool:
        """Whether this v, of feasible multipliers, is as good as 0 in every feature."""
        return length(v * self.levelling) <= self.least_margin

    def is_solved(self, weights: Floats, objective: float, optimum: float, tolerance: float) -> bool:
        """Whether weights of length 1, which reach `objective`, are near enough to this bound on the optimum."""
        allowed = tolerance * optimum + RESOLUTION * length(weights * self.extents)
        return objective > 0 and abs(optimum - objective) <= allowed

    def best_thresholds(self, scores: Floats) -> Floats:
        """The optimal thresholds for these scores of the constraints; of several, those with least slack.

        Groups that share a threshold have it at an order statistic of their scores, so adjacent groups
        that are out of order are pooled until none are.
        """
        firsts: list[int] = []
        levels: list[float] = []
        groups = len(self.group_start) - 1
        for last in range(groups):
            first = last
            level = self._shared_threshold(scores, first, last)
            while levels and levels[-1] < level:
                first, _ = firsts.pop(), levels.pop()
                level = self._shared_threshold(scores, first, last)
            firsts.append(first)
            levels.append(level)
        return np.array([levels[bisect(firsts, group) - 1] for group in range(groups)])

    def _shared_threshold(self, scores: Floats, first: int, last: int) -> float:
        span = slice(self.group_start[first], self.group_start[last + 1])
        sizes = self.sizes[first : last + 1].tolist()
        pooled = scores[span] if sum(sizes) == span.stop - span.start else np.repeat(scores[span], self.copies[span])
        net_sign = 1 - first % 2 - last % 2
        below = sum(sizes[1 - first % 2 :: 2]) + net_sign * max(1 / self.c, 2 * ROUNDING)
        place = floor(below + ROUNDING) if net_sign < 0 else ceil(below - ROUNDING) - 1
        if not 0 <= place < len(pooled):
            return net_sign * np.inf
        return float(np.partition(pooled, place)[place])

    def slacks(self, scores: Floats, thresholds: Floats) -> Floats:
        """Each constraint's slack."""
        return np.maximum(self.sign * (thresholds[self.group] - scores), 0)

    def objective(self, scores: Floats, thresholds: Floats) -> float:
        margins = thresholds[::2] - thresholds[1::2]
        return float(margins.sum() - np.einsum("i,i", self.prices, self.slacks(scores, thresholds)))


def as_ranks(ranks: ArrayLike, demonstrators: int) -> Ints:
    """Ranks as whole numbers from 1, with at least two ranks and none empty."""
    given = np.asarray(ranks)
    if given.shape != (demonstrators,):
        raise InputError(
            f"The features have {demonstrators} rows, but the ranks have shape {given.shape}. "
            "Give one rank for each row."
        )
    if given.dtype.kind not in "iuf":
        raise InputError(f"The ranks have type {given.dtype}. Give whole numbers, with 1 for the best.")
    wrong = np.flatnonzero(~np.isfinite(given) | (given < 1) | (given != np.round(given)))
    if len(wrong):
        value = "NaN" if np.isnan(given[wrong[0]]) else given[wrong[0]]
        raise InputError(f"Row {wrong[0]} has rank {value}. Give whole numbers, with 1 for the best.")
    sizes = np.bincount(np.minimum(given, demonstrators + 1.0).astype(np.intp), minlength=3)[1:]
    if not sizes.all():
        raise InputError(f"Rank {sizes.argmin() + 1} is empty. Give at least two ranks, numbered from 1 without gaps.")
    return given.astype(np.intp)


def build_programme(features: Standardised, c: float) -> Programme:
    members = np.split(np.argsort(features.ranks, kind="stable"), np.cumsum(np.bincount(features.ranks))[1:-1])
    groups = [rows for rows in members for _ in range(2)][1:-1]
    lengths = [len(rows) for rows in groups]
    row, group = np.concatenate(groups), np.repeat(np.arange(len(groups)), lengths)
    copies, sign = np.bincount(features.row_of)[row], 1.0 - 2 * (group % 2)
    return Programme(features.rows, features.extents, c, row, copies, group, sign, np.cumsum([0, *lengths]))


def price_of_slack(c: float, nu: float | None, ranks: Ints) -> float:
    """C, given either itself or nu."""
    end_size = int(np.bincount(ranks)[[1, -1]].min())
    if nu is not None:
        if c != 1.0:
            raise InputError(f"c={c} and nu={nu} both set the price of slack. Give one of them.")
        if not 0 < nu <= 1:
            raise InputError(f"nu={nu} is no share of a rank. Give a number above 0 and at most 1.")
        return 1 / (nu * end_size)
    if not isfinite(c):
        raise InputError(f"C={c} is not finite. Give a finite price of slack; C=1 is the paper's.")
    if c * end_size < 1 - 1e-14:
        raise InputError(
            f"The programme is unbounded at C={c}: widening the margin pays more than the slack costs. With "
            f"{end_size} demonstrators in the first or last rank, give C >= 1/{end_size}, or give nu instead."
        )
    return max(float(c), 1 / end_size)
