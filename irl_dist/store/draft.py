"""A version in the making: publishing it, and clearing away what is no longer needed."""

import logging
import secrets
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

from irl_dist.errors import InputError, StoreError
from irl_dist.store import layout, manifest
from irl_dist.store.manifest import Pointer, StoredFile, Version
from irl_dist.store.store import Store

log = logging.getLogger(__name__)


@contextmanager
def drafting(store: Store) -> Iterator["Draft"]:
    """Lock the store for a new version. Unless that is published, the store is left as it was."""
    with store.backend.lock():
        draft = Draft(store)
        try:
            store.backend.make_folder(draft.folder)
            yield draft
        finally:
            draft.discard_unless_published()


class Draft:
    """Made by `drafting`, under the writer's lock. The driver and the workers write under `folder`."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._base, self._tag = store.read_pointer()
        self._earlier = self._base.manifests if self._base else {}
        self._may_be_published = False
        self.id = _id_after(max(self._earlier, default=None))
        self.folder = f"{layout.DATA}/{self.id}-{secrets.token_hex(4)}"

    def publish(self, files: dict[str, StoredFile], details: dict[str, Any], keep: int | None = None) -> Version:
        """Make these files, of this draft or of earlier versions, the current version.

        The newest `keep` versions stay, this one included; all of them for None.
        """
        if keep is not None and keep < 1:
            raise InputError(f"Cannot keep {keep} versions. Keep 1 or more.")
        backend = self._store.backend
        # Listed before the pointer moves: a rival whose files are seen here started from the old pointer,
        # and so can no longer publish. A rival who starts later has no files in this list.
        present = set(backend.paths(layout.DATA))
        if absent := sorted({file.path for file in files.values()} - present):
            raise StoreError(
                f"Nothing was published: {self._store.location}/{absent[0]} is missing. "
                "Another run may have changed the store meanwhile. Run again."
            )
        created = datetime.now(UTC).isoformat(timespec="seconds")
        previous = self._base.current if self._base else None
        content = manifest.encode(Version(self.id, created, previous, details, files))
        own = manifest.describe_file(f"{self.folder}/{layout.MANIFEST}", content)
        backend.write(own.path, content)
        kept = dict([*self._earlier.items(), (self.id, own)][-(keep or 0) :])
        self._move_pointer(Pointer(self.id, kept, self._base.serial + 1 if self._base else 1))
        try:
            self._remove(present - self._named_by(kept.values()))
        except StoreError as error:
            log.warning("Version %s is published, but old files were not removed. %s", self.id, error)
        return manifest.decode_version(content, own.path)

    def discard_unless_published(self) -> None:
        if self._may_be_published:
            return
        try:
            # Ctrl-C can land just after the pointer moved, so the store is asked.
            pointer, _ = self._store.read_pointer()
            own = f"{self.folder}/{layout.MANIFEST}"
            if not pointer or all(file.path != own for file in pointer.manifests.values()):
                self._remove([self.folder, *self._store.backend.paths(self.folder)])
        except StoreError as error:
            log.warning("This run's files stay until the next version is published. %s", error)

    def _move_pointer(self, pointer: Pointer) -> None:
        try:
            self._store.backend.swap(layout.POINTER, manifest.encode(pointer), self._tag)
        except layout.UnconfirmedError:
            self._may_be_published = True
            raise
        self._may_be_published = True

    def _named_by(self, manifests: Collection[StoredFile]) -> set[str]:
        files = [file for one in manifests for file in self._store.read_manifest(one).files.values()]
        return {file.path for file in [*manifests, *files]}

    def _remove(self, paths: Collection[str]) -> None:
        """Remove those of these files that have the product's names, and the folders that this empties."""
        self._store.backend.remove(filter(layout.DRAFT_FILE.fullmatch, paths))
        self._store.backend.remove_empty([layout.DATA, *filter(layout.DRAFT_FOLDER.match, paths)])


def _id_after(newest: str | None) -> str:
    """The time in UTC, or a second after the newest version if the clock says no later."""
    time = datetime.now(UTC).replace(tzinfo=None)
    if newest:
        time = max(time, datetime.strptime(newest, layout.ID_FORMAT) + timedelta(seconds=1))
    return time.strftime(layout.ID_FORMAT)
