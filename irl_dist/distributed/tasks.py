"""Runs Ray tasks a few at a time, and brings their errors back as they were raised."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from irl_dist.compiling import compile_in_turn
from irl_dist.errors import IrlDistError

RETRIES = 5  # after a worker or node is lost; a task that raises is not run again

Work = Callable[..., Iterator[Any]]  # Each result that it yields stays in the object store on its own.


@ray.remote(num_cpus=1, scheduling_strategy="SPREAD")
def _task(work: Work, *arguments: Any) -> Iterator[Any]:
    compile_in_turn()
    yield from work(*arguments)


@contextmanager
def own_errors() -> Iterator[None]:
    try:
        yield
    except RayTaskError as error:
        if isinstance(error.cause, IrlDistError):
            raise error.cause from None
        raise


def fetch(reference: Any) -> Any:
    try:
        with own_errors():
            return ray.get(reference)
    except RayError as error:
        cause = error.cause if isinstance(error, RayTaskError) else error
        if not isinstance(cause, RayError):
            raise
        raise IrlDistError(
            f"Ray gave up on a task ({type(cause).__name__}). Check the nodes' memory and free disk space, "
            "or give fewer --workers."
        ) from error


def run_tasks(work: Work, calls: list[tuple[Any, ...]], cpus: int, advance: Callable[[], None]) -> list[list[Any]]:
    """The references that each call yielded. `calls` is emptied as it goes, which frees their arguments."""
    results: list[list[Any]] = [[] for _ in calls]
    running: dict[Any, tuple[int, Any]] = {}
    try:
        while calls or running:
            while calls and len(running) < cpus:
                generator = _task.options(max_retries=RETRIES).remote(work, *calls.pop(0))
                running[generator.completed()] = len(results) - len(calls) - 1, generator
            (done,), _ = ray.wait(list(running))
            number, generator = running.pop(done)
            fetch(done)
            results[number] = list(generator)
            advance()
    finally:
        # A task that ran on would write into a draft that is being cleared away.
        for _, generator in running.values():
            ray.cancel(generator, force=True)
        if running:
            ray.wait(list(running), num_returns=len(running), timeout=10)
    return results
