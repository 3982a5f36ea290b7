"""Finds the real data, and unpacks its archives into a cache outside the checkout."""

import os
import tarfile
import tempfile
from pathlib import Path

VARIABLE = "IRL_DIST_DATA"
CACHE = Path(tempfile.gettempdir()) / f"irl-dist-data-{os.getuid()}"


def folder() -> Path:
    if not os.environ.get(VARIABLE):
        raise SystemExit(f"Set {VARIABLE} to the folder of real data; see docs/figures.md.")
    return Path(os.environ[VARIABLE]).resolve()


def unpacked(archive: str) -> Path:
    """The folder into which an archive, named relative to the data folder, is unpacked."""
    target = CACHE / archive.partition(".")[0].replace("/", "-")
    if not target.exists():
        CACHE.mkdir(exist_ok=True)
        partial = Path(tempfile.mkdtemp(dir=CACHE))
        with tarfile.open(folder() / archive) as files:
            files.extractall(partial, filter="data")
        partial.rename(target)
    return target


def san_francisco() -> tuple[Path, Path]:
    """San Francisco's folder of logs and its road file."""
    return unpacked("san-francisco/traces.tar.xz") / "traces", folder() / "san-francisco/roads.parquet"


def shanghai() -> Path:
    """Shanghai's folder of logs."""
    return unpacked("shanghai/traces.tar.xz") / "traces"
