"""A store's bytes in a folder: an OS lock, which dies with its process, and renames."""

import errno
import fcntl
import os
import secrets
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from irl_dist.errors import StoreError
from irl_dist.files import personal_mode
from irl_dist.store import layout


@dataclass(frozen=True)
class Folder:
    root: Path

    def read(self, path: str) -> bytes | None:
        with self._explained("read", path), suppress(FileNotFoundError, NotADirectoryError):
            return (self.root / path).read_bytes()
        return None

    def read_tagged(self, path: str) -> tuple[bytes | None, str | None]:
        return self.read(path), None

    def open(self, path: str) -> pa.NativeFile | None:
        with self._explained("read", path), suppress(FileNotFoundError):
            return pa.OSFile(os.fsencode(self.root / path))
        return None

    def paths(self, prefix: str) -> list[str]:
        """Every file and folder under `prefix`."""
        return [path.relative_to(self.root).as_posix() for path in (self.root / prefix).rglob("*")]

    def make_folder(self, path: str) -> None:
        with self._explained("write", path):
            _make_folders(self.root / path)

    def write(self, path: str, content: bytes | memoryview) -> None:
        """Write a whole file durably, or nothing."""
        target = self.root / path
        draft = layout.DRAFT_FOLDER.match(path)
        if draft and not (self.root / draft[0]).is_dir():
            raise StoreError(
                f"{self.root / draft[0]} does not exist on {os.uname().nodename}. Either its run has ended, "
                "or this node does not share the store: use a folder that every node mounts, or s3://."
            )
        partial = target.with_name(f"{target.name}.{secrets.token_hex(4)}.partial")
        with self._explained("write", path):
            try:
                _make_folders(target.parent)
                mode = personal_mode(target.parent) if layout.PERSONAL.fullmatch(path) else 0o666
                with os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
                partial.replace(target)
                _sync_folder(target.parent)
            finally:
                with suppress(OSError):
                    partial.unlink()

    def swap(self, path: str, content: bytes, tag: str | None) -> None:
        """The lock is exact here, so nobody can have written since `path` was read."""
        self.remove(filter(layout.PARTIAL_POINTER.fullmatch, (one.name for one in self.root.iterdir())))
        self.write(path, content)

    def remove(self, paths: Iterable[str]) -> None:
        for path in paths:
            with self._explained("remove", path):
                (self.root / path).unlink(missing_ok=True)

    def close(self, paths: Iterable[str]) -> None:
        """Take from these files what a file with personal data does not allow."""
        for path in paths:
            with self._explained("write", path), suppress(FileNotFoundError):
                file = self.root / path
                if (mode := stat.S_IMODE(file.stat().st_mode)) & ~(allowed := personal_mode(file.parent)):
                    file.chmod(mode & allowed)

    def writer(self) -> layout.Writer | None:
        """Whether a run holds the lock, or was killed and left its file."""
        path = self.root / layout.LOCK
        with self._explained("read", layout.LOCK), suppress(FileNotFoundError), path.open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return "running"
            return "killed" if os.path.samestat(os.fstat(file.fileno()), path.stat()) else None
        return None

    def remove_empty(self, folders: Iterable[str]) -> None:
        for folder in sorted(folders, reverse=True):
            with suppress(OSError):
                (self.root / folder).rmdir()

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Hold the writer's lock. Folders made for it go again if they stay empty."""
        made = [path for path in (self.root, *self.root.parents) if not os.path.lexists(path)]
        try:
            with self._explained("write", layout.LOCK):
                descriptor = self._acquire()
            try:
                yield
            finally:
                (self.root / layout.LOCK).unlink(missing_ok=True)
                os.close(descriptor)
        finally:
            for path in made:
                with suppress(OSError):
                    path.rmdir()

    def _acquire(self) -> int:
        # A file, because NFS does not share a lock on a folder between machines.
        path = self.root / layout.LOCK
        for _ in range(layout.LOCK_POLLS):
            _make_folders(self.root)
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
            with suppress(BlockingIOError, FileNotFoundError):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.path.samestat(os.fstat(descriptor), path.stat()):  # Else its last holder removed it.
                    return descriptor
            os.close(descriptor)
            time.sleep(layout.LOCK_POLL_S)
        raise layout.busy(self.root)

    @contextmanager
    def _explained(self, verb: str, path: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                problem = "the disk is full. Free some space or keep fewer versions, then run again"
            elif error.errno == errno.EACCES and verb == "read" and layout.PERSONAL.fullmatch(path):
                problem = "it holds personal data, and is closed to other users. Run as the store's owner"
            else:
                problem = f"{error.strerror or error}. Name a folder that you may {verb} in"
            raise StoreError(f"Cannot {verb} {self.root / path}: {problem}.") from error


def _make_folders(path: Path) -> None:
    if not path.is_dir():
        _make_folders(path.parent)
        path.mkdir(exist_ok=True)
        _sync_folder(path.parent)


def _sync_folder(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
