"""Listing a store's versions, and going back to one."""

import os
from typing import Any

from irl_dist.pipeline.refresh import refresh_reports
from irl_dist.store.store import DamageError, Store, Version


def list_versions(store: str | os.PathLike[str]) -> list[dict[str, Any]]:
    """Summarise each version of a store.

    Parameters
    ----------
    store : path or str
        A folder or an s3:// prefix.

    Returns
    -------
    list of dict
        Oldest first: `id`, `current`, `created`, `previous`, `bytes`, `first_day`, `last_day` and `trial`.
        A version whose manifest is damaged has a `problem` in place of the last six.
    """
    opened = Store(store)
    current = opened.current_id()
    summaries = []
    for id in opened.version_ids():
        try:
            summary = _summarise(opened.version(id))
        except DamageError as error:
            summary = {"problem": str(error)}
        summaries.append({"id": id, "current": id == current, **summary})
    return summaries


def rollback(store: str | os.PathLike[str], version: str | None = None) -> Version:
    """Make a kept version current, and write the nightly report anew for it.

    Parameters
    ----------
    store : path or str
        A folder or an s3:// prefix.
    version : str, optional
        By default, the one that was current before. Naming one also rebuilds a lost or damaged `current.json`.

    Returns
    -------
    Version
        The version that is now current.
    """
    opened = Store(store)
    current = opened.rollback(version)
    refresh_reports(opened)
    return current


def _summarise(version: Version) -> dict[str, Any]:
    return {
        "created": version.created,
        "previous": version.previous,
        "bytes": sum(file.bytes for file in version.files.values()),
        **{key: version.details.get(key) for key in ("first_day", "last_day", "trial")},
    }
