"""Scores a version on matched days that it has not seen. Nothing here needs Ray."""

from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property, partial
from typing import Any

import numpy as np

from irl_dist.arrays import Bools
from irl_dist.cores import usable_cores
from irl_dist.errors import InputError
from irl_dist.fleet.activity import Activity
from irl_dist.fleet.calendar import Policy
from irl_dist.fleet.counts import count_days
from irl_dist.fleet.waits import Waits
from irl_dist.judging.agreement import Openings, check_agreement, order_shifts
from irl_dist.judging.baselines import nearby_demand, nearest_hotspot, random_walk, sharpened
from irl_dist.judging.forecasts import check_forecasts
from irl_dist.judging.gains import describe_markets, drive_advised, drive_unadvised, gain_rows
from irl_dist.judging.lone_cab import Judge
from irl_dist.judging.market import Sums
from irl_dist.judging.markets import Markets
from irl_dist.learning.demand import observed_demand
from irl_dist.roads.network import Network
from irl_dist.store.days import Days
from irl_dist.store.edition import Edition
from irl_dist.store.store import DamageError

MARKET_SEARCHES = 25_000  # by followers, in each market; their mean then has a noise of about half a point
MIN_SEARCHES = 30  # Fewer give no figure worth printing.
MAX_THREADS = 4  # Each holds its own copy of the policies.


def refuse_trained(edition: Edition, dates: Collection[date]) -> None:
    if trained := sorted(set(dates) & set(edition.dates)):
        named = ", ".join(map(str, trained if len(trained) < 6 else [*trained[:2], "...", trained[-1]]))
        raise InputError(
            f"Version {edition.version.id} was trained on {named}, so a score there would flatter it. "
            f"Give later logs, skip those days with --since {trained[-1] + timedelta(days=1)}, "
            "or name an earlier --version."
        )


def baselines(edition: Edition) -> dict[str, Policy]:
    """They know only what the version's own days showed."""
    streets, plain, findings = edition.streets, len(edition.calendar), edition.findings
    minutes, fleet = edition.forecast.minutes[:, :plain], edition.strategy("fleet").probability[:, :plain]
    policies = {
        "sharpened": sharpened(streets, fleet),
        "nearby-demand": nearby_demand(streets, minutes, findings.passes, findings.pickups, fleet),
        "hotspot": nearest_hotspot(streets, minutes, findings.pickups, fleet),
        "random-walk": random_walk(streets, plain),
    }
    return {name: Policy(probability, edition.calendar) for name, probability in policies.items()}


@dataclass(frozen=True, eq=False)
class Unseen:
    """A version, and some days that are new to it."""

    edition: Edition
    days: Days
    activity: Activity
    chosen: Bools  # [the activity's days]
    judge: Judge
    markets: Markets
    threads: int

    @classmethod
    def of(cls, edition: Edition, days: Days, dates: Collection[date], workers: int | None = None) -> "Unseen":
        """`days` are matched on the version's network."""
        refuse_trained(edition, dates)
        activity, streets, network = days.activity(edition.calendar), edition.streets, edition.network
        chosen = np.array([day in dates for day in activity.days])
        if (searches := activity.searches_in_reach(streets, chosen).sum()) < MIN_SEARCHES:
            raise InputError(
                f"Too little data to score: the unseen days hold {searches} searches from a drop-off to the "
                f"next pickup, and {MIN_SEARCHES} are needed. Give more days or more cabs."
            )
        counts = count_days(days.passes(), activity, network, chosen)
        demand = observed_demand(streets, counts)
        markets = Markets.of(activity, streets, chosen, demand.minutes, counts.passes, edition.policy("fleet"))
        threads = min(workers or usable_cores(), MAX_THREADS)
        return cls(edition, days, activity, chosen, Judge.of(activity, streets, chosen, demand), markets, threads)

    def alone(self, policies: Mapping[str, Policy]) -> dict[str, dict[str, Any]]:
        """For one cab with no rivals. One of the policies is named fleet."""
        with ThreadPoolExecutor(self.threads) as pool:
            outcomes = pool.map(partial(self.judge.run, self.edition.streets), policies.values())
        return self.judge.table(dict(zip(policies, outcomes, strict=True)))

    @cached_property
    def unadvised(self) -> dict[str, Sums]:
        with ThreadPoolExecutor(self.threads) as pool:
            driven = pool.map(partial(drive_unadvised, self.markets, searches=MARKET_SEARCHES), self.markets.by_name)
        return dict(zip(self.markets.by_name, driven, strict=True))

    def in_markets(
        self, policies: Mapping[str, Policy], shares: Mapping[str, Sequence[float]], strategy: str
    ) -> dict[str, Any]:
        """Each policy at its shares. Those of `strategy` hold the one that the version was planned for."""
        markets, usual, names = self.markets, self.unadvised, self.markets.by_name
        with ThreadPoolExecutor(self.threads) as pool:
            driven = {
                name: pool.map(
                    partial(drive_advised, markets, advice=policy, shares=shares[name], searches=MARKET_SEARCHES), names
                )
                for name, policy in policies.items()
            }
        rows = {
            name: gain_rows(markets, usual, dict(zip(names, own, strict=True)), shares[name], MARKET_SEARCHES)
            for name, own in driven.items()
        }
        return describe_markets(markets, usual, rows, strategy, self.edition.settings.planned_adoption)

    def agreement(self, advice: Policy) -> dict[str, Any] | None:
        streets = self.edition.streets
        openings = Openings.of(self.activity, streets, self.chosen, self.days.passes(), advice.calendar)
        return check_agreement(openings, streets, self.edition.strategy("fleet").probability, advice.probability)

    def forecasts(self) -> dict[str, Any] | None:
        edition, waits = self.edition, Waits.of(self.activity, self.edition.streets)
        expected_min = edition.strategy("fleet").expected_min
        return check_forecasts(
            waits.where(self.chosen[waits.day]), edition.network, edition.fine_calendar, expected_min
        )

    def ordering(self) -> dict[str, dict[str, Any]]:
        reward = self.edition.findings.reward
        return {
            name: order_shifts(self.activity, self.chosen, self.days.passes(), one)
            for name, one in {"reward": reward, "constant": np.ones_like(reward)}.items()
        }


def score_outgoing(outgoing: Edition, network: Network, days: Days, day: date) -> dict[str, Any]:
    """How a version's default strategy does on a later day. `days` are matched on `network`."""
    if outgoing.dates[-1] >= day:
        return {"not_scored": f"its days run to {outgoing.dates[-1]}"}
    if outgoing.details["fingerprints"]["network"] != network.fingerprint:
        return {"not_scored": "the road network has changed"}
    if not (batches := [batch for batch in days.batches if batch.day == day]):
        return {"not_scored": "the day is missing"}
    strategy = outgoing.strategies[0]
    try:
        unseen, advice = Unseen.of(outgoing, Days(days.source, batches), [day]), {strategy: outgoing.policy()}
    except (DamageError, InputError) as error:
        return {"not_scored": str(error)}
    table = unseen.alone(advice | {"fleet": outgoing.policy("fleet")})
    return {
        "strategy": strategy,
        **{name: table[strategy][name] for name in ("searches", "gain", "minutes")},
        **{f"{name}_minutes": table[name]["minutes"] for name in ("fleet", "observed")},
        "markets": unseen.in_markets(advice, {strategy: [outgoing.settings.planned_adoption]}, strategy),
    }


def calibration(strategies: dict[str, dict[str, Any]]) -> dict[str, float]:
    """The simulated fleet beside the real one."""
    observed, fleet = strategies["observed"], strategies["fleet"]
    return {
        "observed_minutes": observed["minutes"],
        "simulated_minutes": fleet["minutes"],
        "error": fleet["minutes"] / observed["minutes"] - 1,
        "observed_km": observed["vacant_km"],
        "simulated_km": fleet["vacant_km"],
    }
