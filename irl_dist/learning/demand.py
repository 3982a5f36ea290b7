"""Each road's minutes and pickup chance for one pass, and the fleet's turns, estimated from counts.

Thin counts shrink in two steps: a road's all-day figure towards what its length suggests, and a slot's figure
towards the all-day one, rescaled to the slot.
"""

from typing import NamedTuple

import numpy as np

from irl_dist.arrays import Floats
from irl_dist.fleet.counts import Counts
from irl_dist.roads.partition import Exchange, Region, alone, whole_city
from irl_dist.roads.streets import Streets

CRUISING_M_PER_MIN = 420.0  # 25 km/h, for a road that no cab has driven
UNSEEN_SHARE = 0.5  # Roads that cabs seldom drive are poorer than the city's average.
MAX_UNSEEN_CHANCE = 0.1  # A very long road is a motorway, and not a very good street.
MAX_CHANCE = 0.95  # No pass is sure of a pickup, however lucky the few that were seen.
MIN_ROAD_MIN = 1e-3  # Simulated time must move on.
MINUTES_PRIOR_PASSES = 20.0  # One cab's long stop then adds a twentieth of its length at most.
UNSEEN_TURN, UNSEEN_U_TURN = 0.05, 0.005  # added to all-day counts, so that any legal turn stays possible
TURN_PRIOR_PASSES = 5.0  # A slot's own turns take over from the day's after about this many.
NEARBY_HOPS = 3  # junctions: about a district's main street and its side streets
NEARBY_PRIOR_PASSES = 20.0  # A neighbourhood with fewer passes than this keeps to the city's rhythm.
NEARBY_SLOT_WEIGHT = 0.2  # Hours side by side resemble each other, but less than a slot resembles itself.


class Demand(NamedTuple):
    minutes: Floats  # [roads, slots]: the time that a vacant pass takes
    chance: Floats  # [roads, slots]: that it ends in a pickup


def observed_demand(streets: Streets, counts: Counts) -> Demand:
    """What these days showed. Policies are judged on this, so it is fixed and has nothing to tune."""
    return alone(_estimate(whole_city(streets), counts, chance_passes=20.0, slot_passes=20.0, borrow=False))


def forecast_demand(region: Region, counts: Counts) -> Exchange[Demand]:
    """What later days will show. Advice seeks out lucky estimates, so this shrinks harder and borrows more."""
    return _estimate(region, counts, chance_passes=60.0, slot_passes=150.0, borrow=True)


def fleet_turns(region: Region, counts: Counts) -> Floats:
    """[turns, slots]: how likely the fleet's drivers are to take each turn."""
    unseen = np.where(region.u_turn, UNSEEN_U_TURN, UNSEEN_TURN).astype(np.float32)
    all_day = region.as_policy((counts.turns.sum(axis=1) + unseen)[:, None])
    return region.as_policy(counts.turns + TURN_PRIOR_PASSES * all_day)


def with_nearby_slots(by_slot: Floats, weight: float = NEARBY_SLOT_WEIGHT) -> Floats:
    """Adds a share of the slots before and after, and of the same hours on the other kind of day."""
    days = by_slot.reshape(len(by_slot), 2, -1)
    nearby = np.roll(days, 1, axis=2) + np.roll(days, -1, axis=2) + days[:, ::-1]
    return by_slot + weight * nearby.reshape(by_slot.shape)


def _estimate(
    region: Region, counts: Counts, chance_passes: float, slot_passes: float, borrow: bool
) -> Exchange[Demand]:
    length_m, passes = region.length_m, counts.passes.sum(axis=1)
    city = np.column_stack([counts.pickups.sum(axis=1), passes, passes * length_m])
    all_pickups, all_passes, driven_m = (yield from region.total(city)).tolist()

    def shrunk(seen: Floats, unseen: Floats, prior_passes: float) -> Exchange[Floats]:
        all_day = ((seen.sum(axis=1) + prior_passes * unseen) / (passes + prior_passes)).astype(np.float32)[:, None]
        actual, usual = yield from region.total(np.stack([seen, all_day * counts.passes], axis=1))
        prior = all_day * np.divide(actual, usual, out=np.ones_like(usual), where=usual > 0).astype(np.float32)
        if borrow:  # Districts have their hours: follow how the neighbourhood departs from the city's rhythm.
            steady = np.float32(NEARBY_PRIOR_PASSES * actual.sum() / all_passes + 1e-9)
            both = np.hstack([with_nearby_slots(part) for part in (seen, prior * counts.passes)])
            near, expected = np.hsplit((yield from region.spread(both, NEARBY_HOPS)), 2)
            prior *= (near + steady) / (expected + steady)
        return (seen + slot_passes * prior) / (counts.passes + slot_passes)

    unseen_chance = np.minimum(UNSEEN_SHARE * all_pickups / driven_m * length_m, MAX_UNSEEN_CHANCE)
    chance = yield from shrunk(counts.pickups, unseen_chance, chance_passes)
    minutes = yield from shrunk(counts.seconds / 60, length_m / CRUISING_M_PER_MIN, MINUTES_PRIOR_PASSES)
    return Demand(np.maximum(minutes, MIN_ROAD_MIN), np.minimum(chance, MAX_CHANCE))
