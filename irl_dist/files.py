"""Writing a user's file.

One rule holds for every command: it replaces only its own earlier output, and never an input or a file of a store.
Earlier output is known by its content, so a file that was copied or renamed is judged as what it is.
"""

import os
import re
import stat
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from irl_dist.errors import InputError

Location = str | os.PathLike[str]

HEAD_BYTES = 4096  # A text or a picture says what wrote it within this many.
_VERSION_FOLDER = re.compile(r"/data/\d{8}-\d{6}-[0-9a-f]{8}/")


@dataclass(frozen=True)
class Output:
    """A kind of file that a command writes.

    Parameters
    ----------
    name : str
        The kind in words, such as "a report".
    recognises : callable
        Whether an existing file is of this kind, from any release. It may raise on a file of another format.
    personal : bool
        Whether it holds tracks, plates or drivers' names, and so is closed to other users.
    """

    name: str
    recognises: Callable[[Path], bool]
    personal: bool = False

    def is_at(self, path: Path) -> bool:
        """Whether `path` is an earlier output of this kind."""
        try:
            return path.is_file() and self.recognises(path)
        except Exception:  # Each format's library has errors of its own, and all of them mean "not ours".
            return False

    def check(self, path: Location, inputs: Iterable[Location | None] = ()) -> Path:
        """Refuse a path that may not be written. Call it before the long work.

        Parameters
        ----------
        path : path
            The file to be written.
        inputs : iterable of paths
            The files that the command reads.

        Returns
        -------
        Path
            The file, with links followed.
        """
        if "://" in os.fspath(path):
            raise InputError(f"Cannot write {path}. Give a local path.")
        with _explained(path):
            target = Path(os.path.realpath(Path(path).expanduser()))
            if _belongs_to_a_store(target):
                raise InputError(f"{path} is among a store's own files. Give another path.")
            if target.exists():
                sources = (Path(one).expanduser() for one in inputs if one)
                if any(source.exists() and source.samefile(target) for source in sources):
                    raise InputError(f"{path} is the file being read. Give another path.")
                if not (_is_empty_file(target) or self.is_at(target)):
                    raise InputError(
                        f"{path} exists, and is not {self.name} that irl-dist wrote, so it was left as it is. "
                        "Give another path, or move it away."
                    )
            folder = next(parent for parent in target.parents if parent.exists())
            if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
                raise InputError(f"Cannot write {path}: you may not write in {folder}. Give a writable folder.")
        return target

    @contextmanager
    def replacing(self, path: Location) -> Iterator[Path]:
        """Give a scratch path of the same name, which replaces `path` all at once if the block succeeds."""
        target = self.check(path)
        with _explained(path):
            target.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as folder:
                yield (scratch := Path(folder, Path(path).name))
                self.check(path)  # The block may have taken hours.
                mode = stat.S_IMODE((target if self.is_at(target) else scratch).stat().st_mode)
                scratch.chmod(mode & personal_mode(target.parent) if self.personal else mode)
                scratch.replace(target)


def personal_mode(folder: Path) -> int:
    """The most that a file with personal data allows: its owner, and the group of a folder that is set-group-ID."""
    return 0o660 if folder.stat().st_mode & stat.S_ISGID else 0o600


def head(path: Path) -> bytes:
    """A file's first `HEAD_BYTES`."""
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)


def is_parquet_with(
    path: Path, columns: Collection[str], optional: Collection[str] = (), metadata: Collection[str] = ()
) -> bool:
    """Whether a Parquet file has these columns, no others but the optional ones, and these keys of metadata."""
    import pyarrow.parquet as pq

    schema = pq.read_schema(path)
    has_metadata = all(key.encode() in (schema.metadata or {}) for key in metadata)
    return has_metadata and set(schema.names) - set(optional) == set(columns)


def _is_empty_file(path: Path) -> bool:
    """As `mktemp` leaves one. Replacing it destroys nothing."""
    return path.is_file() and path.stat().st_size == 0


def _belongs_to_a_store(path: Path) -> bool:
    def is_store(folder: Path) -> bool:
        return any(_VERSION_FOLDER.search(f"{one.as_posix()}/") for one in folder.glob("data/*"))

    if path.name in ("current.json", "irl-dist.forgotten.json", "irl-dist.lock"):
        return is_store(path.parent)
    return bool(_VERSION_FOLDER.search(path.as_posix())) or (
        path.parent.name == "records" and is_store(path.parent.parent)
    )


@contextmanager
def _explained(path: Location) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Give another path.") from error
