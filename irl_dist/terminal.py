"""Standard output and error, filtered once, so that no street name, id or file name can command the terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import IO, Any, cast

from irl_dist.errors import printable


class _Filtered:
    def __init__(self, stream: IO[str]) -> None:
        self.unfiltered = stream

    def write(self, text: str) -> int:
        self.unfiltered.write(printable(text))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.unfiltered, name)


@contextmanager
def filtered_streams() -> Iterator[None]:
    """Within this, all that is printed or logged to the standard streams is made `printable`."""
    with redirect_stdout(cast(IO[str], _Filtered(sys.stdout))), redirect_stderr(cast(IO[str], _Filtered(sys.stderr))):
        yield


def unfiltered(stream: IO[str]) -> IO[str]:
    """The stream for tables and progress bars, which draw with escape codes. They must filter their own text."""
    return stream.unfiltered if isinstance(stream, _Filtered) else stream
