"""The main job."""

import os
from contextlib import suppress
from typing import Any

from irl_dist.distributed.connection import launch
from irl_dist.errors import StoreError
from irl_dist.files import Location
from irl_dist.progress import Steps
from irl_dist.settings.days import DaySettings
from irl_dist.settings.fields import split_settings
from irl_dist.settings.logs import LogSettings
from irl_dist.settings.roads import RoadSettings
from irl_dist.settings.training import KeepSettings, RunSettings, TrainSettings


def train(traces: Location, roads: Location | None = None, out: Location = "store", **settings: Any) -> dict[str, Any]:
    """Train on all sound days of the logs, and publish a version.

    Abnormal days and faulty cabs are left out. A run that fails leaves the store as it was.

    Parameters
    ----------
    traces : path or str
        The logs: a file, a folder, a glob or an s3:// prefix.
    roads : path or str, optional
        The road file. By default, roads are traced from the fixes.
    out : path or str
        The store: a folder or an s3:// prefix.
    **settings
        The flags of `irl-dist train`, with underscores. `timezone` is needed.

    Returns
    -------
    dict
        The `store`, the `version`, that version's details, and how the `run` went. Its `left_out` names the cabs.

    Raises
    ------
    InputError, StoreError
        If the logs, a setting or the store cannot be used.
    """
    run, keeping, *groups = split_settings(
        settings, RunSettings, KeepSettings, LogSettings, TrainSettings, RoadSettings, DaySettings
    )
    with launch(run.address, run.workers) as connect:
        # A private cluster starts during these imports.
        from irl_dist.pipeline.refresh import refresh_reports
        from irl_dist.store.draft import drafting
        from irl_dist.store.store import Store
        from irl_dist.training.candidate import build_candidate, read_inputs
        from irl_dist.training.job import Job

        job, store = Job(os.fspath(traces), os.fspath(roads) if roads else None, *groups), Store(out)
        details = job.as_details({"keep": keeping.keep})
        with drafting(store) as draft:
            candidate = build_candidate(job, read_inputs(job), connect, store, draft, Steps())
            version = draft.publish(candidate.files, candidate.details | details, keeping.keep)
            with suppress(StoreError):  # The version is published, and the ledger is only a short cut.
                store.write_ledger(candidate.intake.ledger)
    refresh_reports(store)
    named = {"left_out": candidate.intake.left_out(with_names=True)}
    return {"store": store.location, "version": version.id, **version.details, **named, "run": candidate.run}
