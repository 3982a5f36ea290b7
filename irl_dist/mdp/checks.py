"""Turns callers' arrays into the few types that the solvers take, or says what is wrong with them."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from irl_dist.arrays import Floats, Ints
from irl_dist.errors import InputError

MAX_INDEX = 2**31 - 1


def as_floats(given: Any, name: str) -> Floats:
    """Finite float64 numbers, copied only if they have another type."""
    numbers = as_numbers(given, name)
    if not np.isfinite(numbers).all():
        place = np.argwhere(~np.isfinite(np.atleast_1d(numbers)))[0]
        raise _not_finite(name, np.atleast_1d(numbers)[tuple(place)], place[0])
    return numbers


def as_csr(given: Any, name: str) -> csr_array:
    """A dense or sparse matrix as float64 CSR, which may share the caller's arrays."""
    source = given if issparse(given) else as_numbers(given, name)
    if source.ndim != 2 or 0 in source.shape:
        raise InputError(f"The {name} have shape {source.shape}. Give a matrix with rows and columns.")
    matrix = csr_array(source)
    if max(matrix.nnz, *matrix.shape) > MAX_INDEX:
        raise InputError(f"The {name} have over {MAX_INDEX:,} rows, columns or entries. Split the problem.")
    matrix.data = as_numbers(matrix.data, name)
    return matrix


def as_matrix(given: Any, name: str) -> csr_array:
    """The same, with every entry finite and in its place."""
    matrix = as_csr(given, name)
    # Kernels do not check their indices; as unsigned numbers, negative ones are too large.
    if matrix.indices.view(f"u{matrix.indices.itemsize}").max(initial=0) >= matrix.shape[1]:
        raise InputError(f"The {name} have entries outside their {matrix.shape[1]} columns. Mend the shape.")
    if not np.isfinite(matrix.data).all():
        entry = np.isfinite(matrix.data).argmin()
        raise _not_finite(name, matrix.data[entry], np.searchsorted(matrix.indptr, entry, "right") - 1)
    return matrix


def as_indices(given: Any, name: str, lowest: int, count: int) -> Ints:
    """A vector of whole numbers from `lowest` up to, but not including, `count`."""
    indices = np.asarray(given)
    if indices.ndim != 1 or indices.dtype.kind not in "iu":
        raise InputError(f"The {name} have shape {indices.shape} and type {indices.dtype}. Give a vector of integers.")
    if len(indices) and (indices.min() < lowest or indices.max() >= count):
        place = ((indices < lowest) | (indices >= count)).argmax()
        raise InputError(
            f"The {name} hold {indices[place]} at place {place}. Give numbers from {lowest} to {count - 1}."
        )
    return indices


def frozen(array: Any, dtype: Any) -> Any:
    """A contiguous read-only view, so that a kernel compiles once for writable and read-only input."""
    view = np.ascontiguousarray(array, dtype=dtype).view()
    view.flags.writeable = False
    return view


def unsigned(indices: Any) -> Any:
    """Indices for a kernel, which then spends no time on wrapping negative ones."""
    return frozen(indices, np.int32).view(np.uint32)


def as_numbers(given: Any, name: str) -> Floats:
    try:
        return np.asarray(given).astype(np.float64, casting="same_kind", copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {name} are no array of real numbers: {error}") from error


def _not_finite(name: str, value: float, row: int | np.integer[Any]) -> InputError:
    what = "NaN" if np.isnan(value) else f"an infinite value ({value})"
    return InputError(f"The {name} hold {what} in row {row}. Give finite numbers, or leave that row out.")
