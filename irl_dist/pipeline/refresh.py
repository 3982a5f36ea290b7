"""Keeps the report that nightly runs publish in step with the store's current version."""

import logging
from contextlib import suppress
from pathlib import Path

from irl_dist.errors import StoreError
from irl_dist.report.marks import PAGE
from irl_dist.store.layout import REPORT
from irl_dist.store.store import Store

log = logging.getLogger(__name__)


def refresh_reports(store: Store) -> None:
    """Write the nightly report anew where there is one. One that cannot be written is removed, and nothing raises."""
    for page in _nightly_reports(store):
        try:
            from irl_dist.report.page import write_report

            write_report(store.location, page)
        except BaseException as error:
            with suppress(OSError):
                page.unlink()
            if not isinstance(error, Exception):
                raise
            fate = "is out of date" if page.exists() else "was removed"
            log.warning("The report %s %s, because it could not be written anew: %s", page, fate, error)


def _nightly_reports(store: Store) -> set[Path]:
    """The store's own page, and the last that `nightly --report` wrote elsewhere, if it still shows that version."""
    pages = {page for page in [Path(store.location, REPORT)] if PAGE.is_at(page)}
    with suppress(StoreError, OSError):
        records = (store.read_record(path) or {} for path in reversed(store.record_paths()))
        if last := next((record for record in records if record.get("report")), None):
            page = Path(last["report"]).expanduser().resolve()
            ids = filter(None, [last.get("version"), *store.version_ids()])
            if PAGE.is_at(page) and any(id.encode() in page.read_bytes() for id in ids):
                pages.add(page)
    return pages
