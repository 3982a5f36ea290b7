"""The connection to Ray: to the caller's own, to a cluster, or to a private one on this machine's cores."""

import logging
import os
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from typing import TYPE_CHECKING, Any
from unittest.mock import patch
from urllib.parse import urlsplit

from irl_dist.cores import usable_cores
from irl_dist.distributed.private import ONE_THREAD, UNWATCHED, client_environment, private_cluster
from irl_dist.distributed.signals import exit_on_sigterm
from irl_dist.errors import InputError

if TYPE_CHECKING:
    from irl_dist.distributed.pool import Pool

Connect = Callable[[], AbstractContextManager["Pool"]]

# Ray sets this for the entry point of a job, beside RAY_ADDRESS.
JOB_VARIABLE = "RAY_JOB_CONFIG_JSON_ENV_VAR"
# Ray itself tries a dead address for many minutes.
REACH_TIMEOUT_S = 10

_SET_BY_RAY = ("RAY_", "PYTHONBREAKPOINT")
_DRIVER = {
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",  # Else SIGTERM prints a C++ stack trace.
    "RAY_DISABLE_CUSTOM_ARROW_DATA_SERIALIZATION": "1",  # It makes every process import pandas.
}
# A private cluster passes on no logs, and builds no runtime environment that a user's hook might ask for.
_PLAIN = {"log_to_driver": False, "_skip_env_hook": True}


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
            stack.enter_context(_environment(client := client_environment() | UNWATCHED))
            wait_until_up = stack.enter_context(private_cluster([workers or usable_cores()], client))

        @contextmanager
        def connect() -> Iterator["Pool"]:
            import ray

            from irl_dist.distributed.pool import Pool

            if not ray.is_initialized():
                stack.enter_context(_attached(address) if address else _driver(wait_until_up().address, **_PLAIN))
            with closing(Pool(workers)) as pool:
                yield pool

        yield connect


@contextmanager
def _attached(address: str) -> Iterator[None]:
    _check_reachable(address)
    # A job's own variables win, and Ray refuses to merge a name that is given twice.
    in_job = JOB_VARIABLE in os.environ
    threads = {name: value for name, value in ONE_THREAD.items() if not (in_job and name in os.environ)}
    import ray

    with ExitStack() as stack:
        try:
            stack.enter_context(_driver(address, runtime_env={"env_vars": threads}))
        except (ConnectionError, ray.exceptions.AuthenticationError) as error:
            raise InputError(
                f"Cannot join the Ray cluster at {address}: {str(error).splitlines()[0]} Run on one of its "
                "nodes with its token in RAY_AUTH_TOKEN, or use `ray job submit`."
            ) from error
        yield


@contextmanager
def _driver(address: str, **options: Any) -> Iterator[None]:
    import ray

    # Ray reads these variables on import, which may have come before they were set.
    constants: dict[str, Any] = {
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": False,  # Else `uv run` uploads the folder and builds it again.
        "ENABLE_RAY_CLUSTER": os.environ.get("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER") != "0",
    }
    print_logs = ray._private.worker.print_worker_logs

    def to_stderr(lines: object, _: object, *more: object) -> None:
        """Ray would report a lost worker on standard output, amid the results."""
        print_logs(lines, sys.stderr, *more)

    with (
        _environment(_DRIVER),
        patch.multiple(ray._private.ray_constants, **constants),
        patch.object(ray._private.worker, "print_worker_logs", to_stderr),
    ):
        # Ray keeps the first token and mode that it sees, unless told to read them again.
        ray._raylet.Config.initialize("")
        ray._raylet.AuthenticationTokenLoader.instance().reset_cache()
        try:
            sigterm_handler = signal.getsignal(signal.SIGTERM)
            ray.init(address, logging_level=logging.ERROR, **options)
            if signal.getsignal(signal.SIGTERM) is not sigterm_handler:
                signal.signal(signal.SIGTERM, sigterm_handler)
            yield
        finally:
            ray.shutdown()
            ray._raylet.AuthenticationTokenLoader.instance().reset_cache()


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
