"""Each road's minutes and pickup chance, and the fleet's turns, estimated from counts.

Thin counts shrink in two steps: a road's all-day figure towards what its length suggests, and a slot's figure
towards the all-day one, rescaled to the slot.
"""

from typing import NamedTuple

import numpy as np

from irl_dist.arrays import Floats
from irl_dist.fleet.counts import Counts
from irl_dist.roads.streets import Streets

CRUISING_M_PER_MIN = 420.0
UNSEEN_SHARE = 0.5  # Roads that cabs seldom drive are poorer than the city's average.
MAX_UNSEEN_CHANCE = 0.1
MAX_CHANCE = 0.95
MIN_ROAD_MIN = 1e-3
MINUTES_PRIOR_PASSES = 20.0
UNSEEN_TURN, UNSEEN_U_TURN = 0.05, 0.005  # added to all-day counts, so that any legal turn stays possible
TURN_PRIOR_PASSES = 5.0
NEARBY_HOPS = 3
NEARBY_PRIOR_PASSES = 20.0
NEARBY_SLOT_WEIGHT = 0.2


class Demand(NamedTuple):
    minutes: Floats  # [roads, slots]: the time that a vacant pass takes
    chance: Floats  # [roads, slots]: that it ends in a pickup

    def of_slots(self, slots: slice) -> "Demand":
        return Demand(self.minutes[:, slots], self.chance[:, slots])


def observed_demand(streets: Streets, counts: Counts) -> Demand:
    """What these days showed. Policies are judged on this, so it is fixed and has nothing to tune."""
    return _estimate(streets, counts, chance_passes=20.0, slot_passes=20.0, borrow=False)


def forecast_demand(streets: Streets, counts: Counts) -> Demand:
    """What later days will show. A planner seeks out lucky estimates, so this shrinks harder and borrows more."""
    return _estimate(streets, counts, chance_passes=60.0, slot_passes=150.0, borrow=True)


def fleet_turns(streets: Streets, counts: Counts) -> Floats:
    """[turns, slots]: how likely the fleet's drivers are to take each turn."""
    unseen = np.where(streets.network.u_turn, UNSEEN_U_TURN, UNSEEN_TURN).astype(np.float32)
    all_day = streets.as_policy((counts.turns.sum(axis=1) + unseen)[:, None])
    return streets.as_policy(counts.turns + TURN_PRIOR_PASSES * all_day)


def with_nearby_slots(by_slot: Floats) -> Floats:
    """Adds a share of the slots before and after, and of the same hours on the other kind of day."""
    days = by_slot.reshape(len(by_slot), 2, -1)
    nearby = np.roll(days, 1, axis=2) + np.roll(days, -1, axis=2) + days[:, ::-1]
    return by_slot + NEARBY_SLOT_WEIGHT * nearby.reshape(by_slot.shape)


def _estimate(streets: Streets, counts: Counts, chance_passes: float, slot_passes: float, borrow: bool) -> Demand:
    length_m, passes = streets.network.length_m, counts.passes.sum(axis=1, dtype=np.float64)

    def shrunk(seen: Floats, unseen: Floats, prior_passes: float) -> Floats:
        all_day = ((seen.sum(axis=1) + prior_passes * unseen) / (passes + prior_passes)).astype(np.float32)
        usual = (all_day[:, None] * counts.passes).sum(axis=0, dtype=np.float64)
        level = np.divide(seen.sum(axis=0, dtype=np.float64), usual, out=np.ones_like(usual), where=usual > 0)
        prior = all_day[:, None] * level.astype(np.float32)
        if borrow:  # Districts have their hours: follow how the neighbourhood departs from the city's rhythm.
            steady = np.float32(NEARBY_PRIOR_PASSES * seen.sum(dtype=np.float64) / passes.sum() + 1e-9)
            actual, expected = (
                streets.spread(with_nearby_slots(part), NEARBY_HOPS) for part in (seen, prior * counts.passes)
            )
            prior *= (actual + steady) / (expected + steady)
        return (seen + slot_passes * prior) / (counts.passes + slot_passes)

    per_m = counts.pickups.sum(dtype=np.float64) / (passes * length_m).sum()
    chance = shrunk(counts.pickups, np.minimum(UNSEEN_SHARE * per_m * length_m, MAX_UNSEEN_CHANCE), chance_passes)
    minutes = shrunk(counts.seconds / 60, length_m / CRUISING_M_PER_MIN, MINUTES_PRIOR_PASSES)
    return Demand(np.maximum(minutes, MIN_ROAD_MIN), np.minimum(chance, MAX_CHANCE))
