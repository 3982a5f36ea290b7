"""Runs Ray tasks a few at a time, and brings their errors back as they were raised."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import ray
from ray.exceptions import RayTaskError

from irl_dist.errors import IrlDistError

RETRIES = 5  # after a worker or node is lost; a task that raises is not run again


def task(generator: Callable[..., Iterator[Any]]) -> Any:
    """A task that yields its results, each of which stays in the object store on its own."""
    return ray.remote(num_cpus=1, max_retries=RETRIES, scheduling_strategy="SPREAD")(generator)


@contextmanager
def own_errors() -> Iterator[None]:
    try:
        yield
    except RayTaskError as error:
        if isinstance(error.cause, IrlDistError):
            raise error.cause from None
        raise


def run_tasks(
    remote: Any, calls: list[tuple[Any, ...]], cpus: int, advance: Callable[[], None]
) -> list[list[Any]]:
    """The references that each call yielded. `calls` is emptied as it goes, which frees their arguments."""
    results: list[list[Any]] = [[] for _ in calls]
    running: dict[Any, tuple[int, Any]] = {}
    try:
        while calls or running:
            while calls and len(running) < cpus:
                generator = remote.remote(*calls.pop(0))
                running[generator.completed()] = len(results) - len(calls) - 1, generator
            (done,), _ = ray.wait(list(running))
            number, generator = running.pop(done)
            with own_errors():
                ray.get(done)
            results[number] = list(generator)
            advance()
    finally:
        # A task that ran on would write into a draft that is being cleared away.
        for _, generator in running.values():
            ray.cancel(generator, force=True)
        if running:
            ray.wait(list(running), num_returns=len(running), timeout=10)
    return results
