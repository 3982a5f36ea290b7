"""Plans strategies in the regions, and collects the finished tables. The trial and the published model share this."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from irl_dist.arrays import Floats, Ints
from irl_dist.fleet.waits import Waits
from irl_dist.learning.demand import Demand
from irl_dist.learning.long_waits import extra_minutes, true_minutes
from irl_dist.learning.passengers import expected_passengers
from irl_dist.planning.equilibrium import ROUNDS, Plan, Problem, expected_minutes, plan_region
from irl_dist.planning.paper import plan_greedily
from irl_dist.planning.recipes import Recipe, Recipes
from irl_dist.roads.partition import Exchange
from irl_dist.settings.training import TrainSettings
from irl_dist.store.edition import LiveDemand, Strategy
from irl_dist.training.fit import RegionState
from irl_dist.training.regions import Regions

# Roads times columns that are planned at once, at about 100 bytes each. The result does not depend on it.
CELLS_AT_ONCE = 8_000_000
VECTOR_COLUMNS = 16  # Fewer would leave a CPU's vectors part empty.


class Planned(NamedTuple):
    strategies: dict[str, Strategy]  # the default first, and last the fleet's own turns
    live: dict[str, LiveDemand]
    facts: dict[str, dict[str, Any]]


def plan_strategies(
    regions: Regions, settings: TrainSettings, recipes: Recipes, nu: float, slots: Ints | None = None
) -> dict[str, dict[str, Any]]:
    """Have each region plan and keep these strategies, from its estimates and its reward for ν. Gives their facts.

    Given some fine `slots`, it plans only those.
    """
    streets, calendar = regions.material.streets, regions.material.calendar
    if settings.preset:
        reward = regions.by_road(regions.run(_all_day_reward, nu))
        regions.run(_adopt, "rank-irl", *plan_greedily(streets, reward))
        return {
            "rank-irl": Recipe("reward", 1.0, 0.0).described() | {"source": "paper", "residual": 0.0, "exchanges": 0}
        }
    width = VECTOR_COLUMNS * max(1, CELLS_AT_ONCE // len(streets.network) // VECTOR_COLUMNS)
    slots = np.arange(len(calendar)) if slots is None else slots
    residuals = regions.run(_plan, recipes, nu, slots, width, settings.planned_adoption)[0]
    return {name: one.described() | {"residual": residuals[name], "exchanges": ROUNDS} for name, one in recipes.items()}


def collect_policy(regions: Regions, name: str) -> Floats:
    """[turns, fine slots]"""
    return regions.by_turn(regions.run(_policy, name))


def collect_expected(regions: Regions, names: Iterable[str], waits: Waits) -> dict[str, Floats]:
    """[roads, fine slots]: the minutes to a pickup under the fleet's turns and each strategy, long waits included."""
    _, _, streets, calendar, _ = regions.material
    cruising = {name: regions.by_road(regions.run(_expect, name)) for name in [*names, "fleet"]}
    extra = extra_minutes(waits, streets.network, calendar, cruising["fleet"])
    return {name: true_minutes(minutes, extra, streets.leads_to_core) for name, minutes in cruising.items()}


def collect_demand(regions: Regions) -> Demand:
    return Demand(*regions.by_road(regions.run(_demand)).swapaxes(0, 1))


def collect_reward(regions: Regions, nu: float) -> Floats:
    return regions.by_road(regions.run(_reward, nu))


def collect_plans(regions: Regions, facts: dict[str, dict[str, Any]], waits: Waits) -> Planned:
    strategies, live, expected = {}, {}, collect_expected(regions, facts, waits)
    for name in facts:
        value_min, *demand = regions.by_road(regions.run(_by_road, name)).swapaxes(0, 1)
        strategies[name] = Strategy(-value_min, expected[name], collect_policy(regions, name))
        if demand:
            live[name] = LiveDemand(*demand)
    strategies["fleet"] = Strategy(-expected["fleet"], expected["fleet"], collect_policy(regions, "fleet"))
    return Planned(strategies, live, facts)


def _plan(
    state: RegionState, recipes: Recipes, nu: float, slots: Ints, width: int, adoption: float
) -> Exchange[dict[str, float]]:
    """The slots of all recipes are columns of one problem, so that they share each exchange."""
    (minutes, _), fleet, rates, coarse = state.estimates
    distinct = list(dict.fromkeys(recipes.values()))
    reward = state.rewards[nu][:, coarse] if any(one.reward_weight for one in distinct) else np.zeros(1, np.float32)
    arrivals = [expected_passengers(rates, one.source == "counts", one.reward_weight * reward) for one in distinct]
    hails, boardings = (np.hstack([rate[:, slots] for rate in kind]) for kind in zip(*arrivals, strict=True))
    slot, parts = np.tile(slots, len(distinct)), []
    temperature_min = np.repeat([one.temperature_min for one in distinct], len(slots))
    for first in range(0, len(slot), width):
        # The last column is repeated to fill a vector, which is quicker than a scalar remainder.
        count = min(width, len(slot) - first)
        own = np.minimum(first + np.arange(count + -count % VECTOR_COLUMNS), len(slot) - 1)
        usual = (by_slot[:, slot[own]] for by_slot in (minutes, rates.passes, rates.drop_offs))
        problem = Problem(*usual, hails[:, own], boardings[:, own], fleet[:, slot[own]])  # type: ignore[call-arg]
        parts.append((yield from plan_region(state.region, problem, adoption, temperature_min[own])))
    whole = [np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)]
    column = np.minimum(np.searchsorted(slots, np.arange(len(coarse))), len(slots) - 1)
    state.plans = {
        name: Plan(*(array[..., distinct.index(recipe) * len(slots) + column] for array in whole))
        for name, recipe in recipes.items()
    }
    return {name: float(plan.residual_min.max()) for name, plan in state.plans.items()}


def _adopt(state: RegionState, name: str, value: Floats, probability: Floats) -> None:
    """Keep one policy for all slots."""
    region, slots = state.region, len(state.estimates.coarse)
    policy, value_min = (np.repeat(one[:, None], slots, 1) for one in (probability[region.turns], -value[region.roads]))
    state.plans = {name: Plan(policy, value_min, value_min[:, :0], value_min[:, :0], np.zeros(slots))}


def _policy(state: RegionState, name: str) -> Floats:
    return state.estimates.fleet if name == "fleet" else state.plans[name].probability


def _expect(state: RegionState, name: str) -> Exchange[Floats]:
    return expected_minutes(state.region, _policy(state, name), *state.estimates.demand, state.estimates.rates.passes)


def _by_road(state: RegionState, name: str) -> Floats:
    return np.stack([array for array in state.plans[name][1:4] if array.size], axis=1)


def _demand(state: RegionState) -> Floats:
    return np.stack(state.estimates.demand, axis=1)


def _reward(state: RegionState, nu: float) -> Floats:
    return state.rewards[nu]


def _all_day_reward(state: RegionState, nu: float) -> Floats:
    return state.rewards[nu].mean(axis=1)
