"""How each strategy is planned: in rounds, each with a temperature and a reward weight."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from irl_dist.arrays import Floats
from irl_dist.planning.strategies import GREEDY, Estimates, Plan, by_reward_alone, plan_paper, plan_searches
from irl_dist.roads.streets import Streets
from irl_dist.settings.training import TrainSettings

REWARD_WEIGHT = 0.04  # minutes for each standard deviation of reward on a road
# Temperatures, in minutes. Each round cools the policy a little, and learns where the cooler one laps.
COOLING: tuple[float, ...] = (0.3, 0.15, 0.1, 0.07, 0.07, 0.07)
CROWDED_COOLING = (8.0, 4.0, 3.0)  # for a whole fleet; a share of it cools further in proportion
WEIGHTED_ROUNDS = 2  # combined goes on from where demand ends, with the reward added
AS_THE_FLEET = 1000.0  # so hot that the policy is the fleet's own


class Recipe(NamedTuple):
    """How to plan one strategy: a temperature and a reward weight for each round."""

    source: str  # of the pickup chances: "counts" or "reward"; or "paper", which needs none
    temperatures: tuple[float, ...]
    reward_weights: tuple[float, ...]

    def first(self, rounds: int) -> "Recipe":
        return Recipe(self.source, self.temperatures[:rounds], self.reward_weights[:rounds])


# By strategy. Of those with one source, each is the beginning of the longest, so they are planned together.
Recipes = dict[str, Recipe]


def default_recipes(settings: TrainSettings, has_signal: bool) -> Recipes:
    """The default strategy comes first."""
    if settings.preset:
        return {"rank-irl": Recipe("paper", (GREEDY,), (1.0,))}
    cooling = COOLING
    if (floor := settings.temperature) is not None:
        cooling = (*(step for step in dict.fromkeys(COOLING) if step > floor), floor, floor)
    elif settings.adoption:
        floors = settings.adoption * np.array(CROWDED_COOLING)
        cooling = (AS_THE_FLEET, *np.maximum(floors, COOLING[: len(floors)]).round(3).tolist())
    weight = REWARD_WEIGHT * has_signal if settings.reward_weight is None else settings.reward_weight
    weights = (0.0,) * len(cooling)
    more = WEIGHTED_ROUNDS if weight else 0
    return {
        "combined": Recipe("counts", cooling + cooling[-1:] * more, weights + (weight,) * more),
        "demand": Recipe("counts", cooling, weights),
        "rank-irl": Recipe("reward", cooling, weights) if has_signal else Recipe("reward", (AS_THE_FLEET,), (0.0,)),
    }


def by_source(recipes: Recipes) -> list[Recipes]:
    sources = dict.fromkeys(recipe.source for recipe in recipes.values())
    return [{name: recipe for name, recipe in recipes.items() if recipe.source == source} for source in sources]


def longest(recipes: Recipes) -> Recipe:
    return max(recipes.values(), key=lambda recipe: len(recipe.temperatures))


def plan_rounds(streets: Streets, estimates: Estimates, recipe: Recipe) -> Iterator[tuple[Plan, Floats]]:
    """Each round's plan and policy."""
    if recipe.source == "paper":
        yield plan_paper(streets, estimates.reward)
    else:
        own = by_reward_alone(estimates) if recipe.source == "reward" else estimates
        yield from plan_searches(streets, own, recipe.temperatures, recipe.reward_weights)


def make_plans(streets: Streets, estimates: Estimates, recipes: Recipes) -> dict[str, Plan]:
    """For recipes of one source."""
    return {
        name: plan
        for rounds, (plan, _) in enumerate(plan_rounds(streets, estimates, longest(recipes)), 1)
        for name, recipe in recipes.items()
        if len(recipe.temperatures) == rounds
    }
