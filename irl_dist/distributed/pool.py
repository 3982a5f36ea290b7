"""The actors that do a run's work, one for each CPU. They are started afresh when one of them is lost."""

import logging
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import ray
from ray.exceptions import RayError, RayTaskError

from irl_dist.distributed.nodes import check_loaded, check_release, cluster_cpus, require_connection
from irl_dist.errors import IrlDistError

log = logging.getLogger(__name__)

RETRIES = 5  # of one step, after an actor or node is lost; a call that raises is not run again
# Once one actor is up, the others get this long. On a busy cluster they join at a later step, or never.
GATHERING_S = 5
STOPPING_S = 10  # for the calls of killed actors to end; they take moments unless a node hangs
REMINDER_S = 60  # between reminders that a run is waiting: seldom enough for a nightly log

Key = TypeVar("Key")
Result = TypeVar("Result")


@ray.remote(num_cpus=1, scheduling_strategy="SPREAD")
class RegionActor:
    """Owns some regions from fitting to publishing. Before and between, it takes any other call of the run."""

    def __init__(self) -> None:
        self._hand: Any = None

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return function(*arguments)

    def take(self, load: Callable[..., list[Any]], regions: list[Any], *arguments: Any) -> None:
        from irl_dist.roads.partition import Hand

        self._hand = Hand(regions, load(regions, *arguments))

    def begin(self, step: Callable[..., Any], *arguments: Any) -> Any:
        return self._hand.begin(step, *arguments)

    def resume(self, sums: Any) -> Any:
        return self._hand.resume(sums)

    def release(self) -> None:
        self._hand = None

    def introduce(self) -> tuple[str, str | None]:
        """Its node and that node's release. Ray sends this class by value, so this runs where irl-dist is missing."""
        node = ray.get_runtime_context().get_node_id()
        try:
            import irl_dist
        except ImportError:
            return node, None
        return node, getattr(irl_dist, "__version__", "0.2.0 or earlier")


class Pool:
    """Every step is a function of its arguments alone, so a step that lost an actor is simply run again.

    Parameters
    ----------
    workers
        The actors to ask for; by default one for each CPU of the cluster. Those beyond its CPUs stay pending,
        which is what makes an autoscaling cluster grow, and they join at the first step after they are up.
    """

    def __init__(self, workers: int | None = None) -> None:
        self._workers = workers or cluster_cpus()
        self.cpus = min(self._workers, cluster_cpus())  # as of the latest step
        self.actors: dict[Any, str] = {}  # those that are up, with their nodes
        self.starts = 0  # What actors put into the object store is gone once this rises.
        self._starting: dict[Any, Any] = {}  # by the call that tells when each is up
        self._busy: dict[Any, Any] = {}  # by the call that each is running
        self._nodes_used: set[str] = set()

    @staticmethod
    def share(value: Result) -> Result:
        """Put a large argument into the object store once. The result may only be passed to an actor."""
        require_connection()
        return ray.put(value)

    def run(self, step: Callable[[], Result]) -> Result:
        """An error of the work itself comes back as it was raised."""
        for _ in range(1 + RETRIES):
            try:
                self._gather()
                return step()
            except RayError as error:
                cause = error.cause if isinstance(error, RayTaskError) else error
                if isinstance(cause, IrlDistError):
                    raise cause from None
                if not isinstance(cause, RayError):
                    raise
                check_loaded(cause)
                log.warning("An actor or its data was lost (%s). Running the step again.", type(cause).__name__)
                self.close()
        raise IrlDistError(
            "Actors keep being lost in one step. Check the nodes' memory and free disk space, or give fewer --workers."
        )

    def each(self, function: Callable[..., Result], calls: dict[Key, tuple[Any, ...]]) -> Iterator[tuple[Key, Result]]:
        """Within a step, the results as they come. `calls` is emptied as it goes, which frees their arguments."""
        free = list(reversed(self.actors))
        keys: dict[Any, Key] = {}
        while calls or keys:
            while calls and free:
                key, actor = next(iter(calls)), free.pop()
                running = actor.call.remote(function, *calls.pop(key))
                keys[running], self._busy[running] = key, actor
                self._nodes_used.add(self.actors[actor])
            (done,), _ = ray.wait(list(keys))
            free.append(self._busy.pop(done))
            yield keys.pop(done), ray.get(done)

    def map(self, function: Callable[..., Result], calls: Sequence[tuple[Any, ...]]) -> list[Result]:
        """A step of its own. Each call goes to the next actor that is free."""
        results = self.run(lambda: dict(self.each(function, dict(enumerate(calls)))))
        return [results[number] for number in range(len(calls))]

    def engage(self, count: int) -> list[Any]:
        """Within a step, some actors for the caller to direct."""
        actors = list(self.actors)[:count]
        self._nodes_used |= {self.actors[actor] for actor in actors}
        return actors

    def take_nodes(self) -> list[str]:
        """The nodes that have done work since this was last asked."""
        nodes, self._nodes_used = sorted(self._nodes_used), set()
        return nodes

    def close(self) -> None:
        for actor in [*self.actors, *self._starting.values()]:
            ray.kill(actor)
        # A call that ran on would write into a draft that is being cleared away.
        if self._busy:
            ray.wait(list(self._busy), num_returns=len(self._busy), timeout=STOPPING_S)
        self.actors, self._starting, self._busy = {}, {}, {}

    def _gather(self) -> None:
        self.cpus = min(self._workers, cluster_cpus())
        if not (self.actors or self._starting):
            actors = [RegionActor.remote() for _ in range(self._workers)]  # type: ignore[attr-defined]
            self._starting = {actor.introduce.remote(): actor for actor in actors}
            self.starts += 1
        if not (calls := list(self._starting)):
            return
        while not (self.actors or ray.wait(calls, timeout=REMINDER_S)[0]):
            log.warning("Waiting for a free CPU on the cluster.")
        if not self.actors:
            ray.wait(calls, num_returns=self.cpus, timeout=GATHERING_S)
        for done in ray.wait(calls, num_returns=len(calls), timeout=0)[0]:
            node, release = ray.get(done)
            check_release(node, release)
            self.actors[self._starting.pop(done)] = node
