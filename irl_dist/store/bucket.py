"""A store's bytes under an s3:// prefix: conditional puts, and a lease in place of a lock."""

import io
import logging
import os
import secrets
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import obstore
import pyarrow as pa
from obstore.exceptions import AlreadyExistsError, BaseError, PreconditionError
from obstore.store import S3Store

from irl_dist.buckets import RETRY_TIMEOUT, bucket_store, problem_of
from irl_dist.errors import StoreError
from irl_dist.store import layout

# A lease is renewed five times while a rival watches it, so one slow request does not lose it.
RENEWALS_PER_WAIT = 5
# Only `status` compares clocks. This is longer than an outage that a run survives, and than clocks usually differ.
ABANDONED_LEASE = timedelta(minutes=5)
SILENCE_S = 5.0  # A server that is up begins to answer well within this.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Bucket:
    url: str

    @property
    def _client(self) -> S3Store:
        return bucket_store(self.url.removeprefix("s3://"))

    def read(self, path: str) -> bytes | None:
        return self.read_tagged(path)[0]

    def read_tagged(self, path: str) -> tuple[bytes | None, str | None]:
        with self._explained("read", path), suppress(FileNotFoundError):
            with self._noting_silence():
                result = obstore.get(self._client, path)
            tag = result.meta["e_tag"]
            return bytes(result.bytes()), tag
        return None, None

    def open(self, path: str) -> pa.NativeFile | None:
        with self._explained("read", path), suppress(FileNotFoundError):
            return pa.PythonFile(_Ranges(self, path, obstore.head(self._client, path)["size"]), mode="r")
        return None

    def read_range(self, path: str, start: int, end: int) -> bytes:
        with self._explained("read", path):
            return bytes(obstore.get_range(self._client, path, start=start, end=end))

    def paths(self, prefix: str) -> list[str]:
        with self._explained("list", prefix):
            return [one["path"] for one in obstore.list(self._client, prefix).collect()]

    def make_folder(self, path: str) -> None:
        """A bucket has no folders."""

    def remove_empty(self, folders: Iterable[str]) -> None:
        """A bucket has no folders."""

    def close(self, paths: Iterable[str]) -> None:
        """Who may read an object is for the bucket's policy to say."""

    def writer(self) -> layout.Writer | None:
        """Whether a run renews the lease, or was killed and left it."""
        with self._explained("read", layout.LOCK), suppress(FileNotFoundError):
            renewed = obstore.head(self._client, layout.LOCK)["last_modified"]
            return "killed" if datetime.now(UTC) - renewed > ABANDONED_LEASE else "running"
        return None

    def write(self, path: str, content: bytes | memoryview) -> None:
        # In one part: a killed run would leave the pieces of a multipart upload where no listing shows them.
        with self._explained("write", path):
            obstore.put(self._client, path, bytes(content), use_multipart=False)

    def swap(self, path: str, content: bytes, tag: str | None) -> None:
        """Write `path` only if it still has this tag, or, with no tag, is still absent."""
        if self._put_if(path, content, tag) is None:
            raise StoreError(
                f"Another run changed the store {self.url} meanwhile, so this one changed nothing. Run again."
            )

    def remove(self, paths: Iterable[str]) -> None:
        with self._explained("remove", ""), suppress(FileNotFoundError):
            obstore.delete(self._client, list(paths))

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Hold the lease. It only saves wasted work: `swap` is what keeps two writers harmless."""
        tag: str | None = self._acquire()
        released = threading.Event()

        def renew() -> None:
            nonlocal tag
            while tag and not released.wait(layout.LOCK_POLLS * layout.LOCK_POLL_S / RENEWALS_PER_WAIT):
                with suppress(StoreError):
                    tag = self._put_lease(tag)

        renewer = threading.Thread(target=renew, daemon=True)
        renewer.start()
        try:
            yield
        finally:
            released.set()
            renewer.join()
            with suppress(StoreError):  # A lease that stays behind lapses.
                if self.read_tagged(layout.LOCK)[1] == tag:
                    self.remove([layout.LOCK])

    def _acquire(self) -> str:
        """Take a free lease, or one that nobody renewed while we watched. No clocks are compared."""
        first_seen = self.read_tagged(layout.LOCK)[1]
        if first_seen:
            # A server that is starting may answer reads before it takes writes, and so before it takes renewals.
            self.write(layout.PROBE, b"Can this store be written?")
            self.remove([layout.PROBE])
        for _ in range(layout.LOCK_POLLS):
            if self.read(layout.LOCK) is None and (tag := self._put_lease(None)):
                return tag
            time.sleep(layout.LOCK_POLL_S)
        if tag := self._put_lease(first_seen):
            return tag
        raise layout.busy(self.url)

    def _put_lease(self, tag: str | None) -> str | None:
        return self._put_if(layout.LOCK, secrets.token_hex(16).encode(), tag)

    def _put_if(self, path: str, content: bytes, tag: str | None) -> str | None:
        """The new tag, or None if the condition failed."""
        mode: Any = {"e_tag": tag} if tag else "create"
        with (
            self._explained("write", path, layout.UnconfirmedError),
            suppress(AlreadyExistsError, PreconditionError),
        ):
            return obstore.put(self._client, path, content, mode=mode)["e_tag"]
        # A put whose answer was lost is retried, and then fails on its own first attempt.
        found, found_tag = self.read_tagged(path)
        return found_tag if found == content else None

    @contextmanager
    def _noting_silence(self) -> Iterator[None]:
        """Retries are silent, and a wrong endpoint would look like a hang."""
        message = "%s does not answer. Trying for up to %.0f s; if it should be up, check AWS_ENDPOINT_URL."
        timer = threading.Timer(SILENCE_S, log.warning, [message, self.url, RETRY_TIMEOUT.total_seconds()])
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    @contextmanager
    def _explained(self, verb: str, path: str, kind: type[StoreError] = StoreError) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError) as error:
            raise kind(
                f"Cannot {verb} {self.url}/{path}: {problem_of(error)}. Check the bucket's name, "
                "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION and AWS_ENDPOINT_URL."
            ) from None


class _Ranges(io.RawIOBase):
    """An object as a file that fetches exactly the bytes asked for."""

    def __init__(self, bucket: Bucket, path: str, size: int) -> None:
        self._bucket, self._path, self._size, self._position = bucket, path, size, 0

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        start = self._position
        self._position = self._size if size < 0 else min(start + size, self._size)
        return self._bucket.read_range(self._path, start, self._position) if self._position > start else b""
