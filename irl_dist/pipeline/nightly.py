"""Unattended retraining on a rolling window of service days."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

from irl_dist.distributed.connection import launch
from irl_dist.errors import IrlDistError
from irl_dist.files import Location
from irl_dist.pipeline import gate, records
from irl_dist.progress import Steps
from irl_dist.roads.streets import Streets
from irl_dist.settings.fields import split_settings
from irl_dist.settings.nightly import NightlySettings
from irl_dist.settings.training import KeepSettings, RunSettings
from irl_dist.store.draft import Draft, drafting
from irl_dist.store.edition import Edition
from irl_dist.store.store import DamageError, Store, Version
from irl_dist.training.candidate import Inputs, build_candidate, describe_days, read_inputs
from irl_dist.training.intake import Intake
from irl_dist.training.job import JOB_GROUPS, Job
from irl_dist.training.kept_settings import KeptSettings, kept_avoided, kept_network, without_nones
from irl_dist.training.repeats import reason_not_to_repeat
from irl_dist.training.scoring import score_outgoing

if TYPE_CHECKING:
    from irl_dist.distributed.pool import Pool

log = logging.getLogger(__name__)

_GROUPS = (NightlySettings, KeepSettings, RunSettings, *JOB_GROUPS.values())


def nightly(
    traces: Location, roads: Location | None = None, out: Location = "store", **settings: Any
) -> dict[str, Any]:
    """Train on a window of service days, and publish a version if the quality gate agrees.

    Only new logs are read and matched. Days whose logs are gone are taken from the store, and abnormal days
    and faulty cabs are left out.

    Parameters
    ----------
    traces : path or str
        The logs: a file, a folder, a glob or an s3:// prefix.
    roads : path or str, optional
        The road file. By default, the store's network; with no store yet, one traced from the fixes.
    out : path or str
        The store: a folder or an s3:// prefix.
    **settings
        The flags of `irl-dist nightly`, with underscores. One that is not given, or is None, stays as the
        store's current version has it; `unset` lists those that return to their defaults.

    Returns
    -------
    dict
        The run's record. Its "outcome" is "unchanged", or "published" along with `train`'s summary.

    Raises
    ------
    GateError
        If the gate refuses. It holds the record as `.record`.
    InputError, StoreError
        If the logs, a setting or the store cannot be used. The current version stays.
    """
    store, steps, given = Store(out), Steps(), without_nones(settings)
    recorder = records.Recorder(store, split_settings(given, *_GROUPS)[0], steps)
    record, details, has_time = recorder.record, {}, True
    try:
        with drafting(store) as draft:
            night = _Night(os.fspath(traces), os.fspath(roads) if roads else None, given, store, steps, recorder)
            details = night.train(draft)
    except _RepeatedError as repeated:
        record |= {"outcome": "unchanged", "message": str(repeated), "version": store.current_id()}
    except gate.GateError as refusal:
        record |= {"outcome": "refused", "message": str(refusal)}
        refusal.record = record
        raise
    except BaseException as error:
        message = str(error) if isinstance(error, IrlDistError) else f"Stopped by {error!r}."
        record |= {"outcome": record["outcome"] or "failed", "message": message}
        has_time = not isinstance(error, KeyboardInterrupt)
        raise
    finally:
        recorder.close(has_time)
    return {"store": store.location, **details, **record}


class _RepeatedError(Exception):
    """These inputs have been trained on already."""


class _Night:
    """Made under the store's lock."""

    def __init__(
        self,
        traces: str,
        roads: str | None,
        given: dict[str, Any],
        store: Store,
        steps: Steps,
        recorder: records.Recorder,
    ) -> None:
        self.store, self.steps, self.recorder, self.record = store, steps, recorder, recorder.record
        self.kept = KeptSettings.of(store, given)
        self.rules, self.keeping, self.run, *groups = split_settings(self.kept.keywords, *_GROUPS)
        job, rules = Job(traces, roads, *groups), self.rules
        today = job.service_days.day_of(1000 * records.now().timestamp())
        self.day = date.fromisoformat(str(rules.date)) if rules.date else today - timedelta(days=1)
        first = self.day - timedelta(days=rules.window_days - 1)
        self.job = replace(job, window=(first, self.day))
        self.record |= {"date": str(self.day), "window": [str(first), str(self.day)]}
        self.record["changed_settings"] = self.kept.changes(rules, self.keeping, *groups)
        self.gate = gate.Gate(self.day, rules.force_publish, self.record)
        self.current = self._current()
        self.standard = self.current.details if self.current else None

    def train(self, draft: Draft) -> dict[str, Any]:
        """Publish a version and give its details, or raise the reason not to."""
        job, record, rules, keep = self.job, self.record, self.rules, self.keeping.keep
        if going_back := gate.check_date(self.day, self.standard):
            self.gate.enforce(going_back, "Give a later --date or another --out")
        with self.steps("Planning"):
            inputs = self._inputs()
        candidate = build_candidate(job, inputs, self._connect, self.store, draft, self.steps, self._review)
        record["run"] = candidate.run
        record["counts"] |= candidate.details["activity"]
        checks = gate.check_trial(candidate.details, self.standard, record["outgoing"], rules.window_days)
        self.gate.enforce(checks, "Check the settings and the logs")
        details = candidate.details | job.as_details({"keep": keep, "window_days": rules.window_days})
        version = draft.publish(candidate.files, details, keep)
        message = f"Published version {version.id} in {self.store.location}"
        record |= {"outcome": "published", "message": message, "version": version.id}
        return version.details

    def _inputs(self) -> Inputs:
        job, avoid = self.job, self.job.training.avoid
        kept_avoid = partial(kept_avoided, self.store, path=avoid) if avoid and self.kept.keeps_avoid else None
        return read_inputs(job, None if job.roads else kept_network(self.store), kept_avoid)

    @contextmanager
    def _connect(self) -> Iterator["Pool"]:
        with launch(self.run.address, self.run.workers) as connect, connect() as pool:
            yield pool

    def _review(self, training_key: str, intake: Intake, streets: Streets) -> None:
        """Between matching and learning: record what was found, and stop a night that is repeated or unsound."""
        job, day, record = self.job, self.day, self.record
        self.recorder.ledger = intake.ledger
        unread = {"files_unread": intake.files_unread, "files_outside_the_window": intake.files_outside_the_window}
        screen, is_excluded = gate.screen_newest(day, job, intake, self.standard), day in job.days.exclude_days
        record |= describe_days(job, intake, with_names=True) | {
            "newest_day": screen.verdict(day, is_excluded),
            "counts": intake.as_dict() | unread,
            "warnings": [reason for one, reason in intake.abnormal_days.items() if one != day],
        }
        record["run"]["reused_days"] = intake.reused_days

        def answers(version: Version) -> bool:
            """A night whose logs never came, or are bad, has last night's inputs, and must reach the gate."""
            return self.rules.force_publish or is_excluded or str(day) in version.details["days"]

        if reason := reason_not_to_repeat(self.store, training_key, answers):
            raise _RepeatedError(reason)
        if self.current:
            with self.steps("Scoring the outgoing version"):
                score = score_outgoing(self.current, streets.network, intake.days, day)
            record["outgoing"] = {"version": self.current.version.id, **score}
        is_vouched_for = is_excluded or (day in job.days.include_days and day in intake.figures)
        remedy = f"Mend the logs and run again, or name {day} in --exclude-days or --include-days"
        self.gate.enforce([] if is_vouched_for else screen.checks(day), remedy)

    def _current(self) -> Edition | None:
        try:
            return Edition(self.store, self.store.current()) if self.store.exists() else None
        except DamageError as error:
            log.warning("Going on without the current version. %s", error)
            return None
