"""Ending in order when told to."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager


def exit_on_sigterm() -> AbstractContextManager[None]:
    """Let SIGTERM unwind the stack, as Ctrl-C does. Afterwards the caller's handler is back."""
    return _handled(signal.SIGTERM, lambda number: sys.exit(128 + number))


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Ctrl-C and SIGTERM take effect once the block has ended. Native code that is left half done may crash."""
    received: list[int] = []
    try:
        with _handled(signal.SIGINT, received.append), _handled(signal.SIGTERM, received.append):
            yield
    finally:
        if received:
            signal.raise_signal(received[0])


@contextmanager
def _handled(number: int, handle: Callable[[int], object]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():  # No other may set handlers, or is interrupted.
        yield
        return
    before = signal.signal(number, lambda *_: handle(number))
    try:
        yield
    finally:
        signal.signal(number, before or signal.SIG_DFL)
