"""The errors that the product raises on purpose."""


class IrlDistError(Exception):
    """A failure with a known cause. The command line prints its message and no traceback."""

    exit_code = 1


class InputError(IrlDistError, ValueError):
    """A user's mistake. The message names the file, the value and the remedy."""

    exit_code = 2


class StoreError(IrlDistError):
    """A store is missing, damaged, busy, unwritable or of a newer format."""

    exit_code = 2


class SolverError(IrlDistError):
    """A solver stopped short of its tolerance."""
