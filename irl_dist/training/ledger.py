"""What earlier nights saw in each log file, so that a night need not open the files that it cannot use."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from irl_dist.buckets import bucket_store
from irl_dist.store.days import MATCHING_REVISION
from irl_dist.store.store import Store
from irl_dist.traces.days import LEAD_MS, TAIL_MS
from irl_dist.traces.logs import LogPlan
from irl_dist.traces.reading.files import S3
from irl_dist.training.candidate import Job, digest


class Ledger:
    """Only a short cut: without it a night reads everything, and trains the same model."""

    def __init__(self, store: Store, job: Job, plan: LogPlan) -> None:
        assert job.window
        self._store = store
        self._noted = self._news = store.read_ledger()
        pieces = [piece for chunk in plan.chunks for piece in chunk.pieces]
        stamps = _stamps([piece.file.path for piece in pieces])
        reading = digest(job.logs, plan.chunks[0].reading.date_formats, MATCHING_REVISION)
        self._keys = {
            (file.path, span): digest(reading, file.path, file.size, stamps.get(file.path), span)[:16]
            for file, span, _ in pieces
        }
        self._listing = digest(list(self._keys.values()), job.window, job.service_days)
        noted_spans = self._noted.get("spans_ms", {})
        self._spans_ms = {key: noted_spans[key] for key in self._keys.values() if key in noted_spans}

        begins_ms = job.service_days.bounds_ms(job.window[0])[0] - LEAD_MS
        ends_ms = job.service_days.bounds_ms(job.window[1])[1] + TAIL_MS
        outside = {key for key, (first, last) in self._spans_ms.items() if last < begins_ms or first >= ends_ms}
        chunks = []
        for chunk in plan.chunks:
            wanted = tuple(one for one in chunk.pieces if self._keys[one.file.path, one.span] not in outside)
            if wanted:
                chunks.append(replace(chunk, pieces=wanted))
        self.plan = replace(plan, chunks=chunks)  # what is left to read
        opened = {piece.file.path for chunk in chunks for piece in chunk.pieces}
        self.files_passed_over = len({piece.file.path for piece in pieces} - opened)

    @property
    def fingerprint(self) -> str | None:
        """That of the window's clean fixes, if no file has been touched since they were last read."""
        return self._noted["fingerprint"] if self._noted.get("listing") == self._listing else None

    def note(self, spans_ms: Sequence[tuple[int, int] | None], fingerprint: str) -> None:
        """Keep the span of times in each chunk of `plan`, as a bound on each of its pieces."""
        for chunk, span in zip(self.plan.chunks, spans_ms, strict=True):
            if span:
                for key in (self._keys[piece.file.path, piece.span] for piece in chunk.pieces):
                    first, last = self._spans_ms.get(key, span)
                    self._spans_ms[key] = [max(first, span[0]), min(last, span[1])]
        self._news = {"listing": self._listing, "fingerprint": fingerprint, "spans_ms": self._spans_ms}

    def save(self) -> None:
        if self._news != self._noted:
            self._store.write_ledger(self._news)


def _stamps(paths: list[str]) -> dict[str, object]:
    """Something that changes whenever a file is written."""
    stamps: dict[str, object] = {}
    if paths[0].startswith(S3):
        bucket, _, folder = os.path.commonprefix(paths).removeprefix(S3).rpartition("/")[0].partition("/")  # noqa: RUF071
        for one in bucket_store(bucket).list(folder or None).collect():
            stamps[f"{S3}{bucket}/{one['path']}"] = one["e_tag"], one["last_modified"].timestamp()
        return stamps
    for path in paths:
        with suppress(OSError):  # Reading it will say what is wrong.
            status = Path(path).stat()
            stamps[path] = status.st_mtime_ns, status.st_ctime_ns
    return stamps
