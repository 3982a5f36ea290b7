"""Shows each step on standard error, and keeps its time."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from irl_dist.terminal import unfiltered

log = logging.getLogger(__name__)


class Steps:
    def __init__(self, quiet: bool = False) -> None:
        self._level = logging.DEBUG if quiet else logging.INFO
        self.seconds: dict[str, float] = {}

    @contextmanager
    def __call__(self, name: str, total: int | None = None) -> Iterator[Callable[[], None]]:
        """Gives a function that marks one of `total` items done. A terminal gets a bar, and a log gets lines."""
        began = time.monotonic()
        if sys.stderr.isatty() and log.isEnabledFor(self._level):
            from rich.console import Console
            from rich.progress import Progress

            with Progress(
                console=Console(file=unfiltered(sys.stderr)), transient=True, redirect_stdout=False
            ) as progress:
                bar = progress.add_task(name, total=total)
                yield lambda: progress.advance(bar)
        else:
            log.log(self._level, "%s ...", name)
            yield lambda: None
        self.seconds[name] = round(time.monotonic() - began, 3)
        log.log(self._level, "%s took %.1f s.", name, self.seconds[name])
