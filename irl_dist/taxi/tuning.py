"""Chooses the few sensitive settings on days that the trial model has not seen."""

from collections import deque
from typing import NamedTuple

import numpy as np

from irl_dist.arrays import Floats, Ints
from irl_dist.settings.training import TrainSettings
from irl_dist.taxi.judging import Judge
from irl_dist.taxi.simulation import Outcomes
from irl_dist.taxi.strategies import COOLING, Knowledge, Plan, plan_paper, plan_rank_irl, plan_searches
from irl_dist.taxi.streets import Streets

FITTING, TUNING, SCORING = range(3)
MIN_TRIAL_DAYS = 5
MAX_HELD_DAYS = 6
WHOLE_DAY_SHARE = (
    0.25  # A day with fewer searches than this share of the median is a scrap at the log's edge.
)
REWARD_WEIGHT = 0.05
RANK_IRL_TEMPERATURES = (1.0, 1.6, 0.7)  # in standard deviations of reward; the default first
MIN_SIGNAL_Z = 2.0


class Recipe(NamedTuple):
    """How to plan one strategy."""

    kind: str  # "searches", "rank-irl" or "paper"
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
    if settings.preset:
        return {"rank-irl": Recipe("paper")}
    cooling = COOLING
    if (floor := settings.temperature) is not None:
        cooling = (*(step for step in dict.fromkeys(COOLING) if step > floor), floor, floor, floor)
    weight = REWARD_WEIGHT * has_signal if settings.reward_weight is None else settings.reward_weight
    return {
        "combined": Recipe("searches", cooling, weight),
        "demand": Recipe("searches", cooling),
        "rank-irl": Recipe("rank-irl", RANK_IRL_TEMPERATURES[:1], float(has_signal)),
    }


def make_plan(streets: Streets, knowledge: Knowledge, recipe: Recipe) -> Plan:
    if recipe.kind == "paper":
        return plan_paper(streets, knowledge.reward)
    if recipe.kind == "rank-irl":
        return plan_rank_irl(
            streets, knowledge.fleet, recipe.reward_weight * knowledge.reward, recipe.temperatures[0]
        )
    return deque(plan_searches(streets, knowledge, recipe.reward_weight, recipe.temperatures), maxlen=1)[0]


def tune(
    streets: Streets, knowledge: Knowledge, judges: tuple[Judge, Judge], recipe: Recipe, fixed: bool
) -> Attempt:
    """The recipe's best temperature on the first judge's days, and how that does on the second's."""
    if recipe.kind == "searches" and not fixed:
        recipes = [
            recipe._replace(temperatures=recipe.temperatures[: last + 1]) for last in range(len(COOLING))
        ]
        plans = plan_searches(streets, knowledge, recipe.reward_weight, recipe.temperatures)
    else:
        varies = recipe.kind == "rank-irl" and recipe.reward_weight and not fixed
        recipes = (
            [recipe._replace(temperatures=(one,)) for one in RANK_IRL_TEMPERATURES] if varies else [recipe]
        )
        plans = (make_plan(streets, knowledge, one) for one in recipes)
    tried = (
        (float(judges[0].run(streets, plan.policy).minutes.mean()), one, plan.policy)
        for one, plan in zip(recipes, plans, strict=True)
    )
    best: tuple[float, Recipe, Floats] = min(tried, key=lambda attempt: attempt[0])
    return Attempt(best[1], best[0], judges[1].run(streets, best[2]))
