"""Finds and ranks the demonstrators of some days."""

from typing import Any, NamedTuple, overload

import numpy as np

from irl_dist.arrays import Bools, Ints
from irl_dist.errors import InputError
from irl_dist.fleet.activity import Activity
from irl_dist.learning.demonstrators import (
    MIN_PER_RANK,
    Demonstrators,
    enough_ranked,
    find_cabs,
    find_stints,
    of_equal_size,
    rank_tens,
    rank_thirds,
)
from irl_dist.learning.reward import Ranking, features_of, revise_ranks
from irl_dist.roads.streets import Streets
from irl_dist.settings.training import TrainSettings
from irl_dist.store.days import Days


class Ranked(NamedTuple):
    demonstrators: Demonstrators
    ranking: Ranking
    given_ranks: Ints  # before any revision


@overload
def rank_demonstrators(
    days: Days, activity: Activity, streets: Streets, settings: TrainSettings, on: Bools
) -> Ranked: ...
@overload
def rank_demonstrators(
    days: Days, activity: Activity, streets: Streets, settings: TrainSettings, on: Bools, of_all_days: Ranked
) -> Ranked | None: ...
def rank_demonstrators(
    days: Days,
    activity: Activity,
    streets: Streets,
    settings: TrainSettings,
    on: Bools,
    of_all_days: Ranked | None = None,
) -> Ranked | None:
    """Too few demonstrators are an error, but only None for a trial, which is given the ranking of all days."""
    if not activity.is_search.any():
        raise InputError(
            "Too little data to rank: the logs hold no search from a drop-off to the next pickup. "
            "Give more days or more cabs, and check the occupied column with `irl-dist inspect`."
        )
    if settings.preset:
        demonstrators = find_cabs(activity, on)
        chosen, ranks = np.ones(len(demonstrators.score), bool), rank_tens(demonstrators)
    else:
        demonstrators = of_all_days.demonstrators if of_all_days else find_stints(activity, settings)
        chosen = on[demonstrators.last_day]
        ranks = of_equal_size(rank_thirds(demonstrators, chosen), demonstrators.score)
    if not enough_ranked(ranks):
        if of_all_days:
            return None
        raise _too_little(activity, settings, demonstrators)
    ranking = Ranking(chosen, ranks, settings.nu or 1.0, is_papers=bool(settings.preset))
    if settings.revise_ranks:
        ranking = revise_ranks(
            features_of(days.passes(), demonstrators, len(streets.network)), ranking, settings.revise_ranks
        )
    return Ranked(demonstrators, ranking, ranks)


def describe_revisions(activity: Activity, ranked: Ranked) -> list[dict[str, Any]]:
    """The demonstrators that were set aside (their rank is now 0) or moved."""
    rows = np.flatnonzero(ranked.ranking.ranks != ranked.given_ranks)
    runs = ranked.demonstrators.first_run[rows]
    return [
        {"vehicle": activity.vehicles[vehicle], "from": str(start), "was": was, "rank": rank}
        for vehicle, start, was, rank in zip(
            activity.runs.vehicle[runs].tolist(),
            (activity.local_s[runs] // 60).astype("datetime64[m]"),
            ranked.given_ranks[rows].tolist(),
            ranked.ranking.ranks[rows].tolist(),
            strict=True,
        )
    ]


def _too_little(activity: Activity, settings: TrainSettings, demonstrators: Demonstrators) -> InputError:
    searches = int(activity.is_search.sum())
    if settings.preset:
        found = f"--preset paper needs 30 cabs with searches on weekdays, and there are {len(demonstrators.score)}"
    else:
        scored = int((~np.isnan(demonstrators.score)).sum())
        found = (
            f"{searches:,} searches give {scored:,} scored stints of shifts, and at least {MIN_PER_RANK} good and "
            f"{MIN_PER_RANK} poor ones are needed, with different scores"
        )
    return InputError(f"Too little data to rank: {found}. Give more days or more cabs.")
