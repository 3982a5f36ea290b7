"""Listing and opening log files, on a disk or in S3."""

import bz2
import fnmatch
import glob
import gzip
import io
import lzma
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

from irl_dist.buckets import bucket_store, problem_of
from irl_dist.errors import InputError

S3 = "s3://"
S3_REQUEST_BYTES = 1 << 20  # The least asked for at once, since a request costs far more than its bytes.
_WILDCARD = re.compile(r"[*?\[]")
_DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}


class LogFile(NamedTuple):
    path: str  # absolute, or an s3:// address
    name: str  # relative to the source, for messages
    size: int


def list_files(source: str) -> list[LogFile]:
    """The files that a file, folder, glob or s3:// prefix names, sorted."""
    found = dict(_list_s3(source) if source.startswith(S3) else _list_local(source))
    if not found:
        raise InputError(f"--traces {source} names no file. Give a file, a folder, a glob or an s3:// prefix.")
    root = os.path.commonprefix(list(found)).rpartition("/")[0]  # noqa: RUF071 (commonpath breaks s3://)
    return [LogFile(path, path[len(root) + 1 :], size) for path, size in sorted(found.items())]


def _list_local(source: str) -> Iterator[tuple[str, int]]:
    path = os.path.abspath(Path(source).expanduser())  # noqa: PTH100 (a link's own name may be the vehicle)
    seen: set[Path] = set()
    try:
        for match in [path] if os.path.lexists(path) else glob.glob(path, recursive=True):  # noqa: PTH207
            if Path(match).is_dir():
                yield from _walk(Path(match), seen)
            elif Path(match).is_file():
                yield match, Path(match).stat().st_size
    except OSError as error:
        raise InputError(f"Cannot list --traces {source}: {error}. Check its permissions.") from error


def _walk(folder: Path, seen: set[Path]) -> Iterator[tuple[str, int]]:
    if folder.resolve() in seen:  # Links may form a loop.
        return
    seen.add(folder.resolve())
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.is_file():
            yield entry.path, entry.stat().st_size
        elif entry.is_dir():
            yield from _walk(Path(entry.path), seen)


def _list_s3(source: str) -> list[tuple[str, int]]:
    from obstore.exceptions import BaseError

    bucket, _, pattern = source.removeprefix(S3).rstrip("/").partition("/")
    wildcard = _WILDCARD.search(pattern)
    prefix = pattern[: wildcard.start()].rpartition("/")[0] if wildcard else pattern
    try:
        store = bucket_store(bucket)
        objects = store.list(prefix or None).collect() or [store.head(pattern)]
    except FileNotFoundError:
        return []
    except (BaseError, OSError, ValueError) as error:
        raise InputError(f"Cannot list {source}: {problem_of(error)}. Check the AWS_* variables.") from None
    if wildcard:
        globs = {pattern, pattern.replace("**/", ""), pattern + "/*"}
        objects = [one for one in objects if any(fnmatch.fnmatchcase(one["path"], each) for each in globs)]
    return [(f"{S3}{bucket}/{one['path']}", one["size"]) for one in objects]


class _S3Object(io.RawIOBase):
    def __init__(self, file: LogFile) -> None:
        self.file, self.position = file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self.position = offset + (0, self.position, self.file.size)[whence]
        return self.position

    def readinto(self, buffer: Any) -> int:
        from obstore.exceptions import BaseError

        length = min(len(buffer), self.file.size - self.position)
        if length <= 0:
            return 0
        bucket, _, key = self.file.path.removeprefix(S3).partition("/")
        try:
            data = memoryview(bucket_store(bucket).get_range(key, start=self.position, length=length))
        except (BaseError, OSError) as error:
            raise InputError(f"Cannot read {self.file.path}: {problem_of(error)}. Check access to it.") from None
        buffer[: len(data)] = data
        self.position += len(data)
        return len(data)


def open_file(file: LogFile) -> io.BufferedReader:
    if file.path.startswith(S3):
        return io.BufferedReader(_S3Object(file), S3_REQUEST_BYTES)
    try:
        return open(file.path, "rb")  # noqa: PTH123 (a Path costs as much as reading a small file)
    except OSError as error:
        raise InputError(
            f"Cannot read {file.path}: {error.strerror}. Every node must be able to read it at that path."
        ) from error


def is_parquet(stream: io.BufferedReader) -> bool:
    return stream.peek(4).startswith(b"PAR1")


def decompressed(stream: io.BufferedReader) -> IO[bytes]:
    """The stream's content, or the stream itself if it is not compressed."""
    start = stream.peek(8)
    return next((opener(stream) for magic, opener in _DECOMPRESSORS.items() if start.startswith(magic)), stream)
