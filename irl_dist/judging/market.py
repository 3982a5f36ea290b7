"""One market: passengers who are each taken once, and the cabs on duty that compete for them.

A cab is on duty whenever its real counterpart was searching, or carrying a passenger whom it had found. It searches
by its policy, takes the first waiting passenger who sees it, makes their trip, and searches again. A passenger sees
the cabs that drive into either junction of their road; one at a stand sees only those on its own street.
All clocks here are minutes from the quarter-hour of the first search.
"""

import heapq
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.compiling import kernel
from irl_dist.fleet.activity import PATIENCE_MIN
from irl_dist.planning.sampling import draw_turn, uniform
from irl_dist.roads.network import Network

QUARTER_MIN = 15.0  # Slots change on a quarter-hour in every time zone.
ANY_STREET = -1


class Passengers(NamedTuple):
    pickup_min: Floats  # the middle of their wait
    road: Ints
    at_stand: Bools
    trip_min: Floats
    destination: Ints  # a road
    fare: Floats

    def take(self, rows: Ints) -> "Passengers":
        return Passengers._make(column[rows] for column in self)


class Duties(NamedTuple):
    """One entry for each cab's unbroken chain of real searches and trips within a day."""

    begins_min: Floats
    ends_min: Floats
    road: Ints
    vehicle: Ints  # numbered from 0, as are the days
    day: Ints


class Sums(NamedTuple):
    """What each duty, or each group of duties, came to."""

    vacant_min: Floats
    pickups: Floats
    occupied_min: Floats
    takings: Floats


class Sight(NamedTuple):
    """Who waits at each junction, in order of time."""

    head: Ints  # [roads]
    street: Ints  # [roads]: the same for a road and its other side
    start: Ints  # [junctions]: where each one's entries begin; the last of them is a passenger who never comes
    entries: NDArray[np.void]  # of _ENTRY


_ENTRY = np.dtype([("leaves_min", np.float64), ("passenger", np.int32), ("street", np.int32)])


class Driving(NamedTuple):
    """How cabs drive. Rows are slots, so that one search reads one row."""

    turn_start: Ints
    turn_to: Ints
    minutes: Floats  # [plain slots, roads]: the time of a vacant pass
    fleet: Floats  # [slots, turns]: the turns of cabs that do not follow,
    advice: Floats  # and of those that do
    slot_of_quarter: Ints  # [3, quarters]: the row of each of those three


@dataclass(frozen=True, eq=False)
class Market:
    passengers: Passengers  # in order of time
    sight: Sight

    @classmethod
    def of(cls, network: Network, passengers: Passengers) -> "Market":
        passengers = passengers.take(np.argsort(passengers.pickup_min))
        roads = np.arange(len(network), dtype=np.int32)
        street = np.where(network.reverse < 0, roads, np.minimum(roads, network.reverse))
        ends = np.column_stack([network.tail, network.head])[passengers.road]
        sizes = 1 + np.bincount(ends.ravel(), minlength=max(network.tail.max(), network.head.max()) + 1)
        sight = Sight(network.head.copy(), street, np.cumsum(sizes) - sizes, np.empty(sizes.sum(), _ENTRY))
        sight.entries["leaves_min"] = np.inf
        _enter(sight, passengers, ends)
        return cls(passengers, sight)

    def drive(self, driving: Driving, duties: Duties, follows: Bools, seed: int) -> Sums:
        """Each duty's sums. Runs with one seed meet the same random numbers."""
        sums = Sums(*np.zeros((4, len(follows))))
        _drive(*map(read_only, (driving, self.passengers, self.sight, duties)), follows.copy(), seed, sums)
        return sums


def read_only(arrays: Any) -> Any:
    """As Ray hands them over, so that the kernel is compiled once."""
    return arrays._make(np.broadcast_to(array, array.shape) for array in arrays)


@kernel
def _enter(sight: Sight, passengers: Passengers, ends: Ints) -> None:
    free = sight.start.copy()
    for passenger in range(len(ends)):
        for junction in ends[passenger]:
            entry = sight.entries[free[junction]]
            free[junction] += 1
            entry["leaves_min"] = passengers.pickup_min[passenger] + PATIENCE_MIN / 2
            entry["passenger"] = passenger
            at_stand = passengers.at_stand[passenger]
            entry["street"] = sight.street[passengers.road[passenger]] if at_stand else ANY_STREET


@kernel(inline="always")
def first_waiting(
    entries: NDArray[np.void], cursor: Ints, taken: Bools, junction: int, street: int, enters: float, exits: float
) -> int:
    """Of the passengers who see a cab drive this street into this junction, the longest waiting, or -1.

    `cursor` begins as a copy of `Sight.start`, and stays near the time last asked about at each junction.
    """
    row = cursor[junction]
    while entries[row]["leaves_min"] < enters:
        row += 1
    while row and enters <= entries[row - 1]["leaves_min"] < np.inf:
        row -= 1
    cursor[junction] = row
    while entries[row]["leaves_min"] - PATIENCE_MIN <= exits:
        wanted = entries[row]["street"]
        if (wanted < 0 or wanted == street) and not taken[entries[row]["passenger"]]:
            return entries[row]["passenger"]
        row += 1
    return -1


@kernel
def _drive(
    driving: Driving, passengers: Passengers, sight: Sight, duties: Duties, follows: Bools, seed: int, sums: Sums
) -> None:
    """Cabs meet only over a passenger, so each drives on until it sees one. Claims go in order of time."""
    head, street, entries, cursor = sight.head, sight.street, sight.entries, sight.start.copy()
    turn_start, turn_to = driving.turn_start, driving.turn_to
    taken = np.zeros(len(passengers.trip_min), np.bool_)
    road, searching_since, entered = duties.road.copy(), duties.begins_min.copy(), np.full(len(follows), np.nan)
    counter = (np.arange(len(follows)) + seed * len(follows)) << 24
    waiting = np.argsort(-searching_since)  # Duties join the queue as they begin, which keeps it short.
    left = len(waiting) - 1
    queue = [(searching_since[waiting[left]], waiting[left])]
    while queue or left:
        if left and (not queue or searching_since[waiting[left - 1]] <= queue[0][0]):
            left -= 1
            now, duty = searching_since[waiting[left]], waiting[left]
        else:
            now, duty = heapq.heappop(queue)
        here, ends = road[duty], duties.ends_min[duty]
        under_way = not np.isnan(entered[duty])  # `now` is then the end of its pass, not the start of a search.
        rider = first_waiting(entries, cursor, taken, head[here], street[here], entered[duty], now) if under_way else -1
        if rider >= 0:
            taken[rider], under_way = True, False
            sums.vacant_min[duty] += now - searching_since[duty]
            sums.pickups[duty] += 1
            sums.occupied_min[duty] += passengers.trip_min[rider]
            sums.takings[duty] += passengers.fare[rider]
            here, now = passengers.destination[rider], now + passengers.trip_min[rider]
            searching_since[duty] = now
        if now < ends:
            slots = driving.slot_of_quarter[:, int(searching_since[duty] / QUARTER_MIN)]
            minutes = driving.minutes[slots[0]]
            policy = driving.advice[slots[2]] if follows[duty] else driving.fleet[slots[1]]
            draws = counter[duty]
            while now < ends:
                if under_way:
                    draws += 1
                    turn = draw_turn(turn_start, policy, here, uniform(draws))
                    if turn < 0:
                        now = ends
                        break
                    here = turn_to[turn]
                enters, now, under_way = now, now + minutes[here], True
                if first_waiting(entries, cursor, taken, head[here], street[here], enters, now) >= 0:
                    road[duty], entered[duty] = here, enters
                    break
            counter[duty] = draws
        if now < ends:
            heapq.heappush(queue, (now, duty))
        else:
            sums.vacant_min[duty] += max(ends - searching_since[duty], 0.0)
