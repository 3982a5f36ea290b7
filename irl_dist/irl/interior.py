"""Rank IRL by Mehrotra's interior-point method, for programmes too ill-conditioned for pairwise moves.

With |v|^2 / 2 as the dual's objective, the primal is a quadratic programme in z = (v, thresholds):

    minimise |v|^2 / 2 - margins + prices.slack   subject to   rows z + slack = excess,   slack, excess >= 0

Each step solves a dense system of z's size. A general solver would factorise one with a row for each constraint.
It stops on the duality gap, as the pairwise moves do.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import LinAlgError, cho_solve, cholesky
from scipy.sparse import block_array, csr_array, diags_array, eye_array, issparse

from irl_dist.arrays import Floats, Ints
from irl_dist.compiling import kernel
from irl_dist.irl.programme import Answer, Programme, length
from irl_dist.mdp.checks import unsigned

MAX_STEPS = 100  # A solve takes 10 to 40.
DIVERGENCE = 1e6  # By which the products must have grown again for the solve to be given up.
TO_BOUNDARY = 0.99  # The share of the way to the nearest bound that a step may go.
LEAST_PIVOT = 1e-11  # As a share of the system's diagonal. A smaller one is too much rounding.
BALANCE = 1e-9  # Multipliers that balance this well count as feasible, and so bound the optimum.
DENSE_SHARE = 0.1  # With more of its entries filled, a matrix multiplies faster as a dense one.


class Primal(NamedTuple):
    curvature: Floats  # The objective's second derivative in each entry of z,
    costs: Floats  # and its first.
    rows: Any  # Dense or sparse.
    prices: Floats
    shares: Floats  # For each row, its share of its group: a multiplier to start from.


class Point(NamedTuple):
    """An iterate, or a change to one."""

    z: Floats
    spare: Floats  # [2, rows]: the excess and the slack,
    multipliers: Floats  # and those of their bounds, which sum to the prices

    def moved(self, change: "Point", step: float) -> "Point":
        return Point._make(mine + step * theirs for mine, theirs in zip(self, change, strict=True))

    def room(self, change: "Point") -> float:
        """The longest step, up to 1, that passes no bound."""
        return 1 / max(1, -(change.spare / self.spare).min(), -(change.multipliers / self.multipliers).min())

    @property
    def products(self) -> Floats:
        """All 0 at the optimum."""
        return self.spare * self.multipliers


class Newton:
    """The conditions of the optimum, made linear at one point."""

    def __init__(self, primal: Primal, point: Point) -> None:
        self.primal, self.point = primal, point
        self.stiffness = 1 / (point.spare / point.multipliers).sum(axis=0)
        self.root = self._factorise()

    def _factorise(self) -> Floats:
        """The system's triangular root. QR is slower than Cholesky's method, and keeps twice the digits."""
        rows, roots = self.primal.rows, np.sqrt(self.stiffness)[:, None]
        system = np.diag(self.primal.curvature)
        if issparse(rows):
            _add_products(unsigned(rows.indptr), unsigned(rows.indices), rows.data, self.stiffness, system)
        else:
            system += (weighted := rows * roots).T @ weighted
        with suppress(LinAlgError):
            root = cholesky(system, check_finite=False)
            if (root.diagonal() ** 2 > LEAST_PIVOT * system.diagonal()).all():
                return root
        dense = (rows.toarray() if issparse(rows) else rows) * roots
        return np.asarray(np.linalg.qr(np.vstack([dense, np.diag(self.primal.curvature)]), mode="r"))

    def change(self, wanted: Floats) -> Point:
        """That which meets all equations and, to first order, adds `wanted` to the products."""
        point, rows = self.point, self.primal.rows
        excess, slack = point.spare + wanted / point.multipliers
        z, pull = point.z, self.stiffness * (excess - slack - rows @ point.z)
        for _ in range(2):  # The second solve mends the rounding of the first.
            imbalance = rows.T @ (point.multipliers[0] + pull) - self.primal.curvature * z - self.primal.costs
            shift = cho_solve((self.root, False), imbalance, check_finite=False)
            z, pull = z + shift, pull - self.stiffness * (rows @ shift)
        multipliers = np.outer([1, -1], pull)
        return Point(z - point.z, (wanted - point.spare * multipliers) / point.multipliers, multipliers)


@kernel
def _add_products(row_start: Ints, column: Ints, value: Floats, weights: Floats, system: Floats) -> None:
    """Add each sparse row's weighted outer product to the upper triangle. Its columns must be in order."""
    for row in range(len(weights)):
        end = row_start[row + 1]
        for first in range(row_start[row], end):
            line, factor = system[column[first]], weights[row] * value[first]
            for second in range(np.uint64(first), np.uint64(end)):
                line[column[second]] += factor * value[second]


def solve_interior(programme: Programme, tolerance: float) -> Answer:
    """Stops as `solve_dual` does, or else gives the iterate with the least gap."""
    # With the largest features first, a QR factorisation keeps the digits of the small ones.
    used = np.argsort(-programme.extents, kind="stable")[: np.count_nonzero(programme.extents)]
    features, basis = programme.features[:, used], None
    if features.shape[1] > features.shape[0]:  # The weights lie in the span of the demonstrators.
        basis, triangle = np.linalg.qr(features.T.toarray())
        features = csr_array(triangle.T)

    def restored(vector: Floats) -> Floats:
        whole = np.zeros(len(programme.extents))
        whole[used] = vector if basis is None else basis @ vector
        return whole

    best, least_gap = Answer(np.zeros(len(programme.extents)), np.inf, False), np.inf
    for direction, v in _iterates(_primal(programme, features), features.shape[1]):
        if programme.shows_overlap(restored(v)):
            return Answer(restored(v), 0.0, True)
        weights, bound = restored(direction) / (length(direction) or 1), length(v)
        scores = (programme.features @ weights)[programme.row]
        objective = programme.objective(scores, programme.best_thresholds(scores))
        if programme.is_solved(weights, objective, bound, tolerance):
            return Answer(weights, bound, True)
        if bound - objective < least_gap:
            best, least_gap = Answer(weights, bound, False), bound - objective
    return best


def _iterates(primal: Primal, width: int) -> Iterator[tuple[Floats, Floats]]:
    """The primal's v and the dual's, at each step whose multipliers are feasible, until rounding takes over."""
    first = np.minimum(primal.prices / 2, primal.shares)
    multipliers = np.array([first, primal.prices - first])
    typical_score = (primal.rows[:, :width] ** 2).sum() / len(first)
    point, least = Point(np.zeros(len(primal.costs)), typical_score * first.mean() / multipliers, multipliers), np.inf
    for _ in range(MAX_STEPS):
        least = min(least, total := point.products.sum())
        if not total < DIVERGENCE * least:
            return
        newton = Newton(primal, point)
        guess = newton.change(-point.products)
        centring = (point.moved(guess, point.room(guess)).products.sum() / total) ** 3
        change = newton.change(centring * point.products.mean() - point.products - guess.products)
        point = point.moved(change, TO_BOUNDARY * point.room(change))
        v, imbalance = np.split(primal.rows.T @ point.multipliers[0] - primal.costs, [width])
        if np.abs(imbalance).max() <= BALANCE:
            yield point.z[:width], v


def _primal(programme: Programme, features: csr_array) -> Primal:
    sizes, width = programme.sizes, features.shape[1]
    sides, groups = diags_array(programme.sign), eye_array(len(sizes), format="csr")
    heights = [sides @ features[programme.row], -sides @ groups[programme.group]]
    rows = block_array([heights, [None, groups[:-1] - groups[1:]]], format="csr")
    # The thresholds' order is kept by a price that is too high to pay.
    prices = np.r_[programme.prices, np.full(len(sizes) - 1, programme.c * sizes.sum() + 2)]
    shares = np.r_[programme.copies / sizes[programme.group], np.ones(len(sizes) - 1)]
    # At the least C, all of an end rank pay for slack, and its threshold would run off. So it is left out.
    is_fixed = np.isin(np.arange(len(sizes)), [0, len(sizes) - 1]) & (programme.c * sizes < 1 + 1e-12)
    paying = np.flatnonzero(is_fixed[programme.group])
    kept = np.flatnonzero(~np.r_[is_fixed[programme.group], is_fixed[:-1] | is_fixed[1:]])
    costs = np.r_[np.zeros(width), np.tile([-1, 1], len(sizes) // 2)] - rows[paying].T @ prices[paying]
    matrix = rows[kept].toarray() if rows.nnz > DENSE_SHARE * np.prod(rows.shape) else rows[kept].sorted_indices()
    return Primal(np.r_[np.ones(width), is_fixed], costs, matrix, prices[kept], shares[kept])
