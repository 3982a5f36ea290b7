"""What the decisions ask of the weights: each chosen row must beat each of its rivals."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse.csgraph import connected_components

from irl_dist.arrays import Bools, Floats, Ints

# Rewards are alike if some mix of their leads is this small; for a pair it is a correlation of 0.9996.
ALIKE = 0.02
SOLVER_SLACK = 1e-5  # Ten times HiGHS's tolerance: a constraint that it meets counts as met here.


@dataclass(frozen=True)
class Constraints:
    """Groups of constraints `leads @ weights >= margin`. A group is met if all of its constraints are."""

    leads: Floats  # [constraints, rewards]: the chosen row's value less its rival's
    group: Ints  # [constraints], ascending from 0 with no gaps
    counts: Floats  # [groups]: how often each was observed
    margin: float = 0.0

    @cached_property
    def starts(self) -> Ints:
        return np.searchsorted(self.group, np.arange(len(self.counts)))

    @property
    def floor(self) -> float:
        """The least lead that counts as met."""
        return self.margin - SOLVER_SLACK

    def least(self, by_constraint: Floats) -> Floats:
        return np.minimum.reduceat(by_constraint, self.starts)

    def met(self, weights: Floats) -> Bools:
        met = np.ones(len(self.counts), bool)
        met[self.group.compress(self.leads @ weights < self.floor)] = False
        return met

    def violations(self, weights: Floats) -> float:
        return float(self.counts @ ~self.met(weights))

    def only(self, kept: Bools) -> "Constraints":
        """These constraints, and the groups that still have one."""
        group = self.group[kept]
        is_first = np.diff(group, prepend=-1) > 0
        leads = self.leads.T.compress(kept, axis=1).T  # Column by column, products with weights are much faster.
        return Constraints(leads, np.cumsum(is_first) - 1, self.counts[group[is_first]], self.margin)

    def normalised(self, margin: float) -> "Constraints":
        """With leads of at most 1, and without those between rows that no weights tell apart."""
        size = np.abs(self.leads).max(axis=1, keepdims=True)
        leads = self.leads / np.where(size > 0, size, 1)
        return Constraints(leads, self.group, self.counts, margin).only(size[:, 0] > 0)

    def contested(self) -> tuple["Constraints", float]:
        """The constraints that depend on the weights, and the count of groups that no weights meet."""
        hopeless = self.least(self.leads.max(axis=1)) < self.floor
        kept = ~hopeless[self.group] & (self.leads.min(axis=1) < self.margin)
        return self.only(kept), float(self.counts @ hopeless)

    def near(self, weights: Floats, reach: float) -> "Constraints":
        """The constraints on u, where the weights are (1 − reach) × `weights` + reach × u."""
        leads = (1 - reach) * (self.leads @ weights)[:, None] + reach * self.leads
        return Constraints(leads, self.group, self.counts, self.margin)

    def alike(self) -> list[Ints]:
        """Sets of rewards of which one can stand in for the others. A set of one affects no decision."""
        lengths = np.linalg.norm(self.leads, axis=0)
        leads = self.leads / np.where(lengths > 0, lengths, 1)
        squares, mixes = np.linalg.eigh(leads.T @ leads)
        idle = mixes[:, squares < ALIKE**2]
        linked = np.abs(idle @ idle.T) > ALIKE
        labels = connected_components(linked)[1]
        return [np.flatnonzero(labels == label) for label in np.unique(labels[linked.any(axis=1)])]
