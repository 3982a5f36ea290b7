"""Matches further logs on a version's network, and keeps them in memory."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from irl_dist.arrays import Floats
from irl_dist.errors import InputError
from irl_dist.progress import Steps
from irl_dist.settings.logs import DATE_FROM_NAME, LogSettings
from irl_dist.store.days import Days, InMemory
from irl_dist.store.edition import Edition
from irl_dist.store.store import Store
from irl_dist.traces.logs import LogPlan
from irl_dist.traces.reading.files import is_clutter, list_files
from irl_dist.traces.reading.pieces import HEAD_BYTES, FilePiece, read_piece, spread
from irl_dist.traces.tally import Tally
from irl_dist.training.ingest import Ingest
from irl_dist.training.job import Job
from irl_dist.training.scoring import refuse_trained
from irl_dist.training.stored_days import StoredDays

if TYPE_CHECKING:
    from irl_dist.distributed.pool import Pool

HEADER_FILES = 8  # looked at for a header


def log_settings(edition: Edition, traces: str, given: dict[str, Any]) -> LogSettings:
    """Those of the training, but for the given ones and those that cannot be meant for these files."""
    stored = dict(edition.details["settings"]["logs"])
    if stored["log_date"] != DATE_FROM_NAME:
        stored["log_date"] = None
    if given.keys() & {"occupied_values", "vacant_values"}:
        stored["occupied_values"] = stored["vacant_values"] = None
    settings = LogSettings(**stored | given)
    by_header = replace(settings, columns=())
    if settings.columns and "columns" not in given:
        files = [file for file in list_files(traces) if not is_clutter(file)]
        with suppress(InputError):  # The header is missing or unknown.
            for file in spread(files, HEADER_FILES):
                if next(read_piece(FilePiece(file), by_header, Tally(), HEAD_BYTES), None):
                    return by_header
    return settings


def match_later_logs(
    pool: "Pool", edition: Edition, plan: LogPlan, since: date | None, with_earlier: bool, steps: Steps
) -> tuple[Days, dict[str, Any], list[str]]:
    """The logs' unseen days, what was read, and notes. A trained day from `since` on is refused."""
    first, trained = since or date.min, set(edition.dates)
    logs = replace(plan.chunks[0].reading.settings, timezone=edition.calendar.timezone)
    job = Job("", None, logs, edition.settings, window=(first, date.max) if since and not with_earlier else None)
    with ThreadPoolExecutor(1) as meanwhile:
        ingest = Ingest(job, plan, lambda: pool, meanwhile, steps, {}, edition.store.forgotten())
        logged = ingest.read(edition.network)
        if not (wanted := [day for day in logged if day >= first]):
            raise InputError(
                f"--traces holds no usable row{f' from --since {since} on' if since else ''}. "
                "See what it holds with `irl-dist inspect`."
            )
        # Logs that are cut at midnight, or at any hour but the service day's, share one day with the training.
        shared = trained & set(wanted)
        if shared != {edition.dates[-1]} or wanted[-1] in shared:
            refuse_trained(edition, shared)
        chosen = [day for day in logged if day not in trained - shared]
        intake = ingest.match(chosen, edition.network, StoredDays(InMemory()), "")
    notes = [f"{day} is left out: {reason}." for day, reason in intake.abnormal_days.items()]
    for day in shared:
        if _starts_s(edition, intake.days, day).min(initial=np.inf) < _starts_s(edition, edition.days, day).max():
            refuse_trained(edition, shared)
        notes.append(f"The rest of {day} is left out, because the version was trained on that service day.")
    unseen = [batch for batch in intake.days.batches if batch.day not in trained]
    if not unseen:
        refuse_trained(edition, shared)
    return Days(intake.days.source, unseen), intake.as_dict(), notes


def with_trained_days(edition: Edition, days: Days, before: date) -> Days:
    """These days in memory, and the version's own before a date."""
    stored = [batch for batch in edition.days.batches if batch.day < before]
    return Days(_MemoryOrStore(edition.store), [*stored, *days.batches])


class _MemoryOrStore(InMemory):
    def __init__(self, store: Store) -> None:
        self._store = store

    def open_parquet(self, file: Any) -> pq.ParquetFile:
        return super().open_parquet(file) if isinstance(file, pa.Buffer) else self._store.open_parquet(file)


def _starts_s(edition: Edition, days: Days, day: date) -> Floats:
    own = [batch for batch in days.batches if batch.day == day]
    return Days(days.source, own).activity(edition.calendar).runs.start_s if own else np.zeros(0)
