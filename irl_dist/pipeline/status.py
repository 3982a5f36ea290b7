"""`status`: whether a store's last run ended well, and its model is whole and fresh."""

import time
from typing import Any

from irl_dist.errors import StoreError
from irl_dist.files import Location
from irl_dist.settings.fields import require
from irl_dist.store import layout
from irl_dist.store.freshness import MAX_AGE_DAYS, age_days, is_stale
from irl_dist.store.last_run import GOOD_OUTCOMES, newest_record, newest_version, supersedes
from irl_dist.store.store import PUBLIC_OF_A_RECORD, DamageError, Store, Version

OUTCOMES = (*GOOD_OUTCOMES, "refused", "failed", "killed")
_MODEL_FACTS = ("version", "published", "last_day", "age_days", "trial_gain", "market_gain", "market_share")


def status(store: Location, max_age_days: int = MAX_AGE_DAYS) -> dict[str, Any]:
    """Check a store for monitoring. It writes nothing, and needs no access to the files with personal data.

    Parameters
    ----------
    store : path or str
        A folder or an s3:// prefix.
    max_age_days : int
        The model is fresh while the last day of its logs is at most this many service days before today.

    Returns
    -------
    dict
        `healthy`, and the `problems` that say why not; the current `version`, when it was `published`, its
        `last_day`, `age_days`, and whether it is `fresh`; its trial's `market_gain` when the `market_share` of the
        fleet follows, and the lone cab's `trial_gain`; the `last_run`, with its `outcome`, `message`, `started`,
        `finished`, `date` and `version`; and whether a run is `running`.
    """
    require(max_age_days >= 0, "max_age_days", max_age_days, "give 0 or more")
    opened = Store(store)
    record, writer = newest_record(opened), opened.backend.writer()
    model, problems, newest = dict.fromkeys(_MODEL_FACTS), [], None
    try:
        model = opened.load_current(lambda version: _checked(opened, version))
        newest = newest_version(opened)
    except StoreError as error:
        if not (isinstance(error, DamageError) or record or writer):
            raise
        problems.append(str(error))
    last_run = _last_run(record, newest, writer)
    if last_run and last_run["outcome"] not in GOOD_OUTCOMES:
        problems.append(f"The last run ended as {last_run['outcome']}. {last_run['message'] or ''}".strip())
    fresh = model["age_days"] is not None and not is_stale(model["age_days"], max_age_days)
    if model["version"] and not fresh:
        problems.append(
            f"The model is stale: its logs end on {model['last_day']}, {model['age_days']:,} days ago, "
            f"and --max-age-days is {max_age_days}."
        )
    return {
        "store": opened.location,
        "healthy": not problems,
        "problems": problems,
        **model,
        "fresh": fresh,
        "max_age_days": max_age_days,
        "last_run": last_run,
        "running": writer == "running",
    }


def _checked(store: Store, version: Version) -> dict[str, Any]:
    """The facts of a version whose tables are intact. Stored days are not needed for advice."""
    store.verify(file for file in version.files.values() if not layout.PERSONAL.fullmatch(file.path))
    details = version.details
    trial = details["trial"] or {}
    markets = trial.get("markets", {})
    gains = trial.get("gain"), markets.get("gain"), markets.get("adoption")
    facts = version.id, version.created, details["last_day"], age_days(details, time.time()), *gains
    return dict(zip(_MODEL_FACTS, facts, strict=True))


def _last_run(
    record: dict[str, Any] | None, newest: Version | None, writer: layout.Writer | None
) -> dict[str, Any] | None:
    """A killed run leaves no record but its lock, and `train` none but its version."""
    if writer == "killed":
        record = {"outcome": "killed", "message": f"It left {layout.LOCK} behind. Lack of memory is the usual cause."}
    elif newest and supersedes(newest, record):
        record = {"outcome": "published", "finished": newest.created, "version": newest.id}
    return record and {key: record.get(key) for key in (*PUBLIC_OF_A_RECORD, "message")}
