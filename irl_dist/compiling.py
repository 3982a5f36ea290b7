"""Makes Numba compile each kernel once for an installation, even a read-only one, and not once a worker."""

import functools
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any


def find_kernel_cache() -> None:
    """Numba caches beside the code, else in the user's home, else fails. Call this before it is imported."""
    home_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 (may be none)
    if "NUMBA_CACHE_DIR" in os.environ or os.access(Path(__file__).parent, os.W_OK):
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


@functools.cache
def compile_in_turn() -> None:
    """From now on, a process that needs a kernel which another is compiling waits, and then loads it."""
    import fcntl
    from unittest.mock import patch

    from numba.core.compiler_lock import global_compiler_lock
    from numba.core.dispatcher import Dispatcher

    load_or_compile = Dispatcher.compile

    def in_turn(kernel: Any, signature: Any) -> Any:
        if not (kernel.__module__.startswith("irl_dist.") and (cache := kernel.stats.cache_path)):
            return load_or_compile(kernel, signature)
        load = kernel._cache.load_overload

        def load_or_take_turn(*arguments: Any) -> Any:
            """Any number may load at once. One that finds nothing keeps the others out until it has compiled."""
            for mode in (fcntl.LOCK_SH, fcntl.LOCK_EX):
                with suppress(OSError):  # Without locks, each process compiles for itself.
                    fcntl.lockf(lock, fcntl.LOCK_UN)
                    fcntl.lockf(lock, mode)
                if loaded := load(*arguments):
                    break
            return loaded

        # Locks are taken from caller to callee, by one thread at a time, so they cannot deadlock.
        with (
            global_compiler_lock,
            Path(cache, f"{kernel.__name__}.lock").open("w+") as lock,
            patch.object(kernel._cache, "load_overload", load_or_take_turn),
        ):
            return load_or_compile(kernel, signature)

    Dispatcher.compile = in_turn  # type: ignore[method-assign, assignment]
