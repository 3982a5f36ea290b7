"""Chooses the few sensitive settings on days that the trial model has not seen."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from irl_dist.arrays import Floats, Ints
from irl_dist.settings.training import TrainSettings
from irl_dist.taxi.judging import Judge
from irl_dist.taxi.replay import Replay
from irl_dist.taxi.simulation import Outcomes
from irl_dist.taxi.strategies import GREEDY, Knowledge, Plan, by_reward_alone, plan_paper, plan_searches
from irl_dist.taxi.streets import Streets

FITTING, TUNING, SCORING = range(3)
MIN_TRIAL_DAYS = 5
MAX_HELD_DAYS = 6
WHOLE_DAY_SHARE = 0.25  # A day with fewer searches than this share of the median is a scrap at the log's edge.
MIN_SIGNAL_Z = 2.0  # standard errors by which the reward must order unseen shifts better than chance
REWARD_WEIGHT = 0.04  # minutes for each standard deviation of reward on a road
# Temperatures, in minutes. Each round cools the policy a little, and learns where the cooler one laps.
COOLING: tuple[float, ...] = (0.3, 0.15, 0.1, 0.07, 0.07, 0.07)
CROWDED_COOLING = (8.0, 4.0, 3.0)  # for a whole fleet; a share of it cools further in proportion
REPLAYS = 2  # each with other followers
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


class Attempt(NamedTuple):
    recipe: Recipe
    scored: Outcomes


def split_days(searches_by_day: Ints) -> Ints:
    """FITTING for each day but the last few, which tune and score in turn. All FITTING if there are too few."""
    period = np.full(len(searches_by_day), FITTING, np.int8)
    whole = np.flatnonzero(searches_by_day >= max(WHOLE_DAY_SHARE * np.median(searches_by_day), 1))
    if held := min(MAX_HELD_DAYS, 2 * (len(whole) // MIN_TRIAL_DAYS)):
        period[whole[-held] :] = TUNING
        period[whole[-held:][1::2]] = SCORING
    return period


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


def make_plans(streets: Streets, knowledge: Knowledge, recipes: Recipes) -> dict[str, Plan]:
    """For recipes of one source."""
    return {
        name: plan
        for rounds, plan, _ in _rounds(streets, knowledge, recipes)
        for name, recipe in recipes.items()
        if len(recipe.temperatures) == rounds
    }


def tune(
    streets: Streets,
    knowledge: Knowledge,
    tuner: Judge | Replay,
    scorer: Judge,
    recipes: Recipes,
    settings: TrainSettings,
) -> dict[str, Attempt]:
    """For recipes of one source: the round at which each does best on the tuner's days, and its score then."""

    def minutes_of(policy: Floats) -> float:
        if isinstance(tuner, Judge):
            return float(tuner.run(streets, policy).minutes.mean())
        replays = [tuner.run(streets, knowledge.fleet, policy, settings.adoption, seed) for seed in range(REPLAYS)]
        return sum(one.minutes_per_pickup(followers=True) for one in replays) / REPLAYS

    def may_end(recipe: Recipe, rounds: int) -> bool:
        """What the user has set is not tuned away."""
        if rounds > len(recipe.temperatures):
            return False
        is_cool = settings.temperature is None or recipe.temperatures[rounds - 1] == recipe.temperatures[-1]
        return is_cool and (
            settings.reward_weight is None or recipe.reward_weights[rounds - 1] == recipe.reward_weights[-1]
        )

    best: dict[str, tuple[float, int, Floats]] = {}
    for rounds, _, policy in _rounds(streets, knowledge, recipes):
        minutes = minutes_of(policy)
        for name, recipe in recipes.items():
            if may_end(recipe, rounds) and (name not in best or minutes < best[name][0]):
                best[name] = minutes, rounds, policy
    return {
        name: Attempt(recipes[name].first(rounds), scorer.run(streets, policy))
        for name, (_, rounds, policy) in best.items()
    }


def _rounds(streets: Streets, knowledge: Knowledge, recipes: Recipes) -> Iterator[tuple[int, Plan, Floats]]:
    """Each round of the longest recipe, counted from 1, with its plan and policy."""
    source, temperatures, weights = max(recipes.values(), key=lambda recipe: len(recipe.temperatures))
    if source == "reward":
        knowledge = by_reward_alone(knowledge)
    rounds = (
        [plan_paper(streets, knowledge.reward)]
        if source == "paper"
        else plan_searches(streets, knowledge, temperatures, weights)
    )
    for number, (plan, policy) in enumerate(rounds, 1):
        yield number, plan, policy
