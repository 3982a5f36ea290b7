"""The three markets, which are the measure of advice.

Logs show the passengers whom the fleet found, and cannot tell how many it missed, or where. So advice must hold in:

    closed   only the real passengers;
    even     those, and copies from other days of the same kind, drawn evenly;
    quiet    those, and copies that are drawn mostly where few vacant cabs pass.

Copies are added until cabs that keep to the fleet's own turns search as long as the real ones did.
"""

from dataclasses import dataclass

import numpy as np

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.fleet.activity import Activity
from irl_dist.fleet.calendar import EPOCH, Policy
from irl_dist.fleet.fares import ride_worth
from irl_dist.judging.market import QUARTER_MIN, Driving, Duties, Market, Passengers
from irl_dist.learning.passengers import missed_per_pickup
from irl_dist.roads.partition import alone, whole_city
from irl_dist.roads.streets import Streets

MEASURE = "markets-1"  # Figures of different measures must not be compared.
COPY_SHIFT_MIN = 15.0  # A copy's time moves by up to this.
LONE_DAY_SHIFT_MIN = 60.0  # A day with no other of its kind lends to itself, from this much earlier or later.
MAX_ADDED_SHARE = 4.0  # A sparse fleet's own passengers are all but out of reach, and would call for no end of copies.
CALIBRATING_ERROR = 0.005  # of the mean search
CALIBRATING_RUNS = 4  # Two are usual; in a small fleet, noise would go on calling for more.
DAY_MIN = 1440.0


@dataclass(frozen=True, eq=False)
class Markets:
    """Some days as they are to be driven again."""

    by_name: dict[str, Market]
    added_share: dict[str, float]  # copies for each real passenger
    duties: Duties
    unadvised: Driving  # with the fleet's turns as the advice too
    zero_s: float  # the Unix time from which clocks count
    quarters_local_s: Floats
    observed_min: float  # the real searches' mean
    takings_unit: str  # "fare" or "km"

    @classmethod
    def of(
        cls, activity: Activity, streets: Streets, days: Bools, minutes: Floats, passes: Floats, fleet: Policy
    ) -> "Markets":
        """`days` must hold a search, and `minutes` and `passes` [roads, plain slots] are those seen on them."""
        network, runs = streets.network, activity.runs
        search, trip = _fares(activity, streets, days)
        zero_s = float(runs.start_s[search].min() // (60 * QUARTER_MIN) * 60 * QUARTER_MIN)
        worth = ride_worth(activity, network)
        real = _passengers(activity, streets, search, trip, zero_s, worth.by_run)
        duties = _duties(activity, search, trip, real, zero_s)
        quarters = np.arange(duties.ends_min.max() // QUARTER_MIN + 1)
        local_s = activity.calendar.local_s(zero_s + 60 * QUARTER_MIN * quarters)
        turns = _rows(fleet.probability)
        slots = np.array([one.slots(local_s) for one in (activity.calendar, fleet.calendar, fleet.calendar)])
        unadvised = Driving(network.turn_start, network.turn_to, _rows(minutes), turns, turns, slots)
        observed_min = float(runs.seconds[search].mean(dtype=np.float64) / 60)

        def excess(market: Market) -> float:
            sums = market.drive(unadvised, duties, np.zeros(len(duties.day), bool), seed=0)
            return float(np.log(sums.vacant_min.sum() / max(sums.pickups.sum(), 0.5) / observed_min))

        by_name, added = {"closed": Market.of(network, real)}, {"closed": 0.0}
        closed_excess = excess(by_name["closed"])
        passes_per_min = passes / np.maximum(activity.logged_min(search, activity.slot), 1)
        missed = alone(missed_per_pickup(whole_city(streets), passes_per_min))
        for name, weight in {"even": np.ones(len(search)), "quiet": missed[real.road, activity.slot[search]]}.items():
            copies = _copies(activity, search, real, weight)
            market, share, error = by_name["closed"], 0.0, closed_excess
            for _ in range(CALIBRATING_RUNS if closed_excess > 0 else 0):
                if abs(error) <= CALIBRATING_ERROR:
                    break
                # The search is about a power of the number of passengers; the last try tells which.
                power = max((closed_excess - error) / np.log1p(share), 0.2) if share else 1.0
                share = float(np.clip((1 + share) * np.exp(error / power) - 1, 0, MAX_ADDED_SHARE))
                count = round(share * len(search))
                both = (np.concatenate([own, copied[:count]]) for own, copied in zip(real, copies, strict=True))
                market = Market.of(network, Passengers._make(both))
                error = excess(market)
            by_name[name], added[name] = market, share
        return cls(by_name, added, duties, unadvised, zero_s, local_s, observed_min, worth.unit)

    @property
    def cabs(self) -> int:
        return int(self.duties.vehicle.max()) + 1

    def cabs_following(self, share: float) -> int:
        return min(max(round(share * self.cabs), int(share > 0)), self.cabs)

    def followers(self, share: float, seed: int) -> Bools:
        """[duties]: those of a random share of the cabs, at least one. A larger share includes a smaller.

        Successive seeds take different cabs of one shuffled fleet, which evens out their luck.
        """
        count = self.cabs_following(share)
        place = np.random.default_rng(0).permutation(self.cabs)
        return ((place - seed * count) % self.cabs < count)[self.duties.vehicle]

    def advised(self, advice: Policy) -> Driving:
        slots = np.array([*self.unadvised.slot_of_quarter[:2], advice.calendar.slots(self.quarters_local_s)])
        return self.unadvised._replace(advice=_rows(advice.probability), slot_of_quarter=slots)


def _rows(by_slot: Floats) -> Floats:
    return np.array(by_slot.T, np.float32, order="C")


def _fares(activity: Activity, streets: Streets, days: Bools) -> tuple[Ints, Ints]:
    """These days' searches and the ride that followed each, by vehicle and time."""
    order = activity.order
    counted = activity.searches_in_reach(streets, days)
    first = np.flatnonzero(counted[order[:-1]])
    first = first[activity.runs_into(order[first], order[first + 1])]
    return order[first], order[first + 1]


def _passengers(
    activity: Activity, streets: Streets, search: Ints, trip: Ints, zero_s: float, worth: Floats
) -> Passengers:
    runs = activity.runs
    road, drop_off = runs.last_road[search], runs.last_road[trip]
    # A trip that ends off the map or in a trap returns its cab to where that search began.
    destination = np.where((drop_off >= 0) & streets.leads_to_core[drop_off], drop_off, runs.first_road[search])
    return Passengers(
        pickup_min=(runs.start_s[search] + runs.seconds[search] - zero_s) / 60,
        road=road.astype(np.int64),
        at_stand=activity.boards_at_stand[search],
        trip_min=activity.minutes[trip].astype(np.float64),
        destination=destination.astype(np.int64),
        fare=worth[trip],
    )


def _duties(activity: Activity, search: Ints, trip: Ints, real: Passengers, zero_s: float) -> Duties:
    runs = activity.runs
    goes_on = activity.runs_into(trip[:-1], search[1:]) & (np.diff(activity.day[search]) == 0)
    first, last = search[np.append(True, ~goes_on)], np.append(~goes_on, True)
    return Duties(
        (runs.start_s[first] - zero_s) / 60,
        # A cab finishes the trip that it has begun, which adds about half a trip to its duty.
        (real.pickup_min + real.trip_min / 2)[last],
        runs.first_road[first].astype(np.int64),
        np.unique(runs.vehicle[first], return_inverse=True)[1],
        np.unique(activity.day[first], return_inverse=True)[1],
    )


def _copies(activity: Activity, search: Ints, real: Passengers, weight: Floats) -> Passengers:
    """All that a market may add, in random order. Each day gets them in proportion to its real passengers."""
    rng, day = np.random.default_rng(0), activity.day[search]
    date = np.array([(one - EPOCH).days for one in activity.days])
    is_off = activity.calendar.is_day_off(date)
    for_day = day[rng.integers(len(day), size=round(MAX_ADDED_SHARE * len(day)))]
    source = np.empty(len(for_day), np.int64)
    for one in np.unique(day):
        others = (is_off[day] == is_off[one]) & (day != one)
        lenders = np.flatnonzero(others if others.any() else day == one)
        chance = weight[lenders].astype(np.float64) + 1e-9
        copied = rng.multinomial(np.sum(for_day == one), chance / chance.sum())
        source[for_day == one] = rng.permutation(np.repeat(lenders, copied))
    apart_min = DAY_MIN * (date[for_day] - date[day[source]])
    apart_min += (apart_min == 0) * rng.choice([-LONE_DAY_SHIFT_MIN, LONE_DAY_SHIFT_MIN], len(source))
    copies = real.take(source)
    return copies._replace(pickup_min=copies.pickup_min + apart_min + COPY_SHIFT_MIN * rng.uniform(-1, 1, len(source)))
