"""What each road costs with a passenger."""

from typing import NamedTuple

from irl_dist.arrays import Floats, Ints

# A road costs this share less each time its fast trips grow e-fold. More would cost time on unseen days.
FAMILIARITY = 0.02


class RoadCosts(NamedTuple):
    """One entry per road. Minutes and factors are positive."""

    all_day_min: Floats
    slot_min: Floats  # [roads, slots]
    factor: Floats  # from Rank IRL: below 1 where fast trips go, above 1 where slow ones do
    fast_trips: Ints  # how many of the fit's trips drove it: those of the best rank,
    ranked_trips: Ints  # and those of any

    @property
    def is_learned(self) -> bool:
        """False if Rank IRL had nothing to go by, and every factor is 1."""
        return bool(self.ranked_trips.any())

    def minutes(self, slot: int | None) -> Floats:
        return self.all_day_min if slot is None else self.slot_min[:, slot]

    def cost(self, slot: int | None) -> Floats:
        return self.minutes(slot) * self.factor * (1.0 + self.fast_trips) ** -FAMILIARITY
