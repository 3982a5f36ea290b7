"""Replays some days' real passengers, each taken once, while a share of the cabs follows the advice.

A cab is on duty whenever its real counterpart was searching or carrying a passenger it had found. It
searches by its policy, takes the first waiting passenger who sees it, makes their trip, and searches again.
"""

import heapq
from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.compiling import kernel
from irl_dist.fleet.activity import PATIENCE_MIN, Activity
from irl_dist.planning.simulation import starts_on, uniform
from irl_dist.roads.network import Network
from irl_dist.roads.streets import Streets

QUARTER_MIN = 15.0  # Slots change on a quarter-hour in every time zone.
SAME_MOMENT_S = 1.0


class Passengers(NamedTuple):
    """All clocks here are minutes from the quarter-hour of the first search."""

    trip_min: Floats
    destination: Ints
    road_start: Ints  # [roads + 1]: the passengers in sight of each road, in order of time,
    in_sight: Ints
    leaves_min: Floats  # and when each gives up


class Duties(NamedTuple):
    """One entry for each cab's unbroken chain of real searches and trips within a day."""

    begins_min: Floats
    ends_min: Floats
    road: Ints
    vehicle: Ints  # numbered from 0, as are the days
    day: Ints


class Takings(NamedTuple):
    """[2, days]: the sums of the cabs that keep to the fleet's turns, then of the followers."""

    vacant_min: Floats
    pickups: Floats

    def minutes_per_pickup(self, followers: bool | None = None) -> float:
        """Of the followers, of the others, or by default of the whole fleet. NaN without a pickup."""
        vacant_min, pickups = (part.sum() if followers is None else part[int(followers)].sum() for part in self)
        return float(vacant_min / pickups) if pickups else float("nan")


@dataclass(frozen=True, eq=False)
class Replay:
    passengers: Passengers
    duties: Duties
    minutes: Floats  # [slots, roads]
    slot_of_quarter: Ints
    observed_min: float  # the real searches' mean

    @classmethod
    def of(cls, activity: Activity, streets: Streets, days: Bools, minutes: Floats) -> "Replay":
        """`days` must hold a search. `minutes` [roads, slots] is the time that a vacant pass takes."""
        runs, order = activity.runs, activity.order
        counted = np.zeros(len(order), bool)
        counted[starts_on(activity, streets, days)[1]] = True
        end_s = runs.start_s + runs.seconds

        def runs_into(earlier: Ints, later: Ints) -> Bools:
            joined = np.abs(runs.start_s[later] - end_s[earlier]) < SAME_MOMENT_S
            return joined & (runs.vehicle[earlier] == runs.vehicle[later])

        paired = counted[order[:-1]] & runs_into(order[:-1], order[1:])
        search, trip = order[:-1][paired], order[1:][paired]
        zero_s = runs.start_s[search].min() // (60 * QUARTER_MIN) * 60 * QUARTER_MIN
        pickup_min, trip_min = (end_s[search] - zero_s) / 60, activity.minutes[trip].astype(np.float64)
        drop_off = runs.last_road[trip]
        # A trip that ends off the map or in a trap returns its cab to where that search began.
        drop_off = np.where((drop_off >= 0) & streets.leads_to_core[drop_off], drop_off, runs.first_road[search])
        by_time = np.argsort(pickup_min, kind="stable")
        sight = _sight(streets.network, runs.last_road[search][by_time])
        passengers = Passengers(
            trip_min[by_time],
            drop_off[by_time].astype(np.int64),
            sight.indptr.astype(np.int64),
            sight.indices.astype(np.int64),
            pickup_min[by_time][sight.indices] + PATIENCE_MIN / 2,
        )

        goes_on = runs_into(trip[:-1], search[1:]) & (np.diff(activity.day[search]) == 0)
        first, last = search[np.append(True, ~goes_on)], np.append(~goes_on, True)
        duties = Duties(
            (runs.start_s[first] - zero_s) / 60,
            # A cab finishes the trip that it has begun, which adds about half a trip to its duty.
            (pickup_min + trip_min / 2)[last],
            runs.first_road[first].astype(np.int64),
            np.unique(runs.vehicle[first], return_inverse=True)[1],
            np.unique(activity.day[first], return_inverse=True)[1],
        )
        quarters_s = zero_s + 60 * QUARTER_MIN * np.arange(duties.ends_min.max() // QUARTER_MIN + 1)
        slots = activity.calendar.slots(activity.calendar.local_s(quarters_s))
        observed_min = float(runs.seconds[search].mean(dtype=np.float64) / 60)
        return cls(passengers, duties, np.array(minutes.T, np.float32, order="C"), slots, observed_min)

    def followers(self, adoption: float, seed: int = 0) -> Bools:
        """[duties]: those of a random share of the cabs, at least one. A larger share includes a smaller."""
        cabs = int(self.duties.vehicle.max()) + 1
        place = np.random.default_rng(seed).permutation(cabs)
        return place[self.duties.vehicle] < max(round(adoption * cabs), adoption > 0)

    def run(
        self, streets: Streets, fleet_policy: Floats, advice_policy: Floats, adoption: float, seed: int = 0
    ) -> Takings:
        """Policies are [turns, slots]. Runs with one seed meet the same random numbers.

        To see how the same cabs fare with no advice, give the fleet's policy twice.
        """
        follows = self.followers(adoption, seed)
        return self.takings(self.drive(streets, fleet_policy, advice_policy, follows, seed), follows)

    def drive(self, streets: Streets, fleet_policy: Floats, advice_policy: Floats, follows: Bools, seed: int) -> Floats:
        """[2, duties]: vacant minutes and pickups."""
        # Copies are writable wherever the originals came from, so the kernel compiles once.
        city = _City(
            streets.network.turn_start.copy(),
            streets.network.turn_to.copy(),
            self.minutes.copy(),
            np.array([fleet_policy.T, advice_policy.T], np.float32, order="C"),
            self.slot_of_quarter.astype(np.int64),
        )
        passengers, duties = deepcopy((self.passengers, self.duties))
        return _drive(city, passengers, duties, follows.astype(np.int64), seed)

    def takings(self, driven: Floats, follows: Bools) -> Takings:
        days = int(self.duties.day.max()) + 1
        cell = follows * days + self.duties.day
        return Takings(*np.reshape([np.bincount(cell, part, 2 * days) for part in driven], (2, 2, days)))


def _sight(network: Network, roads: Ints) -> csr_array:
    """[roads, passengers]: a passenger can hail cabs that drive into either junction of their road."""
    junctions = np.column_stack([network.tail[roads], network.head[roads]]).ravel()
    shape = (len(roads), int(max(network.tail.max(), network.head.max())) + 1)
    stands_by = csr_array((np.ones(len(junctions)), junctions, np.arange(0, len(junctions) + 1, 2)), shape)
    sight = csr_array(stands_by.T)[network.head]
    sight.sum_duplicates()
    return sight


class _City(NamedTuple):
    turn_start: Ints
    turn_to: Ints
    minutes: Floats  # [slots, roads]
    policy: Floats  # [2, slots, turns]
    slot_of_quarter: Ints


@kernel(inline="always")
def _waiting(passengers: Passengers, taken: Bools, road: int, enters: float, exits: float) -> int:
    """Of the passengers who see a cab drive this road, the one who has waited longest, or -1."""
    low, high = passengers.road_start[road], passengers.road_start[road + 1]
    end = high
    while low < high:
        middle = (low + high) // 2
        if passengers.leaves_min[middle] < enters:
            low = middle + 1
        else:
            high = middle
    while low < end and passengers.leaves_min[low] - PATIENCE_MIN <= exits:
        if not taken[passengers.in_sight[low]]:
            return passengers.in_sight[low]
        low += 1
    return -1


@kernel
def _drive(city: _City, passengers: Passengers, duties: Duties, follows: Ints, seed: int) -> Floats:
    """Cabs meet only over a passenger, so each drives on until it sees one. Claims go in order of time."""
    driven = np.zeros((2, len(follows)))
    taken = np.zeros(len(passengers.trip_min), np.bool_)
    road, searching_since, entered = duties.road, duties.begins_min, np.full(len(follows), np.nan)
    counter = (np.arange(len(follows)) + seed * len(follows)) << 24
    queue = [(searching_since[duty], duty) for duty in range(len(follows))]
    heapq.heapify(queue)
    while queue:
        now, duty = heapq.heappop(queue)
        here, ends = road[duty], duties.ends_min[duty]
        driving = not np.isnan(entered[duty])  # `now` is then the end of its pass, not the start of a search.
        rider = _waiting(passengers, taken, here, entered[duty], now) if driving else -1
        if rider >= 0:
            taken[rider], driving = True, False
            driven[0, duty] += now - searching_since[duty]
            driven[1, duty] += 1
            here, now = passengers.destination[rider], now + passengers.trip_min[rider]
            searching_since[duty] = now
        if now < ends:
            slot = city.slot_of_quarter[int(searching_since[duty] / QUARTER_MIN)]
            minutes, policy = city.minutes[slot], city.policy[follows[duty], slot]
            while now < ends:
                if driving:
                    counter[duty] += 1
                    turn = _draw_turn(city.turn_start, policy, here, uniform(counter[duty]))
                    if turn < 0:
                        now = ends
                        break
                    here = city.turn_to[turn]
                enters, now, driving = now, now + minutes[here], True
                if _waiting(passengers, taken, here, enters, now) >= 0:
                    road[duty], entered[duty] = here, enters
                    break
        if now < ends:
            heapq.heappush(queue, (now, duty))
        else:
            driven[0, duty] += max(ends - searching_since[duty], 0.0)
    return driven


@kernel(inline="always")
def _draw_turn(turn_start: Ints, policy: Floats, road: int, draw: float) -> int:
    """A turn from the road by its probability, or -1 at a dead end."""
    chosen = -1
    for turn in range(turn_start[road], turn_start[road + 1]):
        if policy[turn] > 0:
            chosen = turn
            draw -= policy[turn]
            if draw <= 0:
                break
    return chosen
