"""Fits groups of decisions, and gives the results as plain data beside the guesses that they must beat."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.explaining.area import Area
from irl_dist.explaining.junction_rewards import GOING_STRAIGHT
from irl_dist.explaining.rewards import LEARNED, STOPPING, straightness
from irl_dist.irl.explain import Assessment, Limits, Study, Verdicts, assess

# On noisy decisions the line search does nearly all the good, and a wider MILP only costs time.
LIMITS = Limits(rounds=5, nodes=100, binaries=30)
MOST_FITTED = 6000  # Decisions of one group. More take longer and foresee no more, but a test needs all it can get.
FEWEST_SHIFTS = 12  # Fewer give no steady measure of noise, so their searches are resampled instead.
FEWEST_ON_A_SIDE = 15  # Decisions, fitted or held out. A gain of three standard errors takes about half as many.
NEVER = 1e3  # A weight on stopping that no other reward outweighs.
NO_FINDING = (GOING_STRAIGHT, STOPPING, LEARNED)  # The guess holds the first two, and the third is our own.
# Standard errors that make a difference more than noise. A dozen are tested at once.
NOISE = 3.0
MIX_NOISE = 2.0  # For the single, one-sided test of two whole mixes.


@dataclass(frozen=True, eq=False)
class Evidence:
    """A study, and for each of its decisions the area's move, the search, the shift and the day."""

    study: Study
    area: Area
    move: Ints
    search: Ints
    shift: Ints
    day: Ints
    unseen: Bools  # whether its day is held out

    def has_unseen_days(self, group: Bools) -> bool:
        return min((group & self.unseen).sum(), (group & ~self.unseen).sum()).item() >= FEWEST_ON_A_SIDE

    def fit(self, group: Bools, seed: int) -> Assessment:
        """Holds out the unseen days or, for want of them, a quarter of the shifts."""
        held_out = self.unseen if self.has_unseen_days(group) else None
        # Decisions come in random order, so the first are a fair sample.
        used = group & (self.unseen | (np.cumsum(group & ~self.unseen) <= MOST_FITTED))
        found = assess(self.study, used, blocks=self._blocks(group), held_out=held_out, seed=seed, limits=LIMITS)
        return replace(found, decisions=self.study.judge(found.explanation.weights, group))

    def describe(self, found: Assessment) -> dict[str, Any]:
        weights, held_out = found.explanation.weights, found.held_out.positions
        credit = self.study.judge(weights).credit
        gain = self._gain(credit - self._goes_straight(), found)
        if LEARNED in weights:  # Training saw the held-out days, so the gain must stand without its reward.
            gain["clear"] &= self._gain(self._credit_without(LEARNED, weights) - self._goes_straight(), found)["clear"]
        needed = {name: self._gain(credit - self._credit_without(name, weights), found) for name in weights}
        habits = [name for name in weights if gain["clear"] and needed[name]["clear"] and name not in NO_FINDING]
        return {
            "gain": gain,
            "habits": sorted(habits, key=lambda name: -needed[name]["value"]),
            "needed": needed,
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

    def _gain(self, surplus: Floats, found: Assessment) -> dict[str, Any]:
        """The mean of a paired difference in credit, on held-out decisions. Only unseen days make it clear."""
        judged = np.isin(np.arange(len(surplus)), found.held_out.positions)
        gain = _difference(*self._mean(surplus, judged))
        on_unseen_days = self.has_unseen_days(np.isin(np.arange(len(surplus)), found.decisions.positions))
        return gain | {"clear": gain["clear"] and gain["value"] > 0 and on_unseen_days}

    def _mixes_differ(self, *fits: Assessment) -> bool:
        """Whether each mix suits its own held-out decisions better. Far-apart weights can act alike."""
        first, second = (self.study.judge(fit.explanation.weights).credit for fit in fits)
        held_out = (np.isin(np.arange(len(first)), fit.held_out.positions) for fit in fits)
        (mine, my_variance), (theirs, their_variance) = (self._mean(first - second, one) for one in held_out)
        return bool(mine - theirs > MIX_NOISE * np.sqrt(my_variance + their_variance))

    def _blocks(self, group: Bools) -> Ints:
        return self.shift if len(np.unique(self.shift[group])) >= FEWEST_SHIFTS else self.search

    def _mean(self, figures: Floats, group: Bools) -> tuple[float, float]:
        """The group's mean, and its variance if decisions, only blocks or only days are independent: the largest."""
        own = figures[group]
        labels = np.arange(len(own)), self._blocks(group)[group], self.day[group]
        return float(own.mean()), max(_variance_of_mean(own, label) for label in labels)

    def _credit_without(self, name: str, weights: dict[str, float]) -> Floats:
        return self.study.judge(weights | {name: 0.0}).credit

    def _credit_alone(self, name: str) -> Floats:
        """For a driver who never stops: any cost by itself would only say to stand still."""
        moving = {STOPPING: NEVER} if STOPPING in self.study.rewards else {}
        return self.study.judge(moving | {name: 1.0}).credit

    def _chance(self) -> Floats:
        """Drivers seldom stop or turn round, so a guess among all moves would be too easy to beat."""
        return self.area.is_ordinary[self.move] / np.maximum(self.area.ways_on(self.move), 1)

    def _goes_straight(self) -> Bools:
        """Whether each decision was for the straightest way on, which is the guess to beat."""
        area = self.area
        straight = straightness(area.network, area.roads[area.place], area.roads[area.onward])
        straightest = np.lexsort((-straight, area.is_stop, area.place))[area.move_start[:-1]]
        return np.isin(self.move, straightest)

    def _scored(self, verdicts: Verdicts) -> dict[str, float]:
        judged = verdicts.positions
        return {
            "explained": verdicts.agreement,
            "chance": float(self._chance()[judged].mean()),
            "straightest": float(self._goes_straight()[judged].mean()),
            **_counts(verdicts),
        }


def _counts(verdicts: Verdicts) -> dict[str, int]:
    kinds = ("strict", "tied", "violated")
    return {kind: getattr(verdicts, kind) for kind in kinds} | {"total": len(verdicts)}


def _variance_of_mean(figures: Floats, label: Ints) -> float:
    """If figures with different labels are independent. One label alone shows no noise, and gives 0."""
    sums = np.bincount(np.unique(label, return_inverse=True)[1], figures - figures.mean()) / len(figures)
    return float(sums @ sums) * len(sums) / max(len(sums) - 1, 1)


def _difference(value: float, variance: float) -> dict[str, Any]:
    noise = NOISE * float(np.sqrt(variance))
    return {"value": value, "noise": noise, "clear": abs(value) > noise}
