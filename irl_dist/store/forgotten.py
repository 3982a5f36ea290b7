"""The vehicles and drivers that a store must never hold again, known only by salted hashes of their ids."""

import hmac
import re
import secrets
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from irl_dist.columns import to_arrow
from irl_dist.traces.values import CodedText

KINDS = ("vehicle", "driver")
MASK = "(forgotten)"
# Where free text can hold an id. Elsewhere a date or a count may only look like one.
_TEXT_KEYS = frozenset(
    {"assumptions", "skipped_files", "damaged_files", "message", "warnings", "problem", "notes", "not_scored"}
)
_WORD_START = re.compile(r"(?<![^\W_])(?=.)", re.DOTALL)
# Cab 7 is in "7.csv" and "'7'", but not in "7 days" or "2008-06-07".
_SMALL_NUMBER, _AFTER_A_NAME = re.compile(r"\d{1,4}"), re.compile(r"""\.[^\W\d]|['"/_]""")


class Mark(NamedTuple):
    kind: str
    length: int  # of the id, by which it is found within a file's name or a message
    digest: str


@dataclass(frozen=True)
class Forgotten:
    """False while it is empty."""

    salt: str = ""
    marks: tuple[Mark, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.marks)

    def has(self, kind: str, name: str) -> bool:
        """Whether the "vehicle" or "driver" with this id is forgotten."""
        return self._mark(kind, name) in self.marks

    def adding(self, kind: str, name: str) -> "Forgotten":
        """These, and the "vehicle" or "driver" with this id."""
        salted = self if self.salt else replace(self, salt=secrets.token_hex(16))
        return replace(salted, marks=tuple(sorted({*self.marks, salted._mark(kind, name)})))

    def drop(self, rows: pa.Table) -> pa.Table:
        """The rows of a log without those whose `vehicle` or `driver` is forgotten."""
        gone = np.zeros(len(rows), bool)
        for kind in {mark.kind for mark in self.marks}.intersection(rows.column_names):
            names, codes = CodedText.of(rows[kind])
            gone |= np.array([self.has(kind, name) for name in names])[codes]
        return rows.take(to_arrow(np.flatnonzero(~gone))) if gone.any() else rows

    def scrub(self, content: Any, is_text: bool = False) -> Any:
        """JSON without the list entries that are about the forgotten, and with their ids masked in free text."""
        if not self:
            return content
        if isinstance(content, dict):
            content = content | {
                f"{kind}s": [name for name in names if not self.has(kind, str(name))]
                for kind in KINDS
                if isinstance(names := content.get(f"{kind}s"), list)
            }
            return {
                self.scrub(key, is_text): self.scrub(value, is_text or key in _TEXT_KEYS)
                for key, value in content.items()
            }
        if isinstance(content, list | tuple):
            return [self.scrub(entry, is_text) for entry in content if not self._is_about_one(entry)]
        return self._masked(content) if is_text and isinstance(content, str) else content

    def is_listed_in(self, content: Any) -> bool:
        """Whether JSON has an entry about one of them. Free text does not count: "cab" is found in "cab-7.csv"."""
        inner = content.values() if isinstance(content, dict) else content if isinstance(content, list) else ()
        return self._is_about_one(content) or any(map(self.is_listed_in, inner))

    def _is_about_one(self, entry: object) -> bool:
        return isinstance(entry, dict) and any(kind in entry and self.has(kind, str(entry[kind])) for kind in KINDS)

    def _masked(self, text: str) -> str:
        """An id counts where no letter or digit touches it, as in `cab_7.csv` but not in `cab_70.csv`."""
        shapes = sorted({(mark.length, mark.kind) for mark in self.marks}, reverse=True)
        for start in reversed([found.start() for found in _WORD_START.finditer(text)]):
            for length, kind in shapes:
                end = start + length
                may_be_an_id = not _SMALL_NUMBER.fullmatch(text, start, end) or _AFTER_A_NAME.match(text, end)
                if may_be_an_id and not text[end : end + 1].isalnum() and self.has(kind, text[start:end]):
                    text = text[:start] + MASK + text[end:]
                    break
        return text

    def _mark(self, kind: str, name: str) -> Mark:
        return Mark(kind, len(name), hmac.digest(self.salt.encode(), name.encode(errors="replace"), "sha256").hex())
