"""This process as the driver of a Ray cluster that is already up."""

import logging
import os
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import Any

import ray
from ray.exceptions import AuthenticationError
from ray.job_config import JobConfig

from irl_dist.distributed.private import ONE_THREAD
from irl_dist.distributed.signals import uninterrupted
from irl_dist.errors import InputError, IrlDistError

# How long Ctrl-C waits for `ray.init`, which takes a second or two unless the cluster does not answer.
JOINING_S = 15


@contextmanager
def joined_cluster(address: str, in_job: bool) -> Iterator[None]:
    """Join a user's cluster. `in_job` says that this process is the entry point of one of its jobs."""
    # A job's own variables win, and Ray refuses to merge a name that is given twice.
    threads = {name: value for name, value in ONE_THREAD.items() if not (in_job and name in os.environ)}
    with ExitStack() as stack:
        try:
            stack.enter_context(_joined(address, runtime_env={"env_vars": threads}))
        except (ConnectionError, RuntimeError, AuthenticationError) as error:
            raise InputError(f"Cannot join the Ray cluster at {address}: {_reason_and_remedy(error)}") from error
        yield


@contextmanager
def joined_private_cluster(address: str) -> Iterator[None]:
    # If it was imported before the run, Ray turns a plain 127.0.0.1 into the machine's outward address.
    loopback = address.replace("127.0.0.1", "[::ffff:127.0.0.1]")
    with ExitStack() as stack:
        try:
            stack.enter_context(_joined(loopback, log_to_driver=False, job_config=_NoRuntimeEnvironment()))
        except (ConnectionError, AuthenticationError) as error:
            raise IrlDistError(
                "Cannot join the Ray that was started for this run. Ray keeps the first token that a process uses, "
                "or the lack of one: if this process has used another cluster, run in a new process."
            ) from error
        yield


class _NoRuntimeEnvironment(JobConfig):  # type: ignore[misc]
    """A user's hook, or Ray's own for `uv run`, would have the workers download and build one."""

    def set_runtime_env(self, runtime_env: object, validate: bool = False) -> None:
        super().set_runtime_env(None)


def _reason_and_remedy(error: Exception) -> str:
    for words in (str(error), str(error.__cause__), str(error.__context__)):
        if words.startswith("Version mismatch"):
            return f"{' '.join(words.split())}. Run with the cluster's releases of Python and Ray."
    first_line = str(error).partition("\n")[0]
    return f"{first_line} Run on one of its nodes with its token in RAY_AUTH_TOKEN, or use `ray job submit`."


@contextmanager
def _joined(address: str, **options: Any) -> Iterator[None]:
    """`ray.init` runs in a thread: there no signal leaves it half done, and it does not take over SIGTERM."""
    joining: Future[object] = Future()

    def join() -> None:
        try:
            joining.set_result(ray.init(address, logging_level=logging.ERROR, **options))
        except BaseException as error:
            joining.set_exception(error)

    with redirect_stdout(sys.stderr):  # Ray would report a lost worker on standard output, amid the results.
        try:
            threading.Thread(target=join, daemon=True).start()
            joining.result()
            yield
        finally:
            with uninterrupted():
                if wait([joining], JOINING_S).done:
                    ray.shutdown()
