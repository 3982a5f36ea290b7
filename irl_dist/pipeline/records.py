"""What a night leaves for people and monitors, however it ended: its record, the report and the metrics."""

import logging
import os
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from irl_dist.errors import InputError, StoreError
from irl_dist.pipeline.metrics import METRICS, write_metrics
from irl_dist.progress import Steps
from irl_dist.report.marks import PAGE
from irl_dist.settings.nightly import NO_REPORT, NightlySettings
from irl_dist.store.layout import REPORT
from irl_dist.store.store import Store

log = logging.getLogger(__name__)

_UNREACHED = (
    *("date", "window", "outcome", "message", "version", "report", "changed_settings", "counts"),
    *("newest_day", "left_out", "days_without_logs", "warnings", "gate", "outgoing"),
)


class Recorder:
    """Made before the work, so that it refuses at once a file that it may not write."""

    def __init__(self, store: Store, rules: NightlySettings, steps: Steps) -> None:
        self._store, self._steps, self._page = store, steps, _page(store, rules.report)
        self._metrics = rules.metrics and METRICS.check(rules.metrics)
        self.record: dict[str, Any] = {
            "started": now().isoformat(),
            **dict.fromkeys(_UNREACHED),
            "run": {"seconds": steps.seconds},
        }
        self.ledger: dict[str, Any] | None = None

    def close(self, has_time: bool) -> None:
        """Nothing here fails the run. The page shows the newest record, so it follows that unless all went well."""
        is_published = self.record["outcome"] == "published"
        if is_published and has_time:
            self.record["report"] = self._write_report()
        is_news = not is_published and (self.record["outcome"] != "unchanged" or self._last_night_went_badly())
        self.record["finished"] = now().isoformat()
        is_kept = self._keep_record()
        if self._metrics:
            try:
                write_metrics(self._store.location, self._metrics, self.record)
            except InputError as error:
                log.warning("The metrics were not written. %s", error)
        if is_kept and is_news and has_time and self._store.exists():
            self._write_report()

    def _last_night_went_badly(self) -> bool:
        with suppress(StoreError):
            last = map(self._store.read_record, self._store.record_paths()[-1:])
            return any(record and record["outcome"] in ("refused", "failed") for record in last)
        return False

    def _keep_record(self) -> bool:
        store, record = self._store, self.record
        try:
            # A failure creates no store, and writes into none of a newer format.
            if record["outcome"] != "failed" or store.read_pointer()[0]:
                record["record"] = store.write_record(record)
                if self.ledger:
                    store.write_ledger(self.ledger)
        except StoreError as error:
            if str(error) != record["message"]:
                log.warning("This run's record was not kept. %s", error)
        return "record" in record

    def _write_report(self) -> str | None:
        if not self._page:
            return None
        try:
            from irl_dist.report.page import write_report

            with self._steps("Reporting"):
                write_report(self._store.location, self._page)
        except Exception as error:
            log.warning("The report %s was not written: %s", self._page, error)
            return None
        return str(self._page)


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def _page(store: Store, path: str | None) -> Path | None:
    if path == NO_REPORT or (not path and store.location.startswith("s3://")):
        return None
    if not path:
        return Path(store.location, REPORT)
    page = Path(path).expanduser().absolute()
    if os.path.lexists(page):  # Any other trouble with the report is no reason to keep yesterday's model.
        PAGE.check(page)
    return page
