"""What earlier runs found in each log file and each day, so that a run reads and matches only what is new.

It is only a short cut: without it a run reads everything, and trains the same model.
"""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

from irl_dist.buckets import bucket_store
from irl_dist.distributed.filing import Filed
from irl_dist.distributed.ingest import Contents
from irl_dist.store.days import MATCHING_REVISION
from irl_dist.traces.day_rows import DayRows
from irl_dist.traces.logs import Chunk, LogPlan
from irl_dist.traces.reading.files import S3
from irl_dist.traces.tally import Tally
from irl_dist.training.job import digest

# So few new files are read and noted one by one. More, as with a file per cab, stay in the plan's chunks.
SINGLE_PIECES = 64


class Origin(NamedTuple):
    """The rows from which a stored day was made."""

    rows: DayRows
    batch_keys: list[str]


class Ledger:
    """Divides the logs into chunks whose contents are known, and chunks to be read.

    Parameters
    ----------
    noted : dict
        What `as_dict` gave at the end of an earlier run, or an empty one.
    plan : LogPlan
    context : object
        All else that decides which rows a day gets, with a stable repr.
    """

    def __init__(self, noted: dict[str, Any], plan: LogPlan, context: object) -> None:
        self._noted = noted
        # The log's middle and extent come from samples, which differ every night. They only tell strays.
        reading = replace(plan.chunks[0].reading, centre=None, middle_ms=None, usual_ms=(0, 0))
        pieces = [piece for chunk in plan.chunks for piece in chunk.pieces]
        stamps, how = _stamps([piece.file.path for piece in pieces]), digest(reading, context, MATCHING_REVISION)
        self._keys = {(file, span): digest(how, file, stamps.get(file.path), span)[:16] for file, span, _ in pieces}
        unknown = {self._keys[piece.file, piece.span]: piece for piece in pieces}

        self.chunks: list[Chunk] = []
        self.known: dict[int, Contents] = {}  # by the position in `chunks`
        for note in noted.get("chunks", []):
            if all(key in unknown for key in note["pieces"]):
                days = {date.fromisoformat(day): DayRows(*rows) for day, rows in note["days"].items()}
                self.known[len(self.chunks)] = Contents(days, _tally(note["tally"]))
                self.chunks.append(replace(plan.chunks[0], pieces=tuple(map(unknown.pop, note["pieces"]))))
        self.chunks += self._regrouped(plan, unknown.keys())

        self.filed: dict[str, list[Filed]] = {}  # by the key of a day's rows; those that this run has used
        self.origins = {
            date.fromisoformat(day): Origin(DayRows(*rows), keys)
            for day, (rows, keys) in noted.get("origins", {}).items()
        }

    def recall(self, key: str) -> list[Filed] | None:
        """What was found in the batches of a day with these rows."""
        if key not in self.filed and (notes := self._noted.get("filed", {}).get(key)):
            self.filed[key] = [Filed(**note | {"tally": _tally(note["tally"])}) for note in notes]
        return self.filed.get(key)

    def as_dict(self, contents: dict[int, Contents]) -> dict[str, Any]:
        return {
            "chunks": [
                {
                    "pieces": [self._keys[piece.file, piece.span] for piece in chunk.pieces],
                    "days": {str(day): rows for day, rows in contents[number].days.items()},
                    "tally": _plain(contents[number].tally),
                }
                for number, chunk in enumerate(self.chunks)
            ],
            "filed": {
                key: [one._asdict() | {"tally": _plain(one.tally)} for one in batches]
                for key, batches in self.filed.items()
            },
            "origins": {str(day): origin for day, origin in self.origins.items()},
        }

    def _regrouped(self, plan: LogPlan, keys: Collection[str]) -> Iterator[Chunk]:
        for chunk in plan.chunks:
            pieces = tuple(piece for piece in chunk.pieces if self._keys[piece.file, piece.span] in keys)
            if len(keys) <= SINGLE_PIECES:
                yield from (replace(chunk, pieces=(piece,)) for piece in pieces)
            elif pieces:
                yield replace(chunk, pieces=pieces)


def _plain(tally: Tally) -> dict[str, Any]:
    return {name: sorted(value) if isinstance(value, set) else value for name, value in vars(tally).items() if value}


def _tally(plain: dict[str, Any]) -> Tally:
    return Tally(**{name: type(blank)(plain.get(name, blank)) for name, blank in vars(Tally()).items()})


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
