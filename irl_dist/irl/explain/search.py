"""A quick search of the simplex for weights that meet many constraints. It seeds the MILP.

The search samples the simplex, then climbs from the best samples along lines through them. On a line each group
is met on one interval, so one pass over the constraints counts what is met at every point of a grid. The grid is
finest around the present weights: a point's distance from them goes with the square of its number.

The kernels multiply matrices themselves: at these sizes BLAS would start threads that only spin.
"""

import math
from typing import NamedTuple

import numpy as np

from irl_dist.arrays import Floats, Ints
from irl_dist.compiling import kernel
from irl_dist.irl.explain.constraints import Constraints
from irl_dist.mdp.checks import frozen

SAMPLES_PER_REWARD = 40  # Starting points. More rewards give the simplex more corners to miss.
CONCENTRATION = 0.5  # Below 1, samples favour the faces: true weights are often near 0.
CLIMBS = 4  # From the best samples. One climb often ends on a lesser peak.
CLOSE_LEAD = 0.02  # Of a constraint's largest lead.
LEAST_STIFFNESS = 1e-6  # Keeps a change finite where no constraint is close.
LEAST_CHANGE = 1e-12  # Of a weight along a line; less is rounding.
IDLE_ROUNDS = 2  # A climb ends after this many rounds without a gain. A round has three lines for each reward.
GRID = 1024  # Points on each side of the present weights.
POINTS = 2 * GRID + 1


class LineCounter(NamedTuple):
    """Constraints laid out for the kernels, with room to count what is met along a line."""

    leads: Floats  # [rewards, constraints]
    floor: float
    counts: Floats  # [constraints]: a group's count at its last constraint, else 0
    slope: Floats  # [constraints]: of each lead along the line,
    opens: Ints  # the first point at which it is met,
    closes: Ints  # and the first after that at which it is not
    gains: Floats  # [POINTS + 1]: how much more is met at each point than at the one before

    @classmethod
    def of(cls, constraints: Constraints) -> "LineCounter":
        counts = constraints.counts[constraints.group] * (np.diff(constraints.group, append=-1) != 0)
        opens, closes = np.empty((2, len(counts)), np.int32)
        room = np.empty(len(counts)), opens, closes, np.zeros(POINTS + 1)
        return cls(frozen(constraints.leads.T, np.float64), constraints.floor, counts, *room)


def search_weights(
    constraints: Constraints, rng: np.random.Generator, start: Floats | None = None, climbs: int = CLIMBS
) -> Floats:
    """Good weights, and none worse than `start`."""
    rewards, counter = constraints.leads.shape[1], LineCounter.of(constraints)
    first = np.full(rewards, 1 / rewards) if start is None else start
    drawn = rng.dirichlet(np.full(rewards, CONCENTRATION), SAMPLES_PER_REWARD * rewards)
    samples = np.vstack([first, np.eye(rewards), drawn])
    violations, lead, failed = np.zeros((3, len(samples)))
    _count_violations(counter, samples.T.copy(), violations, lead, failed)
    best = samples[np.argsort(violations, kind="stable")[:climbs]]
    return min((_climb(constraints, counter, weights, rng) for weights in best), key=constraints.violations)


def _climb(constraints: Constraints, counter: LineCounter, weights: Floats, rng: np.random.Generator) -> Floats:
    rewards = len(weights)
    violations, idle = constraints.violations(weights), 0
    while violations > 0 and idle < IDLE_ROUNDS:
        moved, lead = weights.copy(), constraints.leads @ weights
        # Changing weights in proportion to their size suits rewards of any strength; a corner revives one.
        in_proportion = weights * rng.exponential(size=(rewards, rewards))
        ridges = _along_ridges(counter.leads.compress(np.abs(lead) < CLOSE_LEAD, axis=1), weights, rng)
        _follow_lines(counter, rng.permutation(np.vstack([in_proportion, np.eye(rewards), ridges])), moved, lead)
        moved /= moved.sum()
        now = constraints.violations(moved)
        idle = 0 if now < violations else idle + 1
        if now <= violations:
            weights, violations = moved, now
    return weights


def _along_ridges(close_leads: Floats, weights: Floats, rng: np.random.Generator) -> Floats:
    """Random changes that disturb the close constraints least: rewards that go together form ridges."""
    terms = close_leads * weights[:, None]
    stiffness, axes = np.linalg.eigh(terms @ terms.T)
    # Scaling all weights disturbs nothing, but a line leaves that part out.
    changes = weights * (rng.normal(size=axes.shape) / np.sqrt(np.abs(stiffness) + LEAST_STIFFNESS) @ axes.T)
    return changes / np.abs(changes).max(axis=1, keepdims=True)


@kernel(fastmath={"contract"})
def _count_violations(counter: LineCounter, samples: Floats, violations: Floats, lead: Floats, failed: Floats) -> None:
    """For each column of `samples`. The last three arrays have an entry for each, and start as zeros."""
    for row in range(len(counter.counts)):
        for reward in range(len(samples)):
            own = counter.leads[reward, row]
            for sample in range(len(lead)):
                lead[sample] += own * samples[reward, sample]
        count = counter.counts[row]
        for sample in range(len(lead)):
            fails = 1.0 if lead[sample] < counter.floor else failed[sample]
            violations[sample] += count * fails
            lead[sample], failed[sample] = 0.0, 0.0 if count else fails


@kernel(error_model="numpy")
def _follow_lines(counter: LineCounter, changes: Floats, weights: Floats, lead: Floats) -> None:
    """Move `weights`, and their `lead` in each constraint, to the best point along each change in turn."""
    slope = counter.slope
    for line in range(len(changes)):
        total, first, last = 0.0, -np.inf, np.inf
        for reward in range(len(weights)):
            total += changes[line, reward]
        for row in range(len(lead)):
            slope[row] = 0.0
        for reward in range(len(weights)):
            change = changes[line, reward] = changes[line, reward] - total * weights[reward]  # The sum stays 1.
            wall = -weights[reward] / change
            first = wall if change > LEAST_CHANGE and wall > first else first
            last = wall if change < -LEAST_CHANGE and wall < last else last
            for row in range(len(lead)):
                slope[row] += change * counter.leads[reward, row]
        if 0 < last - first < np.inf:
            step = _best_step(counter, lead, first, last)
            for reward in range(len(weights)):
                weights[reward] = abs(weights[reward] + step * changes[line, reward])  # Rounding may pass a wall.
            for row in range(len(lead)):
                lead[row] += step * slope[row]


@kernel(error_model="numpy")
def _best_step(counter: LineCounter, lead: Floats, first: float, last: float) -> float:
    """The middle of the first stretch, between the steps `first` and `last`, on which most is met."""
    _, floor, counts, slope, opens, closes, gains = counter
    reach = last if last > -first else -first
    for row in range(len(lead)):
        crossing = (floor - lead[row]) / (slope[row] * reach)
        distance = math.sqrt(abs(crossing)) if abs(crossing) < 1 else 1.0
        point = np.int32(GRID + 1 + GRID * math.copysign(distance, crossing))
        opens[row] = point if slope[row] >= 0 else np.int32(0)
        closes[row] = np.int32(POINTS) if slope[row] >= 0 else point
    begin, end = 0, POINTS
    for row in range(len(lead)):
        begin = opens[row] if opens[row] > begin else begin
        end = closes[row] if closes[row] < end else end
        if counts[row]:
            gains[np.uint32(begin)] += counts[row]
            gains[np.uint32(end if end > begin else begin)] -= counts[row]
            begin, end = 0, POINTS
    met, most, low, high, level = 0.0, -1.0, 0.0, 0.0, False
    for place in range(POINTS):
        met, gains[place] = met + gains[place], 0.0
        step = (place - GRID) * abs(place - GRID) * (reach / GRID**2)
        if first <= step <= last:
            if met > most:
                most, low, level = met, step, True
            level &= met == most
            high = step if level else high
    return (low + high) / 2
