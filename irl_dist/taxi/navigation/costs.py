"""What each road costs with a passenger."""

from typing import NamedTuple

from irl_dist.arrays import Floats, Ints


class RoadCosts(NamedTuple):
    """One entry per road. A road costs its minutes times its factor, and both are positive."""

    all_day_min: Floats
    slot_min: Floats  # [roads, slots]
    factor: Floats
    fast_trips: Ints  # how many of the fit's trips drove it: those of the best rank,
    ranked_trips: Ints  # and those of any

    @property
    def is_learned(self) -> bool:
        """False if Rank IRL had nothing to go by, and every factor is 1."""
        return bool(self.ranked_trips.any())

    def minutes(self, slot: int | None) -> Floats:
        return self.all_day_min if slot is None else self.slot_min[:, slot]
