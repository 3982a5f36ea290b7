"""Passengers and drop-offs per minute on each road, which is what cabs compete for.

A road's prior m for a slot is its all-day count, times the slot's share of those on the roads around it. With n
counted in the slot, its rate is m (n + 8) / (m + 8) over the slot's logged minutes. A finer slot takes the rate of
its plain one, times how its neighbourhood departs from that.
"""

from typing import NamedTuple

import numpy as np

from irl_dist.arrays import Floats, Ints
from irl_dist.fleet.activity import PATIENCE_MIN
from irl_dist.fleet.counts import Counts, Events, SlotTotals
from irl_dist.learning.demand import NEARBY_HOPS, with_nearby_slots
from irl_dist.roads.partition import Exchange, Region

SLOT_PRIOR_EVENTS = 8.0  # A road's own count in a slot weighs as much as its prior at about this many.
NEARBY_PRIOR_EVENTS = 0.6  # for each road: a quieter neighbourhood keeps to the city's rhythm
ADJOINING_SHARE = 0.3  # of a road's hails go to the roads that it meets, since a fix a minute blurs the place
BORROWED_SHARE = 0.08  # of like slots' counts, which steadies a slot's own, and stands in where the logs never reached
MAX_MISSED = 3.0  # for each passenger found; where no cab passes, the logs cannot say more
# Passengers for each pickup, and for each that `missed_per_pickup` gives: about the mean of the three markets.
PER_PICKUP, PER_MISSED = 1.2, 0.4


class Arrivals(NamedTuple):
    """[roads, fine slots], per minute."""

    hails: Floats
    boardings: Floats  # at a stand


class Rates(NamedTuple):
    """[roads, fine slots], per minute."""

    passes: Floats  # of the fleet's vacant cabs
    drop_offs: Floats
    missed: Floats  # passengers for each pickup
    pickups: Arrivals
    vacant_time: Arrivals  # minutes of cruising and of standing, which know of no pickup


def estimate_rates(region: Region, counts: Counts, events: Events, totals: SlotTotals) -> Exchange[Rates]:
    """`counts` are by plain slot, and `events` by fine slot."""
    logged_min, plain = _pooled(totals.logged_min[None], totals.coarse)[0], counts.passes.shape[1]
    busy = (_pooled(totals.vacant_min[None], totals.coarse)[0] + 1e-9) / logged_min
    busier = (busy / busy[totals.coarse]).astype(np.float32)
    passes = (_borrowing(counts.passes) / logged_min[:plain])[:, totals.coarse] * busier
    hails = yield from _rate(region, events.hails, totals, ADJOINING_SHARE)
    boardings = yield from _rate(region, events.boardings, totals)
    drop_offs = yield from _rate(region, events.drop_offs, totals)
    stood_min = _in_plain_slots(events.stood_min, totals.coarse)
    # Minutes are counted as the pickups that they bring on average, so that they shrink as pickups do.
    per_min = np.float32(totals.searches.sum() / totals.vacant_min.sum())
    cruising = yield from _rate(
        region, per_min * np.maximum(counts.seconds / 60 - stood_min, 0), totals, ADJOINING_SHARE
    )
    standing = yield from _rate(region, per_min * stood_min, totals)
    missed = yield from missed_per_pickup(region, passes)
    return Rates(passes, drop_offs, missed, Arrivals(hails, boardings), Arrivals(cruising, standing))


def expected_passengers(rates: Rates, by_pickups: bool, tilt: Floats) -> Arrivals:
    """Up to a factor for each slot, which the planner calibrates. `tilt` is added to their logarithm."""
    factor = (PER_PICKUP + PER_MISSED * rates.missed) * np.exp(np.clip(tilt, -10, 10))
    return Arrivals(*(factor * rate for rate in (rates.pickups if by_pickups else rates.vacant_time)))


def missed_per_pickup(region: Region, passes_per_min: Floats) -> Exchange[Floats]:
    """[roads, slots]: how many passengers give up unseen for each one who is found, if cabs come at random."""
    arriving = yield from region.arriving(passes_per_min)
    cabs = PATIENCE_MIN * (arriving[region.tail] + arriving[region.head]) / 2
    return 1 / np.maximum(np.expm1(np.minimum(cabs, 30)), 1 / MAX_MISSED)


def chance_factors(totals: SlotTotals) -> Floats:
    """[fine slots]: how much likelier a vacant minute is to bring a pickup than in its plain slot."""
    searches, vacant_min = _pooled(np.array([totals.searches, totals.vacant_min]), totals.coarse) + 1e-9
    return (searches / vacant_min / (searches / vacant_min)[totals.coarse]).astype(np.float32)


def _rate(region: Region, events: Floats, totals: SlotTotals, adjoining: float = 0) -> Exchange[Floats]:
    """`events` has a column for each fine slot, or for each plain one alone."""
    coarse, plain = totals.coarse, totals.coarse.max() + 1
    logged_min = _pooled(totals.logged_min[None], coarse)[0]
    seen = _pooled(events, coarse[: events.shape[1]])
    all_day = seen[:, :plain].sum(axis=1, keepdims=True)
    if adjoining:
        all_day = (1 - adjoining) * all_day + adjoining * (yield from region.spread(all_day, 1))
    city = ((yield from region.total(seen)) + 1e-9).astype(np.float32)
    near = yield from region.spread(seen, NEARBY_HOPS)
    near_all_day = near[:, :plain].sum(axis=1, keepdims=True) + NEARBY_PRIOR_EVENTS
    share = (near[:, :plain] + NEARBY_PRIOR_EVENTS * city[:plain] / city[:plain].sum()) / near_all_day
    prior = all_day * share
    count = (prior * (seen[:, :plain] + SLOT_PRIOR_EVENTS) / (prior + SLOT_PRIOR_EVENTS))[:, coarse]
    if events.shape[1] > plain:
        steady = NEARBY_PRIOR_EVENTS * city[coarse] / city
        return count * (near + NEARBY_PRIOR_EVENTS) / (near[:, coarse] + steady) / logged_min
    return count / logged_min[coarse]


def _in_plain_slots(by_slot: Floats, coarse: Ints) -> Floats:
    plain = coarse.max() + 1
    sums = by_slot[:, :plain].astype(np.float32)
    for slot in range(plain, len(coarse)):
        sums[:, coarse[slot]] += by_slot[:, slot]
    return sums


def _borrowing(by_plain_slot: Floats) -> Floats:
    all_day = by_plain_slot.sum(axis=1, keepdims=True)
    return with_nearby_slots(by_plain_slot, BORROWED_SHARE) + BORROWED_SHARE**2 * all_day


def _pooled(by_slot: Floats, coarse: Ints) -> Floats:
    """Plain slots take in their finer ones, and every slot borrows a little from those like it."""
    plain = _borrowing(_in_plain_slots(by_slot, coarse))
    finer = by_slot[:, plain.shape[1] :] + BORROWED_SHARE * plain[:, coarse[plain.shape[1] :]]
    return np.hstack([plain, finer], dtype=np.float32)
