"""From logs to matched days: the first steps of `train`, `nightly` and `evaluate`."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from irl_dist.arrays import Ints
from irl_dist.distributed.ingest import Filing, Shuffled, Span, Window, file_days
from irl_dist.distributed.pool import Pool
from irl_dist.errors import InputError
from irl_dist.progress import Steps
from irl_dist.roads.network import Network
from irl_dist.store.days import Batch, DayFiles, Days
from irl_dist.traces.clean import check_flag
from irl_dist.traces.days import ServiceDays
from irl_dist.traces.logs import LogPlan
from irl_dist.traces.matching import Matcher, check_match_rate
from irl_dist.traces.tally import Tally

Roads = tuple[Network, Matcher, Ints]  # with each road's cell in stored days


@dataclass(frozen=True)
class Intake:
    days: Days
    tally: Tally
    by_day: dict[str, dict[str, int]]  # "fixes", "matched" and "occupied"
    reused_days: list[str]
    fingerprint: str  # of the clean fixes
    cleaning: dict[str, Tally]  # by day
    spans_ms: Sequence[Span | None]  # of each chunk of the plan

    def as_dict(self) -> dict[str, Any]:
        totals = sum(map(Counter[str], self.by_day.values()), Counter[str]())
        return self.tally.as_dict() | {
            "fixes": totals["fixes"],
            "matched": totals["matched"],
            "by_day": self.by_day,
        }


def read_logs(pool: Pool, plan: LogPlan, days: ServiceDays, window: Window | None, steps: Steps) -> Shuffled:
    with steps("Reading", len(plan.chunks)) as advance:
        shuffled = Shuffled(pool, plan, days, window, advance)
    if not shuffled.rows:
        during = f" from {window[0]} to {window[1]}" if window else ""
        remedy = "See what it holds with `irl-dist inspect`" + (", and check --date" if window else "")
        raise InputError(f"--traces holds no usable row{during}. {remedy}.")
    return shuffled


def match_days(
    shuffled: Shuffled, roads: Roads, source: DayFiles, folder: str, stored: list[Batch], steps: Steps
) -> Intake:
    """Clean and match each day, unless it is stored. Refuses a flag or a match that is clearly wrong."""
    filing = Filing(*roads, shuffled.days, source, folder, {batch.key: batch for batch in stored})
    dates = [str(day) for day, _, _ in shuffled.batches()]
    with steps("Matching", len(dates)) as advance:
        filed = file_days(shuffled, filing, advance)
    by_day: dict[str, Counter[str]] = {day: Counter() for day in dates}
    cleaning = {day: Tally() for day in dates}
    for day, one in zip(dates, filed, strict=True):
        cleaning[day] += one.tally
        by_day[day].update({name: count for name, count in one.facts.items() if name != "fit"})
    tally = sum(cleaning.values(), shuffled.tally)
    check_flag(tally)
    matched, fixes, fit = (np.sum([one.facts[name] for one in filed], axis=0) for name in ("matched", "fixes", "fit"))
    check_match_rate(int(matched), int(fixes), fit)
    batches = [one.batch for one in filed if one.batch]
    if not batches:
        raise InputError("Too little data: no fix is left after cleaning. See why with `irl-dist inspect`.")
    matched_anew = {day for day, one in zip(dates, filed, strict=True) if not one.reused}
    return Intake(
        days=Days(source, batches),
        tally=tally,
        by_day={day: dict(counts) for day, counts in by_day.items() if counts["fixes"]},
        reused_days=[day for day in by_day if day not in matched_anew],
        fingerprint=hashlib.sha256("".join(one.fingerprint for one in filed).encode()).hexdigest()[:32],
        cleaning=cleaning,
        spans_ms=shuffled.spans_ms,
    )
