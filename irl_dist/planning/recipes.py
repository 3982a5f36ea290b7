"""How each strategy is planned, and how it is made safer if it loses in a trial."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from irl_dist.settings.training import TrainSettings

# How hard the plan is pulled back to the fleet's habits. From 0.05 to 0.3 it scored alike; the last leaves only them.
TEMPERATURES_MIN = (0.12, 1.2, 120.0)
# Both are the logarithm of demand for one standard deviation of reward. More helps a few cabs and harms a fleet.
REWARD_WEIGHT = 0.1  # beside counted pickups
REWARD_WEIGHT_ALONE = 0.35  # in their place
MAX_WEIGHT_LOSS = 0.015  # of gain: thrice the noise. The reward's weight helps few followers, so it may cost this.
MAX_MARKET_LOSS = 0.015  # in one market, which is about twice its noise


class Recipe(NamedTuple):
    """A strategy expects passengers as its source says, times exp(reward_weight × the learned reward)."""

    source: Literal["counts", "reward"]  # counted pickups, or the fleet's vacant time
    reward_weight: float
    temperature_min: float

    def described(self) -> dict[str, Any]:
        """For a manifest."""
        return {"source": self.source, "temperatures": [self.temperature_min], "reward_weights": [self.reward_weight]}


class Gain(NamedTuple):
    mean: float
    worst: float  # of the markets


Recipes = dict[str, Recipe]  # by strategy, the default first


def default_recipes(settings: TrainSettings, has_signal: bool) -> Recipes:
    weight = REWARD_WEIGHT * has_signal if settings.reward_weight is None else settings.reward_weight
    temperature = settings.temperature or TEMPERATURES_MIN[0]
    # With no reward to go by, rank-irl would crowd cabs into wherever the fleet idles.
    alone = (REWARD_WEIGHT_ALONE, temperature) if has_signal else (0.0, TEMPERATURES_MIN[-1])
    return {
        "combined": Recipe("counts", weight, temperature),
        "demand": Recipe("counts", 0.0, temperature),
        "rank-irl": Recipe("reward", *alone),
    }


def untested_recipes(settings: TrainSettings) -> Recipes:
    """With no trial to show a loss, each strategy starts as cautious as a dense fleet needs it to be."""
    counted = Recipe("counts", 0.0, settings.temperature or TEMPERATURES_MIN[1])
    return {
        "combined": counted._replace(reward_weight=settings.reward_weight or 0.0),
        "demand": counted,
        "rank-irl": Recipe("reward", REWARD_WEIGHT_ALONE, settings.temperature or TEMPERATURES_MIN[-1]),
    }


def safer_recipes(recipes: Recipes, gains: Mapping[str, Gain], settings: TrainSettings) -> Recipes:
    """New recipes for the strategies that lose, as far as any is left. What the user has set stays."""
    safer = {}
    for name, recipe in recipes.items():
        warmer = [one for one in TEMPERATURES_MIN if one > recipe.temperature_min and not settings.temperature]
        if warmer and (gains[name].mean < 0 or gains[name].worst < -MAX_MARKET_LOSS):
            safer[name] = recipe._replace(temperature_min=warmer[0])
    is_open = recipes["combined"].reward_weight and settings.reward_weight is None
    if is_open and ("combined" in safer or gains["combined"].mean < gains["demand"].mean - MAX_WEIGHT_LOSS):
        safer["combined"] = (recipes | safer)["demand"]
    return safer
