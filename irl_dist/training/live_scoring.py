"""Scores live advice in the three markets, through the same `Dispatcher` that a fleet would run."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import starmap
from typing import Any

import numpy as np

from irl_dist.advice.dispatcher import Dispatcher
from irl_dist.advice.model import Model
from irl_dist.arrays import Bools
from irl_dist.judging.gains import Tallies, gain_rows, tally
from irl_dist.judging.live_market import LiveConditions, drive_live
from irl_dist.judging.market import Duties, Market, Sums
from irl_dist.judging.markets import Markets
from irl_dist.store.store import Store
from irl_dist.training.scoring import Unseen

LIVE_DAYS = 2  # The fewest that give an interval. A day costs 4,320 calls of the dispatcher in each market and share.
IDEAL = LiveConditions()


def live_rows(
    unseen: Unseen,
    strategy: str,
    shares: Sequence[float],
    days: int | Sequence[int] = LIVE_DAYS,
    conditions: LiveConditions = IDEAL,
    searches: int = 0,
    run_all: Callable[[Any, list[Any]], Iterable[Tallies]] = starmap,
) -> list[dict[str, Any]]:
    """Score a strategy's live advice.

    Parameters
    ----------
    unseen : Unseen
    strategy : str
    shares : sequence of float
        Of the fleet that follows.
    days : int or sequence of int
        Drive at most so many of the unseen days, evenly spread; or else these, numbered from 0.
    conditions : LiveConditions
    searches : int
        Drive each market again until its followers have made about so many searches. By default, once.
    run_all : callable
        Makes a list of calls, as `starmap` does. A pool's `map` shares them among its actors.

    Returns
    -------
    list of dict
        As `gain_rows`, and `days` says how many were driven. Empty for no days, or with no live advice.
    """
    edition, duties = unseen.edition, unseen.markets.duties
    if not days or edition.live(strategy) is None:
        return []
    all_days = int(duties.day.max()) + 1
    if isinstance(days, int):
        days = sorted({(2 * day + 1) * all_days // (2 * days) for day in range(days)})
    kept = np.isin(duties.day, days)
    markets = _only(unseen.markets, kept)
    usual = {name: Sums(*(column[kept] for column in sums)) for name, sums in unseen.unadvised.items()}
    model = edition.store, edition.version.id, strategy
    calls = [(*model, markets, name, share, conditions, searches) for name in usual for share in shares]
    tallies = np.concatenate(list(run_all(_drive, calls)))
    driven = dict(zip(usual, np.split(tallies, len(usual)), strict=True))
    return [row | {"days": len(days)} for row in gain_rows(markets, usual, driven, shares, searches)]


def _drive(
    store: Store,
    version: str,
    strategy: str,
    markets: Markets,
    name: str,
    share: float,
    conditions: LiveConditions,
    searches: int,
) -> Tallies:
    model = Model(store, version, [strategy])

    def drive(market: Market, follows: Bools, seed: int) -> Sums:
        dispatcher = Dispatcher(model, strategy=strategy, seed=seed, max_cabs=len(follows))
        return drive_live(markets, market, model.advisor.network, dispatcher, follows, seed, conditions)

    return tally(markets, name, drive, [share], searches)


def _only(markets: Markets, kept: Bools) -> Markets:
    """With only some days' duties. The other days' passengers wait in vain."""
    duties = Duties._make(column[kept] for column in markets.duties)
    vehicle, day = (np.unique(column, return_inverse=True)[1] for column in (duties.vehicle, duties.day))
    return replace(markets, duties=duties._replace(vehicle=vehicle, day=day))
