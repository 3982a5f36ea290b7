"""Rewards that a driver weighs at the junction in hand, and does not plan for.

Summed over a whole plan, a liking for going straight would have a driver turn now to save two turns in ten minutes.
Real drivers do not, and such a model foresees fewer of their decisions than the habit itself does.
"""

import numpy as np

from irl_dist.arrays import Floats
from irl_dist.explaining.rewards import CandidateReward, Moves, straightness, turn_radians
from irl_dist.fleet.counts import Counts
from irl_dist.roads.network import Network

GOING_STRAIGHT = "straight_on"
PRIOR_PASSES = 50.0  # Added to each road's. A fitted decision is itself counted, and must not tip its own junction.
PRIOR_PICKUPS = 0.1  # Added to each road's in a slot, so that a district with none has a logarithm.
ALL_DAY_WEIGHT = 0.05  # Of every slot's pickups, added to a slot's own: about as many again, which steadies them.
DISTRICT_ROADS = 8  # How far ahead a district reaches: about a kilometre of city blocks.


def junction_rewards(network: Network, counts: Counts) -> dict[str, CandidateReward]:
    """The built-in rewards that are not planned for.

    Parameters
    ----------
    network : Network
    counts : Counts
        Of the days that are fitted. Those of a held-out day would give its decisions away.

    Returns
    -------
    dict of str to CandidateReward
    """
    passes = counts.passes.sum(axis=1, dtype=np.float64) + PRIOR_PASSES
    all_day = ALL_DAY_WEIGHT * counts.pickups.sum(axis=1, dtype=np.float64) + PRIOR_PICKUPS
    # Which turn crosses the traffic depends on the country.
    to_right = counts.turns.sum(axis=1) @ np.sin(turn_radians(network, network.turn_from, network.turn_to)) >= 0

    def straight_on(moves: Moves) -> Floats:
        return straightness(network, moves.from_road, moves.road) * ~moves.is_stop

    def turn_side(moves: Moves) -> Floats:
        return np.sin(turn_radians(network, moves.from_road, moves.road)) * ~moves.is_stop * (1 if to_right else -1)

    def busy_districts(moves: Moves) -> Floats:
        return _against_best_way(moves, _met_ahead(moves, counts.pickups[:, moves.slot_number] + all_day))

    rewards = {
        GOING_STRAIGHT: ("fewer and gentler turns", straight_on),
        "turn_side": ("right turns to left ones" if to_right else "left turns to right ones", turn_side),
        "busy_districts": ("ways towards many pickups", busy_districts),
        "usual_streets": ("streets that vacant cabs use most", lambda moves: _against_best_way(moves, passes)),
    }
    return {name: CandidateReward(*reward, planned=False) for name, reward in rewards.items()}


def _met_ahead(moves: Moves, by_road: Floats) -> Floats:
    """For each road, the sum that an aimless cab meets on it and on the next `DISTRICT_ROADS`."""
    from_road, road = moves.from_road[~moves.is_stop], moves.road[~moves.is_stop]
    share, ahead = 1 / np.bincount(from_road)[from_road], by_road
    for _ in range(DISTRICT_ROADS):
        ahead = by_road + np.bincount(from_road, share * ahead[road], len(by_road))
    return ahead


def _against_best_way(moves: Moves, by_road: Floats) -> Floats:
    """The logarithm of each turn's positive figure over its junction's largest, and 0 for a stop."""
    offered, best = moves.driven(by_road), np.zeros(len(by_road))
    np.maximum.at(best, moves.from_road, offered)
    return np.log(np.divide(offered, best[moves.from_road], out=np.ones(len(offered)), where=~moves.is_stop))
