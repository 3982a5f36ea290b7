"""What an actor does with its regions: read their passes, count them, build their features and fit them."""

from typing import NamedTuple

import numpy as np

from irl_dist.arrays import Bools, Ints
from irl_dist.fleet.counts import Counts, add_passes
from irl_dist.learning.demonstrators import Demonstrators
from irl_dist.learning.reward import Ranking, RegionFit, add_up, count_features, fit_region
from irl_dist.roads.network import Network
from irl_dist.roads.streets import Streets
from irl_dist.store.days import Days


class FitInputs(NamedTuple):
    """What every actor is told about the runs."""

    days: Days
    cell_of_road: Ints
    column_of_run: Ints  # period * slots + slot for a search, else -1
    periods: int
    slots: int
    rankings: list[tuple[Demonstrators, Ranking]]


class RegionFits(NamedTuple):
    counts: Counts  # rows for the actor's own roads and turns only
    fits: dict[int, list[RegionFit]]  # by region: one for each ranking


def study_regions(streets: Streets, inputs: FitInputs, regions: list[int]) -> RegionFits:
    network = streets.network
    own = np.isin(streets.region, regions)
    counts = Counts.zeros(len(network), len(network.turn_to), inputs.periods * inputs.slots)
    # Rankings of the same demonstrators share their features.
    demonstrators = {id(group): group for group, _ in inputs.rankings}
    parts: dict[int, list[object]] = {key: [] for key in demonstrators}
    column_of_run = inputs.column_of_run.copy()  # A read-only array would need a kernel of its own.
    for passes in inputs.days.passes("searches", own, inputs.cell_of_road):
        add_passes(counts, passes, column_of_run)
        for key, group in demonstrators.items():
            parts[key].append(count_features(group, passes, len(network)))
    features = {key: add_up(parts.pop(key), len(network), len(group.score)) for key, group in demonstrators.items()}
    fits = {}
    for region in regions:
        roads = np.flatnonzero(streets.region == region)
        fits[region] = [
            fit_region(features[id(group)][roads].T, ranking, group.slot, inputs.slots)
            for group, ranking in inputs.rankings
        ]
    return RegionFits(Counts(*(array[rows] for array, rows in zip(counts, own_rows(network, own), strict=True))), fits)


def own_rows(network: Network, roads: Bools) -> tuple[Ints, ...]:
    """For each array of `Counts`, the rows that belong to these roads."""
    return (*[np.flatnonzero(roads)] * 3, np.flatnonzero(roads[network.turn_from]))
