"""The connection to Ray: to the caller's own, to a cluster, or to a private one on this machine's cores."""

import os
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from irl_dist.cores import usable_cores
from irl_dist.distributed.private import UNWATCHED, authentication, client_environment, private_cluster
from irl_dist.distributed.signals import exit_on_sigterm, uninterrupted
from irl_dist.errors import InputError

if TYPE_CHECKING:
    from irl_dist.distributed.pool import Pool

Connect = Callable[[], AbstractContextManager["Pool"]]

# Ray sets this for the entry point of a job, beside RAY_ADDRESS.
JOB_VARIABLE = "RAY_JOB_CONFIG_JSON_ENV_VAR"
# Ample for a connection within a cluster. Ray itself tries a dead address for many minutes.
REACH_TIMEOUT_S = 10
FIRST_RAY_WITH_TOKENS_BY_DEFAULT = (2, 61)

_SET_BY_RAY = ("RAY_", "PYTHONBREAKPOINT")
# Ray reads some of these on import, so they hold from before the work that overlaps its start.
_DRIVER = {
    "RAY_ENABLE_AUTO_CONNECT": "0",  # Else a call without a connection starts a cluster that is not private.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # Else `uv run` uploads the folder and builds it again.
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",  # Else older releases print a tip about GPUs.
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",  # Else SIGTERM prints a C++ stack trace.
    "RAY_DISABLE_CUSTOM_ARROW_DATA_SERIALIZATION": "1",  # It makes every process import pandas.
}


@contextmanager
def launch(address: str | None = None, workers: int | None = None) -> Iterator[Connect]:
    """Begin to reach Ray, and give a function that joins it and opens a pool of at most `workers` actors.

    In order of choice: a Ray that this process has initialised, which stays up; `address`; the cluster that
    this Ray job runs in; a private cluster, which starts meanwhile and ends with the block. Other local clusters
    are ignored.
    """
    if address is None and JOB_VARIABLE in os.environ:
        address = os.environ["RAY_ADDRESS"]
    with ExitStack() as stack:
        is_up = "ray" in sys.modules and sys.modules["ray"].is_initialized()
        if not is_up:
            stack.enter_context(exit_on_sigterm())
        if not (is_up or address):
            _check_can_send_token()
            os.environ.update(authentication())  # For good: Ray remembers them, and nodes that start later must agree.
            stack.enter_context(_environment(client := client_environment() | UNWATCHED))
            wait_until_up = stack.enter_context(private_cluster([workers or usable_cores()], client))
        if not is_up:
            stack.enter_context(_environment(_DRIVER))

        @contextmanager
        def connect() -> Iterator["Pool"]:
            with uninterrupted():
                import ray

                from irl_dist.distributed.driver import joined_cluster, joined_private_cluster
                from irl_dist.distributed.pool import Pool

            if address and not ray.is_initialized():
                _check_reachable(address)
                stack.enter_context(joined_cluster(address, in_job=JOB_VARIABLE in os.environ))
            elif not ray.is_initialized():
                stack.enter_context(joined_private_cluster(wait_until_up().address))
            with closing(Pool(workers)) as pool:
                yield pool

        yield connect


def _check_can_send_token() -> None:
    """An older Ray settles on import whether it sends a token, and by default it sends none."""
    if "ray" not in sys.modules or os.environ.get("RAY_AUTH_MODE") == "token":
        return
    release = sys.modules["ray"].__version__
    if tuple(map(int, release.split(".")[:2])) < FIRST_RAY_WITH_TOKENS_BY_DEFAULT:
        raise InputError(
            f"Ray {release} was imported without token authentication, which a local run needs to keep out the "
            "machine's other users. Set RAY_AUTH_MODE=token before importing Ray, or call ray.init() first to run on "
            "your own cluster."
        )


def _check_reachable(address: str) -> None:
    if address == "auto":
        return
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if parts.scheme or not parts.hostname or not parts.port:
            raise ValueError("it is not HOST:PORT")
        socket.create_connection((parts.hostname, parts.port), REACH_TIMEOUT_S).close()
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach --address {address}: {error}. Give the head node's HOST:PORT, which `ray start` "
            "prints. A dashboard's URL is for `ray job submit`."
        ) from error


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    """Set these variables. Afterwards undo that, and whatever Ray set among its own."""
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in [name for name in os.environ if name in variables or name.startswith(_SET_BY_RAY)]:
            if name in before:
                os.environ[name] = before[name]
            else:
                del os.environ[name]
