"""A quick search of the simplex for weights that meet many constraints. It seeds the MILP.

Along a line, each group is met on one interval, so a sort finds the line's best point exactly. The search
samples the simplex, then climbs from the best samples along lines through them.
"""

import numpy as np
from numba import njit

from irl_dist.arrays import Floats, Ints
from irl_dist.irl.explain.constraints import Constraints
from irl_dist.mdp.checks import frozen

SAMPLES_PER_REWARD = 40
CONCENTRATION = 0.5  # Below 1, samples favour the faces: true weights are often near 0.
CLIMBS = 4
CLOSE_LEAD = 0.02  # Of a constraint's largest lead.
LEAST_STIFFNESS = 1e-6  # Keeps a change finite where no constraint is close.
IDLE_LINES_PER_REWARD = 6  # A climb ends after this many lines without a gain.


def search_weights(
    constraints: Constraints, rng: np.random.Generator, start: Floats | None = None, climbs: int = CLIMBS
) -> Floats:
    """Good weights, and none worse than `start`."""
    rewards = constraints.leads.shape[1]
    samples = rng.dirichlet(np.full(rewards, CONCENTRATION), SAMPLES_PER_REWARD * rewards)
    first = np.full(rewards, 1 / rewards) if start is None else start
    best = sorted([first, *np.eye(rewards), *samples], key=constraints.violations)[:climbs]
    return min((_climb(constraints, weights, rng) for weights in best), key=constraints.violations)


def _climb(constraints: Constraints, weights: Floats, rng: np.random.Generator) -> Floats:
    rewards = len(weights)
    violations, idle = constraints.violations(weights), 0
    while violations > 0 and idle < IDLE_LINES_PER_REWARD * rewards:
        # Changing weights in proportion to their size suits rewards of any strength; a corner revives one.
        kind = rng.integers(3)
        if kind == 0:
            change: Floats = weights * rng.exponential(size=rewards)
        elif kind == 1:
            change = np.eye(rewards)[rng.integers(rewards)]
        else:
            change = _along_ridge(constraints, weights, rng)
        moved = _best_on_line(constraints, weights, change - change.sum() * weights)
        now = constraints.violations(moved)
        idle = 0 if now < violations else idle + 1
        if now <= violations:
            weights, violations = moved, now
    return weights


def _along_ridge(constraints: Constraints, weights: Floats, rng: np.random.Generator) -> Floats:
    """A random change that disturbs the close constraints least: rewards that go together form ridges."""
    terms = constraints.leads[np.abs(constraints.leads @ weights) < CLOSE_LEAD] * weights
    stiffness, axes = np.linalg.eigh(terms.T @ terms)
    # Scaling all weights disturbs nothing, but the caller takes that part out.
    change = weights * (axes @ (rng.normal(size=len(weights)) / np.sqrt(np.abs(stiffness) + LEAST_STIFFNESS)))
    return change / np.abs(change).max()


def _best_on_line(constraints: Constraints, weights: Floats, direction: Floats) -> Floats:
    if not direction.min() < -1e-9 < 1e-9 < direction.max():
        return weights
    walls = -weights / np.where(direction == 0, 1, direction)
    first, last = walls[direction > 0].max(), walls[direction < 0].min()
    slack, slope = constraints.leads @ weights - constraints.margin, constraints.leads @ direction
    opens, closes = np.full((2, len(constraints.counts)), [[first], [last]])
    _narrow(opens, closes, frozen(constraints.group, np.int64), slack, slope)
    # A group that is met from an end of the line needs no place in the sort for that end.
    possible = opens < closes
    opening, closing = np.flatnonzero(possible & (opens > first)), np.flatnonzero(possible & (closes < last))
    steps = np.concatenate([[first, last], opens[opening], closes[closing]])
    gains = np.concatenate([[0, 0], constraints.counts[opening], -constraints.counts[closing]])
    order = np.argsort(steps)
    steps, met = steps[order], np.cumsum(gains[order])
    best = np.argmax(np.where(steps[1:] > steps[:-1], met[:-1], -np.inf))
    moved = np.maximum(weights + direction * steps[best : best + 2].mean(), 0)
    return moved / moved.sum()


@njit(cache=True, nogil=True, error_model="numpy")
def _narrow(opens: Floats, closes: Floats, group: Ints, slack: Floats, slope: Floats) -> None:
    """Cut each group's interval down to where `slack + step × slope >= 0` for all its constraints."""
    for row in range(len(group)):
        own, crossing = np.uint64(group[row]), -slack[row] / (slope[row] + 0.0)  # Never by -0.
        opens[own] = crossing if (slope[row] >= 0) & (crossing > opens[own]) else opens[own]
        closes[own] = crossing if (slope[row] < 0) & (crossing < closes[own]) else closes[own]
