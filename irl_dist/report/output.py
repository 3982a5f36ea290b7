"""Writing a report's files."""

import os
import tempfile
from pathlib import Path

from irl_dist.errors import InputError
from irl_dist.settings.fields import require

Location = str | os.PathLike[str]


def local_file(out: Location, *suffixes: str) -> Path:
    """Checked before any work is done. The suffix keeps a slip from overwriting a log or a store's file."""
    target = Path(out).expanduser()
    fits = "://" not in os.fspath(out) and target.suffix.lower() in suffixes and not os.path.isdir(target)  # noqa: PTH112
    require(fits, "out", os.fspath(out), f"give a local file whose name ends in {suffixes[0]}")
    return target


def write_whole(target: Path, content: bytes) -> None:
    """A reader sees the old file or the new one, never a part."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as folder:
            (partial := Path(folder, ".partial")).write_bytes(content)
            partial.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror or error}. Give another --out.") from error
