"""Lets one process at a time write to Numba's cache, and clears away what older sources left there.

Numba gives a new signature the first number that a kernel's index lacks. Two processes that save different signatures
at once would take the same number, and from then on one signature would load the other's machine code.
"""

import fcntl
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from numba.core import event

LOCK_FILE = "kernels.lock"

_guarded: dict[Any, tuple[str, str]] = {}  # each kernel's module and digest


def guard(kernel: Any, module: str, digest: str) -> Any:
    """Guard the cache of a kernel whose files begin with `module` and hold `digest`. Gives the kernel back."""
    _guarded[kernel] = module, digest
    return kernel


class _Saving(threading.local):
    """Numba saves a kernel after its compile event ends, and before it lets go of its compiler's reentrant lock."""

    def __init__(self) -> None:
        self.holds: list[ExitStack] = []  # for each hold on that lock, what ends with it


_saving = _Saving()


class _CompilerLock(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        _saving.holds.append(ExitStack())

    def on_end(self, _: object) -> None:
        if _saving.holds:  # Else the hold began before this module was imported.
            _saving.holds.pop().close()


class _Compilation(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        pass

    def on_end(self, ended: Any) -> None:
        if (kernel := ended.data["dispatcher"]) not in _guarded:
            return
        folder, (module, digest) = Path(kernel.stats.cache_path), _guarded[kernel]
        with suppress(OSError):  # Some network file systems have no locks.
            fcntl.flock(_saving.holds[-1].enter_context((folder / LOCK_FILE).open("a")), fcntl.LOCK_EX)
            for file in folder.glob(f"{module}.*.nb[ci]"):
                if digest not in file.name:
                    file.unlink()


event.register("numba:compiler_lock", _CompilerLock())
event.register("numba:compile", _Compilation())
