"""A trial's replays of the markets, on the actors. A recipe is driven once at each share, whoever is planned by it."""

from collections.abc import Mapping, Sequence
from typing import Any

from irl_dist.distributed.pool import Pool
from irl_dist.fleet.calendar import Policy
from irl_dist.judging.gains import drive_advised, drive_unadvised, gain_rows
from irl_dist.judging.markets import Markets
from irl_dist.planning.recipes import Recipe, Recipes

MARKET_SEARCHES = 6_000  # by followers, in each market; their mean then has a noise of about a point

Rows = dict[str, list[dict[str, Any]]]  # by strategy: one for each share


class Replays:
    """Lives within one step of the pool. `usual` holds each market's sums with nobody following."""

    def __init__(self, pool: Pool, markets: Markets) -> None:
        self._pool, self.markets, self._shared = pool, markets, pool.share(markets)
        self._rows: dict[tuple[Recipe, float], dict[str, Any]] = {}
        self.usual: dict[str, Any] = {}

    def rows(self, recipes: Recipes, policies: Mapping[str, Policy], shares: Mapping[str, Sequence[float]]) -> Rows:
        """The gains of the strategies that `shares` names."""
        wanted = {(recipes[name], share): name for name, own in shares.items() for share in own}
        due = {key: name for key, name in wanted.items() if key not in self._rows}
        advice, names = {name: self._pool.share(policies[name]) for name in set(due.values())}, self.markets.by_name
        calls: dict[Any, Any] = {one: (self._shared, one, None, 0.0) for one in names if one not in self.usual}
        calls |= {(key, one): (self._shared, one, advice[name], key[1]) for key, name in due.items() for one in names}
        driven = dict(self._pool.each(_drive, calls))
        self.usual = self.usual or {one: driven[one] for one in names}
        for key in due:
            own = {one: driven[key, one] for one in names}
            (self._rows[key],) = gain_rows(self.markets, self.usual, own, [key[1]], MARKET_SEARCHES)
        return {name: [self._rows[recipes[name], share] for share in own] for name, own in shares.items()}


def _drive(markets: Markets, name: str, policy: Policy | None, share: float) -> Any:
    if policy is None:
        return drive_unadvised(markets, name, MARKET_SEARCHES)
    return drive_advised(markets, name, policy, [share], MARKET_SEARCHES)
