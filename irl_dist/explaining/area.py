"""The roads on which decisions are explained, and the moves that a vacant cab has there."""

from dataclasses import dataclass

import numpy as np

from irl_dist import ragged
from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.roads.network import Network


@dataclass(frozen=True, eq=False)
class Area:
    """A place is the end of one of the area's roads. Its moves are its turns within the area, then a stop."""

    network: Network
    roads: Ints  # [places], ascending
    move_start: Ints  # [places + 1]
    place: Ints  # [moves]: where each begins,
    onward: Ints  # where it ends,
    turn: Ints  # and the network's turn, or -1 for a stop

    @classmethod
    def of(cls, network: Network, inside: Bools) -> "Area":
        roads, place_of = np.flatnonzero(inside), np.cumsum(inside) - 1
        turns = np.flatnonzero(inside[network.turn_from] & inside[network.turn_to])
        stays = np.arange(len(roads))
        place = np.concatenate([place_of[network.turn_from[turns]], stays])
        onward = np.concatenate([place_of[network.turn_to[turns]], stays])
        turn = np.concatenate([turns, np.full(len(roads), -1)])
        order = np.argsort(place, kind="stable")
        return cls(network, roads, ragged.starts(np.bincount(place)), place[order], onward[order], turn[order])

    @classmethod
    def busiest(cls, network: Network, traffic: Floats, most: int) -> "Area":
        """The largest connected part of the roads with the most traffic, driven or offered as a way on."""
        ways = np.diff(network.turn_start)[network.turn_from]
        traffic = traffic + np.bincount(network.turn_to, traffic[network.turn_from] / ways, len(network))
        busy = np.zeros(len(network), bool)
        busy[np.argsort(-traffic, kind="stable")[:most]] = True
        return cls.of(network, network.strong_core(busy & (traffic > 0)))

    @property
    def is_stop(self) -> Bools:
        return self.turn < 0

    @property
    def is_ordinary(self) -> Bools:
        """The moves that are neither a stop nor a U-turn."""
        return ~self.is_stop & ~self.network.u_turn[self.turn]

    def ways_on(self, moves: Ints) -> Ints:
        """How many ordinary moves there were where each of these was made."""
        return np.bincount(self.place[self.is_ordinary], minlength=len(self.roads))[self.place[moves]]

    def offers_choice(self, moves: Ints) -> Bools:
        """Whether each was made where two ways lead on, and no turn leaves the area. That hangs on the place alone."""
        turns = np.diff(self.move_start) - 1
        return (self.ways_on(moves) > 1) & (turns == np.diff(self.network.turn_start)[self.roads])[self.place[moves]]

    def find_moves(self, road: Ints, turn: Ints, stopped: Bools) -> Ints:
        """The move that each pass ended with; -1 if it is none of the area's."""
        of_turn, of_stop = np.full(len(self.network.turn_to) + 1, -1), np.full(len(self.network), -1)
        of_turn[self.turn[~self.is_stop]] = np.flatnonzero(~self.is_stop)
        of_stop[self.roads] = np.flatnonzero(self.is_stop)
        return np.where(stopped, of_stop[road], of_turn[turn])
