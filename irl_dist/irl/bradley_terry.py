"""The modern rival: a linear reward under which the better of two demonstrators is the likelier winner.

The loss is smooth and convex. L-BFGS minimises it, on features of total variance 1, until no slope exceeds 1e-6.
"""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from irl_dist.arrays import Floats
from irl_dist.errors import InputError, SolverError
from irl_dist.irl.features import standardise
from irl_dist.irl.programme import as_ranks
from irl_dist.mdp.checks import as_matrix

PAIRS_AT_ONCE = 1_000_000  # Bounds the memory.
GRADIENT_TOLERANCE = 1e-6  # On a mean loss near 1, rounding stops the line search not far below this.


def fit_bradley_terry(features: Any, ranks: ArrayLike, regularisation: float = 0.01) -> Floats:
    """The weights that maximise the mean of log sigmoid(w.x - w.y) over all pairs in which x outranks y.

    Parameters
    ----------
    features : array_like or sparse matrix of shape (demonstrators, features)
    ranks : array_like of shape (demonstrators,)
        Whole numbers from 1, the best, with none left out.
    regularisation : float
        The penalty is this times |w|^2 / 2 times the features' total variance, so it suits any unit.

    Returns
    -------
    ndarray of shape (features,)

    Raises
    ------
    InputError
        If an argument is malformed, or all demonstrators have the same features.
    SolverError
        If the minimisation stops short.
    """
    matrix = as_matrix(features, "features")
    whole = as_ranks(ranks, matrix.shape[0])
    if not 0 < regularisation < np.inf:
        raise InputError(f"The regularisation is {regularisation}. Give a positive number.")
    standard = standardise(matrix, whole)  # Centred, or an offset would swallow the variance.
    matrix = standard.rows[standard.row_of]
    variance = matrix.power(2).sum() / len(whole) - np.square(matrix.mean(axis=0)).sum()
    if not variance > 0:
        raise InputError("All demonstrators have the same features. Give features that differ.")
    by_rank = np.argsort(whole, kind="stable")
    scaled = matrix[by_rank] / np.sqrt(variance)
    starts = np.cumsum(np.bincount(whole))
    pairs = np.diff(starts) @ (len(whole) - starts[1:])
    stride = max(1, PAIRS_AT_ONCE // len(whole))

    def cost(weights: Floats) -> tuple[float, Floats]:
        scores, slopes, total = scaled @ weights, np.zeros(len(whole)), 0.0
        for begin, end in pairwise(starts[:-1]):
            for first in range(begin, end, stride):
                winners = slice(first, min(first + stride, end))
                leads = scores[winners, None] - scores[end:]
                upsets = expit(-leads)
                total -= log_expit(leads).sum()
                slopes[winners] -= upsets.sum(axis=1)
                slopes[end:] += upsets.sum(axis=0)
        penalty = regularisation * (weights @ weights) / 2
        return float(total / pairs + penalty), scaled.T @ slopes / pairs + regularisation * weights

    options = {"gtol": GRADIENT_TOLERANCE, "ftol": 0}
    found = minimize(cost, np.zeros(matrix.shape[1]), jac=True, method="L-BFGS-B", options=options)
    if not found.success:
        raise SolverError(f"The Bradley-Terry fit stopped short: {found.message}. Raise the regularisation.")
    return found.x / np.sqrt(variance) / standard.unit
