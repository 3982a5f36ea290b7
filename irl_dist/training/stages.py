"""From matched days to strategies: rank, fit, try out, and plan."""

from dataclasses import dataclass

import numpy as np

from irl_dist.arrays import Floats
from irl_dist.distributed.pool import Pool
from irl_dist.fleet.activity import MAX_SEARCH_MIN, Activity
from irl_dist.fleet.counts import Counts, driven_streets
from irl_dist.fleet.waits import Waits
from irl_dist.fleet.week import split_slots
from irl_dist.learning.demand import Demand
from irl_dist.learning.reward import RegionFit
from irl_dist.planning.recipes import untested_recipes
from irl_dist.progress import Steps
from irl_dist.roads.streets import Streets
from irl_dist.settings.training import TrainSettings
from irl_dist.store.days import Days
from irl_dist.training.periods import FITTING, MIN_TRIAL_DAYS, split_days
from irl_dist.training.plan import Planned, collect_demand, collect_plans, collect_reward, plan_strategies
from irl_dist.training.rank import Ranked, rank_demonstrators
from irl_dist.training.regions import Material, Regions
from irl_dist.training.trial import Tuned, run_trial

UNTESTED = f"Too little data for a trial, which needs {MIN_TRIAL_DAYS} days: the plan is untested, and cautious."


@dataclass(frozen=True)
class Learned:
    material: Material
    waits: Waits
    ranked: Ranked
    choices: Tuned
    fits: list[RegionFit]  # by region
    visits: Floats  # [roads, 2]: the mean feature of the best and of the worst rank
    reward: Floats  # [roads, plain slots], as are the counts
    counts: Counts
    demand: Demand  # by fine slot
    planned: Planned


def learn(
    pool: Pool, days: Days, activity: Activity, streets: Streets, settings: TrainSettings, steps: Steps
) -> Learned:
    with steps("Ranking"):
        period = split_days(activity.searches_by_day())
        ranked = rank_demonstrators(days, activity, streets, settings, np.ones(len(period), bool))
        fitting = period == FITTING
        tried = None if fitting.all() else rank_demonstrators(days, activity, streets, settings, fitting, ranked)
        streets = driven_streets(streets, days.passes(), days.passes("trips"))
        waits = Waits.of(activity, streets)
        calendar = split_slots(activity.calendar, waits.local_s, np.minimum(waits.minutes, MAX_SEARCH_MIN))
        material = Material(days, activity, streets, calendar, period)

    def in_regions() -> Learned:
        with steps("Fitting regions"):
            regions = Regions(pool, material, [ranked, *filter(None, [tried])])
        choices = Tuned(untested_recipes(settings), ranked.ranking.nu, None, [UNTESTED])
        if tried:
            with steps("Trial"):
                choices = run_trial(pool, regions, settings, tried, waits)
        with steps("Solving regions"):
            every_period = np.ones(len(regions.periods), bool)
            fits, _ = regions.fit_reward(ranked, choices.nu)
            regions.estimate(every_period)
            planned = collect_plans(regions, plan_strategies(regions, settings, choices.recipes, choices.nu), waits)
            visits, reward = regions.by_road([one.visits for one in fits]), collect_reward(regions, choices.nu)
            counts, demand = regions.counts(every_period), collect_demand(regions)
        regions.release()
        return Learned(material, waits, ranked, choices, fits, visits, reward, counts, demand, planned)

    return pool.run(in_regions)
