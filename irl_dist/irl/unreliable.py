"""The paper's two answers to unreliable ranks: prune those with slack, or admit only those without."""

from contextlib import suppress
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from irl_dist.arrays import Floats, Ints
from irl_dist.errors import InputError
from irl_dist.irl.programme import ROUNDING, OverlappingRanks, as_ranks, price_of_slack
from irl_dist.irl.rank import TOLERANCE, RankFit, fit_rank_irl
from irl_dist.mdp.checks import as_indices, as_matrix

NO_SLACK = 1e-3  # Share of the optimum. Demonstrators on a threshold miss it by the solver's error.
BATCHES = 100  # By default a step takes this fraction of the rows, so the cost is about that many fits.
SOFTER_NU = (0.1, 0.3, 0.6, 1.0)  # Tried in turn to tell who is out of place while the ranks overlap.


@dataclass(frozen=True)
class Revision:
    """A fit, and the changes to the ranks that led to it.

    Attributes
    ----------
    fit : RankFit
        On the rows that are kept, in their order.
    ranks : ndarray of int, of shape (demonstrators,)
        Each given row's final rank; 0 if it was set aside.
    set_aside, swapped : ndarray of int
        The numbers of the rows that were left out, and of those that changed rank, in the order of the decisions.
    """

    fit: RankFit
    ranks: Ints
    set_aside: Ints
    swapped: Ints

    @property
    def kept(self) -> Ints:
        """The numbers of the rows that have a rank."""
        return np.flatnonzero(self.ranks)


def prune_ranks(
    features: Any,
    ranks: ArrayLike,
    c: float = 1.0,
    *,
    nu: float | None = None,
    swap: bool = False,
    max_share: float = 0.2,
    batch: int | None = None,
    tolerance: float = TOLERANCE,
) -> Revision:
    """Set aside the demonstrators with the largest slack and fit again, until none has slack.

    No rank is emptied. While the ranks overlap, the slacks come from a fit with a larger nu.

    Parameters
    ----------
    features, ranks, c, nu
        As for `fit_rank_irl`: shapes (demonstrators, features) and (demonstrators,), and the price of slack.
    swap : bool
        Move them to the rank that their score calls for instead, once each.
    max_share : float
        The share of the rows that may change.
    batch : int, optional
        The rows that change between fits. By default a hundredth of them.
    tolerance : float
        Of each fit, as a share of its optimum.

    Returns
    -------
    Revision

    Raises
    ------
    OverlappingRanks
        If the ranks still overlap at the end.
    InputError, SolverError
        As `fit_rank_irl` does.
    """
    matrix, present, price, step = _checked(features, ranks, c, nu, batch)
    if not 0 <= max_share <= 1:
        raise InputError(f"max_share={max_share} is no share of the demonstrators. Give a number from 0 to 1.")
    changed = np.zeros(0, np.intp)
    while (room := int(max_share * len(present) + ROUNDING) - len(changed)) > 0:
        fit = _telling_fit(matrix, present, price, nu, tolerance)
        kept = np.flatnonzero(present)
        proposed = _nearest_ranks(fit, matrix) if swap else np.zeros_like(present)
        by_slack = np.argsort(-fit.slacks, kind="stable")
        suspects = kept[by_slack[fit.slacks[by_slack] > NO_SLACK * fit.optimum]]
        suspects = suspects[(proposed[suspects] != present[suspects]) & ~np.isin(suspects, changed)]
        spare = _places_in_rank(present[suspects]) < np.bincount(present)[present[suspects]] - 1
        chosen = suspects[spare][: min(step, room)]
        if not len(chosen):
            break
        present[chosen] = proposed[chosen]
        changed = np.concatenate([changed, chosen])
    set_aside, swapped = (changed[:0], changed) if swap else (changed, changed[:0])
    return Revision(_fit(matrix, present, price, nu, tolerance), present, set_aside, swapped)


def fit_incrementally(
    features: Any,
    ranks: ArrayLike,
    c: float = 1.0,
    *,
    nu: float | None = None,
    order: ArrayLike | None = None,
    batch: int | None = None,
) -> Revision:
    """Start from a few demonstrators, and admit each further one only if it has no slack in the fit with it.

    Each rank starts with its first 1 / C rows, the fewest that bound the programme. `nu` sets C for all the rows.

    Parameters
    ----------
    features, ranks, c, nu
        As for `fit_rank_irl`: shapes (demonstrators, features) and (demonstrators,), and the price of slack.
    order : array_like of int, of shape (demonstrators,), optional
        All rows, the most trusted first. By default those come first that lie deepest in their rank at nu = 1.
    batch : int, optional
        The rows that are tried together. By default a hundredth of them.

    Returns
    -------
    Revision

    Raises
    ------
    OverlappingRanks
        If the rows that start overlap.
    InputError, SolverError
        As `fit_rank_irl` does.
    """
    matrix, given, price, step = _checked(features, ranks, c, nu, batch)
    queue = _most_typical_first(matrix, given) if order is None else _as_order(order, len(given))
    starts = _places_in_rank(given[queue]) < ceil(1 / price - ROUNDING)
    present = _with(np.zeros_like(given), queue[starts], given)
    fit = _fit(matrix, present, price)
    waiting = queue[~starts]
    for first in range(0, len(waiting), step):
        rows = waiting[first : first + step]
        if (_depths(fit, matrix[rows], given[rows]) >= 0).all():
            present[rows] = given[rows]  # The present fit stays optimal.
            continue
        # If together they make the ranks overlap, try only those on their own side of the margins.
        for tried in rows, rows[_nearest_ranks(fit, matrix[rows]) == given[rows]]:
            try:
                trial = _fit(matrix, _with(present, tried, given), price)
            except OverlappingRanks:
                continue
            admitted = _depths(trial, matrix[tried], given[tried]) >= -NO_SLACK * trial.optimum
            present = _with(present, tried[admitted], given)
            fit = trial if admitted.all() else _fit(matrix, present, price) if admitted.any() else fit
            break
    return Revision(_fit(matrix, present, price), present, waiting[present[waiting] == 0], waiting[:0])


def _checked(
    features: Any, ranks: ArrayLike, c: float, nu: float | None, batch: int | None
) -> tuple[csr_array, Ints, float, int]:
    matrix = as_matrix(features, "features")
    whole = as_ranks(ranks, matrix.shape[0])
    if batch is not None and batch < 1:
        raise InputError(f"batch={batch} takes no demonstrator. Give 1 or more.")
    return matrix, whole, price_of_slack(c, nu, whole), batch or ceil(len(whole) / BATCHES)


def _fit(
    matrix: csr_array, ranks: Ints, price: float, nu: float | None = None, tolerance: float = TOLERANCE
) -> RankFit:
    """The fit on the rows that have a rank. C rises if it must to keep the programme bounded."""
    kept = np.flatnonzero(ranks)
    lowest = price_of_slack(1.0, nu or 1.0, ranks[kept])
    return fit_rank_irl(matrix[kept], ranks[kept], lowest if nu else max(price, lowest), tolerance=tolerance)


def _telling_fit(matrix: csr_array, ranks: Ints, price: float, nu: float | None, tolerance: float) -> RankFit:
    asked = nu or price_of_slack(1.0, 1.0, ranks[ranks > 0]) / price
    ladder = [nu, *(softer for softer in SOFTER_NU if softer > asked)]
    for share in ladder[:-1]:
        with suppress(OverlappingRanks):
            return _fit(matrix, ranks, price, share, tolerance)
    return _fit(matrix, ranks, price, ladder[-1], tolerance)


def _nearest_ranks(fit: RankFit, matrix: csr_array) -> Ints:
    return 1 + np.searchsorted(-fit.thresholds.mean(axis=1), -(matrix @ fit.weights))


def _depths(fit: RankFit, matrix: csr_array, ranks: Ints) -> Floats:
    """How far inside its rank's thresholds each row scores; the slack, negated, if it lies outside."""
    tops, bottoms = np.r_[np.inf, fit.thresholds.ravel(), -np.inf].reshape(-1, 2)[ranks - 1].T
    scores = matrix @ fit.weights
    return np.minimum(tops - scores, scores - bottoms)


def _most_typical_first(matrix: csr_array, ranks: Ints) -> Ints:
    deepest = np.argsort(-_depths(fit_rank_irl(matrix, ranks, nu=1), matrix, ranks), kind="stable")
    shares = _places_in_rank(ranks[deepest]) / np.bincount(ranks)[ranks[deepest]]
    return deepest[np.argsort(shares, kind="stable")]


def _as_order(order: ArrayLike, count: int) -> Ints:
    rows = as_indices(order, "order's rows", 0, count)
    if not np.array_equal(np.sort(rows), np.arange(count)):
        raise InputError(f"The order has {len(np.unique(rows))} distinct rows. List each of {count} once.")
    return rows


def _places_in_rank(ranks: Ints) -> Ints:
    """For each entry, how many of its rank come before it."""
    by_rank = np.argsort(ranks, kind="stable")
    places = np.empty_like(ranks)
    places[by_rank] = np.arange(len(ranks)) - np.searchsorted(ranks[by_rank], ranks[by_rank])
    return places


def _with(present: Ints, rows: Ints, given: Ints) -> Ints:
    ranks = present.copy()
    ranks[rows] = given[rows]
    return ranks
