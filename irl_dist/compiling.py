"""Numba kernels, with a cache that works in a read-only installation and never holds an older release's code."""

import functools
import hashlib
import os
import re
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(r"^from irl_dist([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def find_kernel_cache() -> None:
    """Numba caches beside the code, else in the user's home, else fails. Call this before it is imported."""
    home_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 (may be none)
    if "NUMBA_CACHE_DIR" in os.environ or os.access(_PACKAGE, os.W_OK):
        return
    with suppress(OSError):
        Path(home_cache).mkdir(parents=Path(home_cache).is_absolute(), exist_ok=True)
    if os.access(home_cache, os.W_OK):
        return
    folder = Path(tempfile.gettempdir(), f"irl-dist-kernels-{os.getuid()}")
    with suppress(FileExistsError):
        folder.mkdir(0o700)
    # A cache holds code, so one that another user could write is not used.
    is_own = folder.lstat().st_uid == os.getuid() and not folder.lstat().st_mode & 0o022
    os.environ["NUMBA_CACHE_DIR"] = str(folder) if is_own else tempfile.mkdtemp(prefix=folder.name)


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Numba's `njit`, cached and without the GIL. Use it bare, or with more of `njit`'s options.

    Numba notices a change only in the kernel's own file, although it compiles in the functions and constants of
    others. It names a cache after the function, so the name gets a digest of every file that the kernel can see.
    """
    if function is None:
        return functools.partial(kernel, **options)
    from numba import njit

    function.__qualname__ += "_" + _digest_of_sources(Path(function.__code__.co_filename))
    return njit(cache=True, nogil=True, **options)(function)


@functools.cache
def _digest_of_sources(file: Path) -> str:
    """Of a file, and of all that it imports from this package, however indirectly."""
    seen, waiting = set(), {file}
    while waiting:
        seen.add(one := waiting.pop())
        waiting |= _imported_files(one) - seen
    return hashlib.sha256(b"".join(sorted(one.read_bytes() for one in seen))).hexdigest()[:12]


@functools.cache
def _imported_files(file: Path) -> set[Path]:
    files: set[Path] = set()
    for module, names in _IMPORT.findall(file.read_text(encoding="utf-8")):
        path = _PACKAGE.joinpath(*module.split("."))
        for name in re.findall(r"\w+", names):
            exact = [one for one in (path.with_suffix(".py"), path / f"{name}.py") if one.is_file()]
            files.update(exact or path.rglob("*.py"))  # A package may hand on a name from any of its files.
    return files
