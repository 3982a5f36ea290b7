"""A loaded model: the public way to advise vacant cabs, and to keep up with a store."""

import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from irl_dist.advice.advisor import Advisor, Question, route_seed
from irl_dist.advice.moments import Moment, clock_s
from irl_dist.advice.record import Record
from irl_dist.arrays import Floats
from irl_dist.columns import to_arrow, to_lists
from irl_dist.errors import InputError
from irl_dist.roads.roadmap import as_positions
from irl_dist.store.edition import Edition
from irl_dist.store.store import Store, Version


class BatchAdvice(NamedTuple):
    """One entry per position. One that is far from any road has an empty route and NaN for the rest."""

    routes: pa.Array  # lists of edge ids
    expected_minutes: Floats
    pickup_chance: Floats  # along the route
    version: str


class Model:
    """Holds one version in memory, so that it answers whatever happens to the store. `load_model` makes one."""

    def __init__(
        self, store: Store, version: str | None = None, strategies: Sequence[str | None] | None = None
    ) -> None:
        self._store, self._pinned, self._wanted = store, version, strategies
        self.advisor = self._load(store.version(version)) if version else store.load_current(self._load)

    @property
    def version(self) -> str:
        """The id of the version that answers."""
        return self.advisor.edition.version.id

    @property
    def details(self) -> dict[str, Any]:
        """The manifest's account of the version: its settings, days, regions and trial score."""
        return self.advisor.edition.details

    def refresh(self, prepare: Callable[[Advisor], None] | None = None) -> bool:
        """Take up the store's current version. Calls under way finish on the old one.

        Parameters
        ----------
        prepare : callable, optional
            Is given the new version before it answers any call. If that raises, the old version stays.

        Returns
        -------
        bool
            Whether the version changed. A model that was loaded by a version's id never changes.
        """
        if self._pinned or self._store.current_id() == self.version:
            return False
        advisor = self._store.load_current(self._load)
        if prepare:
            prepare(advisor)
        self.advisor = advisor
        return True

    def advise(
        self,
        lat: float,
        lon: float,
        time: Moment,
        heading: float | None = None,
        *,
        strategy: str | None = None,
        seed: int | None = None,
        vehicle: str | None = None,
    ) -> Record:
        """Say where a vacant cab should drive.

        Parameters
        ----------
        lat, lon : float
            The cab's position, in degrees. Off the map, it is first given the way back.
        time : str, datetime or float
            ISO 8601, which is local unless it has an offset, or Unix seconds. It selects the slot.
        heading : float, optional
            Degrees clockwise from north. It picks the side of the street.
        strategy : str, optional
            By default, the version's first.
        seed, vehicle : optional
            With either, the route is sampled, so that cabs spread out. Else it takes the likeliest turns.

        Returns
        -------
        Record
            What `advise --json` prints: `route`, `steps`, `expected_minutes`, `pickup_chance` and more.

        Raises
        ------
        InputError
            For a position far from the city, a bad time or an unknown strategy.
        """
        advisor = self.advisor
        local_s, position = clock_s(advisor.calendar, time), as_positions([lat], [lon], heading)
        if len(position[0]) != 1:
            raise InputError(f"The heading {heading!r:.40} is not one number. For many cabs, call advise_batch.")
        lat, lon, heading = (float(one[0]) for one in position)
        (answer,) = advisor.advise([Question(lat, lon, heading, local_s, route_seed(seed, vehicle, local_s))], strategy)
        if isinstance(answer, InputError):
            raise answer
        return answer

    def advise_batch(
        self,
        lat: ArrayLike,
        lon: ArrayLike,
        time: Moment | Sequence[Moment],
        heading: ArrayLike | None = None,
        *,
        strategy: str | None = None,
        seed: int | None = None,
        vehicle: Sequence[str] | None = None,
    ) -> BatchAdvice:
        """Give the routes of `advise` for arrays of positions, with no directions or geometry.

        Parameters
        ----------
        lat, lon, heading : array_like, shape (cabs,)
            In degrees. A heading may be NaN.
        time : one time, or a sequence of shape (cabs,)
        strategy, seed : optional
            As for `advise`.
        vehicle : sequence of str, shape (cabs,), optional

        Returns
        -------
        BatchAdvice
        """
        advisor = self.advisor
        lats, lons, headings = as_positions(lat, lon, heading)
        x, y = advisor.map.project(lats, lons)
        first = advisor.locate(x, y, headings)[0]
        times: list[Any] = list(time) if np.iterable(time) and not isinstance(time, str) else [time]
        if len(times) not in (1, len(first)) or (vehicle is not None and len(vehicle) != len(first)):
            raise InputError(f"There are {len(first)} positions. Give as many vehicles, and as many times or one.")
        local_s = np.broadcast_to(np.array([clock_s(advisor.calendar, one) for one in times], np.int64), len(first))
        slots = advisor.calendar.slots(local_s.astype(np.float64))
        if vehicle is not None:
            seeds = np.array([route_seed(seed, *cab) for cab in zip(vehicle, local_s.tolist(), strict=True)])
        else:
            seeds = (seed is not None) * (route_seed(seed, None, 0) + (np.arange(len(first)) << 32))
        at_queue = advisor.queues.decide(advisor.queues.find(x, y), x, y, slots)
        routes = advisor.find_routes(strategy, first, slots, seeds, at_queue)
        found = np.where(first < 0, np.nan, 1.0)
        expected_min = found * advisor.expected_minutes(strategy, first, slots, at_queue)
        ids = to_lists(advisor.map.ids.take(to_arrow(routes.roads)), routes.start)
        return BatchAdvice(ids, expected_min, found * routes.chance, advisor.edition.version.id)

    def _load(self, version: Version) -> Advisor:
        return Advisor(Edition(self._store, version), self._wanted)


def load_model(
    store: str | os.PathLike[str],
    version: str | None = None,
    *,
    strategies: Sequence[str | None] | None = None,
) -> Model:
    """Load a version for advice. This starts no Ray.

    Parameters
    ----------
    store : str or path
        A folder or an s3:// prefix.
    version : str, optional
        A version's id. By default the current one, which `Model.refresh` keeps up with.
    strategies : sequence of str, optional
        Load only these, with None for the default. Any other is read from the store when it is first asked for.

    Returns
    -------
    Model
    """
    return Model(Store(store), version, strategies)
