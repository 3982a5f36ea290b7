"""The JSON of a store: a manifest for each version, and the pointer that lists them."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

from irl_dist.errors import StoreError
from irl_dist.store.forgotten import Forgotten, Mark
from irl_dist.store.layout import FORMAT_VERSION, DamageError


@dataclass(frozen=True)
class StoredFile:
    path: str  # Within the store.
    bytes: int
    checksum: str  # SHA-256.


def describe_file(path: str, content: bytes | memoryview) -> StoredFile:
    return StoredFile(path, len(content), hashlib.sha256(content).hexdigest())


@dataclass(frozen=True)
class Version:
    id: str  # Sorts by age.
    created: str  # ISO 8601, UTC.
    previous: str | None  # The version that was current before.
    details: dict[str, Any]
    files: dict[str, StoredFile]


@dataclass(frozen=True)
class Pointer:
    """The one file that is ever overwritten. A version exists once it is listed here."""

    current: str
    manifests: dict[str, StoredFile]  # By version id, oldest first.
    # Counts every change, so that the bytes never repeat, which would fool a conditional put.
    serial: int


def to_json(content: object) -> bytes:
    return json.dumps(content, indent=1, allow_nan=False).encode() + b"\n"


def encode(document: Version | Pointer | Forgotten) -> bytes:
    return to_json({"format_version": FORMAT_VERSION, **asdict(document)})


def decode_version(content: bytes, name: str) -> Version:
    with _fields(content, name, "Roll back to another version, or train again.") as fields:
        fields["files"] = _files(fields["files"])
        return Version(**fields)


def decode_pointer(content: bytes, name: str) -> Pointer:
    with _fields(content, name, "Restore it from a backup, or train into a new store.") as fields:
        pointer = Pointer(fields["current"], _files(fields["manifests"]), int(fields["serial"]))
        if pointer.current not in pointer.manifests:
            raise KeyError(pointer.current)
        return pointer


def decode_forgotten(content: bytes, name: str) -> Forgotten:
    with _fields(content, name, "Restore it from a backup, or delete it and forget each id again.") as fields:
        return Forgotten(fields["salt"], tuple(Mark(*mark) for mark in fields["marks"]))


def _files(entries: dict[str, Any]) -> dict[str, StoredFile]:
    return {name: StoredFile(**entry) for name, entry in entries.items()}


@contextmanager
def _fields(content: bytes, name: str, remedy: str) -> Iterator[dict[str, Any]]:
    try:
        fields = json.loads(content)
        if (found := fields.pop("format_version")) > FORMAT_VERSION:
            raise StoreError(
                f"{name} has the newer format version {found}; this irl-dist reads up to {FORMAT_VERSION}. "
                "Upgrade irl-dist."
            )
        yield fields
    except (ValueError, RecursionError, KeyError, TypeError, AttributeError) as error:
        raise DamageError(f"{name} is damaged: it is not the JSON that irl-dist wrote. {remedy}") from error
