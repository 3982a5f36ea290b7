"""Plans strategies side by side: a job for each source of pickup chances and each group of slots."""

import math
from itertools import pairwise, product

import numpy as np

from irl_dist.arrays import Floats
from irl_dist.distributed.pool import Pool
from irl_dist.judging.lone_cab import Judge
from irl_dist.judging.replay import Replay
from irl_dist.mdp.lanes import LANES
from irl_dist.planning.recipes import Recipes, by_source, longest, make_plans
from irl_dist.planning.simulation import Outcomes
from irl_dist.planning.strategies import Estimates, Plan, expected_minutes
from irl_dist.roads.streets import Streets
from irl_dist.settings.training import TrainSettings
from irl_dist.training.tuning import TrialPlans, best_rounds

# A group of one slot takes about the memory of a group of eight, so a large network gets no more groups than it needs.
TURNS_IN_ALL_GROUPS = 2_000_000


class Planner:
    def __init__(self, pool: Pool, streets: Streets, estimates: Estimates) -> None:
        self._pool, (self._turns, self._slots) = pool, estimates.fleet.shape
        self._shared = pool.share(streets), pool.share(estimates)

    def tune(
        self, recipes: Recipes, tuner: Judge | Replay, scorer: Judge, settings: TrainSettings
    ) -> tuple[Recipes, dict[str, Outcomes]]:
        """Each recipe up to the round at which it does best on the tuner's days, and its outcomes on the scorer's."""
        pool, sources = self._pool, by_source(recipes)
        groups = self._groups(len(sources)) if isinstance(tuner, Judge) else [slice(0, self._slots)]
        jobs = list(product(range(len(sources)), range(len(groups))))
        question = ("simulate", pool.share(tuner)) if isinstance(tuner, Judge) else ("replay", tuner, settings.adoption)
        shared_scorer = pool.share(scorer)

        def step() -> tuple[dict[str, int], dict[str, Outcomes]]:
            calls = {(one, group): (*self._shared, longest(sources[one]), groups[group]) for one, group in jobs}
            with pool.hold(TrialPlans, calls) as ask:
                tuned = ask(dict.fromkeys(jobs, question))
                rounds: dict[str, int] = {}
                for one, own in enumerate(sources):
                    minutes = np.hstack([tuned[one, group] for group in range(len(groups))]).sum(axis=1)
                    rounds |= {name: best_rounds(recipe, minutes, settings) for name, recipe in own.items()}
                scored = ask(
                    {job: ("score", shared_scorer, [rounds[name] for name in sources[job[0]]]) for job in jobs}
                )
            return rounds, {
                name: scorer.joined([scored[one, group][place] for group in range(len(groups))], groups)
                for one, own in enumerate(sources)
                for place, name in enumerate(own)
            }

        rounds, outcomes = pool.run(step)
        return {name: recipe.first(rounds[name]) for name, recipe in recipes.items()}, outcomes

    def plan(self, recipes: Recipes) -> dict[str, list[Plan]]:
        """Each strategy's plans, one for each group of slots."""
        sources = by_source(recipes)
        calls = [(*self._shared, own, slots) for own in sources for slots in self._groups(len(sources))]
        made = self._pool.map(_plan, calls)
        return {name: [plans[name] for plans in made if name in plans] for name in recipes}

    def expect(self, policies: list[Floats]) -> list[Floats]:
        """The expected minutes under each policy."""
        groups = self._groups(len(policies))
        shared = map(self._pool.share, policies)
        parts = self._pool.map(_expect, [(*self._shared, policy, slots) for policy in shared for slots in groups])
        return [np.hstack(parts[first : first + len(groups)]) for first in range(0, len(parts), len(groups))]

    def _groups(self, jobs_per_group: int) -> list[slice]:
        """Groups that fill the solver's lanes, or smaller ones for more cores. The result does not depend on them."""
        wanted = max(1, min(self._pool.cpus // jobs_per_group, TURNS_IN_ALL_GROUPS // self._turns))
        size = min(LANES, math.ceil(self._slots / wanted))
        return [slice(*ends) for ends in pairwise([*range(0, self._slots, size), self._slots])]


def _plan(streets: Streets, estimates: Estimates, recipes: Recipes, slots: slice) -> dict[str, Plan]:
    return make_plans(streets, estimates.of_slots(slots), recipes)


def _expect(streets: Streets, estimates: Estimates, policy: Floats, slots: slice) -> Floats:
    return expected_minutes(streets, estimates.of_slots(slots), policy[:, slots])
