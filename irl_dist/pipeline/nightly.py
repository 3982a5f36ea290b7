"""Unattended retraining on a rolling window of service days."""

import logging
import os
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from irl_dist.distributed.connection import launch
from irl_dist.errors import InputError, IrlDistError, StoreError
from irl_dist.files import Location
from irl_dist.fleet.calendar import Calendar
from irl_dist.pipeline import gate
from irl_dist.progress import Steps
from irl_dist.roads.network import Network
from irl_dist.roads.streets import Streets
from irl_dist.settings.fields import split_settings
from irl_dist.settings.logs import LogSettings
from irl_dist.settings.nightly import NO_REPORT, NightlySettings
from irl_dist.settings.training import KeepSettings, RunSettings, TrainSettings
from irl_dist.store.days import Days
from irl_dist.store.draft import Draft, drafting
from irl_dist.store.edition import Edition
from irl_dist.store.layout import REPORT
from irl_dist.store.store import DamageError, Store
from irl_dist.training.candidate import Job, build_candidate, read_inputs, training_key
from irl_dist.training.ledger import Ledger
from irl_dist.training.scoring import Unseen

if TYPE_CHECKING:
    from irl_dist.training.ingest import Intake

log = logging.getLogger(__name__)


def nightly(
    traces: Location, roads: Location | None = None, out: Location = "store", **settings: Any
) -> dict[str, Any]:
    """Train on a window of service days, reusing those that `out` has stored, and publish if the gate agrees.

    The settings are the flags of `irl-dist nightly`, with underscores. Returns the run's record, whose
    "outcome" is "unchanged", or "published" along with `train`'s summary. A refusal raises GateError.
    """
    logs, training, run, kept, rules = split_settings(
        settings, LogSettings, TrainSettings, RunSettings, KeepSettings, NightlySettings
    )
    job = Job(os.fspath(traces), os.fspath(roads) if roads else None, logs, training)
    today = job.service_days.day_of(1000 * _now().timestamp())
    last = date.fromisoformat(str(rules.date)) if rules.date else today - timedelta(days=1)
    store = Store(out)
    night = _Night(job.on(last - timedelta(days=rules.window_days - 1), last), store, rules)
    record, details = night.record, {}
    try:
        with drafting(store) as draft:
            details = night.train(draft, run, kept.keep)
        record["report"] = _write_report(store, rules.report, night.steps)
    except _RepeatedError as repeated:
        record |= {"outcome": "unchanged", "message": str(repeated), "version": store.current_id()}
    except gate.GateError as refusal:
        record |= {"outcome": "refused", "message": str(refusal)}
        refusal.record = record
        raise
    except BaseException as error:
        message = str(error) if isinstance(error, IrlDistError) else f"Stopped by {error!r}."
        record |= {"outcome": record["outcome"] or "failed", "message": message}
        raise
    finally:
        _keep_record(store, record, night.ledger)
    return {"store": store.location, **details, **record}


class _RepeatedError(Exception):
    """These inputs have been trained on already."""


class _Night:
    def __init__(self, job: Job, store: Store, rules: NightlySettings) -> None:
        assert job.window
        self.job, self.store, self.rules, self.day, self.steps = job, store, rules, job.window[1], Steps()
        self.checks: list[gate.Check] = []
        self.ledger: Ledger | None = None
        self.record: dict[str, Any] = {
            "started": _now().isoformat(),
            "date": str(self.day),
            "window": [str(day) for day in job.window],
            **dict.fromkeys(("outcome", "message", "version", "counts", "gate", "outgoing")),
            "run": {"seconds": self.steps.seconds},
        }

    def train(self, draft: Draft, run: RunSettings, keep: int) -> dict[str, Any]:
        """Publish a version and give its details, or raise the reason not to."""
        job, record, current = self.job, self.record, self._current()
        with self.steps("Planning"):
            inputs = read_inputs(job, None if job.roads else _pinned_network(self.store))
            ledger = self.ledger = Ledger(self.store, job, inputs.plan)
        if inputs.streets and ledger.fingerprint:
            self._stop_if_repeated(training_key(job, inputs.streets, ledger.fingerprint))

        def review(key: str, intake: "Intake", streets: Streets) -> None:
            ledger.note(intake.spans_ms, intake.fingerprint)
            record["counts"] = intake.as_dict() | {"files_outside_the_window": ledger.files_passed_over}
            record["run"]["reused_days"] = intake.reused_days
            self._stop_if_repeated(key)
            if current:
                with self.steps("Scoring the outgoing version"):
                    score = _score(current, streets.network, intake.days, self.day)
                record["outgoing"] = {"version": current.version.id, **score}
            self._check_days(intake, current)

        inputs = inputs._replace(plan=ledger.plan)
        with launch(run.address, run.workers) as connect:
            candidate = build_candidate(job, connect, self.store, draft, self.steps, inputs, review)
        record["run"] = candidate.run
        record["counts"] |= candidate.details["activity"]
        gain = (record["outgoing"] or {}).get("gain")
        standard = current.details if current else None
        self._enforce(gate.check_trial(candidate.details, standard, gain, self.rules.window_days))
        version = draft.publish(candidate.files, candidate.details, keep)
        message = f"Published version {version.id} in {self.store.location}"
        record |= {"outcome": "published", "message": message, "version": version.id}
        return version.details

    def _current(self) -> Edition | None:
        try:
            return Edition(self.store, self.store.current()) if self.store.exists() else None
        except DamageError as error:
            log.warning("Going on without the current version. %s", error)
            return None

    def _stop_if_repeated(self, key: str) -> None:
        """Versions newer than the current one were rolled back from, and must not return."""
        if not self.store.exists():
            return
        ids, current = self.store.version_ids(), self.store.current_id()
        for id in ids[ids.index(current) :]:
            with suppress(DamageError):
                version = self.store.version(id)
                # A night whose logs never came has last night's inputs, and must reach the gate.
                is_due = self.rules.force_publish or str(self.day) in version.details["logs"]["by_day"]
                if not is_due or version.details["fingerprints"].get("training") != key:
                    continue
                if id != current:
                    raise _RepeatedError(
                        f"Nothing to publish: these logs and settings gave version {id}, which was rolled "
                        f"back. Version {current} stays; `irl-dist rollback` can restore the other."
                    )
                if all(map(self.store.is_intact, version.files.values())):
                    raise _RepeatedError(f"Nothing to publish: version {id} has these logs and settings.")
                log.warning("Version %s has a damaged file, so it is built again.", id)

    def _check_days(self, intake: "Intake", current: Edition | None) -> None:
        calendar = Calendar.of(self.job.timezone, self.job.training)
        # The current version remembers days that have left a short window.
        by_day = (current.details["logs"]["by_day"] if current else {}) | intake.by_day
        by_day = {day: counts for day, counts in by_day.items() if day < str(self.day) or day in intake.by_day}
        # A day that is no longer the newest cannot stop a run, or it would stop a whole window of them.
        missed = [day for day in intake.by_day if current and current.details["last_day"] < day < str(self.day)]
        self.record["warnings"] = [
            check.problem
            for day in missed
            for check in gate.check_day(date.fromisoformat(day), by_day, calendar, intake.cleaning[day])
            if check.problem
        ]
        for problem in self.record["warnings"]:
            log.warning("Training on an abnormal day: %s.", problem)
        self._enforce(gate.check_day(self.day, by_day, calendar, intake.cleaning.get(str(self.day))))

    def _enforce(self, checks: list[gate.Check]) -> None:
        self.checks += checks
        self.record["gate"] = {
            "passed": not any(check.problem for check in self.checks),
            "forced": self.rules.force_publish,
            "checks": [check._asdict() for check in self.checks],
        }
        problems = "; ".join(check.problem for check in checks if check.problem)
        if problems and self.rules.force_publish:
            log.warning("--force-publish overrules the quality gate: %s.", problems)
        elif problems:
            raise gate.GateError(
                f"The quality gate refused the candidate for {self.day}: {problems}. Nothing was published. "
                "Mend the logs or settings and run again, or give --force-publish."
            )


def _pinned_network(store: Store) -> Network | None:
    """The current version's network or, if that is damaged, the one before."""
    if not store.exists():
        return None
    ids = store.version_ids()
    for id in reversed(ids[: ids.index(store.current_id()) + 1]):
        with suppress(DamageError):
            return Edition(store, store.version(id)).network
    raise DamageError(f"The road network in the store {store.location} is damaged. Give --roads, or train again.")


def _score(outgoing: Edition, network: Network, days: Days, day: date) -> dict[str, Any]:
    """How a version's default strategy does on a later day, in that version's own slots."""
    if outgoing.dates[-1] >= day:
        return {"not_scored": f"its days run to {outgoing.dates[-1]}"}
    if outgoing.details["fingerprints"]["network"] != network.fingerprint:
        return {"not_scored": "the road network has changed"}
    if not (batches := [batch for batch in days.batches if batch.day == day]):
        return {"not_scored": "the day is missing"}
    try:
        judge = Unseen.of(outgoing, Days(days.source, batches), [day]).judge
        policies = {name: outgoing.strategy(name).probability for name in (outgoing.strategies[0], "fleet")}
    except (DamageError, InputError) as error:
        return {"not_scored": str(error)}
    table = judge.table({name: judge.run(outgoing.streets, policy) for name, policy in policies.items()})
    own = table[outgoing.strategies[0]]
    return {
        "strategy": outgoing.strategies[0],
        **{name: own[name] for name in ("searches", "gain", "minutes")},
        **{f"{name}_minutes": table[name]["minutes"] for name in ("fleet", "observed")},
    }


def _write_report(store: Store, path: str | None, steps: Steps) -> str | None:
    """The report's path, if one was written. The version is published, so nothing here fails the run."""
    if path == NO_REPORT or (not path and store.location.startswith("s3://")):
        return None
    out = os.fspath(path or Path(store.location, REPORT))
    try:
        from irl_dist.report.page import write_report

        with steps("Reporting"):
            write_report(store.location, out)
    except Exception as error:
        log.warning("The version is published, but its report %s was not written: %s", out, error)
        return None
    return out


def _keep_record(store: Store, record: dict[str, Any], ledger: Ledger | None) -> None:
    record["finished"] = _now().isoformat()
    try:
        # A failure creates no store, and writes into none of a newer format.
        if record["outcome"] != "failed" or store.read_pointer()[0]:
            record["record"] = store.write_record(record)
            if ledger:
                ledger.save()
    except StoreError as error:
        if str(error) != record["message"]:
            log.warning("This run's record was not kept. %s", error)


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)
