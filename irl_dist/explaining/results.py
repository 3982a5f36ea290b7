"""Fits groups of decisions, and gives the results as plain data beside the guesses that they must beat."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.explaining.area import Area
from irl_dist.explaining.rewards import STOPPING, straightness
from irl_dist.irl.explain import Assessment, Limits, Study, Verdicts, assess

# On noisy decisions the line search does nearly all the good, and a wider MILP only costs time.
LIMITS = Limits(rounds=5, nodes=100, binaries=30)
FEWEST_SHIFTS = 12  # With fewer, searches are held out and resampled instead of shifts.
NEVER = 1e3  # A weight on stopping that no other reward outweighs.
# Standard errors that make a difference more than noise. A dozen are tested at once.
NOISE = 3.0
MIX_NOISE = 2.0  # For the single, one-sided test of two whole mixes.


@dataclass(frozen=True, eq=False)
class Evidence:
    """A study, and for each of its decisions the area's move, the search and the shift."""

    study: Study
    area: Area
    move: Ints
    search: Ints
    shift: Ints

    def fit(self, group: Bools, seed: int) -> Assessment:
        return assess(self.study, group, blocks=self._blocks(group), seed=seed, limits=LIMITS)

    def describe(self, found: Assessment) -> dict[str, Any]:
        weights, held_out = found.explanation.weights, found.held_out.positions
        return {
            "weights": weights,
            "intervals": {
                name: [min(low, weights[name]), max(high, weights[name])]
                for name, (low, high) in found.intervals.items()
            },
            "decisions": _counts(found.decisions),
            "held_out": self._scored(found.held_out),
            "alone": {name: float(self._credit_alone(name)[held_out].mean()) for name in weights},
            "indistinct": [list(names) for names in found.explanation.indistinct],
        }

    def compare(self, best: Bools, worst: Bools, seed: int) -> dict[str, Any]:
        """By weight, and by how far each reward alone beats chance, which needs no fit and is less noisy."""
        with ThreadPoolExecutor() as pool:
            first, second = pool.map(self.fit, (best, worst), (seed, seed))
        differences, leanings, distinct = {}, {}, self._mixes_differ(first, second)
        for name, weight in first.explanation.weights.items():
            variance = first.resampled[name].var(ddof=1) + second.resampled[name].var(ddof=1)
            differences[name] = _difference(weight - second.explanation.weights[name], variance)
            differences[name]["clear"] &= distinct
            gain = self._credit_alone(name) - self._chance()
            (mine, my_variance), (theirs, their_variance) = (self._mean(gain, one) for one in (best, worst))
            leanings[name] = _difference(mine - theirs, my_variance + their_variance)
        return {
            "best": first.explanation.weights,
            "worst": second.explanation.weights,
            "differences": differences,
            "clear": [name for name, difference in differences.items() if difference["clear"]],
            "leanings": leanings,
            "held_out": {"best": self._scored(first.held_out), "worst": self._scored(second.held_out)},
        }

    def _mixes_differ(self, *fits: Assessment) -> bool:
        """Whether each mix suits its own held-out decisions better. Far-apart weights can act alike."""
        first, second = (self.study.judge(fit.explanation.weights).credit for fit in fits)
        held_out = (np.isin(np.arange(len(first)), fit.held_out.positions) for fit in fits)
        (mine, my_variance), (theirs, their_variance) = (self._mean(first - second, one) for one in held_out)
        return bool(mine - theirs > MIX_NOISE * np.sqrt(my_variance + their_variance))

    def _blocks(self, group: Bools) -> Ints:
        return self.shift if len(np.unique(self.shift[group])) >= FEWEST_SHIFTS else self.search

    def _mean(self, figures: Floats, group: Bools) -> tuple[float, float]:
        """The group's mean, and that mean's variance if only blocks are independent."""
        own = figures[group]
        by_block = np.bincount(self._blocks(group)[group], own - own.mean()) / len(own)
        return float(own.mean()), float(by_block @ by_block)

    def _credit_alone(self, name: str) -> Floats:
        """For a driver who never stops: any cost by itself would only say to stand still."""
        moving = {STOPPING: NEVER} if STOPPING in self.study.rewards else {}
        return self.study.judge(moving | {name: 1.0}).credit

    def _chance(self) -> Floats:
        """Drivers seldom stop or turn round, so a guess among all moves would be too easy to beat."""
        return self.area.is_ordinary[self.move] / np.maximum(self.area.ways_on(self.move), 1)

    def _scored(self, verdicts: Verdicts) -> dict[str, float]:
        area, judged = self.area, verdicts.positions
        straight = straightness(area.network, area.roads[area.place], area.roads[area.onward])
        straightest = np.lexsort((-straight, area.is_stop, area.place))[area.move_start[:-1]]
        return {
            "explained": verdicts.agreement,
            "chance": float(self._chance()[judged].mean()),
            "straightest": float(np.isin(self.move[judged], straightest).mean()),
            **_counts(verdicts),
        }


def _counts(verdicts: Verdicts) -> dict[str, int]:
    kinds = ("strict", "tied", "violated")
    return {kind: getattr(verdicts, kind) for kind in kinds} | {"total": len(verdicts)}


def _difference(value: float, variance: float) -> dict[str, Any]:
    noise = NOISE * float(np.sqrt(variance))
    return {"value": value, "noise": noise, "clear": abs(value) > noise}
