"""All runs of some days, with depots and breaks set apart and shifts cut."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.fleet.calendar import Calendar
from irl_dist.fleet.depots import find_depots, stops_near
from irl_dist.roads.network import Network
from irl_dist.roads.streets import Streets
from irl_dist.traces.fixes import OCCUPIED, VACANT
from irl_dist.traces.runs import Flaw, Runs

MAX_SEARCH_MIN = 60.0  # A longer search counts as this long, so that a few cannot decide a mean.
# Logs do not show how long passengers stood. Each is taken to wait this long, centred on their real pickup.
PATIENCE_MIN = 10.0
MIN_WAIT_S = 120  # Shorter stops are traffic lights.
BREAK_S = 20 * 60  # A stop this long is a break, unless a passenger boards there.
BOARDS_WITHIN_M = 100.0  # The meter often starts once the cab is rolling.
SHIFT_GAP_S = 90 * 60  # Longer than a meal.
MAX_SHIFT_S = 12 * 3600  # Where logs name no driver, a cab that never rests is taken to change hands this often.
SAME_MOMENT_S = 1.0  # Durations are kept in single precision.


class NamedRuns(NamedTuple):
    """The runs of one day, or of some of its vehicles."""

    day: date
    runs: Runs
    vehicles: list[str]
    drivers: list[str]


@dataclass(frozen=True, eq=False)
class Activity:
    """Arrays have one entry per run. The runs keep the order in which their batches were given."""

    runs: Runs
    vehicles: list[str]
    days: list[date]
    day: Ints  # a position in `days`
    local_s: Floats
    slot: Ints
    calendar: Calendar
    depots: Floats  # [depots, 2]: x and y in metres

    @classmethod
    def of(cls, batches: Sequence[NamedRuns], calendar: Calendar) -> "Activity":
        vehicles, vehicle = _one_numbering([(batch.vehicles, batch.runs.vehicle) for batch in batches])
        _, driver = _one_numbering([(batch.drivers, batch.runs.driver) for batch in batches])
        runs = Runs(*map(np.concatenate, zip(*(batch.runs for batch in batches), strict=True)))
        runs = runs._replace(vehicle=vehicle, driver=driver)
        depots = find_depots(runs)
        vacant = runs.state == VACANT
        runs.flaw[vacant & (runs.flaw == Flaw.NONE) & (runs.stop_s >= BREAK_S) & ~boards_at_stop(runs)] = Flaw.BREAK
        runs.flaw[(runs.state != OCCUPIED) & stops_near(runs, depots)] = Flaw.DEPOT
        days = sorted({batch.day for batch in batches})
        sizes = [len(batch.runs.state) for batch in batches]
        day = np.repeat(np.array([days.index(batch.day) for batch in batches], np.int16), sizes)
        local_s = calendar.local_s(runs.start_s)
        slot = calendar.slots(local_s).astype(np.int16)
        return cls(runs, vehicles, days, day, local_s, slot, calendar, depots)

    @cached_property
    def is_search(self) -> Bools:
        return (self.runs.state == VACANT) & (self.runs.flaw == Flaw.NONE)

    @cached_property
    def is_trip(self) -> Bools:
        return (self.runs.state == OCCUPIED) & (self.runs.flaw == Flaw.NONE)

    @cached_property
    def boards_at_stand(self) -> Bools:
        """Whether each run ended where the cab had stood waiting."""
        return (self.runs.stop_s >= MIN_WAIT_S) & boards_at_stop(self.runs)

    def logged_min(self, searches: Ints, slot: Ints, slots: int | None = None) -> Floats:
        """[slots]: the minutes of the clock that these searches cover. `slot` is each run's."""
        _, first = np.unique(self.local_s[searches] // 3600, return_index=True)
        hours = np.bincount(slot[searches[first]], minlength=slots or len(self.calendar))
        return (60 * hours).astype(np.float32)

    @cached_property
    def minutes(self) -> Floats:
        """Each run's length, capped as a search's is."""
        return np.minimum(self.runs.seconds / 60, MAX_SEARCH_MIN)

    @cached_property
    def order(self) -> Ints:
        """The runs by vehicle, then by time."""
        return np.lexsort((self.runs.start_s, self.runs.vehicle))

    @cached_property
    def shift(self) -> Ints:
        """The shift of each search and occupied run, numbered by vehicle and time; -1 for other runs."""
        runs = self.runs
        works = (self.is_search | (runs.state == OCCUPIED))[self.order]
        depot_visits = np.cumsum(runs.flaw[self.order] == Flaw.DEPOT)[works]
        working = self.order[works]
        start_s = runs.start_s[working]
        begins = np.ones(len(working), bool)
        begins[1:] = start_s[1:] - (start_s + runs.seconds[working])[:-1] >= SHIFT_GAP_S
        for changing in (runs.vehicle[working], runs.driver[working], depot_visits):
            begins[1:] |= np.diff(changing) != 0
        stretch = (start_s - start_s[begins][np.cumsum(begins) - 1]) // MAX_SHIFT_S
        begins[1:] |= np.diff(stretch) != 0
        shift = np.full(len(runs.state), -1, np.int32)
        shift[working] = np.cumsum(begins) - 1
        return shift

    def searches_in_reach(self, streets: Streets, days: Bools) -> Bools:
        """These days' searches, but for those that began in a trap, which are beyond advice."""
        return self.is_search & days[self.day] & streets.leads_to_core[self.runs.first_road]

    def places(self, network: Network) -> tuple[Any, Any]:
        """Where each run began and ended, as x + iy in the network's metres. NaN where that is unknown."""
        runs, order = self.runs, self.order
        x, y = network.project(network.mid_lon, network.mid_lat)
        middle = np.append(x + 1j * y, np.nan).astype(np.complex64)
        begins, ends = middle[runs.first_road], middle[runs.last_road]
        begins = np.where(np.isnan(runs.start_x), begins, runs.start_x + 1j * runs.start_y)
        goes_on = self.runs_into(order[:-1], order[1:])
        ends[order[:-1][goes_on]] = begins[order[1:][goes_on]]
        return begins, ends

    def runs_into(self, earlier: Ints, later: Ints) -> Bools:
        """Whether each later run is the same cab's, and begins as the earlier one ends."""
        runs = self.runs
        joined = np.abs(runs.start_s[later] - runs.start_s[earlier] - runs.seconds[earlier]) < SAME_MOMENT_S
        return joined & (runs.vehicle[earlier] == runs.vehicle[later])

    def searches_by_day(self) -> Ints:
        return np.bincount(self.day[self.is_search], minlength=len(self.days))

    def as_dict(self) -> dict[str, object]:
        flaws = np.bincount(self.runs.flaw[self.runs.state == VACANT], minlength=len(Flaw))
        return {
            "searches": int(self.is_search.sum()),
            "trips": int(self.is_trip.sum()),
            "shifts": int(self.shift.max(initial=-1)) + 1,
            "depots": len(self.depots),
            "not_searches": {
                flaw.name.lower().replace("_", " "): int(flaws[flaw]) for flaw in Flaw if flaw and flaws[flaw]
            },
        }


def boards_at_stop(runs: Runs) -> Bools:
    """Whether each run ended where it made its longest stop."""
    return runs.after_stop_m <= BOARDS_WITHIN_M


def _one_numbering(coded: list[tuple[list[str], Ints]]) -> tuple[list[str], Ints]:
    """All names, sorted, and the joined codes as positions among them. A code of -1 stays."""
    names = sorted({name for own, _ in coded for name in own})
    position = {name: number for number, name in enumerate(names)}
    return names, np.concatenate([np.array([*map(position.get, own), -1], np.int32)[codes] for own, codes in coded])
