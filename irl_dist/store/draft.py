"""A change in the making: publishing it, and clearing away what is no longer needed."""

import logging
import secrets
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from irl_dist.errors import InputError, StoreError
from irl_dist.store import layout, manifest, personal
from irl_dist.store.layout import DamageError
from irl_dist.store.manifest import Pointer, StoredFile, Version
from irl_dist.store.store import Store

log = logging.getLogger(__name__)


@contextmanager
def drafting(store: Store) -> Iterator["Draft"]:
    """Lock the store for a new version. Unless that is published, the store is left as it was."""
    with store.backend.lock():
        store.mend_pointer()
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
        self._serial = self._base.serial + 1 if self._base else 1
        self._may_be_published = False
        self._kept: dict[str, StoredFile] = {}
        self._token = secrets.token_hex(4)  # Ends the name of every folder that this draft writes.
        self.id = _id_after(max(self._earlier, default=None))
        self.folder = self._folder_of(self.id)

    def publish(self, files: dict[str, StoredFile], details: dict[str, Any], keep: int | None = None) -> Version:
        """Make a new version current.

        Parameters
        ----------
        files : dict
            Its tables by name, of this draft or of earlier versions.
        details : dict
            Its account of itself, in plain JSON types.
        keep : int, optional
            How many versions stay: this one, and those that were current most recently. By default, all.

        Returns
        -------
        Version
            As a reader will find it.
        """
        if keep is not None and keep < 1:
            raise InputError(f"Cannot keep {keep} versions. Keep 1 or more.")
        created = datetime.now(UTC).isoformat(timespec="seconds")
        previous = self._base.current if self._base else None
        version = Version(self.id, created, previous, self._store.forgotten().scrub(details), files)
        kept = {id: self._without_names(id) for id in sorted(self._last_current_first()[: keep and keep - 1])}
        present = self._commit(self.id, kept | {self.id: self._write_manifest(version)}, files.values())
        for tidy, what in ((self._sweep, "removed"), (self._store.close_personal, "closed to other users")):
            try:
                tidy(present)
            except StoreError as error:
                log.warning("Version %s is published, but old files were not %s. %s", self.id, what, error)
        return manifest.decode_version(manifest.encode(version), self.folder)

    def republish(self, versions: list[Version]) -> None:
        """Put these in place of all the store's versions, and remove every file that they do not name."""
        assert self._base
        manifests = {version.id: self._write_manifest(version) for version in versions}
        files = [file for version in versions for file in version.files.values()]
        present = self._commit(self._base.current, manifests, files)
        self._sweep(present)
        self._store.close_personal(present)

    def _write_manifest(self, version: Version) -> StoredFile:
        """Write a version's manifest and, beside it, the details that name cabs."""
        folder, (details, names) = self._folder_of(version.id), personal.split(version.details)
        self._store.backend.make_folder(folder)
        filing: dict[str, Any] = {"rewritten": self._serial} if version.id != self.id else {}
        if names:
            filing["names"] = asdict(self._write(f"{folder}/{layout.NAMES}", manifest.to_json(names)))
        if filing:
            details[layout.FILING] = filing
        return self._write(f"{folder}/{layout.MANIFEST}", manifest.encode(replace(version, details=details)))

    def discard_unless_published(self) -> None:
        if self._may_be_published:
            return
        try:
            # Ctrl-C can land just after the pointer moved, so the store is asked.
            pointer, _ = self._store.read_pointer()
            if not pointer or not any(self._is_own(file.path) for file in pointer.manifests.values()):
                self._remove([self.folder, *filter(self._is_own, self._store.backend.paths(layout.DATA))])
        except StoreError as error:
            log.warning("This run's files stay until the next version is published. %s", error)

    def _last_current_first(self) -> list[str]:
        """The earlier versions. One that was rolled back to was current after those that it replaced."""
        order = [self._base.current] if self._base else []
        for id in reversed(self._earlier):
            order.append(id)
            with suppress(DamageError):
                order.append(self._store.read_public(self._earlier[id]).previous or id)
        return [id for id in dict.fromkeys(order) if id in self._earlier]

    def _without_names(self, id: str) -> StoredFile:
        """An earlier version's manifest. Releases up to 0.2.0 left cabs' names in it, and then it is written anew."""
        with suppress(DamageError):
            if personal.split(self._store.read_public(self._earlier[id]).details)[1]:
                return self._write_manifest(self._store.read_manifest(self._earlier[id]))
        return self._earlier[id]

    def _commit(self, current: str, manifests: dict[str, StoredFile], needed: Collection[StoredFile]) -> set[str]:
        """Move the pointer, and give the paths that were there just before."""
        # A rival whose files are in this list started from the old pointer, and so can no longer publish.
        # A rival who starts later has no files in it.
        present = set(self._store.backend.paths(layout.DATA))
        if absent := sorted({file.path for file in needed} - present):
            raise StoreError(
                f"Nothing was published: {self._store.location}/{absent[0]} is missing. "
                "Another run may have changed the store meanwhile. Run again."
            )
        self._kept = manifests
        try:
            self._store.backend.swap(
                layout.POINTER, manifest.encode(Pointer(current, manifests, self._serial)), self._tag
            )
        except layout.UnconfirmedError:
            self._may_be_published = True
            raise
        self._may_be_published = True
        return present

    def _sweep(self, present: set[str]) -> None:
        named = set()
        for one in self._kept.values():
            named |= {one.path, one.path.replace(layout.MANIFEST, layout.NAMES)}
            named |= {file.path for file in self._store.read_public(one).files.values()}
        self._remove(present - named)

    def _remove(self, paths: Collection[str]) -> None:
        """Remove those of these files that have the product's names, and the folders that this empties."""
        # Manifests go first, so that a kill leaves none from which a lost pointer would be rebuilt in vain.
        files = sorted(filter(layout.DRAFT_FILE.fullmatch, paths), key=lambda path: not path.endswith(layout.MANIFEST))
        self._store.backend.remove(files)
        self._store.backend.remove_empty([layout.DATA, *filter(layout.DRAFT_FOLDER.match, paths)])

    def _write(self, path: str, content: bytes) -> StoredFile:
        self._store.backend.write(path, content)
        return manifest.describe_file(path, content)

    def _folder_of(self, id: str) -> str:
        return f"{layout.DATA}/{id}-{self._token}"

    def _is_own(self, path: str) -> bool:
        folder = layout.DRAFT_FOLDER.match(path)
        return bool(folder and folder[0].endswith(self._token))


def _id_after(newest: str | None) -> str:
    """The time in UTC, or a second after the newest version if the clock says no later."""
    time = datetime.now(UTC).replace(tzinfo=None)
    if newest:
        time = max(time, datetime.strptime(newest, layout.ID_FORMAT) + timedelta(seconds=1))
    return time.strftime(layout.ID_FORMAT)
