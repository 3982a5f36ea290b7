"""Policies that a fleet could follow without this product."""

import numpy as np

from irl_dist.arrays import Bools, Floats
from irl_dist.learning.demand import NEARBY_HOPS, with_nearby_slots
from irl_dist.roads.streets import Streets, cost_to

LAST_RESORT = 1e-6  # the weight of a turn that is taken only where there is no other
# Hotspots hold this share of a slot's pickups. Of 0.2 to 0.8, it suited this baseline best in San Francisco.
HOTSPOT_SHARE = 0.65
OUTSIDE_CORE_DETOUR = 1000.0  # Advice never leaves the core, so neither may the way to a hotspot.


def random_walk(streets: Streets, slots: int) -> Floats:
    """[turns, slots]: any turn but a U-turn, all equally likely."""
    weight = np.where(streets.network.u_turn, LAST_RESORT, 1).astype(np.float32)
    return streets.as_policy(np.repeat(weight[:, None], slots, axis=1))


def find_hotspots(streets: Streets, pickups: Floats) -> Bools:
    """[roads, slots]: the roads whose surroundings have the most pickups per metre."""
    pickups = pickups * streets.core[:, None]
    # A slot that the training days never saw takes the all-day hotspots.
    pickups = with_nearby_slots(pickups) + LAST_RESORT * pickups.sum(axis=1, keepdims=True)
    density = streets.spread(pickups, NEARBY_HOPS) / streets.spread(streets.network.length_m, NEARBY_HOPS)[:, None]
    order = np.argsort(-density, axis=0, kind="stable")
    covered = np.cumsum(np.take_along_axis(pickups, order, axis=0), axis=0, dtype=np.float64)
    slots = np.arange(pickups.shape[1])
    last = order[(covered >= HOTSPOT_SHARE * covered[-1]).argmax(axis=0), slots]
    return (density >= density[last, slots]) & streets.core[:, None]


def nearest_hotspot(streets: Streets, minutes: Floats, pickups: Floats, fleet: Floats) -> Floats:
    """[turns, slots]: the fastest way to a hotspot, and the fleet's turns within one."""
    network, weights = streets.network, np.array(fleet)
    detour = np.where(streets.core, 1, OUTSIDE_CORE_DETOUR)
    for slot, hot in enumerate(find_hotspots(streets, pickups).T):
        away = cost_to(network, minutes[:, slot] * detour, hot)
        ahead = np.where(streets.open_turn, away[network.turn_to], np.inf)
        best = np.full(len(network), np.inf)
        np.minimum.at(best, network.turn_from, ahead)
        heading_there = ~hot[network.turn_from]
        weights[heading_there, slot] = (ahead == best[network.turn_from])[heading_there]
    return streets.as_policy(weights)
