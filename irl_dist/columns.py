"""Arrow columns as NumPy arrays and back. PyArrow's own conversions import pandas, which takes a third of a second."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from irl_dist.arrays import Ints


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    if column.num_chunks == 0:
        return pa.nulls(0, column.type)
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def as_numpy(column: pa.Array | pa.ChunkedArray) -> NDArray[Any]:
    """A read-only view of a column of numbers or booleans that has no nulls."""
    if pa.types.is_boolean(column.type):
        return as_numpy(column.cast(pa.uint8())).view(np.bool_)
    return np.from_dlpack(whole(column))


def to_numpy(column: pa.Array | pa.ChunkedArray) -> NDArray[Any]:
    """A writable copy of such a column."""
    return as_numpy(column).copy()


def to_arrow(values: NDArray[Any]) -> pa.Array:
    data = np.packbits(values, bitorder="little") if values.dtype == np.bool_ else values
    buffer = pa.py_buffer(np.ascontiguousarray(data))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def to_binary(values: Sequence[bytes | None]) -> pa.Array:
    is_valid = to_arrow(np.array([value is not None for value in values], np.bool_))
    present = [value or b"" for value in values]
    offsets = np.cumsum([0, *map(len, present)], dtype=np.int64)
    buffers = [is_valid.buffers()[1], pa.py_buffer(offsets), pa.py_buffer(b"".join(present))]
    return pa.Array.from_buffers(pa.large_binary(), len(values), buffers)


def to_strings(texts: Sequence[str | None]) -> pa.Array:
    encoded = [None if text is None else text.encode(errors="backslashreplace") for text in texts]
    return to_binary(encoded).cast(pa.string())


def to_lists(values: pa.Array, start: Ints) -> pa.Array:
    return pa.LargeListArray.from_arrays(to_arrow(start.astype(np.int64)), values)


def from_lists(column: pa.Array | pa.ChunkedArray) -> tuple[NDArray[Any], Ints]:
    """A column of lists of numbers, as the joined values and where each list starts."""
    lists = whole(column)
    start = to_numpy(lists.offsets)
    return to_numpy(lists.flatten()), start - start[0]


def dense_numbers(*columns: pa.Array | pa.ChunkedArray) -> NDArray[np.int32]:
    """Number the distinct values of columns of one type, in order of appearance. One row per column."""
    joined = pa.concat_arrays([whole(column) for column in columns])
    return to_numpy(joined.dictionary_encode(null_encoding="encode").indices).reshape(len(columns), -1)
