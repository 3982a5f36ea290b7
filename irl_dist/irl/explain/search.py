"""A quick search of the simplex for weights that meet many constraints. It seeds the MILP.

Along a line, each group is met on one interval, so a sort finds the line's best point exactly. The search
samples the simplex, then climbs from the best samples along lines through them.
"""

import numpy as np

from irl_dist.arrays import Floats
from irl_dist.irl.explain.constraints import Constraints

SAMPLES_PER_REWARD = 40
CONCENTRATION = 0.5  # Below 1, samples favour the faces: true weights are often near 0.
CLIMBS = 4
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
        if rng.random() < 0.5:
            towards = weights * rng.exponential(size=rewards)
        else:
            towards = np.eye(rewards)[rng.integers(rewards)]
        moved = _best_on_line(constraints, weights, towards / towards.sum() - weights)
        now = constraints.violations(moved)
        idle = 0 if now < violations else idle + 1
        if now <= violations:
            weights, violations = moved, now
    return weights


def _best_on_line(constraints: Constraints, weights: Floats, direction: Floats) -> Floats:
    if not direction.min() < -1e-9 < 1e-9 < direction.max():
        return weights
    with np.errstate(divide="ignore", invalid="ignore"):
        walls = -weights / direction
        slope = constraints.leads @ direction
        crossing = (constraints.margin - constraints.leads @ weights) / slope
    first, last = walls[direction > 0].max(), walls[direction < 0].min()
    opens = -constraints.least(-np.where(slope >= 0, np.fmax(crossing, first), first))
    closes = constraints.least(np.where(slope < 0, np.fmin(crossing, last), last))
    possible = opens < closes
    if not possible.any():
        return weights
    counts = constraints.counts[possible]
    steps = np.concatenate([opens[possible], closes[possible]])
    order = np.argsort(steps)
    steps, met = steps[order], np.cumsum(np.concatenate([counts, -counts])[order])
    best = np.argmax(met[:-1] * (np.diff(steps) > 0))
    moved = np.maximum(weights + direction * steps[best : best + 2].mean(), 0)
    return moved / moved.sum()
