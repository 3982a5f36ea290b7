"""Who is compared with whom.

A demonstrator is a stint: the part of one shift that falls in one three-hour block of the clock. Stints are ranked
against others of the same block and kind of day, so that busy hours do not pass for skill.
"""

from typing import NamedTuple

import numpy as np

from irl_dist import ragged
from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.fleet.activity import Activity
from irl_dist.fleet.calendar import DAY_S
from irl_dist.fleet.scores import shift_scores, vacant_shares
from irl_dist.settings.training import TrainSettings

STINT_S = 3 * 3600
# Fewer searches say more about luck than skill. In a quiet fleet, the busier half of the stints count.
MIN_SEARCHES = 5
MIN_PER_RANK = 10
PAPER_RANKS, PAPER_RANK_SIZE = 3, 10
PAPER_DISCOUNT = 0.95  # per road; the paper states none


class Demonstrators(NamedTuple):
    of_run: Ints  # [runs]: the demonstrator of each search, or -1
    step_discount: float  # a pass counts this to the power of its position in the search,
    divisor: Floats  # and a demonstrator's counts are divided by this
    first_run: Ints
    last_day: Ints
    slot: Ints
    peers: Ints  # those with the same number are ranked against each other
    score: Floats  # lower is better; NaN if unknown


def find_stints(activity: Activity, settings: TrainSettings | None = None) -> Demonstrators:
    """Scored by search time, unless the settings say otherwise."""
    searches = activity.order[activity.is_search[activity.order]]
    block = (activity.local_s[searches] // STINT_S).astype(np.int64)
    begins = (np.diff(block, prepend=-1) != 0) | (np.diff(activity.shift[searches], prepend=-1) != 0)
    stint = np.cumsum(begins) - 1
    sizes = np.bincount(stint)
    counted = sizes >= np.clip(np.median(sizes[stint]), 2, MIN_SEARCHES)
    searches, first_run = searches[counted[stint]], searches[begins][counted]
    stint, sizes = np.repeat(np.arange(counted.sum()), sizes[counted]), sizes[counted]

    if settings and (settings.scores or settings.rank_by != "search-time"):
        score = shift_scores(activity, settings)[activity.shift[first_run]]
    else:
        score = np.bincount(stint, excess_minutes(activity)[searches]) / sizes
    day, second = np.divmod(activity.local_s[first_run].astype(np.int64), DAY_S)
    return Demonstrators(
        of_run=_by_run(activity, searches, stint),
        step_discount=1.0,
        divisor=np.bincount(stint, activity.runs.passes[searches]).astype(np.float64),
        first_run=first_run,
        last_day=activity.day[searches[np.cumsum(sizes) - 1]],
        slot=activity.slot[first_run],
        peers=2 * (second // STINT_S) + activity.calendar.is_day_off(day),
        score=score,
    )


def find_cabs(activity: Activity, days: Bools) -> Demonstrators:
    """The paper's demonstrators: whole cabs on these days' weekdays, scored by their vacant share."""
    chosen = days[activity.day] & ~activity.calendar.is_day_off(activity.local_s.astype(np.int64) // DAY_S)
    searches = np.flatnonzero(chosen & activity.is_search)
    vehicles, first, cab = np.unique(activity.runs.vehicle[searches], return_index=True, return_inverse=True)
    shares = vacant_shares(activity, np.where(chosen, activity.runs.vehicle, -1))
    zeros = np.zeros(len(vehicles), np.int64)
    of_run = _by_run(activity, searches, cab)
    return Demonstrators(
        of_run, PAPER_DISCOUNT, np.bincount(cab) * 1.0, searches[first], zeros, zeros, zeros, shares[vehicles]
    )


def excess_minutes(activity: Activity) -> Floats:
    """Each search's minutes, less the mean of the searches that began in the same hour."""
    _, hour = np.unique(activity.local_s // 3600, return_inverse=True)
    searches = np.bincount(hour, activity.is_search)
    return activity.minutes - (np.bincount(hour, activity.minutes * activity.is_search) / np.maximum(searches, 1))[hour]


def rank_thirds(demonstrators: Demonstrators, chosen: Bools) -> Ints:
    """1 for the best third of the chosen among their peers, 2 for the worst third, else 0."""
    ranks = np.zeros(len(chosen), np.int8)
    rows = np.flatnonzero(chosen & ~np.isnan(demonstrators.score))
    for peers in filter(len, ragged.members(demonstrators.peers[rows])):
        score = demonstrators.score[rows[peers]]
        low, high = np.quantile(score, [1 / 3, 2 / 3])
        # Equal scores never get different ranks.
        best, worst = (score <= low, score >= high) if low < high else (score < low, score > high)
        if best.any() != worst.any():
            best, worst = (best, ~best) if best.any() else (~worst, worst)
        ranks[rows[peers]] = best + 2 * worst
    return ranks


def of_equal_size(ranks: Ints, score: Floats) -> Ints:
    """The two ranks, with the larger's most middling members left out until they are as many.

    Otherwise the programme at ν = 1 leaves out the larger rank's best-separated members, who differ by region.
    """
    sizes = np.bincount(ranks, minlength=3)[1:]
    larger = 1 + int(sizes.argmax())
    rows = np.random.default_rng(0).permutation(np.flatnonzero(ranks == larger))  # Ties favour no cab.
    middling_first = rows[np.argsort(score[rows] * (-1 if larger == 1 else 1), kind="stable")]
    ranks = ranks.copy()
    ranks[middling_first[: np.ptp(sizes)]] = 0
    return ranks


def rank_tens(demonstrators: Demonstrators) -> Ints:
    """The paper's ranks: the ten best, the ten in the middle and the ten worst."""
    count = len(demonstrators.score)
    order = np.argsort(demonstrators.score, kind="stable")
    ranks = np.zeros(count, np.int8)
    if count < PAPER_RANKS * PAPER_RANK_SIZE:
        return ranks
    for rank, first in enumerate(np.linspace(0, count - PAPER_RANK_SIZE, PAPER_RANKS).astype(int), 1):
        ranks[order[first : first + PAPER_RANK_SIZE]] = rank
    return ranks


def enough_ranked(ranks: Ints) -> bool:
    return bool(np.bincount(ranks, minlength=3)[1:].min() >= MIN_PER_RANK)


def _by_run(activity: Activity, searches: Ints, demonstrator: Ints) -> Ints:
    of_run = np.full(len(activity.day), -1, np.int32)
    of_run[searches] = demonstrator
    return of_run
