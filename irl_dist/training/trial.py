"""The evidence that every training brings: a model fitted without its last days, tuned and scored on them."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from irl_dist.arrays import Ints
from irl_dist.distributed.pool import Pool
from irl_dist.fleet.activity import Activity
from irl_dist.fleet.counts import Counts
from irl_dist.judging.lone_cab import Judge, ordering
from irl_dist.judging.replay import Replay
from irl_dist.learning.demonstrators import rank_thirds
from irl_dist.learning.reward import Reward
from irl_dist.planning.recipes import Recipes, default_recipes
from irl_dist.planning.strategies import gather_estimates
from irl_dist.roads.streets import Streets
from irl_dist.settings.training import TrainSettings
from irl_dist.training.plan import Planner
from irl_dist.training.rank import Ranked
from irl_dist.training.tuning import FITTING, MIN_SIGNAL_Z, SCORING, TUNING


def run_trial(
    pool: Pool,
    activity: Activity,
    streets: Streets,
    settings: TrainSettings,
    period: Ints,
    counts: list[Counts],
    ranked: Ranked,
    reward: Reward,
) -> tuple[dict[str, Any], Recipes, list[str]]:
    """The trial's score, the recipes that it chose, and notes. Nothing is chosen on the days that score."""
    demonstrators, notes = ranked.demonstrators, []
    order = {
        held: ordering(reward.scores, rank_thirds(demonstrators, period[demonstrators.last_day] == held))
        for held in (TUNING, SCORING)
    }
    has_signal = (order[TUNING]["z"] or 0) >= MIN_SIGNAL_Z
    if not has_signal and not settings.preset:
        notes.append(
            "The ranks carry no signal: their reward orders unseen shifts no better than chance. "
            "It gets no weight, and rank-irl keeps to the fleet's turns."
        )
    estimates = gather_estimates(
        activity, streets, period == FITTING, counts[FITTING], reward.reward, settings.adoption
    )
    tuner, scorer = (Judge.of(activity, streets, period == held, counts[held]) for held in (TUNING, SCORING))
    # Many followers take each other's passengers, which only a replay shows.
    rivals = settings.adoption and Replay.of(activity, streets, period == TUNING, tuner.demand.minutes)
    planner, untuned = Planner(pool, streets, estimates), default_recipes(settings, has_signal)
    with ThreadPoolExecutor(1) as meanwhile:
        fleet = meanwhile.submit(scorer.run, streets, estimates.fleet)
        recipes, outcomes = planner.tune(untuned, rivals or tuner, scorer, settings)
    table = scorer.table({name: outcomes[name] for name in recipes} | {"fleet": fleet.result()})
    default = table[next(iter(recipes))]
    dates = {
        f"{name}_days": [str(activity.days[day]) for day in np.flatnonzero(period == held)]
        for name, held in (("fitting", FITTING), ("tuning", TUNING), ("scoring", SCORING))
    }
    trial = {
        "gain": default["gain"],
        "gain_interval": default["gain_interval"],
        **dates,
        "ranks_carry_signal": has_signal,
        "ordering": order[SCORING],
        "strategies": table,
    }
    return trial, recipes, notes
