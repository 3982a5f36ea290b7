"""Road costs for driving with a passenger: mean travel times, corrected by Rank IRL on fast and slow trips.

A demonstrator is one trip, ranked by its time against the usual time for its distance and hour. Its feature
for a road is the road's mean minutes over that usual time. Its own minutes would give its rank away.
"""

import logging
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.errors import InputError, SolverError
from irl_dist.fleet.activity import Activity
from irl_dist.irl import prune_ranks
from irl_dist.learning.costs import RoadCosts
from irl_dist.learning.travel_times import TravelTimes
from irl_dist.roads.network import Network
from irl_dist.traces.runs import Passes

log = logging.getLogger(__name__)

RANKS = 3
MIN_TRIPS = 300  # With fewer, most roads' weights would rest on one trip.
MIN_DISTANCE_M = 500.0  # A shorter trip has no choice of route, or came back to where it began.
DISTANCE_BANDS = 12
# Seeded samples of trips with about this many passes bound the work, whatever the size of the fleet.
TIMED_PASSES = 10_000_000
RANKED_PASSES = 1_000_000
NU = 0.8  # Luck in traffic mixes the ranks, so most trips must be allowed slack. At 1, none stands out.
PRUNED_SHARE = 0.05  # Set aside in one step, since each step costs a fit.
TOLERANCE = 0.05  # of the optimum; an exact fit takes three times as long, and moves a typical cost by 0.3%
PRIOR_TRIPS = 30.0  # A road's reward counts for half when this many ranked trips drove it.
# A standard deviation of reward takes this share off a road's cost. More gave slower routes on unseen days.
STRENGTH = 0.03
MAX_DEVIATIONS = 3.0


class RankedTrips(NamedTuple):
    """One entry per run."""

    rank: Ints  # from 1, the fastest; 0 for a run that is not ranked
    usual_min: Floats  # for its distance and hour


def learn_road_costs(activity: Activity, trip_passes: Iterable[Passes], network: Network) -> RoadCosts:
    """With too few trips, or ranks that overlap, the costs are the mean times and `is_learned` is false."""
    timed = _sample(activity, activity.is_trip, TIMED_PASSES, seed=1)
    ranked = rank_trips(activity, network, timed)
    chosen = _sample(activity, ranked.rank > 0, RANKED_PASSES, seed=0)
    row_of_run = np.cumsum(chosen, dtype=np.int32) - 1
    times, visits = TravelTimes(network, activity, timed), [np.zeros((2, 0), np.int32)]
    for passes in trip_passes:
        times.add(passes)
        own = np.flatnonzero(chosen.take(passes.run))
        visits.append(np.stack([row_of_run[passes.run[own]], passes.road[own]]))
    all_day_min, slot_min = times.minutes()

    row, road = np.concatenate(visits, axis=1)
    feature = all_day_min[road] / ranked.usual_min[chosen].astype(np.float64)[row]
    features = csr_array((feature, (row, road)), shape=(int(chosen.sum()), len(network)))
    reward, ranks = _fit_reward(features, ranked.rank[chosen])
    fast_trips, ranked_trips = (_trips_by_road(features, rows) for rows in (ranks == 1, ranks > 0))
    factor = np.exp(-STRENGTH * np.clip(reward, -MAX_DEVIATIONS, MAX_DEVIATIONS)).astype(np.float32)
    return RoadCosts(all_day_min, slot_min, factor, fast_trips, ranked_trips)


def rank_trips(activity: Activity, network: Network, among: Bools) -> RankedTrips:
    """Distance is measured in a straight line, so that a detour counts against a trip."""
    runs = activity.runs
    x, y = network.project(network.mid_lon, network.mid_lat)
    trips = np.flatnonzero(among & (runs.seconds > 0))
    first, last = runs.first_road[trips], runs.last_road[trips]
    distance_m = np.hypot(x[last] - x[first], y[last] - y[first])
    far = distance_m >= MIN_DISTANCE_M
    trips, distance_m = trips[far], distance_m[far]
    ranked = RankedTrips(np.zeros(len(among), np.int8), np.full(len(among), np.nan, np.float32))
    if len(trips) < MIN_TRIPS:
        return ranked
    log_m, log_min = np.log(distance_m), np.log(runs.seconds[trips] / 60)
    band = _equal_groups(log_m, DISTANCE_BANDS)
    farther = log_m - log_m.mean()
    delay = log_min - farther * (farther * log_min).mean() / (farther.var() or 1)
    local_s = activity.local_s[trips].astype(np.int64)
    hour = local_s // 3600 % 24 + 24 * activity.calendar.is_day_off(local_s // 86_400)
    for group in (band, hour):
        delay -= (np.bincount(group, delay) / np.maximum(np.bincount(group), 1))[group]
    ranked.rank[trips] = 1 + _equal_groups(delay, RANKS)
    ranked.usual_min[trips] = np.exp(log_min - delay)
    return ranked


def _fit_reward(features: csr_array, ranks: Ints) -> tuple[Floats, Ints]:
    """Each road's reward for a minute, in standard deviations, and the ranks that pruning leaves."""
    unlearned = np.zeros(features.shape[1]), np.zeros_like(ranks)
    if len(ranks) < MIN_TRIPS:
        log.info("Too few trips can be ranked, so routes follow mean travel times.")
        return unlearned
    # This scale makes a weight the contrast between a road's fast and slow trips, whatever their number.
    use, trips = features.sum(axis=0), _trips_by_road(features, ranks > 0)
    scale = np.divide(trips, use * (trips + PRIOR_TRIPS), out=np.zeros_like(use), where=use > 0) ** 0.5
    scaled = csr_array((features.data * scale[features.indices], features.indices, features.indptr), features.shape)
    try:
        revision = prune_ranks(scaled, ranks, nu=NU, max_share=PRUNED_SHARE, batch=len(ranks), tolerance=TOLERANCE)
    except (InputError, SolverError) as error:
        log.warning("Routes follow mean travel times, since the trips' ranks could not be fitted. %s", error)
        return unlearned
    reward = revision.fit.weights * scale
    return reward / np.sqrt(np.average(reward**2, weights=use)), revision.ranks


def _sample(activity: Activity, wanted: Bools, passes: int, seed: int) -> Bools:
    share = passes / max(int(activity.runs.passes[wanted].sum()), 1)
    return wanted & (np.random.default_rng(seed).random(len(wanted)) < share)


def _equal_groups(values: Floats, groups: int) -> Ints:
    """Each value's group, from 0 for the lowest. Equal values share a group."""
    return np.searchsorted(np.quantile(values, np.arange(1, groups) / groups), values)


def _trips_by_road(features: csr_array, rows: Bools) -> Ints:
    driven = features.indices[np.repeat(rows, np.diff(features.indptr))]
    return np.bincount(driven, minlength=features.shape[1]).astype(np.int32)
