"""Rank IRL's features in the form that solvers handle best. No change here alters the weights.

A column with an entry in every row is centred, since a large common offset makes rounding coarse. All entries are
divided by one power of two, so that no square overflows. The empty rows of a rank become one row, which counts as many.
"""

from math import frexp, ldexp
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from irl_dist.arrays import Floats, Ints
from irl_dist.compiling import kernel
from irl_dist.mdp.checks import frozen, unsigned


class Standardised(NamedTuple):
    rows: csr_array  # (x - offsets) / unit
    ranks: Ints  # [rows]
    row_of: Ints  # [demonstrators]
    offsets: Floats  # [features]
    unit: float
    extents: Floats  # [features]: the largest magnitude in each column of `rows`, below 2; 0 if it is constant


def standardise(matrix: csr_array, ranks: Ints) -> Standardised:
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    demonstrators, width = matrix.shape
    low, high, filled = _column_bounds(unsigned(matrix.indices), frozen(matrix.data, np.float64), width)
    offsets = np.add(low / 2, high / 2, out=np.zeros(width), where=filled == demonstrators)
    extents = np.maximum(np.maximum(high - offsets, offsets - low), 0)
    unit = ldexp(0.5, frexp(extents.max())[1])
    entries = matrix.data - offsets[matrix.indices] if offsets.any() else matrix.data

    is_kept = np.diff(matrix.indptr) > 0
    empty = np.flatnonzero(~is_kept)
    stand_in = np.zeros(ranks.max() + 1, np.intp)
    stand_in[ranks[empty]] = empty
    is_kept[stand_in[ranks[empty]]] = True
    row_of = np.cumsum(is_kept) - 1
    row_of[empty] = row_of[stand_in[ranks[empty]]]
    starts = matrix.indptr[np.append(is_kept, True)]
    rows = csr_array((entries / unit, matrix.indices, starts), shape=(len(starts) - 1, width))
    return Standardised(rows, ranks[is_kept], row_of, offsets, unit, extents / unit)


@kernel
def _column_bounds(column: Ints, value: Floats, width: int) -> tuple[Floats, Floats, Floats]:
    """Each column's least and greatest stored entry, and how many it has."""
    low, high, filled = np.full(width, np.inf), np.full(width, -np.inf), np.zeros(width)
    for entry in range(len(value)):
        low[column[entry]] = min(low[column[entry]], value[entry])
        high[column[entry]] = max(high[column[entry]], value[entry])
        filled[column[entry]] += 1
    return low, high, filled
