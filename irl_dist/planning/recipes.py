"""How each strategy is planned."""

from typing import Any, Literal, NamedTuple

from irl_dist.settings.training import TrainSettings

TEMPERATURE_MIN = 0.12  # how hard the plan is pulled back to the fleet's habits; from 0.05 to 0.3 it scored alike
# Both are the logarithm of demand for one standard deviation of reward. More helps a few cabs and harms a fleet.
REWARD_WEIGHT = 0.1  # beside counted pickups
REWARD_WEIGHT_ALONE = 0.3  # in their place


class Recipe(NamedTuple):
    """Where a strategy expects passengers: as its source says, times exp(reward_weight × the learned reward)."""

    source: Literal["counts", "reward", "fleet"]  # counted pickups; the fleet's vacant time; or no plan at all
    reward_weight: float

    def described(self, temperature_min: float) -> dict[str, Any]:
        """For a manifest."""
        return {"source": self.source, "temperatures": [temperature_min], "reward_weights": [self.reward_weight]}


Recipes = dict[str, Recipe]  # by strategy, the default first
FLAT_REWARD = Recipe("reward", 0.0)  # the control that shows what rank-irl owes to its reward
# With no reward to go by, a plan would crowd cabs into wherever the fleet idles. This one keeps the fleet's turns.
AS_THE_FLEET = Recipe("fleet", 0.0)


def default_recipes(settings: TrainSettings, has_signal: bool) -> Recipes:
    weight = REWARD_WEIGHT * has_signal if settings.reward_weight is None else settings.reward_weight
    return {
        "combined": Recipe("counts", weight),
        "demand": Recipe("counts", 0.0),
        "rank-irl": Recipe("reward", REWARD_WEIGHT_ALONE) if has_signal else AS_THE_FLEET,
    }


def temperature_of(settings: TrainSettings) -> float:
    return settings.temperature or TEMPERATURE_MIN
