"""One version's contents, read as they are needed."""

from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.errors import InputError
from irl_dist.fleet.calendar import Calendar, Policy
from irl_dist.fleet.week import FineCalendar
from irl_dist.learning.costs import RoadCosts
from irl_dist.roads.network import Network
from irl_dist.settings.training import TrainSettings
from irl_dist.store.store import Store, Version
from irl_dist.store.tables import Arrays, read_arrays

if TYPE_CHECKING:
    from irl_dist.fleet.activity import Activity
    from irl_dist.learning.demonstrators import Demonstrators
    from irl_dist.roads.streets import Streets
    from irl_dist.store.days import Days


class Forecast(NamedTuple):
    """What advice needs of each road. Two-dimensional arrays are [roads, fine slots]."""

    core: Bools  # where advice stays
    minutes: Floats
    chance: Floats
    wait_min: Floats  # at a stand; else NaN


class Findings(NamedTuple):
    """What else was learned about each road."""

    cell: Ints  # the H3 index of its region
    avoided: Bools
    best_visits: Floats  # the mean feature of the best rank's demonstrators,
    worst_visits: Floats  # and of the worst's
    reward: Floats  # [roads, plain slots], as are the counts
    passes: Floats
    pickups: Floats


class Strategy(NamedTuple):
    value: Floats  # [roads, slots]
    expected_min: Floats  # [roads, slots]
    probability: Floats  # [turns, slots]


class LiveDemand(NamedTuple):
    """What a dispatcher needs beside a strategy. Both are [roads, slots]."""

    passengers_per_min: Floats
    worth: Floats  # the planning chance over the true one: what a pickup here is worth to the whole fleet


class Edition:
    def __init__(self, store: Store, version: Version) -> None:
        self.store, self.version, self.details = store, version, version.details
        self.settings = TrainSettings(**version.details["settings"]["training"])
        self.calendar = Calendar.of(version.details["timezone"], self.settings)
        # Forecasts and strategies have a column for each of its slots, which begin with the plain calendar's.
        self.fine_calendar = FineCalendar.over(self.calendar, version.details.get("finer_slots", ()))
        self.strategies: list[str] = version.details["strategies"]  # the default first
        self.dates = [date.fromisoformat(day) for day in version.details["days"]]
        self._strategies: dict[str, Strategy] = {}

    @classmethod
    def open(cls, location: object, version: str | None = None) -> "Edition":
        store = Store(str(location))
        return cls(store, store.version(version))

    def arrays(self, table: str) -> Arrays:
        return read_arrays(self.store, self.version.files[table])

    @cached_property
    def network(self) -> Network:
        return Network.from_table(self.store.read_table(self.version.files["network"]))

    @cached_property
    def forecast(self) -> Forecast:
        return Forecast(**self.arrays("forecast"))

    @cached_property
    def findings(self) -> Findings:
        return Findings(**self.arrays("findings"))

    @cached_property
    def road_costs(self) -> RoadCosts:
        return RoadCosts(**self.arrays("navigation"))

    @cached_property
    def streets(self) -> "Streets":
        from irl_dist.roads.streets import Streets

        return Streets.of(self.network, self.findings.cell, self.findings.avoided)

    @cached_property
    def days(self) -> "Days":
        """The matched days on which it was trained."""
        from irl_dist.store.days import Days, listed_batches

        return Days(self.store, listed_batches(self.version.files))

    @cached_property
    def activity(self) -> "Activity":
        """The runs of those days."""
        return self.days.activity(self.calendar)

    def demonstrators(self, activity: "Activity") -> "Demonstrators":
        """Those of the table "demonstrators", given the activity of the version's days. Their scores may differ."""
        from irl_dist.learning.demonstrators import find_cabs, find_stints

        return find_cabs(activity, np.ones(len(activity.days), bool)) if self.settings.preset else find_stints(activity)

    def strategy(self, name: str | None = None) -> Strategy:
        name = name or self.strategies[0]
        if name not in self.strategies:
            raise InputError(
                f"Version {self.version.id} of {self.store.location} has no strategy {name!r}. "
                f"Choose from {', '.join(self.strategies)}."
            )
        if name not in self._strategies:
            self._strategies[name] = Strategy(**self.arrays(f"{name}-roads"), **self.arrays(f"{name}-turns"))
        return self._strategies[name]

    def policy(self, name: str | None = None) -> Policy:
        return Policy(self.strategy(name).probability, self.fine_calendar)

    def live(self, name: str | None = None) -> LiveDemand | None:
        """None for a strategy that was not planned for an equilibrium."""
        table = f"{name or self.strategies[0]}-demand"
        return LiveDemand(**self.arrays(table)) if table in self.version.files else None
