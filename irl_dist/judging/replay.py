"""The plain replay: only the real passengers, each of whom hails any cab at their junctions, also from a stand."""

from typing import Any

import numpy as np

from irl_dist.arrays import Floats
from irl_dist.fleet.activity import PATIENCE_MIN
from irl_dist.fleet.calendar import Policy
from irl_dist.judging.gains import USUAL_SHARES, tally
from irl_dist.judging.intervals import interval, ratio, resampled_days
from irl_dist.judging.market import Market
from irl_dist.judging.markets import Markets
from irl_dist.roads.network import Network


def replay_real_passengers(
    markets: Markets, network: Network, advice: Policy, searches: int
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """The keys "competition" and "replay" of an evaluation."""
    real = markets.by_name["closed"].passengers
    market, duties = Market.of(network, real._replace(at_stand=np.zeros_like(real.at_stand))), markets.duties
    usual, driving = market.drive(markets.unadvised, duties, markets.followers(0, 0), 0), markets.advised(advice)
    before = tally(markets, "closed", lambda *_: usual, USUAL_SHARES, searches)
    after = tally(markets, "closed", lambda _, *cabs: market.drive(driving, duties, *cabs), USUAL_SHARES, searches)
    rows = []
    for share, *sums in zip(USUAL_SHARES, before[:, :, :2], after[:, :, :2], strict=True):
        followers, fleet = np.swapaxes(sums, 0, 1)
        row = {"adoption": share, "share_served": float(fleet[1, 1].sum() / len(real.road))}
        for name, group in {"followers": followers, "others": fleet - followers, "fleet": fleet}.items():
            row |= _gain(name, *group)
        rows.append(row)
    vacant_min, pickups = np.sum(usual[:2], axis=1).tolist()
    return rows, {
        "patience_minutes": PATIENCE_MIN,
        "passengers": len(real.road),
        "share_served": pickups / len(real.road),
        "replayed_minutes": vacant_min / pickups if pickups else None,
        "observed_minutes": markets.observed_min,
    }


def _gain(name: str, before: Floats, after: Floats) -> dict[str, Any]:
    """The fall in vacant minutes per pickup, from [2, days] of each. None for a group with no pickup."""
    days = before.shape[1]
    draws = np.vstack([np.ones(days), resampled_days(days)]).T
    minutes = ratio(*after @ draws)
    gains = 1 - ratio(minutes, ratio(*before @ draws))
    known = not np.isnan(gains[0])
    return {
        f"{name}_minutes": float(minutes[0]) if known else None,
        f"{name}_gain": float(gains[0]) if known else None,
        f"{name}_gain_interval": interval(gains[1:], days) if known else None,
    }
