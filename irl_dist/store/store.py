"""Versions of a model, in a folder or under an s3:// prefix.

Files are immutable and have unique names. A version's manifest names its files, and one pointer names the
manifests, so moving the pointer publishes a version all at once.
"""

import json
import logging
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from irl_dist.errors import InputError, StoreError
from irl_dist.store import layout, manifest, personal
from irl_dist.store.folder import Folder
from irl_dist.store.forgotten import Forgotten
from irl_dist.store.layout import DamageError
from irl_dist.store.manifest import Pointer, StoredFile, Version, describe_file
from irl_dist.store.recovery import lost_pointer, surviving_manifests

if TYPE_CHECKING:
    from irl_dist.store.bucket import Bucket

__all__ = ["DamageError", "Store", "StoredFile", "Version"]

# Over a year of nights, at a few kilobytes each.
KEPT_RECORDS = 400
PUBLIC_OF_A_RECORD = ("started", "finished", "date", "outcome", "version")

log = logging.getLogger(__name__)

Loaded = TypeVar("Loaded")


class Store:
    """Holds only its location, so it can be sent to any node."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        location = os.fspath(location)
        self.backend: Folder | Bucket
        if location.startswith("s3://"):
            from irl_dist.store import bucket

            if "@" in location.split("/")[2]:
                raise InputError("Keep credentials out of the store's address: set AWS_ACCESS_KEY_ID instead.")
            self.location = location.rstrip("/")
            self.backend = bucket.Bucket(self.location)
        elif "://" in location or not location:
            scheme = "".join(location.partition("://")[:2])
            raise InputError(f"A store cannot be at {scheme!r}. Name a folder or an s3:// prefix.")
        else:
            self.location = os.path.realpath(Path(location).expanduser())
            self.backend = Folder(Path(self.location))

    def write_table(self, folder: str, name: str, table: pa.Table, **parquet_options: Any) -> StoredFile:
        """Write under a draft's folder. The checksum is part of the file's name, so a retry is harmless."""
        sink = pa.BufferOutputStream()
        pq.write_table(table, sink, write_page_checksum=True, **{"compression": "zstd", **parquet_options})
        content = memoryview(sink.getvalue())
        file = describe_file("", content)
        file = replace(file, path=f"{folder}/{name.removesuffix('.parquet')}.{file.checksum[:16]}.parquet")
        self.backend.write(file.path, content)
        return file

    def read_table(self, file: StoredFile, columns: Sequence[str] | None = None) -> pa.Table:
        content = self._verified(file, self.backend.read(file.path))
        return pq.ParquetFile(pa.BufferReader(content)).read(columns)

    def is_intact(self, file: StoredFile) -> bool:
        content = self.backend.read(file.path)
        return content is not None and describe_file(file.path, content) == file

    def verify(self, files: Iterable[StoredFile]) -> None:
        """Raise DamageError for the first of these that is not intact."""
        for file in files:
            self._verified(file, self.backend.read(file.path))

    def open_parquet(self, file: StoredFile) -> pq.ParquetFile:
        """For reading some row groups only. The file's size and each page that is read are verified."""
        source = self.backend.open(file.path)
        if source is None or source.size() != file.bytes:
            raise self._damage(file, missing=source is None)
        return _CheckedParquet(source, self._damage(file, missing=False))

    def exists(self) -> bool:
        """Whether a version has been published here."""
        return self.backend.read(layout.POINTER) is not None

    def current_id(self) -> str:
        """One small read: the cheap way to see whether the current version changed."""
        return self._pointer().current

    def current(self) -> Version:
        return self.load_current(lambda version: version)

    def load_current(self, load: Callable[[Version], Loaded]) -> Loaded:
        """`load(current version)`, begun again if a writer retires that version in the meantime."""
        while True:
            pointer = self._pointer()
            try:
                return load(self.read_manifest(pointer.manifests[pointer.current]))
            except DamageError:
                if self._pointer() == pointer:
                    raise

    def version(self, id: str | None) -> Version:
        """The version with this id; the current one for None."""
        return self.current() if id is None else self._listed(self._pointer(), id)

    def version_ids(self) -> list[str]:
        """Oldest first."""
        return list(self._pointer().manifests)

    def versions(self) -> list[Version]:
        """Oldest first."""
        return [self.read_manifest(file) for file in self._pointer().manifests.values()]

    def read_manifest(self, file: StoredFile) -> Version:
        """A version, with the details that name cabs if this account may read them."""
        version = self.read_public(file)
        if entry := version.details.pop(layout.FILING, {}).get("names"):
            with suppress(StoreError):
                names = StoredFile(**entry)
                personal.put_back(version.details, json.loads(self._verified(names, self.backend.read(names.path))))
        return version

    def read_public(self, file: StoredFile) -> Version:
        """A version as its manifest alone has it."""
        content = self.backend.read(file.path)
        if content is None:
            raise self._damage(file, missing=True)
        # Decoded first, so that a newer format is not taken for damage.
        version = manifest.decode_version(content, f"{self.location}/{file.path}")
        self._verified(file, content)
        return version

    def rollback(self, id: str | None = None) -> Version:
        """Make a version current, if its files are intact. By default, the one that was current before.

        Naming a version also rebuilds a pointer that is lost or damaged.
        """
        self._pointer_or_rebuilt(id)  # A missing store is refused before the lock would create it.
        with self.backend.lock():
            tag = self.backend.read_tagged(layout.POINTER)[1]
            pointer = self._pointer_or_rebuilt(id)
            version = self._listed(pointer, id or self._id_before(pointer))
            self.verify(version.files.values())
            moved = replace(pointer, current=version.id, serial=pointer.serial + 1)
            self.backend.swap(layout.POINTER, manifest.encode(moved), tag)
        return version

    def mend_pointer(self) -> None:
        """Under the lock: rebuild a lost or damaged pointer if only one version survives, and else refuse."""
        content, tag = self.backend.read_tagged(layout.POINTER)
        if content is None and not surviving_manifests(self.backend):
            return
        try:
            self._pointer()
        except DamageError:
            if len(manifests := surviving_manifests(self.backend)) != 1:
                raise
            (id,) = manifests
            self.backend.swap(layout.POINTER, manifest.encode(Pointer(id, manifests, 1)), tag)
            log.warning("%s/%s was lost or damaged, and now names version %s again.", self.location, layout.POINTER, id)

    def close_personal(self, paths: Iterable[str]) -> None:
        """Close the personal files among these, and the records: releases up to 0.2.0 left them open."""
        self.backend.close(filter(layout.PERSONAL.fullmatch, [*paths, *self.backend.paths(layout.RECORDS)]))

    def forgotten(self) -> Forgotten:
        """The vehicles and drivers that `forget` has erased."""
        if (content := self.backend.read(layout.FORGOTTEN)) is None:
            return Forgotten()
        return manifest.decode_forgotten(content, f"{self.location}/{layout.FORGOTTEN}")

    def write_record(self, record: dict[str, Any]) -> str:
        """Keep a run's record, and return its location. Needs no lock."""
        path = f"{layout.RECORDS}/{datetime.now(UTC):{layout.ID_FORMAT}-%f}.json"
        self.backend.write(path, manifest.to_json(self.forgotten().scrub(record)))
        self.backend.write(layout.LAST_RUN, manifest.to_json({key: record.get(key) for key in PUBLIC_OF_A_RECORD}))
        self.backend.remove(self.record_paths()[:-KEPT_RECORDS])
        return f"{self.location}/{path}"

    def record_paths(self) -> list[str]:
        """Oldest first."""
        return sorted(filter(layout.RECORD.fullmatch, self.backend.paths(layout.RECORDS)))

    def records(self) -> list[dict[str, Any]]:
        """Oldest first. A damaged one is passed over."""
        return [record for record in map(self.read_record, self.record_paths()) if record is not None]

    def read_record(self, path: str) -> dict[str, Any] | None:
        """None if it is missing or damaged."""
        with suppress(ValueError):
            if isinstance(record := json.loads(self.backend.read(path) or b""), dict):
                return record
        return None

    def write_ledger(self, ledger: dict[str, Any]) -> None:
        ledger = self.forgotten().scrub(ledger)
        checksum = describe_file("", manifest.to_json(ledger)).checksum
        self.backend.write(layout.LEDGER, manifest.to_json({"checksum": checksum, "ledger": ledger}))

    def read_ledger(self) -> dict[str, Any]:
        """What nightly runs noted about the log files. Empty if it is missing or damaged."""
        with suppress(ValueError, KeyError, TypeError):
            found = json.loads(self.backend.read(layout.LEDGER) or b"")
            if describe_file("", manifest.to_json(found["ledger"])).checksum == found["checksum"]:
                return found["ledger"]
        return {}

    def read_pointer(self) -> tuple[Pointer | None, str | None]:
        """The pointer, if there is one, and the tag that a conditional put of it needs."""
        content, tag = self.backend.read_tagged(layout.POINTER)
        name = f"{self.location}/{layout.POINTER}"
        return None if content is None else manifest.decode_pointer(content, name), tag

    def _pointer(self) -> Pointer:
        try:
            pointer, _ = self.read_pointer()
        except DamageError as damage:
            if ids := list(surviving_manifests(self.backend)):
                raise lost_pointer(self.location, ids, "damaged") from damage
            raise
        if pointer:
            return pointer
        if ids := list(surviving_manifests(self.backend)):
            raise lost_pointer(self.location, ids, "missing")
        raise StoreError(
            f"There is no store at {self.location}: it has no {layout.POINTER}. "
            "Name the --out of an earlier `irl-dist train`."
        )

    def _pointer_or_rebuilt(self, current: str | None) -> Pointer:
        try:
            return self._pointer()
        except DamageError:
            if not (current and (manifests := surviving_manifests(self.backend))):
                raise
            return Pointer(current, manifests, 0)

    def _listed(self, pointer: Pointer, id: str) -> Version:
        if id not in pointer.manifests:
            raise InputError(f"The store {self.location} has no version {id!r}. It has {', '.join(pointer.manifests)}.")
        return self.read_manifest(pointer.manifests[id])

    def _id_before(self, pointer: Pointer) -> str:
        older = [id for id in pointer.manifests if id < pointer.current]
        if not older:
            raise InputError(
                f"The store {self.location} has no version before {pointer.current}. "
                "Name one that `irl-dist versions` lists."
            )
        try:
            previous = self.read_manifest(pointer.manifests[pointer.current]).previous
        except DamageError:  # Damage is a good reason to roll back.
            previous = None
        return previous if previous in older else older[-1]

    def _verified(self, file: StoredFile, content: bytes | None) -> bytes:
        if content is None or describe_file(file.path, content) != file:
            raise self._damage(file, missing=content is None)
        return content

    def _damage(self, file: StoredFile, missing: bool) -> DamageError:
        problem = "missing" if missing else "damaged: it does not match its checksum"
        return DamageError(f"{self.location}/{file.path} is {problem}. Roll back to another version, or train again.")


class _CheckedParquet(pq.ParquetFile):  # type: ignore[misc]
    """Reports a bad page or footer under the file's name."""

    def __init__(self, source: pa.NativeFile, damage: DamageError) -> None:
        self._damage = damage
        self._checked(super().__init__, source, page_checksum_verification=True, pre_buffer=True)

    def read(self, *args: Any, **options: Any) -> pa.Table:
        return self._checked(super().read, *args, **options)

    def read_row_group(self, *args: Any, **options: Any) -> pa.Table:
        return self._checked(super().read_row_group, *args, **options)

    def read_row_groups(self, *args: Any, **options: Any) -> pa.Table:
        return self._checked(super().read_row_groups, *args, **options)

    def _checked(self, read: Callable[..., Any], *args: Any, **options: Any) -> Any:
        try:
            return read(*args, **options)
        except (OSError, pa.ArrowInvalid) as error:
            raise self._damage from error
