"""Scores a version on matched days that it has not seen. Nothing here needs Ray."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from typing import Any

import numpy as np

from irl_dist.arrays import Bools, Floats
from irl_dist.cores import usable_cores
from irl_dist.errors import InputError
from irl_dist.fleet.activity import PATIENCE_MIN, Activity
from irl_dist.fleet.counts import count_days
from irl_dist.judging.agreement import Openings, check_agreement, order_shifts, ratio
from irl_dist.judging.baselines import nearest_hotspot, random_walk
from irl_dist.judging.lone_cab import Judge, interval, resampled_days
from irl_dist.judging.replay import Replay
from irl_dist.planning.simulation import starts_on
from irl_dist.store.days import Days
from irl_dist.store.edition import Edition

ADOPTIONS = (0.1, 0.5, 1.0)
REPLAYS = 4  # Each draws other followers: in one, a tenth of the fleet has much luck.
MIN_SEARCHES = 30
MAX_THREADS = 4  # Each holds its own copy of the policies.


def refuse_trained(edition: Edition, dates: Collection[date]) -> None:
    if trained := sorted(set(dates) & set(edition.dates)):
        named = ", ".join(map(str, trained if len(trained) < 6 else [*trained[:2], "...", trained[-1]]))
        raise InputError(
            f"Version {edition.version.id} was trained on {named}, so a score there would flatter it. "
            f"Give later logs, skip those days with --since {trained[-1] + timedelta(days=1)}, "
            "or name an earlier --version."
        )


def baselines(edition: Edition) -> dict[str, Floats]:
    """They know only what the version's own days showed."""
    streets, fleet = edition.streets, edition.strategy("fleet").probability
    return {
        "hotspot": nearest_hotspot(streets, edition.forecast.minutes, edition.findings.pickups, fleet),
        "random-walk": random_walk(streets, len(edition.calendar)),
    }


@dataclass(frozen=True, eq=False)
class Unseen:
    """A version, and some days that are new to it."""

    edition: Edition
    days: Days
    activity: Activity
    chosen: Bools  # [the activity's days]
    judge: Judge
    threads: int

    @classmethod
    def of(cls, edition: Edition, days: Days, dates: Collection[date], workers: int | None = None) -> "Unseen":
        """`days` are matched on the version's network."""
        refuse_trained(edition, dates)
        activity, streets, network = days.activity(edition.calendar), edition.streets, edition.network
        chosen = np.array([day in dates for day in activity.days])
        if (searches := len(starts_on(activity, streets, chosen)[1])) < MIN_SEARCHES:
            raise InputError(
                f"Too little data to score: the unseen days hold {searches} searches from a drop-off to the "
                f"next pickup, and {MIN_SEARCHES} are needed. Give more days or more cabs."
            )
        counts = count_days(days.passes(), activity, network, chosen)
        threads = min(workers or usable_cores(), MAX_THREADS)
        return cls(edition, days, activity, chosen, Judge.of(activity, streets, chosen, counts), threads)

    def strategies(self, others: dict[str, Floats]) -> dict[str, dict[str, Any]]:
        """The version's strategies, then these other policies."""
        edition = self.edition
        policies = {name: edition.strategy(name).probability for name in edition.strategies} | others
        with ThreadPoolExecutor(self.threads) as pool:
            outcomes = pool.map(partial(self.judge.run, edition.streets), policies.values())
        return self.judge.table(dict(zip(policies, outcomes, strict=True)))

    def agreement(self, advice: Floats) -> dict[str, Any] | None:
        streets = self.edition.streets
        openings = Openings.of(self.activity, streets, self.chosen, self.days.passes())
        return check_agreement(openings, streets, self.edition.strategy("fleet").probability, advice)

    def ordering(self) -> dict[str, dict[str, Any]]:
        reward = self.edition.findings.reward
        return {
            name: order_shifts(self.activity, self.chosen, self.days.passes(), one)
            for name, one in {"reward": reward, "constant": np.ones_like(reward)}.items()
        }

    def competition(self, advice: Floats) -> tuple[list[dict[str, Any]], dict[str, Any]]:
        """A row for each adoption, and the replay's calibration with nobody following."""
        streets, fleet = self.edition.streets, self.edition.strategy("fleet").probability
        replay = Replay.of(self.activity, streets, self.chosen, self.judge.demand.minutes)
        with ThreadPoolExecutor(self.threads) as pool:
            driven = pool.map(partial(replay.drive, streets, fleet, fleet, replay.followers(0)), range(REPLAYS))
            advised = [pool.map(partial(replay.run, streets, fleet, advice, one), range(REPLAYS)) for one in ADOPTIONS]
        unadvised = list(driven)
        passengers, rows = len(replay.passengers.trip_min), []
        for adoption, takings in zip(ADOPTIONS, advised, strict=True):
            same_cabs = [replay.takings(one, replay.followers(adoption, seed)) for seed, one in enumerate(unadvised)]
            # [vacant minutes and pickups, others and followers, days]
            before, after = np.sum(same_cabs, axis=0), np.sum(list(takings), axis=0)
            row = {"adoption": adoption, "share_served": float(after[1].sum() / REPLAYS / passengers)}
            for name, groups in {"followers": [1], "others": [0], "fleet": [0, 1]}.items():
                row |= _gain(name, before[:, groups].sum(axis=1), after[:, groups].sum(axis=1))
            rows.append(row)
        vacant_min, pickups = np.sum(unadvised, axis=(0, 2)).tolist()
        return rows, {
            "patience_minutes": PATIENCE_MIN,
            "passengers": passengers,
            "share_served": pickups / REPLAYS / passengers,
            "replayed_minutes": vacant_min / pickups if pickups else None,
            "observed_minutes": replay.observed_min,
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
