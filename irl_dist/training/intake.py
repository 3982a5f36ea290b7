"""The outcome of ingest: the days to learn from, and an account of all that was read and left out."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

from irl_dist.store.days import Days, batch_facts
from irl_dist.traces.tally import Tally
from irl_dist.training.screening import Figures


@dataclass(frozen=True)
class Intake:
    days: Days  # the sound ones
    tally: Tally
    counts: dict[date, Counter[str]]  # of every day that was checked, left out or not
    figures: dict[date, Figures]
    abnormal_days: dict[date, str]  # with the reason why each is left out
    unchecked_days: dict[date, str]  # excluded or lost
    days_without_logs: list[date]  # taken from the store
    reused_days: list[str]
    fingerprint: str  # of the clean fixes
    files_unread: int
    files_outside_the_window: int  # of those unread
    ledger: dict[str, Any]

    def as_dict(self) -> dict[str, Any]:
        totals = sum(self.counts.values(), Counter[str]())
        return self.tally.as_dict() | {
            "vehicles": len({name for facts in self._facts for name in facts["vehicles"]}),
            "fixes": totals["fixes"],
            "matched": totals["matched"],
            "by_day": {str(day): dict(counts) for day, counts in self.counts.items() if counts["fixes"]},
        }

    def left_out(self, with_names: bool) -> dict[str, Any]:
        """The days, and the cabs of the other days. Only what is closed to other users may name cabs."""
        days_of_cab: dict[tuple[str, str], list[str]] = defaultdict(list)
        for batch, facts in zip(self.days.batches, self._facts, strict=True):
            for cab in facts.get("left_out", {}).items():
                days_of_cab[cab].append(str(batch.day))
        cabs = [
            {"vehicle": name, "reason": reason, "days": days} for (name, reason), days in sorted(days_of_cab.items())
        ]
        return {
            "days": [
                {"day": str(day), "reason": reason}
                for day, reason in sorted((self.abnormal_days | self.unchecked_days).items())
            ],
            "cab_count": len({name for name, _ in days_of_cab}),
            "cab_days": dict(Counter(reason for (_, reason), days in days_of_cab.items() for _ in days).most_common()),
        } | ({"cabs": cabs} if with_names else {})

    @cached_property
    def _facts(self) -> list[dict[str, Any]]:
        return [batch_facts(self.days.source, batch) for batch in self.days.batches]
