"""What an actor learns in each of its regions, and keeps there: counts, features, Rank IRL fits and estimates."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from irl_dist import ragged
from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.fleet.counts import Counts, Events, SearchEnds, SlotTotals, add_passes
from irl_dist.learning.demand import MAX_CHANCE, Demand, fleet_turns, forecast_demand
from irl_dist.learning.demonstrators import Demonstrators
from irl_dist.learning.passengers import Rates, chance_factors, estimate_rates
from irl_dist.learning.reward import Ranking, RegionFit, add_up, count_features, fit_region, standard_reward
from irl_dist.planning.equilibrium import Plan
from irl_dist.roads.partition import Exchange, Region
from irl_dist.store.days import Days


class FitInputs(NamedTuple):
    """What every actor is told about the runs."""

    days: Days
    cell_of_road: Ints
    turns: int  # in the city
    column_of_run: Ints  # period * plain slots + plain slot for a search, else -1
    periods: int
    plain_slots: int
    ends: SearchEnds
    demonstrators: list[Demonstrators]


class Estimates(NamedTuple):
    """What some days taught about a region. Columns are fine slots."""

    demand: Demand
    fleet: Floats  # [turns, slots]
    rates: Rates
    coarse: Ints  # [slots]


@dataclass(eq=False)
class RegionState:
    region: Region
    counts: list[Counts]  # by period
    ends: SearchEnds  # numbered within the region
    features: list[tuple[csr_array, Ints]]  # for each set of demonstrators: [roads, demonstrators], and their slots
    rewards: dict[float, Floats] = field(default_factory=dict)  # by ν: [roads, plain slots]
    estimates: Estimates = field(init=False)
    plans: dict[str, Plan] = field(default_factory=dict)  # by strategy

    def counts_of(self, periods: Bools) -> Counts:
        return Counts._make(map(sum, zip(*(self.counts[one] for one in np.flatnonzero(periods)), strict=True)))


def load_regions(regions: list[Region], inputs: FitInputs) -> list[RegionState]:
    """Read these regions' passes, once, and count them."""
    roads, turns = (np.concatenate([getattr(one, rows) for one in regions]) for rows in ("roads", "turns"))
    # The last entry stays -1, for the turn at the end of a run.
    own_road, own_turn = (np.full(size + 1, -1, np.int32) for size in (len(inputs.cell_of_road), inputs.turns))
    own_road[roads], own_turn[turns] = np.arange(len(roads)), np.arange(len(turns))
    counts = Counts.zeros(len(roads), len(turns), inputs.periods * inputs.plain_slots)
    parts: list[list[csr_array]] = [[] for _ in inputs.demonstrators]
    column_of_run = inputs.column_of_run.copy()  # A read-only array would need a kernel of its own.
    for passes in inputs.days.passes("searches", own_road[:-1] >= 0, inputs.cell_of_road):
        passes = passes._replace(road=own_road.take(passes.road), turn=own_turn.take(passes.turn))
        add_passes(counts, passes, column_of_run)
        for own, group in zip(parts, inputs.demonstrators, strict=True):
            own.append(count_features(group, passes, len(roads)))
    features = [add_up(parts.pop(0), len(roads), len(group.score)) for group in inputs.demonstrators]
    road_start, turn_start = (
        ragged.starts(np.array([len(getattr(one, rows)) for one in regions])) for rows in ("roads", "turns")
    )
    states = []
    for number, ends in enumerate(inputs.ends.split(own_road, road_start)):
        own_roads, own_turns = (slice(*start[number : number + 2]) for start in (road_start, turn_start))
        rows = (*(array[own_roads] for array in counts[:3]), counts.turns[own_turns])
        by_period = [Counts(*one) for one in zip(*(np.hsplit(array, inputs.periods) for array in rows), strict=True)]
        sets = [(one[own_roads], group.slot) for one, group in zip(features, inputs.demonstrators, strict=True)]
        states.append(RegionState(regions[number], by_period, ends, sets))
    return states


def fit_reward(state: RegionState, group: int, ranking: Ranking, scored: Ints) -> Exchange[RegionFit]:
    """Fit Rank IRL and keep its reward. The fit that comes back holds the scores of the `scored` demonstrators."""
    features, slot = state.features[group]
    fit = fit_region(features.T, ranking, slot, state.counts[0].passes.shape[1])
    reward = state.rewards[ranking.nu] = yield from standard_reward(state.region, fit, ranking)
    return fit._replace(reward=reward[:0], shares=fit.shares[:0], scores=fit.scores[scored].astype(np.float32))


def estimate(state: RegionState, periods: Bools, totals: SlotTotals) -> Exchange[None]:
    """Keep the estimates from these periods, whose totals are given."""
    region, counts, coarse = state.region, state.counts_of(periods), totals.coarse
    minutes, chance = yield from forecast_demand(region, counts)
    demand = Demand(minutes[:, coarse], np.minimum(chance[:, coarse] * chance_factors(totals), MAX_CHANCE))
    rates = yield from estimate_rates(region, counts, Events.of(state.ends, periods, len(region), len(coarse)), totals)
    state.estimates = Estimates(demand, fleet_turns(region, counts)[:, coarse], rates, coarse)


def road_counts(state: RegionState, periods: Bools) -> Floats:
    """[roads, 3, plain slots]: the passes, seconds and pickups of these periods."""
    return np.stack(state.counts_of(periods)[:3], axis=1)
