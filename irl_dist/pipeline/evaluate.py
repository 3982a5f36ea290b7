"""Scores a version on logs that it has not seen."""

import os
from collections.abc import Iterable
from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from irl_dist.distributed.connection import launch
from irl_dist.errors import InputError
from irl_dist.files import Location
from irl_dist.fleet.calendar import Policy
from irl_dist.fleet.vehicle_lists import read_vehicle_list
from irl_dist.judging.gains import PILOT_CABS, USUAL_SHARES
from irl_dist.judging.jobs import Jobs
from irl_dist.judging.pilot import compare_pilot, compare_takings, turns_followed
from irl_dist.judging.replay import replay_real_passengers
from irl_dist.progress import Steps
from irl_dist.settings.fields import require, split_settings
from irl_dist.settings.logs import LogSettings, accepts
from irl_dist.settings.scoring import ScoreSettings
from irl_dist.settings.training import RunSettings
from irl_dist.store.days import Days
from irl_dist.store.edition import Edition
from irl_dist.traces.logs import plan_logs
from irl_dist.training.later_logs import log_settings, match_later_logs, with_trained_days
from irl_dist.training.live_scoring import live_rows
from irl_dist.training.scoring import MARKET_SEARCHES, Unseen, baselines, calibration

if TYPE_CHECKING:
    from irl_dist.distributed.pool import Pool


def evaluate(
    store: Location,
    traces: Location,
    *,
    version: str | None = None,
    strategy: str | None = None,
    since: str | date | None = None,
    pilot: Location | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Score a version on logs that it has not seen, beside the baselines. The store is only read.

    Parameters
    ----------
    store, traces
        Logs that hold a day on which the version was trained are refused.
    version
        By default the current one.
    strategy
        The one that the headline, the real searches and the pilot judge. By default the version's first.
    since
        Score only the service days from this date on.
    pilot
        A file that lists the cabs that were advised from `since` on.
    **settings
        The other flags of `irl-dist evaluate`, with underscores, such as `shares=[0.2]` or `cabs=[50]`.
        Log settings that are not given are those of the training.

    Returns
    -------
    dict
        What `--json` prints. Its "markets" hold the gains under competition.
    """
    logs, run, asked = split_settings(settings, LogSettings, RunSettings, ScoreSettings)
    require(since is None or accepts(date.fromisoformat, str(since)), "since", since, "write YYYY-MM-DD")
    require(bool(since or not pilot), "pilot", str(pilot), "add --since, the day on which the advice began")
    require(not pilot or Path(pilot).expanduser().exists(), "pilot", str(pilot), "give a local CSV file that exists")
    first = date.fromisoformat(str(since)) if since else None
    edition, steps = Edition.open(store, version), Steps()
    advice, strategy = edition.policy(strategy), strategy or edition.strategies[0]
    given = {name: value for name, value in asdict(logs).items() if settings.get(name) is not None}
    plan = plan_logs(traces, log_settings(edition, os.fspath(traces), given))

    with launch(run.address, run.workers) as connect, connect() as pool:
        days, read, notes = match_later_logs(pool, edition, plan, first, bool(pilot), steps)
        dates = sorted({batch.day for batch in days.batches if batch.day >= (first or date.min)})
        unseen = Unseen.of(edition, days, dates, run.workers)
        piloted = _pilot(edition, days, advice, os.fspath(pilot), first, notes) if pilot and first else None
        with steps("Planning the controls"):
            controls = _controls(pool, edition, notes) | baselines(edition)
        policies = {name: edition.policy(name) for name in edition.strategies} | controls
        rivals = {name: policy for name, policy in policies.items() if name != "fleet" or strategy == "fleet"}
        shares = _shares(asked, unseen, rivals, strategy)
        with steps("Dispatching live"):
            live = live_rows(unseen, strategy, shares[strategy], asked.live_days, run_all=pool.map)
    with steps("Simulating"):
        strategies = unseen.alone(policies)
    with steps("Replaying"):
        markets = unseen.in_markets(rivals, shares, strategy)
        markets["strategies"] |= {"live": live} if live else {}
        competition, replay = replay_real_passengers(unseen.markets, edition.network, advice, MARKET_SEARCHES)
    with steps("Checking real searches"):
        agreement, ordering, forecasts = unseen.agreement(advice), unseen.ordering(), unseen.forecasts()
    if len(dates) < 2:
        notes.append("One day gives no intervals, which come from resampling days.")
    notes += _losses(markets, edition)
    return {
        "store": edition.store.location,
        "version": edition.version.id,
        "days": list(map(str, dates)),
        "strategy": strategy,
        "gain": strategies[strategy]["gain"],
        "gain_interval": strategies[strategy]["gain_interval"],
        "markets": markets,
        "strategies": strategies,
        "calibration": calibration(strategies),
        "forecasts": forecasts,
        "agreement": agreement,
        "ordering": ordering,
        "competition": competition,
        "replay": replay,
        "pilot": piloted,
        "logs": read,
        "notes": notes,
    }


def _pilot(edition: Edition, days: Days, advice: Policy, path: str, since: date, notes: list[str]) -> dict[str, Any]:
    days = with_trained_days(edition, days, since)
    activity = days.activity(edition.calendar)
    listed = read_vehicle_list(path, "--pilot", activity.vehicles, edition.calendar.timezone)
    advised = np.isin(np.arange(len(activity.vehicles)), listed.vehicle)
    followed = turns_followed(activity, edition.streets, days.passes(), advice)
    after = np.array([day >= since for day in activity.days])
    result = compare_pilot(activity, advised, after, followed)
    result["takings"] = compare_takings(Jobs(activity, edition.network), advised, after)
    if not result["days_before"]:
        notes.append("The pilot has no day before --since, so it cannot tell the advice from the drivers' skill.")
    return {"since": str(since), **result, "not_in_logs": listed.unknown}


def _controls(pool: "Pool", edition: Edition, notes: list[str]) -> dict[str, Policy]:
    from irl_dist.training.controls import flat_reward, papers_preset

    controls = {"flat-reward": flat_reward(pool, edition)}
    try:
        controls["paper"] = papers_preset(pool, edition)
    except InputError as error:
        notes.append(f"The paper's preset is left out. {error}")
    return controls


def _shares(asked: ScoreSettings, unseen: Unseen, names: Iterable[str], strategy: str) -> dict[str, list[float]]:
    """The shares at which each policy is scored. Unasked, only the strategy that is judged gets a pilot's."""
    fleet = unseen.markets.cabs
    require(max(asked.cabs, default=0) <= fleet, "cabs", asked.cabs, f"give at most the {fleet:,} cabs of these days")
    given = {*asked.shares, *(cabs / fleet for cabs in asked.cabs)}
    shares = dict.fromkeys(names, sorted({*(given or USUAL_SHARES), unseen.edition.settings.planned_adoption}))
    return shares if given else shares | {strategy: sorted({*shares[strategy], min(PILOT_CABS / fleet, 1)})}


def _losses(markets: dict[str, Any], edition: Edition) -> list[str]:
    rows = markets["strategies"][markets["strategy"]]
    losing = [row["share"] for row in rows if (row["followers"]["gain"] or 0) < 0]
    if not losing or markets["strategy"] == "fleet":
        return []
    remedy = ""
    if edition.live() is None and not edition.settings.preset:
        remedy = " This version was planned for a few cabs, by an earlier release: train again."
    elif losing[0] > markets["adoption"]:
        remedy = f" This version was planned for {markets['adoption']:.0%}: train without --adoption."
    return [f"In the markets, followers lose when {losing[0]:.0%} of the fleet follows.{remedy}"]
