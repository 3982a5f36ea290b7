"""What advice gains in the three markets: for the cabs that follow it, and for the whole fleet.

A gain compares the same cabs in the same market with nobody following. It is the mean over the markets, and comes
with their range.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from irl_dist.arrays import Bools, Floats
from irl_dist.fleet.calendar import Policy
from irl_dist.judging.intervals import interval, ratio, resampled_days
from irl_dist.judging.market import Market, Sums
from irl_dist.judging.markets import MEASURE, Markets

USUAL_SHARES = (0.1, 0.5, 1.0)
PILOT_CABS = 20  # about as many as a first trial on the street has
MAX_REPLAYS = 12  # of one market, however few cabs follow
LEAST_SHARE = 0.02  # A smaller share gets no more replays than this one, since each drives the whole of a large fleet.

Drive = Callable[[Market, Bools, int], Sums]  # given which duties follow, and a seed
Tallies = Floats  # [shares, followers and whole fleet, the fields of Sums, days]


def replays(markets: Markets, share: float, searches: int) -> int:
    """How often to drive each market so that followers make about this many searches in it."""
    passengers = len(markets.by_name["closed"].passengers.road)
    return int(np.clip(round(searches / (max(share, LEAST_SHARE) * passengers)), 1, MAX_REPLAYS))


def drive_unadvised(markets: Markets, name: str, searches: int) -> Sums:
    """Each duty's mean sums with nobody following."""
    nobody, count = np.zeros(len(markets.duties.day), bool), replays(markets, 0.25, searches)
    # The seed 0 calibrated the markets, so its luck is not that of a fair draw.
    driven = [markets.by_name[name].drive(markets.unadvised, markets.duties, nobody, ~seed) for seed in range(count)]
    return Sums(*np.mean(driven, axis=0))


def drive_advised(markets: Markets, name: str, advice: Policy, shares: Sequence[float], searches: int) -> Tallies:
    driving = markets.advised(advice)
    return tally(markets, name, lambda market, *cabs: market.drive(driving, markets.duties, *cabs), shares, searches)


def tally(markets: Markets, name: str, drive: Drive, shares: Sequence[float], searches: int) -> Tallies:
    """The mean sums of several replays of one market. Each replay, and each market, has other followers."""
    day, tallies = markets.duties.day, []
    for share in shares:
        count = replays(markets, share, searches)
        first = 1 + count * list(markets.by_name).index(name)
        sums = np.zeros((2, len(Sums._fields), day.max() + 1))
        for seed in range(first, first + count):
            follows = markets.followers(share, seed)
            driven = drive(markets.by_name[name], follows, seed)
            sums += [[np.bincount(day, part * counted) for part in driven] for counted in (follows, True)]
        tallies.append(sums / count)
    return np.array(tallies)


def gain_rows(
    markets: Markets, usual: Mapping[str, Sums], advised: Mapping[str, Tallies], shares: Sequence[float], searches: int
) -> list[dict[str, Any]]:
    """A row for each share. Both mappings are by market, from `drive_unadvised` and from `tally`."""
    names = list(markets.by_name)
    before = np.array([tally(markets, name, lambda *_, own=usual[name]: own, shares, searches) for name in names])
    after = np.array([advised[name] for name in names])
    return [
        {
            "share": share,
            "cabs": markets.cabs_following(share),
            "followers": _gains(names, before[:, row, 0], after[:, row, 0]),
            "fleet": _gains(names, before[:, row, 1], after[:, row, 1]),
        }
        for row, share in enumerate(shares)
    ]


def describe_markets(
    markets: Markets, usual: Mapping[str, Sums], rows: dict[str, list[dict[str, Any]]], strategy: str, adoption: float
) -> dict[str, Any]:
    """The key "markets" of a trial or an evaluation. Its headline is one strategy's, at the share planned for."""
    own = next(row["followers"] for row in rows[strategy] if row["share"] == adoption)
    return {
        "measure": MEASURE,
        "strategy": strategy,
        "adoption": adoption,
        **{key: own[key] for key in ("gain", "gain_range", "gain_interval")},
        "cabs": markets.cabs,
        "takings_unit": markets.takings_unit,
        "observed_minutes": markets.observed_min,
        "calibration": {
            name: {"added_share": markets.added_share[name], "minutes": _number(ratio(*np.sum(sums[:2], axis=1)))}
            for name, sums in usual.items()
        },
        "strategies": rows,
    }


def _gains(names: list[str], before: Floats, after: Floats) -> dict[str, Any]:
    """From [markets, the fields of Sums, days]. A figure is None where no cab of the group found a fare."""
    days = before.shape[-1]
    draws = np.vstack([np.ones(days), resampled_days(days)]).T
    usual, advised = (Sums(*(sums @ draws).swapaxes(0, 1)) for sums in (before, after))
    minutes = [ratio(one.vacant_min, one.pickups) for one in (usual, advised)]
    takings = [ratio(60 * one.takings, one.vacant_min + one.occupied_min) for one in (usual, advised)]
    result = {
        "minutes": _number(minutes[1][:, 0].mean()),
        "usual_minutes": _number(minutes[0][:, 0].mean()),
        "takings_per_hour": _number(takings[1][:, 0].mean()),
        "usual_takings_per_hour": _number(takings[0][:, 0].mean()),
    }
    gains = {"gain": 1 - ratio(minutes[1], minutes[0]), "takings_gain": ratio(takings[1], takings[0]) - 1}
    described: dict[str, Any] = {}
    for key, gain in gains.items():
        known = not np.isnan(gain[:, 0]).any()
        described |= {
            key: _number(gain[:, 0].mean()),
            f"{key}_range": [float(gain[:, 0].min()), float(gain[:, 0].max())] if known else None,
            f"{key}_interval": interval(gain[:, 1:].mean(axis=0), days) if known else None,
            f"{key}_by_market": dict(zip(names, map(_number, gain[:, 0]), strict=True)),
        }
    return result | described


def _number(value: Any) -> float | None:
    return None if np.isnan(value) else float(value)
