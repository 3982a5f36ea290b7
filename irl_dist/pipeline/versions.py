"""Listing a store's versions, and going back to one."""

import os
from typing import Any

from irl_dist.store.store import DamageError, Store, Version


def list_versions(store: str | os.PathLike[str]) -> list[dict[str, Any]]:
    """A summary of each version, oldest first. One whose manifest is damaged has only its `problem`."""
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
    """Make `version` current; by default, the one that was current before the present one."""
    return Store(store).rollback(version)


def _summarise(version: Version) -> dict[str, Any]:
    return {
        "created": version.created,
        "previous": version.previous,
        "bytes": sum(file.bytes for file in version.files.values()),
        **{key: version.details.get(key) for key in ("first_day", "last_day", "trial")},
    }
