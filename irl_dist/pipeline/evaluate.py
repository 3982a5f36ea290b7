"""Scores a version on logs that it has not seen."""

import os
from dataclasses import asdict, replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from irl_dist.arrays import Floats
from irl_dist.distributed.connection import launch
from irl_dist.errors import InputError
from irl_dist.files import Location
from irl_dist.fleet.calendar import Calendar
from irl_dist.fleet.vehicle_lists import read_vehicle_list
from irl_dist.judging.pilot import compare_pilot, turns_followed
from irl_dist.progress import Steps
from irl_dist.settings.fields import require, split_settings
from irl_dist.settings.logs import LogSettings, accepts
from irl_dist.settings.training import RunSettings, TrainSettings
from irl_dist.store.days import Days
from irl_dist.store.edition import Edition
from irl_dist.traces.logs import plan_logs
from irl_dist.training.candidate import streets_of
from irl_dist.training.later_logs import log_settings, match_later_logs, with_trained_days
from irl_dist.training.scoring import Unseen, baselines, calibration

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
    """Score a version on the logs, beside the fleet and the baselines. The store is only read.

    Logs that hold a day on which the version was trained are refused; `since` skips the days before it.
    `pilot` lists the cabs that were advised from `since` on. `strategy` is the one that the agreement,
    the competition and the pilot judge. Log settings that are not given are those of the training.
    """
    logs, run = split_settings(settings, LogSettings, RunSettings)
    require(since is None or accepts(date.fromisoformat, str(since)), "since", since, "write YYYY-MM-DD")
    require(bool(since or not pilot), "pilot", str(pilot), "add --since, the day on which the advice began")
    require(not pilot or Path(pilot).expanduser().exists(), "pilot", str(pilot), "give a local CSV file that exists")
    first = date.fromisoformat(str(since)) if since else None
    edition, steps = Edition.open(store, version), Steps()
    advice = edition.strategy(strategy).probability
    given = {name: value for name, value in asdict(logs).items() if settings.get(name) is not None}
    plan = plan_logs(traces, log_settings(edition, os.fspath(traces), given))

    with launch(run.address, run.workers) as connect, connect() as pool:
        days, read, notes = match_later_logs(pool, edition, plan, first, bool(pilot), steps)
        dates = sorted({batch.day for batch in days.batches if batch.day >= (first or date.min)})
        unseen = Unseen.of(edition, days, dates, run.workers)
        piloted = _pilot(edition, days, advice, os.fspath(pilot), first, notes) if pilot and first else None
        paper = _paper_preset(pool, edition, steps, notes)
    with steps("Simulating"):
        strategies = unseen.strategies(baselines(edition) | paper)
    with steps("Replaying"):
        competition, replay = unseen.competition(advice)
    with steps("Checking real searches"):
        agreement, ordering = unseen.agreement(advice), unseen.ordering()
    if len(dates) < 2:
        notes.append("One day gives no intervals, which come from resampling days.")
    if losing := [row["adoption"] for row in competition if (row["followers_gain"] or 0) < 0]:
        planned = edition.settings.adoption
        remedy = (
            f"This version was planned for {planned:.0%}."
            if planned
            else "Give `train` the share that will follow, with --adoption."
        )
        notes.append(f"In the replay, followers lose once {losing[0]:.0%} of the fleet follows. {remedy}")
    strategy = strategy or edition.strategies[0]
    return {
        "store": edition.store.location,
        "version": edition.version.id,
        "days": list(map(str, dates)),
        "strategy": strategy,
        "gain": strategies[strategy]["gain"],
        "gain_interval": strategies[strategy]["gain_interval"],
        "strategies": strategies,
        "calibration": calibration(strategies),
        "agreement": agreement,
        "ordering": ordering,
        "competition": competition,
        "replay": replay,
        "pilot": piloted,
        "logs": read,
        "notes": notes,
    }


def _pilot(edition: Edition, days: Days, advice: Floats, path: str, since: date, notes: list[str]) -> dict[str, Any]:
    days = with_trained_days(edition, days, since)
    activity = days.activity(edition.calendar)
    listed = read_vehicle_list(path, "--pilot", activity.vehicles, edition.calendar.timezone)
    advised = np.isin(np.arange(len(activity.vehicles)), listed.vehicle)
    followed = turns_followed(activity, edition.streets, days.passes(), advice)
    result = compare_pilot(activity, advised, np.array([day >= since for day in activity.days]), followed)
    if not result["days_before"]:
        notes.append("The pilot has no day before --since, so it cannot tell the advice from the drivers' skill.")
    return {"since": str(since), **result, "not_in_logs": listed.unknown}


def _paper_preset(pool: "Pool", edition: Edition, steps: Steps, notes: list[str]) -> dict[str, Floats]:
    """The policy that `--preset paper` learns from the version's own days, if they are enough for it."""
    from irl_dist.training.stages import learn

    if edition.settings.preset:
        return {"paper": edition.strategy().probability}
    # The preset has one policy for all hours, so one slot a day is enough.
    settings = TrainSettings(
        preset="paper", slots=(0,), weekend=edition.settings.weekend, holidays=edition.settings.holidays
    )
    regions = streets_of(edition.network, settings)
    streets = replace(edition.streets, region=regions.region, cells=regions.cells)
    activity = edition.days.activity(Calendar.of(edition.calendar.timezone, settings))
    try:
        with steps("Fitting the paper's preset"):
            learned = learn(pool, edition.days, activity, streets, settings, Steps(quiet=True), with_trial=False)
    except InputError as error:
        notes.append(f"The paper's preset is left out. {error}")
        return {}
    return {"paper": learned.solved.strategies["rank-irl"].probability[:, [0] * len(edition.calendar)]}
