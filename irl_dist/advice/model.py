"""A loaded model, which advises vacant cabs."""

import hashlib
import os
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from irl_dist.advice.routes import Routes, find_routes
from irl_dist.arrays import Floats, Ints
from irl_dist.columns import to_arrow, to_lists
from irl_dist.errors import InputError
from irl_dist.judging.simulation import World
from irl_dist.roads.roadmap import RoadMap
from irl_dist.store.edition import Edition
from irl_dist.store.store import Store, Version

REDRAW_S = 600  # A cab that asks again gets the same turns for this long, and then fresh ones.

Moment = str | datetime


class Record(dict[str, Any]):
    """A JSON object whose keys are also attributes."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class BatchAdvice(NamedTuple):
    """One entry per position. One that is far from any road has an empty route and NaN for the rest."""

    routes: pa.Array  # lists of edge ids
    expected_minutes: Floats
    pickup_chance: Floats  # along the route
    version: str


class Model:
    """Holds one version in memory, so that it answers whatever happens to the store."""

    def __init__(
        self, store: Store, version: str | None = None, strategies: Sequence[str | None] | None = None
    ) -> None:
        self._store, self._pinned, self._wanted = store, version, strategies
        self._advisor = self._load(store.version(version)) if version else store.load_current(self._load)

    @property
    def version(self) -> str:
        return self._advisor.edition.version.id

    @property
    def details(self) -> dict[str, Any]:
        """The manifest's account of the version: its settings, days, regions and trial score."""
        return self._advisor.edition.details

    def refresh(self) -> bool:
        """Take up the store's current version, and say whether it was another. Calls under way finish on the old."""
        if self._pinned or self._store.current_id() == self.version:
            return False
        self._advisor = self._store.load_current(self._load)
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
        """Where a vacant cab should drive. With a seed or a vehicle id the route is sampled, so cabs spread out."""
        return self._advisor.advise(lat, lon, time, heading, strategy, seed, vehicle)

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
        """`advise` for arrays of positions, at one time or each at its own."""
        return self._advisor.advise_batch(lat, lon, time, heading, strategy, seed, vehicle)

    def _load(self, version: Version) -> "_Advisor":
        return _Advisor(Edition(self._store, version), self._wanted)


def load_model(
    store: str | os.PathLike[str],
    version: str | None = None,
    *,
    strategies: Sequence[str | None] | None = None,
) -> Model:
    """The store's current version, or the one named. Listing `strategies` loads only those at first."""
    return Model(Store(store), version, strategies)


class _Advisor:
    def __init__(self, edition: Edition, strategies: Sequence[str | None] | None) -> None:
        self.edition, self._network, self._forecast = edition, edition.network, edition.forecast
        for name in strategies or edition.strategies:
            edition.strategy(name)
        self._map = RoadMap(self._network, self._forecast.core)

    def advise(
        self,
        lat: float,
        lon: float,
        time: Moment,
        heading: float | None,
        strategy: str | None,
        seed: int | None,
        vehicle: str | None,
    ) -> Record:
        edition, forecast = self.edition, self._forecast
        slot, local_s = edition.calendar.locate(time)
        seeds = np.array([_seed(seed, vehicle, local_s)])
        first = np.array([self._map.place(lat, lon, heading)[0]])
        routes = self._routes(strategy, first, np.array([slot]), seeds)
        roads, own = routes.roads.tolist(), edition.strategy(strategy)
        route = [self._describe(road, slot) for road in roads]
        # Waiting is weighed against driving on from the stand.
        cruising_min = own.expected_min[routes.roads[1:], slot]
        stand = None
        for place in np.flatnonzero(forecast.wait_min[routes.roads[:-1], slot] < cruising_min)[:1].tolist():
            stand = Record(edge_id=route[place].edge_id, name=route[place].name)
            stand["wait_minutes"] = round(float(forecast.wait_min[roads[place], slot]), 2)
            stand["cruising_minutes"] = round(float(cruising_min[place]), 2)
        return Record(
            route=route,
            expected_minutes=round(float(own.expected_min[roads[0], slot]), 2),
            pickup_chance=round(float(routes.chance[0]), 4),
            stand=stand,
            strategy=strategy or edition.strategies[0],
            slot=edition.calendar.names[slot],
            version=edition.version.id,
            last_day=edition.details["last_day"],
        )

    def advise_batch(
        self,
        lat: ArrayLike,
        lon: ArrayLike,
        time: Moment | Sequence[Moment],
        heading: ArrayLike | None,
        strategy: str | None,
        seed: int | None,
        vehicle: Sequence[str] | None,
    ) -> BatchAdvice:
        first = self._map.snap(lat, lon, heading)[0]
        times = [time] if isinstance(time, str | datetime) else list(time)
        if len(times) not in (1, len(first)) or (vehicle is not None and len(vehicle) != len(first)):
            raise InputError(f"There are {len(first)} positions. Give as many vehicles, and as many times or one.")
        local_s = np.broadcast_to(np.fromiter(map(self.edition.calendar.clock_s, times), np.int64), len(first))
        slots = self.edition.calendar.slots(local_s.astype(np.float64))
        if vehicle is not None:
            seeds = np.array([_seed(seed, *cab) for cab in zip(vehicle, local_s.tolist(), strict=True)])
        else:
            seeds = (seed is not None) * (_seed(seed, None, 0) + (np.arange(len(first)) << 32))
        routes = self._routes(strategy, first, slots, seeds)
        found = np.where(first < 0, np.nan, 1.0)
        expected_min = found * self.edition.strategy(strategy).expected_min[first, slots]
        ids = to_lists(self._map.ids.take(to_arrow(routes.roads)), routes.start)
        return BatchAdvice(ids, expected_min, found * routes.chance, self.edition.version.id)

    def _routes(self, strategy: str | None, roads: Ints, slots: Ints, seeds: Ints) -> Routes:
        network, forecast, policy = self._network, self._forecast, self.edition.strategy(strategy).probability
        world = World(
            network.turn_start, network.turn_to, network.length_m, forecast.minutes.T, forecast.chance.T, policy.T
        )
        return find_routes(world, network.head, forecast.core, roads, slots, seeds)

    def _describe(self, road: int, slot: int) -> Record:
        return Record(
            self._map.describe(
                road,
                length_m=round(float(self._network.length_m[road]), 1),
                minutes=round(float(self._forecast.minutes[road, slot]), 2),
                pickup_chance=round(float(self._forecast.chance[road, slot]), 4),
            )
        )


def _seed(seed: int | None, vehicle: str | None, local_s: int) -> int:
    """0, for the likeliest route, if there is neither a seed nor a vehicle."""
    if seed is None and vehicle is None:
        return 0
    text = f"{seed}" if vehicle is None else f"{seed} {vehicle} {local_s // REDRAW_S}"
    return 1 + int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=7).digest())
