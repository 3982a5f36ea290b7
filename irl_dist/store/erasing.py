"""Takes the forgotten vehicles and drivers out of every version and record of a store.

The order makes a kill harmless at any step. The list of the forgotten comes first, so no later run brings them back.
Then new files are written, the pointer moves, and the old files go. Running it again finishes whatever is left.
"""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from irl_dist.arrays import Bools
from irl_dist.columns import as_numpy, to_arrow
from irl_dist.errors import InputError
from irl_dist.fleet.activity import Activity
from irl_dist.store import layout, manifest
from irl_dist.store.days import ROW_GROUP_PASSES, Batch, batch_facts, listed_batches, manifest_files
from irl_dist.store.draft import Draft
from irl_dist.store.edition import Edition
from irl_dist.store.forgotten import KINDS, Forgotten
from irl_dist.store.store import DamageError, Store, StoredFile, Version
from irl_dist.store.tables import write_arrays


class _Erased(NamedTuple):
    batch: Batch
    kept_runs: Bools  # [the old batch's runs]


def mentions(store: Store, forgotten: Forgotten) -> bool:
    """Whether a record, or a version that can be read, names any of them."""
    for id in store.version_ids():
        with suppress(DamageError):
            version = store.version(id)
            facts = (batch_facts(store, batch) for batch in listed_batches(version.files))
            if forgotten.is_listed_in(version.details) or any(_without(one, forgotten) != one for one in facts):
                return True
    return forgotten.is_listed_in(store.records())


def erase(store: Store, draft: Draft, forgotten: Forgotten) -> dict[str, Any]:
    """Erase them under the draft's lock. A damaged version cannot be rewritten, so it goes, unless it is current."""
    store.backend.write(layout.FORGOTTEN, manifest.encode(forgotten))
    records = _erase_from_records(store, forgotten)
    eraser, current = _Eraser(store, draft.folder, forgotten), store.current_id()
    versions, changed, removed = [], [], []
    for id in store.version_ids():
        try:
            versions.append(eraser.version(old := store.version(id)))
        except DamageError:
            if id == current:
                raise
            removed.append(id)
        else:
            changed += [id] * (versions[-1] != old)
    draft.republish(versions)
    return {"versions": changed, "days": eraser.days(), "records": records, "damaged_versions_removed": removed}


def _erase_from_records(store: Store, forgotten: Forgotten) -> int:
    """The number of records changed. The ledger is only a short cut, and goes whole."""
    unreadable = list(filter(layout.PARTIAL_RECORD.fullmatch, store.backend.paths(layout.RECORDS)))
    changed = 0
    for path in store.record_paths():
        if (record := store.read_record(path)) is None:
            unreadable.append(path)
        elif (scrubbed := forgotten.scrub(record)) != record:
            store.backend.write(path, manifest.to_json(scrubbed))
            changed += 1
    store.backend.remove([layout.LEDGER, *unreadable])
    return changed


class _Eraser:
    """Writes a stored day anew once, however many versions share it."""

    def __init__(self, store: Store, folder: str, forgotten: Forgotten) -> None:
        self._store, self._folder, self._forgotten = store, folder, forgotten
        self._erased: dict[StoredFile, _Erased] = {}  # by the old file of runs

    def days(self) -> list[str]:
        return sorted({str(new.batch.day) for old, new in self._erased.items() if new.batch.files["runs"] != old})

    def version(self, old: Version) -> Version:
        erased = []
        for batch in listed_batches(old.files):
            if batch.files["runs"] not in self._erased:
                self._erased[batch.files["runs"]] = self._batch(batch)
            erased.append(self._erased[batch.files["runs"]])
        files = old.files | manifest_files([one.batch for one in erased])
        new = replace(old, files=files, details=self._forgotten.scrub(old.details))
        if all(one.kept_runs.all() for one in erased):
            return new
        kept_runs = np.concatenate([one.kept_runs for one in erased])
        return self._with_demonstrators(Edition(self._store, old), Edition(self._store, new), kept_runs)

    def _batch(self, batch: Batch) -> _Erased:
        runs = self._store.read_table(batch.files["runs"])
        facts = json.loads(runs.schema.metadata[b"facts"])
        kept = np.ones(len(runs), bool)
        if (new_facts := _without(facts, self._forgotten)) == facts:
            return _Erased(batch, kept)
        for kind in KINDS:
            stays = np.array([not self._forgotten.has(kind, name) for name in facts[f"{kind}s"]], bool)
            codes = as_numpy(runs[kind])  # -1 where unknown
            kept &= np.append(stays, True)[codes]
            runs = _with_column(runs, kind, np.append(np.cumsum(stays) - 1, -1)[codes])
        tables = {"runs": runs.filter(to_arrow(kept)).replace_schema_metadata({"facts": json.dumps(new_facts)})}
        for kind in batch.files.keys() - {"runs"}:
            passes = self._store.read_table(batch.files[kind])
            run = as_numpy(passes["run"])
            tables[kind] = _with_column(passes, "run", (np.cumsum(kept) - 1)[run]).filter(to_arrow(kept[run]))
        files = {
            kind: self._store.write_table(
                self._folder, f"days/{batch.day}-{batch.key}-{kind}", table, row_group_size=ROW_GROUP_PASSES
            )
            for kind, table in tables.items()
        }
        return _Erased(batch._replace(files=files), kept)

    def _with_demonstrators(self, old: Edition, new: Edition, kept_runs: Bools) -> Version:
        """The table's rows follow from the stored days, so it is numbered anew. A row that is new is unranked."""
        before, after = (edition.activity for edition in (old, new))
        if not after.is_search.any():
            raise InputError(
                f"Version {old.version.id} of {self._store.location} holds no other cab's searches. "
                "Delete the store instead."
            )
        rows = old.demonstrators(before).of_run[kept_runs][new.demonstrators(after).first_run]
        table = {
            name: np.append(values, np.array(np.nan if values.dtype.kind == "f" else 0, values.dtype))[rows]
            for name, values in old.arrays("demonstrators").items()
        }
        file = write_arrays(self._store, self._folder, "demonstrators", table)
        details = new.details | {"revised_ranks": _others(new.details["revised_ranks"], before, ~kept_runs)}
        return replace(new.version, files=new.version.files | {"demonstrators": file}, details=details)


def _others(revised: list[dict[str, Any]], activity: Activity, gone_runs: Bools) -> list[dict[str, Any]]:
    """A revised rank names a cab and a minute, which tell of its driver too."""
    minutes = (activity.local_s[gone_runs] // 60).astype("datetime64[m]").astype(str)
    gone = set(zip(np.array(activity.vehicles)[activity.runs.vehicle[gone_runs]], minutes, strict=True))
    return [entry for entry in revised if (entry["vehicle"], entry["from"]) not in gone]


def _without(facts: dict[str, Any], forgotten: Forgotten) -> dict[str, Any]:
    """A stored day's facts without their names."""
    scrubbed: dict[str, Any] = forgotten.scrub(facts)
    if "left_out" in facts:
        scrubbed["left_out"] = {cab: why for cab, why in facts["left_out"].items() if not forgotten.has("vehicle", cab)}
    return scrubbed


def _with_column(table: pa.Table, name: str, values: Any) -> pa.Table:
    field = table.schema.field(name)
    return table.set_column(table.schema.get_field_index(name), field, to_arrow(values).cast(field.type))
