"""A log's cells as numbers and labels, whatever type they were read with."""

from collections.abc import Callable
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.columns import as_numpy, to_arrow, to_strings, whole

PADDING = " \t\0\"'\u00a0\u3000\ufeff"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def filled(column: pa.Array | pa.ChunkedArray, blank: Any) -> NDArray[Any]:
    """A column of numbers with `blank` for its nulls."""
    if not column.null_count:
        return as_numpy(column)
    present = as_numpy(column.drop_null())
    values = np.full(len(column), blank, present.dtype)
    values[as_numpy(column.is_valid())] = present
    return values


def numbers(column: pa.Array | pa.ChunkedArray) -> Floats:
    """Any column as float64, with NaN for what is no number."""
    try:
        return filled(column.cast(pa.float64(), safe=False), np.nan)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        text = pc.utf8_trim(column.cast(pa.string()), PADDING + "°$€£¥")
    text = pc.replace_substring(pc.replace_substring(text, ",", "."), "−", "-")
    valid = filled(pc.match_substring_regex(text, _NUMBER), False)
    values = np.full(len(text), np.nan)
    values[valid] = as_numpy(text.filter(to_arrow(valid)).cast(pa.float64()))
    return values


class CodedText(NamedTuple):
    """A column of text with few distinct values: row i holds `names[codes[i]]`."""

    names: list[str]
    codes: Ints

    @classmethod
    def of(cls, column: pa.Array | pa.ChunkedArray) -> "CodedText":
        """Any column as unpadded text, with "" for a null."""
        encoded = whole(column.dictionary_encode())
        texts = encoded.dictionary.cast(pa.string()).to_pylist()
        names = [normalize("NFC", name or "").strip(PADDING) for name in texts]
        return cls([*names, ""], filled(encoded.indices.cast(pa.int32()), len(names)))

    def map(self, meaning: Callable[[str], object], dtype: type) -> NDArray[Any]:
        return np.array([meaning(name) for name in self.names], dtype)[self.codes]

    def select(self, rows: Bools | slice = slice(None)) -> "CodedText":
        """These rows, under names that are sorted, distinct and all in use."""
        codes = self.codes[rows]
        names = sorted({self.names[code] for code in np.flatnonzero(np.bincount(codes))})
        position = {name: code for code, name in enumerate(names)}
        return CodedText(names, np.array([position.get(name, 0) for name in self.names], np.int32)[codes])

    def counts(self) -> dict[str, int]:
        names, codes = self.select()
        return dict(zip(names, np.bincount(codes).tolist(), strict=True))

    def to_arrow(self) -> pa.Array:
        return pa.DictionaryArray.from_arrays(to_arrow(self.codes), to_strings(self.names))
