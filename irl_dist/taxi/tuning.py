"""Chooses the few sensitive settings on days that the trial model has not seen."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from irl_dist.arrays import Floats, Ints
from irl_dist.settings.training import TrainSettings
from irl_dist.taxi.judging import Judge
from irl_dist.taxi.replay import Replay
from irl_dist.taxi.simulation import Outcomes
from irl_dist.taxi.strategies import Knowledge, Plan, by_reward_alone, plan_paper, plan_searches
from irl_dist.taxi.streets import Streets

FITTING, TUNING, SCORING = range(3)
MIN_TRIAL_DAYS = 5
MAX_HELD_DAYS = 6
WHOLE_DAY_SHARE = (
    0.25  # A day with fewer searches than this share of the median is a scrap at the log's edge.
)
MIN_SIGNAL_Z = 2.0  # standard errors by which the reward must order unseen shifts better than chance
REWARD_WEIGHT = 0.04  # minutes for each standard deviation of reward on a road
# Temperatures, in minutes. Each round cools the policy a little, and learns where the cooler one laps.
COOLING: tuple[float, ...] = (0.3, 0.15, 0.1, 0.07, 0.07, 0.07)
CROWDED_COOLING = (8.0, 4.0, 3.0, 3.0)  # for a whole fleet; a share of it cools further in proportion
AS_THE_FLEET = 1000.0  # so hot that the policy is the fleet's own


class Recipe(NamedTuple):
    """How to plan one strategy."""

    source: str  # of the pickup chances: "counts" or "reward"; or "paper", which needs none
    temperatures: tuple[float, ...] = ()
    reward_weight: float = 0.0


class Attempt(NamedTuple):
    recipe: Recipe
    tuning_minutes: float
    scored: Outcomes


def split_days(searches_by_day: Ints) -> Ints:
    """FITTING for each day but the last few, which tune and score in turn. All FITTING if there are too few."""
    period = np.full(len(searches_by_day), FITTING, np.int8)
    whole = np.flatnonzero(searches_by_day >= max(WHOLE_DAY_SHARE * np.median(searches_by_day), 1))
    if held := min(MAX_HELD_DAYS, 2 * (len(whole) // MIN_TRIAL_DAYS)):
        period[whole[-held] :] = TUNING
        period[whole[-held:][1::2]] = SCORING
    return period


def default_recipes(settings: TrainSettings, has_signal: bool) -> dict[str, Recipe]:
    """By strategy, the default first."""
    if settings.preset:
        return {"rank-irl": Recipe("paper")}
    cooling = COOLING
    if (floor := settings.temperature) is not None:
        cooling = (*(step for step in dict.fromkeys(COOLING) if step > floor), floor, floor, floor)
    elif settings.adoption:
        floors = settings.adoption * np.array(CROWDED_COOLING)
        cooling = (AS_THE_FLEET, *np.maximum(floors, COOLING[: len(floors)]).round(3).tolist())
    weight = REWARD_WEIGHT * has_signal if settings.reward_weight is None else settings.reward_weight
    return {
        "combined": Recipe("counts", cooling, weight),
        "demand": Recipe("counts", cooling),
        "rank-irl": Recipe("reward", cooling if has_signal else (AS_THE_FLEET,)),
    }


def make_plan(streets: Streets, knowledge: Knowledge, recipe: Recipe) -> Plan:
    return deque(_rounds(streets, knowledge, recipe), maxlen=1)[0][0]


def tune(
    streets: Streets, knowledge: Knowledge, tuner: Judge | Replay, scorer: Judge, recipe: Recipe, fixed: bool
) -> Attempt:
    """How far to cool, by the tuner's days, and how that policy does on the scorer's."""

    def minutes_of(policy: Floats) -> float:
        if isinstance(tuner, Judge):
            return float(tuner.run(streets, policy).minutes.mean())
        assert knowledge.crowd
        replays = [
            tuner.run(streets, knowledge.fleet, policy, knowledge.crowd.adoption, seed) for seed in range(2)
        ]
        return sum(one.minutes_per_pickup(followers=True) for one in replays) / len(replays)

    tried = (
        (minutes_of(policy), rounds, policy)
        for rounds, (_, policy) in enumerate(_rounds(streets, knowledge, recipe), 1)
        if not fixed or rounds >= len(recipe.temperatures)
    )
    minutes, rounds, policy = min(tried, key=lambda attempt: attempt[0])
    return Attempt(
        recipe._replace(temperatures=recipe.temperatures[:rounds]), minutes, scorer.run(streets, policy)
    )


def _rounds(streets: Streets, knowledge: Knowledge, recipe: Recipe) -> Iterator[tuple[Plan, Floats]]:
    if recipe.source == "paper":
        return iter([plan_paper(streets, knowledge.reward)])
    if recipe.source == "reward":
        knowledge = by_reward_alone(knowledge)
    return plan_searches(streets, knowledge, recipe.reward_weight, recipe.temperatures)
