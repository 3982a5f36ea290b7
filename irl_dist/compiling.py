"""Numba kernels, with a cache that works in a read-only installation and never holds an older release's code."""

import functools
import hashlib
import os
import re
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(r"^from irl_dist([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_IMPORTED_AT = time.time()
_DIGEST_CHARACTERS = 12  # 48 bits, too many for two versions of a file to meet by chance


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

    from irl_dist.kernel_cache import guard

    file = Path(function.__code__.co_filename)
    if not (digest := _digest_of_sources(file)):
        return njit(nogil=True, **options)(function)
    function.__qualname__ += f"_{digest}"
    return guard(njit(cache=True, nogil=True, **options)(function), file.stem, digest)


@functools.cache
def _digest_of_sources(file: Path) -> str | None:
    """Of Numba's release, a file, and all that it imports from this package, however indirectly.

    None if one has changed while this process ran, as in an upgrade: the code in memory may then be of neither version.
    """
    import numba

    seen, waiting = set(), {file}
    while waiting:
        seen.add(one := waiting.pop())
        waiting |= _imported_files(one) - seen
    sources = sorted(one.read_bytes() for one in seen)
    if any(one.stat().st_ctime > _IMPORTED_AT for one in seen):
        return None
    return hashlib.sha256(b"".join([numba.__version__.encode(), *sources])).hexdigest()[:_DIGEST_CHARACTERS]


@functools.cache
def _imported_files(file: Path) -> set[Path]:
    files: set[Path] = set()
    for module, names in _IMPORT.findall(file.read_text(encoding="utf-8")):
        path = _PACKAGE.joinpath(*module.split("."))
        for name in re.findall(r"\w+", names):
            exact = [one for one in (path.with_suffix(".py"), path / f"{name}.py") if one.is_file()]
            files.update(exact or path.rglob("*.py"))  # A package may hand on a name from any of its files.
    return files
