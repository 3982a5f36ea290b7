"""How a store's last run ended."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from irl_dist.errors import StoreError
from irl_dist.store import layout
from irl_dist.store.store import DamageError, Store, Version

GOOD_OUTCOMES = ("published", "unchanged")


def newest_record(store: Store) -> dict[str, Any] | None:
    """Records are closed to other accounts, which get the part that is public."""
    with suppress(StoreError):
        if (paths := store.record_paths()) and (record := store.read_record(paths[-1])):
            return record
    return store.read_record(layout.LAST_RUN)


def newest_version(store: Store) -> Version | None:
    """The last that was published, whichever is current. None if it is damaged."""
    with suppress(DamageError):
        return store.version(store.version_ids()[-1])
    return None


def supersedes(version: Version | None, record: dict[str, Any] | None) -> bool:
    """Whether a version was published after a run had ended, as by `train`, which leaves no record."""
    if version is None or record is None:
        return version is not None
    return datetime.fromisoformat(version.created) > datetime.fromisoformat(record["finished"])
