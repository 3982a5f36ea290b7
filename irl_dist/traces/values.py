"""A log's cells as numbers and labels, whatever type they were read with."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.columns import as_numpy, to_arrow, to_strings, whole
from irl_dist.csv_tables import PADDING

ROUNDED_ID_REMEDY = "which a spreadsheet has rounded, so that several may look alike. Export the ids again as text"
_ROUNDED_ID = re.compile(r"\d([.,]\d+)?[eE]\+\d+")
# With a sign or a currency: what could be thousands or decimals; and what can only be thousands.
_ONE_GROUP = re.compile(r"\D{0,2}[1-9]\d{0,2}[.,]\d{3}\D{0,2}")
_GROUPED = re.compile(
    r"\D{0,2}\d{1,3}(?:([.,])\d{3}(?:(?:\1\d{3})+|(?:\1\d{3})*(?!\1)[.,]\d+)|(?:[\s']\d{3})+(?:[.,]\d+)?)\D{0,2}"
)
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


def amounts(column: pa.Array | pa.ChunkedArray) -> Floats:
    """`numbers` for fares and scores, which may have marks for thousands. See `doubtful_amount`."""
    values = numbers(column).copy()
    if not pa.types.is_string(column.type) or not (unread := np.isnan(values)).any():
        return values
    names, codes = CodedText.of(column.filter(to_arrow(unread)))
    values[unread] = numbers(to_strings([_ungrouped(name) for name in names]))[codes]
    return values


def _ungrouped(text: str) -> str:
    grouped = _GROUPED.fullmatch(text)
    return re.sub(re.escape(grouped[1]) if grouped[1] else r"[\s']", "", text) if grouped else text


def doubtful_amount(texts: Collection[str]) -> str | None:
    """One such as 1.050 beside 95, unless another with that mark, such as 2.5, shows that it is for decimals."""
    given = [text for text in texts if re.search(r"[1-9]", text)]
    for mark in ",.":
        marked = [text for text in given if mark in text and not _GROUPED.fullmatch(text)]
        # If all are marked alike, then either reading ranks them alike.
        if 0 < len(marked) < len(given) and all(map(_ONE_GROUP.fullmatch, marked)):
            return marked[0]
    return None


def is_rounded_id(name: str) -> bool:
    return bool(_ROUNDED_ID.fullmatch(name))


def as_text(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Whole numbers keep all their digits, even if they are stored as floats."""
    if pa.types.is_floating(column.type):
        with suppress(pa.ArrowInvalid):
            column = column.cast(pa.int64())
    return column.cast(pa.string())


class CodedText(NamedTuple):
    """A column of text with few distinct values: row i holds `names[codes[i]]`."""

    names: list[str]
    codes: Ints

    @classmethod
    def of(cls, column: pa.Array | pa.ChunkedArray) -> "CodedText":
        """Any column as unpadded text, with "" for a null."""
        if pa.types.is_floating(column.type):  # pandas writes NaN for a missing number.
            column = pc.if_else(pc.is_nan(column), pa.nulls(len(column), column.type), column)
        encoded = whole(column.dictionary_encode())
        texts = as_text(encoded.dictionary).to_pylist()
        names = [normalize("NFC", name or "").strip(PADDING) for name in texts]
        return cls([*names, ""], filled(encoded.indices.cast(pa.int32()), len(names)))

    def map(self, meaning: Callable[[str], object], dtype: type) -> NDArray[Any]:
        return np.array([meaning(name) for name in self.names], dtype).take(self.codes)

    def select(self, rows: Bools | slice = slice(None)) -> "CodedText":
        """These rows, under names that are sorted, distinct and all in use."""
        codes = self.codes[rows]
        # Logs come in long runs of one name, and the first row of each run shows it.
        firsts = np.append(codes[:1], codes[1:][codes[1:] != codes[:-1]])
        names = sorted({self.names[code] for code in np.flatnonzero(np.bincount(firsts))})
        position = {name: code for code, name in enumerate(names)}
        return CodedText(names, np.array([position.get(name, 0) for name in self.names], np.int32).take(codes))

    def counts(self) -> dict[str, int]:
        names, codes = self.select()
        return dict(zip(names, np.bincount(codes).tolist(), strict=True))

    def to_arrow(self) -> pa.Array:
        return pa.DictionaryArray.from_arrays(to_arrow(self.codes), to_strings(self.names))
