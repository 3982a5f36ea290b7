"""The errors that the product raises on purpose, and the rule that keeps users' text harmless in a terminal."""

# Control characters but the tab and the line feed; those that reorder text; and file names' undecodable bytes.
_UNPRINTABLE = (
    range(0x09),
    range(0x0B, 0x20),
    range(0x7F, 0xA0),
    range(0x202A, 0x202F),
    range(0x2066, 0x206A),
    range(0xD800, 0xE000),
)
_SPELLED = {code: f"\\u{code:04x}" for codes in _UNPRINTABLE for code in codes}


def printable(text: str) -> str:
    """The text with each character that could command a terminal spelled out, as JSON spells it."""
    return text.translate(_SPELLED)


class IrlDistError(Exception):
    """A failure with a known cause. The command line prints its message and no traceback."""

    exit_code = 1

    def __str__(self) -> str:
        return printable(super().__str__())


class InputError(IrlDistError, ValueError):
    """A user's mistake. The message names the file, the value and the remedy."""

    exit_code = 2


class StoreError(IrlDistError):
    """A store is missing, damaged, busy, unwritable or of a newer format."""

    exit_code = 2


class SolverError(IrlDistError):
    """A solver stopped short of its tolerance."""
