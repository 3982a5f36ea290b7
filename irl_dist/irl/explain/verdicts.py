"""How well some weights explain each decision."""

from dataclasses import dataclass

import numpy as np

from irl_dist.arrays import Floats, Ints


@dataclass(frozen=True)
class Verdicts:
    """The decisions that were judged, without those whose state offers no other row.

    A decision is strict if its row beats every other, violated if any beats it, and otherwise tied. The properties
    of those names count them. Every attribute has one entry for each decision.

    Attributes
    ----------
    positions : ndarray of int
        In the list of decisions as it was given.
    states : ndarray of int
    rivals, better, equal : ndarray of int
        The number of the state's other rows, of those that beat the chosen row, and of those that tie with it.
    shortfall : ndarray of float
        How much less the chosen row is worth than the best, in scaled reward.
    """

    positions: Ints
    states: Ints
    rivals: Ints
    better: Ints
    equal: Ints
    shortfall: Floats

    def __len__(self) -> int:
        return len(self.positions)

    def __repr__(self) -> str:
        return f"Verdicts(strict={self.strict}, tied={self.tied}, violated={self.violated})"

    @property
    def strict(self) -> int:
        return len(self) - self.tied - self.violated

    @property
    def tied(self) -> int:
        return int(np.count_nonzero(self.equal[self.better == 0]))

    @property
    def violated(self) -> int:
        return len(self.unexplained)

    @property
    def unexplained(self) -> Ints:
        """The positions of the violated decisions."""
        return self.positions[self.better > 0]

    @property
    def violating_states(self) -> Ints:
        """The states of the violated decisions, each once."""
        return np.unique(self.states[self.better > 0])

    @property
    def credit(self) -> Floats:
        """For each decision, the chance that an optimal agent who draws lots at ties makes it."""
        return (self.better == 0) / (1 + self.equal)

    @property
    def agreement(self) -> float:
        """The mean credit. A constant reward scores exactly `chance`."""
        return float(self.credit.mean())

    @property
    def chance(self) -> float:
        """The share of the decisions that a random choice of rows would match."""
        return float(np.mean(1 / (1 + self.rivals)))

    def as_dict(self) -> dict[str, float]:
        """The three counts, the agreement and the chance, by name."""
        return {name: getattr(self, name) for name in ("strict", "tied", "violated", "agreement", "chance")}
