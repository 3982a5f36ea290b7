"""Writing a user's file all at once."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from irl_dist.errors import InputError

Location = str | os.PathLike[str]


@contextmanager
def replacing(path: Location) -> Iterator[Path]:
    """A scratch path of the same name, which replaces `path` only if the block succeeds."""
    if "://" in os.fspath(path):
        raise InputError(f"Cannot write {path}. Give a local path.")
    target = Path(path).expanduser()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as folder:
            yield Path(folder, target.name)
            Path(folder, target.name).replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Give another path.") from error
