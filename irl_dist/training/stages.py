"""From matched days to strategies: rank, fit, try out, and solve."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from irl_dist.arrays import Ints
from irl_dist.distributed.pool import Pool
from irl_dist.distributed.reducer import fit_regions, solve_regions
from irl_dist.distributed.regions import FitInputs
from irl_dist.fleet.activity import Activity
from irl_dist.fleet.counts import Counts
from irl_dist.learning.demand import Demand
from irl_dist.learning.reward import Reward
from irl_dist.mdp.parts import outline_parts
from irl_dist.planning.recipes import Recipes, default_recipes
from irl_dist.planning.strategies import Estimates, Plan, gather_estimates
from irl_dist.progress import Steps
from irl_dist.roads.streets import Streets
from irl_dist.settings.training import TrainSettings
from irl_dist.store.days import Days, file_cells
from irl_dist.store.edition import Strategy
from irl_dist.training.plan import Planner
from irl_dist.training.rank import Ranked, rank_demonstrators
from irl_dist.training.trial import run_trial
from irl_dist.training.tuning import FITTING, MIN_TRIAL_DAYS, split_days

# The largest Bellman residual left on any road, in minutes or standard deviations of reward.
TOLERANCE = 1e-3


class Solved(NamedTuple):
    strategies: dict[str, Strategy]  # the default first
    facts: dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Learned:
    ranked: Ranked
    counts: Counts
    reward: Reward
    demand: Demand
    solved: Solved
    trial: dict[str, Any] | None
    notes: list[str]


def learn(
    pool: Pool,
    days: Days,
    activity: Activity,
    streets: Streets,
    settings: TrainSettings,
    steps: Steps,
    with_trial: bool = True,
) -> Learned:
    period = split_days(activity.searches_by_day()) * with_trial
    every_day = np.ones(len(period), bool)
    with steps("Ranking"):
        ranked = rank_demonstrators(days, activity, streets, settings, every_day)
        tried = (
            rank_demonstrators(days, activity, streets, settings, period == FITTING, ranked) if period.any() else None
        )
        if tried is None:
            period[:] = FITTING
    with steps("Fitting regions"):
        counts, rewards = _fit(pool, days, activity, streets, period, [ranked, *filter(None, [tried])])
    all_counts = Counts._make(map(sum, zip(*counts, strict=True)))
    trial, recipes = None, default_recipes(settings, has_signal=True)
    notes: list[str] = []
    with ThreadPoolExecutor(1) as meanwhile:
        estimates = meanwhile.submit(
            gather_estimates, activity, streets, every_day, all_counts, rewards[0].reward, settings.adoption
        )
        if tried:
            with steps("Trial"):
                trial, recipes, notes = run_trial(pool, activity, streets, settings, period, counts, tried, rewards[1])
    if not tried:
        notes.append(
            f"Too little data for a trial, which needs {MIN_TRIAL_DAYS} days: the default settings are kept, untested."
        )
    if not (settings.adoption or settings.preset):
        notes.append("This advice is planned for a few cabs. If many will follow it, give their share as --adoption.")
    with steps("Solving regions"):
        solved = _solve(pool, streets, estimates.result(), recipes)
    return Learned(ranked, all_counts, rewards[0], estimates.result().demand, solved, trial, notes)


def _fit(
    pool: Pool, days: Days, activity: Activity, streets: Streets, period: Ints, rankings: list[Ranked]
) -> tuple[list[Counts], list[Reward]]:
    slots, searches = len(activity.calendar), activity.is_search
    column = np.where(searches, period[activity.day].astype(np.int16) * slots + activity.slot, -1).astype(np.int16)
    pairs = [(one.demonstrators, one.ranking) for one in rankings]
    inputs = FitInputs(days, file_cells(streets.network), column, int(period.max()) + 1, slots, pairs)
    # Passes lie where searches begin and end; each region also has a fixed cost.
    ends = np.concatenate([activity.runs.first_road[searches], activity.runs.last_road[searches]])
    loads = np.bincount(streets.region[ends], minlength=len(streets.cells)) / len(ends) + 0.5 / len(streets.cells)
    return fit_regions(pool, streets, inputs, loads)


def _solve(pool: Pool, streets: Streets, estimates: Estimates, recipes: Recipes) -> Solved:
    planner = Planner(pool, streets, estimates)
    outlines = outline_parts(streets.network.turn_start, streets.network.turn_to, streets.region)
    plans = planner.plan(recipes)
    values, policies, facts = {}, {}, {}
    for name, recipe in recipes.items():
        plan = Plan.joined(plans.pop(name))
        solution = solve_regions(pool, plan.mdp, plan.values, outlines, TOLERANCE)
        values[name], policies[name] = solution.values, plan.policy(streets, solution.policy)
        facts[name] = recipe._asdict() | {"residual": solution.residual, "exchanges": solution.rounds}
    policies["fleet"] = estimates.fleet
    expected = planner.expect(list(policies.values()))
    values["fleet"] = -expected[-1]
    strategies = zip(values.values(), expected, policies.values(), strict=True)
    return Solved(dict(zip(policies, map(Strategy._make, strategies), strict=True)), facts)
