"""What became of every row."""

from collections import Counter
from dataclasses import dataclass, field, fields
from typing import Any

MALFORMED = "cut-off or malformed line"
NAMED_FILES = 100  # A report names this many files of a kind, and counts the rest.


@dataclass
class Tally:
    """Summed over reading and cleaning, `rows_read` is `rows_kept` plus all of `dropped`."""

    rows_read: int = 0
    rows_kept: int = 0
    dropped: Counter[str] = field(default_factory=Counter)  # rows by reason
    mended: Counter[str] = field(default_factory=Counter)  # kept rows by reason
    other_flags: Counter[str] = field(default_factory=Counter)  # rows by a value that means neither state
    damaged_files: Counter[str] = field(default_factory=Counter)  # unreadable rows by file
    skipped_files: dict[str, str] = field(default_factory=dict)  # reason by file
    assumptions: set[str] = field(default_factory=set)
    vehicles: set[str] = field(default_factory=set)  # as read, before cleaning
    # Evidence on the flag: the time that cabs spent standing for eight minutes or more.
    standing_vacant_s: int = 0
    standing_occupied_s: int = 0
    # The cabs' days on which that standing was clearly in one state. How a log is split changes these a little.
    days_standing_vacant: int = field(default=0, compare=False)
    days_standing_occupied: int = field(default=0, compare=False)
    flag_trusted: bool = False

    def __add__(self, other: "Tally") -> "Tally":
        def joined(one: Any, two: Any) -> Any:
            return one + two if type(one) in (int, Counter) else one | two

        return Tally(*(joined(getattr(self, one.name), getattr(other, one.name)) for one in fields(self)))

    def drop(self, reason: str, rows: int) -> None:
        if rows:
            self.dropped[reason] += int(rows)

    def drop_malformed(self, file: str, lines: int) -> None:
        """Count lines that never became rows."""
        if lines:
            self.rows_read += lines
            self.dropped[MALFORMED] += lines
            self.damaged_files[file] += lines

    def as_dict(self) -> dict[str, Any]:
        return {
            "vehicles": len(self.vehicles),
            "rows": self.rows_read,
            "rows_kept": self.rows_kept,
            "dropped": _by_size(self.dropped),
            "mended": _by_size(self.mended),
            "other_flags": _by_size(self.other_flags),
            "damaged_file_count": len(self.damaged_files),
            "damaged_files": _by_size(self.damaged_files),
            "skipped_file_count": len(self.skipped_files),
            "skipped_files": dict(sorted(self.skipped_files.items())[:NAMED_FILES]),
            "assumptions": sorted(self.assumptions),
            "standing_hours": {
                "vacant": round(self.standing_vacant_s / 3600, 1),
                "occupied": round(self.standing_occupied_s / 3600, 1),
            },
        }


def _by_size(counts: Counter[str]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:NAMED_FILES])
