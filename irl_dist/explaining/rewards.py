"""The candidate rewards. Each gives a number for every move, and more is better."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.columns import to_numpy
from irl_dist.errors import InputError
from irl_dist.explaining.area import Area
from irl_dist.explaining.model import STOP_S, Conditions
from irl_dist.mdp.checks import as_numbers
from irl_dist.roads.network import Network

STOPPING, LEARNED = "time_stopped", "learned"
MAIN_ROADS = "motorway|trunk|primary|secondary"  # OpenStreetMap's classes, with their links.


@dataclass(frozen=True, eq=False)
class Moves:
    """What a reward function is given: every move of one slot. Roads are row numbers of `network`."""

    network: Network
    slot: str  # such as "weekday 18-21"
    slot_number: int  # its place in the store's calendar
    from_road: Ints
    road: Ints  # the road entered, or that on which the cab stops
    is_stop: Bools
    seconds: Floats
    chance: Floats  # of a pickup
    learned: Floats  # the learned reward of `road`

    @classmethod
    def of(cls, area: Area, slot: str, slot_number: int, conditions: Conditions, learned: Floats) -> "Moves":
        road, is_stop = area.roads[area.onward], area.is_stop
        seconds = np.where(is_stop, STOP_S, conditions.seconds[road])
        chance = np.where(is_stop, conditions.stop_chance[road], conditions.chance[road])
        from_road = area.roads[area.place]
        return cls(area.network, slot, slot_number, from_road, road, is_stop, seconds, chance, learned[road])

    def driven(self, by_road: ArrayLike) -> Floats:
        """For each move the figure of the road that it drives, and 0 for a stop."""
        return np.where(self.is_stop, 0.0, np.asarray(by_road)[self.road])


class CandidateReward(NamedTuple):
    direction: str  # What a driver with weight on it prefers.
    of: Callable[[Moves], ArrayLike]
    planned: bool = True  # Whether it counts on the roads ahead too, or only in the move in hand.


def planned_rewards(network: Network) -> dict[str, CandidateReward]:
    """The built-in rewards that drivers plan for, the thesis's three first. Main roads need a file that names some."""
    rewards = {
        "distance": CandidateReward("less vacant distance", lambda moves: -moves.driven(network.length_m)),
        STOPPING: CandidateReward("less time stopped", lambda moves: -moves.seconds * moves.is_stop),
        "passengers": CandidateReward("more passengers", lambda moves: moves.chance),
        LEARNED: CandidateReward("more learned reward", lambda moves: moves.learned * ~moves.is_stop),
    }
    highway = network.attributes["highway"]  # Filling its nulls would import pandas.
    main = to_numpy(pc.and_kleene(pc.is_valid(highway), pc.match_substring_regex(highway, MAIN_ROADS)))
    if main.any():
        side_m = network.length_m * ~main
        rewards["main_roads"] = CandidateReward("less on side streets", lambda moves: -moves.driven(side_m))
    return rewards


def column_reward(network: Network, column: str, direction: str) -> CandidateReward:
    """A column of the road file, earned or paid each time that a road is driven."""
    table = network.attributes
    kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal
    numeric = [field.name for field in table.schema if any(kind(field.type) for kind in kinds)]
    if column not in numeric:
        others = ", ".join(name for name in numeric if name not in ("edge_id", "u", "v"))
        remedy = f"Choose from {others}" if others else "Add it to the road file, and train again"
        raise InputError(f"The store's roads have no column of numbers named {column!r}. {remedy}.")
    values = to_numpy(table[column].cast(pa.float64(), safe=False).fill_null(np.nan))
    _require_finite(column, values, network, np.arange(len(network)))
    signed = _unless_constant(values if direction == "more" else -values)
    return CandidateReward(f"{direction} {column}", lambda moves: moves.driven(signed))


def reward_values(rewards: Mapping[str, CandidateReward], slots: list[Moves]) -> dict[str, Floats]:
    """Each reward's value for every move, slot by slot."""
    return {
        name: _unless_constant(np.concatenate([_checked(name, reward.of(moves), moves) for moves in slots]))
        for name, reward in rewards.items()
    }


def straightness(network: Network, from_road: Ints, road: Ints) -> Floats:
    """From 0 for straight on to -1 for a U-turn."""
    return (np.cos(turn_radians(network, from_road, road)) - 1) / 2


def turn_radians(network: Network, from_road: Ints, road: Ints) -> Floats:
    """The change of direction, clockwise, give or take a full circle."""

    def bearing(point: Ints) -> Floats:
        east, north = (metres[point + 1] - metres[point] for metres in (network.x, network.y))
        return np.arctan2(east, north)

    return bearing(network.point_start[road]) - bearing(network.point_start[from_road + 1] - 2)


def _unless_constant(values: Floats) -> Floats:
    """A constant states no preference. Paid for each move, it would pass for a liking for short roads."""
    return values if np.ptp(values) else np.zeros_like(values)


def _checked(name: str, given: ArrayLike, moves: Moves) -> Floats:
    values = as_numbers(given, f"values of the reward {name!r}")
    if values.shape != moves.road.shape:
        raise InputError(
            f"The reward {name!r} has shape {values.shape}. Return a number for each of the {len(moves.road):,} moves."
        )
    _require_finite(name, values, moves.network, moves.road)
    return values


def _require_finite(name: str, values: Floats, network: Network, roads: Ints) -> None:
    wrong = roads[~np.isfinite(values)]
    if len(wrong):
        edge_id = network.attributes["edge_id"][int(wrong[0])].as_py()
        raise InputError(
            f"The reward {name!r} is NaN, missing or infinite on {len(np.unique(wrong)):,} of the roads, "
            f"such as edge_id {edge_id!r}. Give every road a finite number: 0 where it does not apply."
        )
