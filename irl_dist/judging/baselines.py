"""Policies that a fleet could follow without this product."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.compiling import kernel
from irl_dist.learning.demand import NEARBY_HOPS, with_nearby_slots
from irl_dist.roads.partition import alone, whole_city
from irl_dist.roads.regions import road_cells
from irl_dist.roads.streets import Streets, cost_to

LAST_RESORT = 1e-6  # the weight of a turn that is taken only where there is no other
# Hotspots hold this share of a slot's pickups. Of 0.2 to 0.8, it suited this baseline best in San Francisco.
HOTSPOT_SHARE = 0.65
OUTSIDE_CORE_DETOUR = 1000.0  # Advice never leaves the core, so neither may the way to a hotspot.
SHARPENING = 1.3  # the power of the fleet's turns in the control with no learning
PLACE_RESOLUTION = 8  # A place is the best road of an H3 cell of about 0.7 km².
MAX_PLACES = 200  # the busiest; each costs a search of the network
NEARBY_MIN = 3.0  # A place's pull falls by a factor of e for each such time that it lies away.


def sharpened(streets: Streets, fleet: Floats) -> Floats:
    """[turns, slots]: the fleet's own turns, with its favourites favoured a little more."""
    return streets.as_policy(fleet ** np.float32(SHARPENING))


def random_walk(streets: Streets, slots: int) -> Floats:
    """[turns, slots]: any turn but a U-turn, all equally likely."""
    weight = np.where(streets.network.u_turn, LAST_RESORT, 1).astype(np.float32)
    return streets.as_policy(np.repeat(weight[:, None], slots, axis=1))


def find_hotspots(streets: Streets, pickups: Floats) -> Bools:
    """[roads, slots]: the roads whose surroundings have the most pickups per metre."""
    pickups = pickups * streets.core[:, None]
    # A slot that the training days never saw takes the all-day hotspots.
    pickups = with_nearby_slots(pickups) + LAST_RESORT * pickups.sum(axis=1, keepdims=True)
    near = alone(whole_city(streets).spread(np.column_stack([pickups, streets.network.length_m]), NEARBY_HOPS))
    density = near[:, :-1] / near[:, -1:]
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


def nearby_demand(streets: Streets, minutes: Floats, passes: Floats, pickups: Floats, fleet: Floats) -> Floats:
    """[turns, slots]: drive to a nearby place, drawn in proportion to its pickups, by the fastest way.

    A table of turns cannot remember a goal. So this takes each turn as often as such cabs would, if they set out
    from wherever the fleet's vacant cabs drive.
    """
    network, all_day = streets.network, pickups.sum(axis=1) * streets.core
    cell = np.unique(road_cells(network, PLACE_RESOLUTION), return_inverse=True)[1]
    by_cell = np.lexsort((-all_day, cell))
    best_road = by_cell[np.unique(cell[by_cell], return_index=True)[1]]
    demand = csr_array((np.ones(len(cell)), (cell, np.arange(len(cell))))) @ pickups
    places = [one for one in np.argsort(-demand.sum(axis=1), kind="stable")[:MAX_PLACES] if all_day[best_road[one]]]
    turns = np.flatnonzero(streets.open_turn)
    source, target = network.turn_from[turns], network.turn_to[turns]
    backwards = csr_array((minutes.mean(axis=1, dtype=np.float64)[source], (target, source)), (len(network),) * 2)
    ways, pull = [], np.full(pickups.shape, 1e-30)
    for place in places:
        away_min, onward = dijkstra(backwards, indices=best_road[place], return_predecessors=True, limit=5 * NEARBY_MIN)
        roads = np.flatnonzero(onward >= 0)
        roads = roads[np.argsort(-away_min[roads], kind="stable")]
        ways.append((roads, onward[roads], np.exp(-away_min[roads] / NEARBY_MIN).astype(np.float32)))
        pull[roads] += ways[-1][2][:, None] * demand[place]
    taken, setting_out = np.zeros(fleet.shape), passes / pull
    for place, (roads, onward, nearness) in zip(places, ways, strict=True):
        cabs = np.zeros(pickups.shape)
        cabs[roads] = setting_out[roads] * nearness[:, None] * demand[place]
        _carry(network.turn_start, network.turn_to, roads, onward, cabs, taken)
    return streets.as_policy(taken + LAST_RESORT * fleet).astype(np.float32)


@kernel
def _carry(turn_start: Ints, turn_to: Ints, roads: Ints, onward: Ints, cabs: Floats, taken: Floats) -> None:
    """Move the cabs of each road to the next on their way, the furthest first, and count the turns."""
    for place, road in enumerate(roads):
        turn = turn_start[road]
        while turn_to[turn] != onward[place]:
            turn += 1
        for slot in range(cabs.shape[1]):
            taken[turn, slot] += cabs[road, slot]
            cabs[onward[place], slot] += cabs[road, slot]
