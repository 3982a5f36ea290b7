"""The learned reward: features per road, Rank IRL per region, and the regions stitched by their margins."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array, csr_array, hstack

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.errors import SolverError
from irl_dist.irl import OverlappingRanks, fit_rank_irl
from irl_dist.learning.demand import with_nearby_slots
from irl_dist.learning.demonstrators import Demonstrators
from irl_dist.roads.partition import Exchange, Region
from irl_dist.traces.runs import Passes

RARE_SHARE = 1e-4  # Keeps a road that few have driven from getting a large scale.
# A slot's departure from the all-day weights counts for half at this sum of its demonstrators' shares of the road.
SLOT_PRIOR_SHARES = 4.0
OWN_WEIGHT = 0.2  # of a road's own reward, beside that of all the roads at its junctions
FIT_TOLERANCE = 1e-2  # of a region's margin, which the stints' own noise moves by far more
REVISING_NU = 0.8  # the highest at which enough demonstrators stand outside the margin to judge the rest by
MAX_PRUNED_SHARE = 0.1  # Noisy ranks would otherwise be pruned until they agreed with any reward.


class Ranking(NamedTuple):
    """One fit's demonstrators."""

    chosen: Bools  # all who count towards the fleet's shares
    ranks: Ints  # 0 for those outside the programme
    nu: float
    is_papers: bool = False  # the paper's method: plain features, C = 1 in place of ν, weights of length 1


class RegionFit(NamedTuple):
    reward: Floats  # [the region's roads, slots], on one scale for the whole city
    shares: Floats  # [the region's roads]: the fleet's mean feature
    visits: Floats  # [the region's roads, 2]: that of the best and of the worst rank
    scores: Floats  # [demonstrators]: what each earns here under the all-day reward
    margin: float
    status: str


def count_features(demonstrators: Demonstrators, passes: Passes, roads: int) -> csr_array:
    """[roads, demonstrators]: the features of these passes, whose runs are numbered as in `of_run`."""
    who = demonstrators.of_run[passes.run]
    counted = who >= 0
    weight = (1 / demonstrators.divisor).astype(np.float32)[who[counted]]
    if demonstrators.step_discount < 1:
        weight *= np.float32(demonstrators.step_discount) ** passes.step[counted].astype(np.float32)
    return csr_array((weight, (passes.road[counted], who[counted])), shape=(roads, len(demonstrators.score)))


def add_up(parts: list[csr_array], roads: int, demonstrators: int) -> csr_array:
    """The sum of `count_features` over batches, in one step."""
    side_by_side = hstack([csr_array((roads, demonstrators), dtype=np.float32), *parts], format="csr")
    side_by_side.indices %= demonstrators
    total = csr_array((side_by_side.data, side_by_side.indices, side_by_side.indptr), shape=(roads, demonstrators))
    total.sum_duplicates()
    return total


def features_of(passes: Iterable[Passes], demonstrators: Demonstrators, roads: int) -> csr_array:
    """[demonstrators, roads], for the whole city."""
    parts = [count_features(demonstrators, batch, roads) for batch in passes]
    return csr_array(add_up(parts, roads, len(demonstrators.score)).T)


def fit_region(features: csc_array, ranking: Ranking, slot: Ints, slots: int) -> RegionFit:
    """Fit one region. `features` has a row per demonstrator and a column per road of the region."""
    rows = csr_array(features, dtype=np.float64)
    groups = [ranking.chosen, ranking.ranks == 1, ranking.ranks == ranking.ranks.max()]
    shares, best, worst = ((group / group.sum()) @ rows for group in groups)
    scale = np.ones_like(shares) if ranking.is_papers else _scale(shares)
    scaled = csr_array((rows.data * scale[rows.indices], rows.indices, rows.indptr), shape=rows.shape)
    ranked = np.flatnonzero(ranking.ranks)
    scaled, ranks = scaled[ranked], ranking.ranks[ranked]
    weights, margin, status = _fit(scaled, ranks, None if ranking.is_papers else 1.0)
    departures: Floats
    if ranking.is_papers:
        all_day, departures = weights, np.zeros(slots)
    else:
        # Every region's weights have length 1, whatever its evidence: the margin at ν = 1 puts them on one scale.
        departures = _slot_departures(rows[ranked], ranks, slot[ranked], slots, margin * weights * scale)
        if ranking.nu < 1 and margin:
            # Stints that never came here all score 0, and would by themselves make the ranks overlap.
            own_nu = 1 - (1 - ranking.nu) * np.mean(np.diff(scaled.indptr) > 0)
            trimmed, narrower, _ = _fit(scaled, ranks, float(own_nu))
            weights = trimmed if narrower else weights
        all_day = margin * weights * scale
    return RegionFit(
        all_day[:, None] + departures, shares, np.column_stack([best, worst]), rows @ all_day, margin, status
    )


def revise_ranks(features: csr_array, ranking: Ranking, method: str) -> Ranking:
    """The paper's answers to unreliable ranks, on the whole city's features."""
    from irl_dist.irl.unreliable import fit_incrementally, prune_ranks

    ranked = np.flatnonzero(ranking.ranks)
    rows, given, nu = features[ranked], ranking.ranks[ranked], None
    if not ranking.is_papers:
        shares = (ranking.chosen / ranking.chosen.sum()) @ features
        # At ν = 1 everyone has slack, and no one stands out.
        rows, nu = csr_array(rows * _scale(shares)), min(ranking.nu, REVISING_NU)
    if method == "incremental":
        revision = fit_incrementally(rows, given, nu=nu)
    else:
        revision = prune_ranks(rows, given, nu=nu, swap=method == "swap", max_share=MAX_PRUNED_SHARE)
    ranks = np.zeros_like(ranking.ranks)
    ranks[ranked] = revision.ranks
    return ranking._replace(ranks=ranks)


def standard_reward(region: Region, fit: RegionFit, ranking: Ranking) -> Exchange[Floats]:
    """[roads, slots]: smoothed over junctions, with mean 0 and standard deviation 1 over the fleet's passes."""
    reward, shares = fit.reward, fit.shares[:, None]
    if not ranking.is_papers:
        evidence = shares + RARE_SHARE
        near = yield from region.spread(np.hstack([reward * evidence, evidence]), 1)
        reward = OWN_WEIGHT * reward + near[:, :-1] / near[:, -1:]
    total, first, second = yield from region.total(np.stack([shares * reward**power for power in range(3)], axis=1))
    deviation = np.sqrt(np.maximum(second / total - (first / total) ** 2, 0))
    return np.divide(reward - first / total, deviation, out=np.zeros_like(reward), where=deviation > 0).astype(
        np.float32
    )


def _scale(shares: Floats) -> Floats:
    """The factor on each road's feature, from the fleet's mean share of it."""
    return (shares + RARE_SHARE) ** -0.5


def _slot_departures(rows: csr_array, ranks: Ints, slot: Ints, slots: int, all_day: Floats) -> Floats:
    """[roads, slots]: each slot's own Rank IRL reward less the all-day one, shrunk by how little it rests on.

    A slot has too few demonstrators to leave any outside the margin. At ν = 1 every multiplier is at its bound, so
    margin times weights is the difference of the two ranks' means, and all slots are solved by one product.
    """
    group = 2 * slot.astype(np.int64) + ranks - 1
    sizes = np.bincount(group, minlength=2 * slots).reshape(slots, 2)
    member = csr_array((np.ones(len(group)), (group, np.arange(len(group)))), shape=(2 * slots, len(group)))
    sums = (member @ rows).toarray().T.reshape(-1, slots, 2) * (sizes.min(axis=1, keepdims=True) > 0)
    means, evidence = sums / np.maximum(sizes, 1), sums.sum(axis=2)
    surprise = sizes.sum(axis=1) * (means[..., 0] - means[..., 1]) - all_day[:, None] * evidence
    return with_nearby_slots(surprise) / (with_nearby_slots(evidence) + SLOT_PRIOR_SHARES)


def _fit(features: csr_array, ranks: Ints, nu: float | None) -> tuple[Floats, float, str]:
    """The weights, their margin and the solver's status."""
    if not features.nnz:
        return np.zeros(features.shape[1]), 0.0, "no passes"
    try:
        fit = fit_rank_irl(features, ranks, nu=nu, tolerance=FIT_TOLERANCE)
    except OverlappingRanks:
        return np.zeros(features.shape[1]), 0.0, "ranks overlap"
    except SolverError:
        return np.zeros(features.shape[1]), 0.0, "failed"
    return fit.weights, fit.optimum, fit.status
