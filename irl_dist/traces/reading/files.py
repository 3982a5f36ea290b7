"""Listing and opening log files, on a disk or in S3."""

import fnmatch
import glob
import io
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from irl_dist.buckets import bucket_store, problem_of
from irl_dist.errors import InputError

S3 = "s3://"
S3_REQUEST_BYTES = 1 << 20  # The least asked for at once, since a request costs far more than its bytes.
_WILDCARD = re.compile(r"[*?\[]")
CLUTTER = "not a log, by its name"
_NOT_LOGS = re.compile(r"(^|/)(\.|__MACOSX/|_(common_)?metadata$|(readme|licen[cs]e)[^/]*$)", re.IGNORECASE)
# These come and go while a run reads, so they are not even listed.
_OF_A_STORE = re.compile(
    r"/(data/\d{8}-\d{6}-[0-9a-f]{8}/|records/(\d{8}-\d{6}-\d{6}|log-files|public/last-run)\.json"
    r"|irl-dist\.(lock|probe|forgotten\.json)|current\.json(\.|$)|report\.html$)"
)


class LogFile(NamedTuple):
    path: str  # absolute, or an s3:// address
    name: str  # relative to the source, for messages
    size: int


def list_files(source: str) -> list[LogFile]:
    """The files that a file, folder, glob or s3:// prefix names, sorted. A store's own are left out."""
    listed = _list_s3(source) if source.startswith(S3) else _list_local(source)
    found = {path: size for path, size in listed if not _OF_A_STORE.search(path)}
    if not found:
        raise InputError(f"--traces {source} names no file. Give a file, a folder, a glob or an s3:// prefix.")
    root = os.path.commonprefix(list(found)).rpartition("/")[0]  # noqa: RUF071 (commonpath breaks s3://)
    return [LogFile(path, path[len(root) + 1 :], size) for path, size in sorted(found.items())]


def is_clutter(file: LogFile) -> bool:
    return bool(_NOT_LOGS.search(file.name))


def damaged(file: LogFile, error: Exception) -> InputError:
    return InputError(f"{file.path} is damaged: {str(error).rstrip('.')}. Replace it or move it away.")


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
        if _OF_A_STORE.search(entry.path + "/" * entry.is_dir()):
            continue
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
        # The marker that a console makes for a folder is an empty object, which is listed without its slash.
        objects = [one for one in store.list(prefix or None).collect() if one["size"]]
        if not objects and not wildcard and pattern:
            objects = [one for one in [store.head(pattern)] if one["size"]]
    except FileNotFoundError:
        return []
    except (BaseError, OSError, ValueError) as error:
        raise InputError(f"Cannot list {source}: {problem_of(error)}. Check the AWS_* variables.") from None
    if wildcard:
        objects = [one for one in objects if _is_within(one["path"].split("/"), pattern.split("/"))]
    return [(f"{S3}{bucket}/{one['path']}", one["size"]) for one in objects]


def _is_within(names: list[str], globs: list[str]) -> bool:
    """Whether a path is, or lies in, what a glob names. As on a disk, only ** passes a slash."""
    if not globs or not names:
        return not globs
    if globs[0] == "**":
        return any(_is_within(names[at:], globs[1:]) for at in range(len(names)))
    return fnmatch.fnmatchcase(names[0], globs[0]) and _is_within(names[1:], globs[1:])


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
