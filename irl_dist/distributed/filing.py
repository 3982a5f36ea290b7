"""One actor's call in ingest: clean a day's rows, leave out its faulty cabs, match the rest and store them."""

from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from irl_dist.arrays import Ints
from irl_dist.columns import as_numpy, to_arrow
from irl_dist.fleet.activity import NamedRuns
from irl_dist.roads.network import Network
from irl_dist.store.days import MATCHING_REVISION, Batch, DayFiles, batch_facts, batch_key, is_intact, write_batch
from irl_dist.traces.cab_faults import find_faults, of_cabs
from irl_dist.traces.clean import clean
from irl_dist.traces.days import ServiceDays
from irl_dist.traces.fixes import OCCUPIED, Fixes
from irl_dist.traces.matching import Matcher, match_fixes
from irl_dist.traces.matching.quality import measure_fit
from irl_dist.traces.runs import cut_runs
from irl_dist.traces.tally import Tally


class Cut(NamedTuple):
    """A day, and the overlaps with which it is matched. It takes none from a day that is left out."""

    day: date
    with_lead: bool
    with_tail: bool


class Filing(NamedTuple):
    """What matching any batch needs."""

    network: Network
    matcher: Matcher
    cell_of_road: Ints
    days: ServiceDays
    trusts_flag: bool
    source: DayFiles
    folder: str
    stored: dict[str, Batch]  # by key


class Filed(NamedTuple):
    """What was found in a batch. It names no cab."""

    key: str | None  # None if there is nothing to store
    fingerprint: str  # of the clean fixes
    facts: dict[str, Any]  # the day's counts, the "fit" to the roads, and the "revision" that matched it
    tally: Tally


def file_batch(filing: Filing, cut: Cut, rows: pa.Table) -> tuple[Filed, Batch | None]:
    """Only cleans the rows, if an intact batch holds the same fixes."""
    begins_ms, ends_ms = bounds_ms = filing.days.bounds_ms(cut.day)
    if not (cut.with_lead and cut.with_tail):
        time_ms = as_numpy(rows["time_ms"])
        rows = rows.filter(to_arrow((cut.with_lead | (time_ms >= begins_ms)) & (cut.with_tail | (time_ms < ends_ms))))
    fixes, tally = clean(rows, bounds_ms)
    fingerprint = fixes.fingerprint()
    key = batch_key(fingerprint, bounds_ms, filing.network, filing.trusts_flag)
    batch = filing.stored.get(key)
    if batch and is_intact(filing.source, batch):
        facts = batch_facts(filing.source, batch)["match"]
    else:
        facts, batch = _match(filing, cut.day, key, fixes)
    for reason, count in (("frozen position", facts["frozen_fixes"]), ("faulty meter", facts["bad_meter_fixes"])):
        tally.drop(reason, count)
        tally.rows_kept -= count
    return Filed(key if batch else None, fingerprint, facts, tally), batch


def _match(filing: Filing, day: date, key: str, fixes: Fixes) -> tuple[dict[str, Any], Batch | None]:
    begins_s, ends_s = (bound_ms / 1000 for bound_ms in filing.days.bounds_ms(day))
    is_own = (fixes.time_s >= begins_s) & (fixes.time_s < ends_s)
    faults = find_faults(fixes, is_own, filing.trusts_flag)
    left_out = faults.by_name(fixes.vehicles)
    is_own = is_own[np.repeat(faults.reason == "", np.diff(fixes.vehicle_start))]
    vehicles, fixes = fixes.vehicles, of_cabs(fixes, faults.reason == "")
    matched = match_fixes(filing.matcher, fixes)
    facts = {
        "fixes": int(is_own.sum()),
        "matched": int((is_own & (matched.fix_pass >= 0)).sum()),
        "occupied": int((is_own & (fixes.state == OCCUPIED)).sum()),
        **faults.counts,
        "fit": measure_fit(filing.matcher, fixes, matched).tolist(),
        "revision": MATCHING_REVISION,
    }
    runs, passes = cut_runs(filing.network, fixes, matched, begins_s, ends_s)
    if not (len(runs.state) or left_out):
        return facts, None
    # A cab that is left out keeps its name, so that a list of scores or of a pilot's cabs may still hold it.
    runs = runs._replace(vehicle=np.flatnonzero(faults.reason == "").astype(np.int32)[runs.vehicle])
    named = NamedRuns(day, runs, vehicles, fixes.drivers or [])
    stored_facts = {"match": facts, "left_out": left_out}
    return facts, write_batch(filing.source, filing.folder, key, named, passes, filing.cell_of_road, stored_facts)
