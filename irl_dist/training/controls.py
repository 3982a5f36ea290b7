"""Policies that are learned anew from a version's own days, to judge its advice by."""

from dataclasses import replace

import numpy as np

from irl_dist.distributed.pool import Pool
from irl_dist.fleet.calendar import Calendar, Policy
from irl_dist.planning.paper import plan_greedily
from irl_dist.planning.recipes import TEMPERATURES_MIN, Recipe
from irl_dist.settings.training import TrainSettings
from irl_dist.store.edition import Edition
from irl_dist.training.candidate import streets_of
from irl_dist.training.plan import collect_policy, collect_reward, plan_strategies
from irl_dist.training.rank import rank_demonstrators
from irl_dist.training.regions import Material, Regions


def flat_reward(pool: Pool, edition: Edition) -> Policy:
    """What rank-irl would advise if its reward were the same on every road."""
    activity, own = edition.activity, edition.details["recipes"]["rank-irl"]
    # Other planners meant something else by a temperature.
    flat = Recipe("reward", 0.0, own["temperatures"][0] if edition.live("rank-irl") else TEMPERATURES_MIN[0])
    material = Material(
        edition.days, activity, edition.streets, edition.fine_calendar, np.zeros(len(activity.days), int)
    )

    def step() -> Policy:
        regions = Regions(pool, material, [])
        regions.estimate(np.ones(1, bool))
        plan_strategies(regions, replace(edition.settings, preset=None), {"flat": flat}, nu=1)
        return Policy(collect_policy(regions, "flat"), edition.fine_calendar)

    return pool.run(step)


def papers_preset(pool: Pool, edition: Edition) -> Policy:
    """What `--preset paper` advises. Too few cabs for it raise InputError."""
    if edition.settings.preset:
        return edition.policy()
    settings = TrainSettings(preset="paper")
    regions = streets_of(edition.network, settings)
    streets, activity = replace(edition.streets, region=regions.region, cells=regions.cells), edition.activity
    ranked = rank_demonstrators(edition.days, activity, streets, settings, np.ones(len(activity.days), bool))
    material = Material(edition.days, activity, streets, edition.fine_calendar, np.zeros(len(activity.days), int))

    def step() -> Policy:
        regions = Regions(pool, material, [ranked])
        regions.fit_reward(ranked, nu=1)
        probability = plan_greedily(streets, collect_reward(regions, nu=1)[:, 0])[1]
        return Policy(probability[:, None], Calendar(edition.calendar.timezone, (0,), (), ()))

    return pool.run(step)
