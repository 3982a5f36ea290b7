"""The pool of actors that own the regions. It is started afresh when one of them is lost."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
import ray
from ray.exceptions import ActorUnschedulableError, ObjectLostError, RayActorError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from irl_dist.arrays import Floats
from irl_dist.compiling import compile_in_turn
from irl_dist.distributed.tasks import RETRIES, own_errors
from irl_dist.errors import IrlDistError

log = logging.getLogger(__name__)

Result = TypeVar("Result")


# An actor reserves no CPU: after a node is lost, a pool that did could wait for ever to be placed.
@ray.remote(num_cpus=0)
class _Actor:
    def __init__(self) -> None:
        compile_in_turn()
        self._held: Any = None

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return function(*arguments)

    def hold(self, function: Callable[..., Any], *arguments: Any) -> None:
        self._held = None  # Frees the last before the next is built.
        self._held = function(*arguments)

    def ask(self, method: str, *arguments: Any) -> Any:
        return getattr(self._held, method)(*arguments)

    def node(self) -> str:
        return ray.get_runtime_context().get_node_id()


class Pool:
    """Every step is a function of its arguments alone, so a step that lost an actor is simply run again."""

    def __init__(self, cpus: int) -> None:
        self._cpus = cpus
        self.actors: list[Any] = []
        self.nodes: set[str] = set()

    @staticmethod
    def share(value: Result) -> Result:
        """Put a large argument into the object store once. The result may only be passed to an actor."""
        return ray.put(value)

    def run(self, step: Callable[[], Result]) -> Result:
        for _ in range(1 + RETRIES):
            try:
                with own_errors():
                    self.start()
                    self.nodes |= set(ray.get([actor.node.remote() for actor in self.actors]))
                    return step()
            except (RayActorError, ActorUnschedulableError, ObjectLostError) as error:
                log.warning("A region actor was lost (%s). Running the step again.", type(error).__name__)
                self.stop()
        raise IrlDistError("Region actors keep being lost in one step. Check the nodes' memory.")

    def map(self, function: Callable[..., Result], calls: Sequence[tuple[Any, ...]]) -> list[Result]:
        """Each call goes to the next actor that is free."""

        def step() -> list[Result]:
            results, free = [], list(reversed(self.actors))
            busy: dict[Any, Any] = {}
            for arguments in calls:
                if not free:
                    (done,), _ = ray.wait(list(busy))
                    free.append(busy.pop(done))
                actor = free.pop()
                results.append(actor.call.remote(function, *arguments))
                busy[results[-1]] = actor
            return ray.get(results)

        return self.run(step)

    def deal(self, loads: Floats) -> list[list[int]]:
        """Each actor's regions: the heaviest first, each to whoever has the least."""
        self.run(lambda: None)
        hands: list[list[int]] = [[] for _ in self.actors]
        totals = np.zeros(len(hands))
        for region in np.argsort(-loads, kind="stable").tolist():
            hands[totals.argmin()].append(region)
            totals[totals.argmin()] += loads[region] + 1e-9
        return [hand for hand in hands if hand]

    def stop(self) -> None:
        for actor in self.actors:
            ray.kill(actor)
        self.actors = []

    def start(self) -> None:
        """Returns at once. A new actor spends a second or two on imports."""
        if not self.actors:
            # Ray puts an actor that reserves nothing on a random node, unless the affinity is hard.
            placings = [NodeAffinitySchedulingStrategy(node, soft=False) for node in _seats()[: self._cpus]]
            self.actors = [
                _Actor.options(scheduling_strategy=placing).remote()  # type: ignore[attr-defined]
                for placing in placings or ["DEFAULT"]
            ]


def _seats() -> list[str]:
    """A node's id for each of its CPUs: the first of every node, then the second."""
    cpus = {node["NodeID"]: int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"]}
    return [node for _, node in sorted((seat, node) for node in cpus for seat in range(cpus[node]))]


@contextmanager
def region_pool(cpus: int) -> Iterator[Pool]:
    pool = Pool(cpus)
    try:
        pool.start()
        yield pool
    finally:
        pool.stop()
