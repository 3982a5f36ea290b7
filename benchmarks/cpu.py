"""Times a call in CPU seconds."""

import time
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


def best_time(call: Callable[[], Result], budget_s: float = 3.0, repeats: int = 7) -> tuple[float, Result]:
    """The least time of several calls, made until the budget is spent, and the last result."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget_s:
        started = time.process_time()
        result = call()
        times.append(time.process_time() - started)
    return min(times), result
