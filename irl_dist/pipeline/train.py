"""The main job."""

import os
from typing import Any

from irl_dist.distributed.connection import launch
from irl_dist.files import Location
from irl_dist.progress import Steps
from irl_dist.settings.fields import split_settings
from irl_dist.settings.logs import LogSettings
from irl_dist.settings.training import KeepSettings, RunSettings, TrainSettings


def train(traces: Location, roads: Location | None = None, out: Location = "store", **settings: Any) -> dict[str, Any]:
    """Train on all days of the logs, publish a version into the store `out`, and return its summary.

    The settings are the flags of `irl-dist train`, with underscores. A run that fails leaves the store as it was.
    """
    logs, training, run, kept = split_settings(settings, LogSettings, TrainSettings, RunSettings, KeepSettings)
    with launch(run.address, run.workers) as connect:
        # A private cluster starts during these imports.
        from irl_dist.store.draft import drafting
        from irl_dist.store.store import Store
        from irl_dist.training.candidate import Job, build_candidate

        job, store = Job(os.fspath(traces), os.fspath(roads) if roads else None, logs, training), Store(out)
        with drafting(store) as draft:
            candidate = build_candidate(job, connect, store, draft, Steps())
            version = draft.publish(candidate.files, candidate.details, kept.keep)
    return {"store": store.location, "version": version.id, **version.details, "run": candidate.run}
