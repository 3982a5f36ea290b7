"""Whether a night's inputs have been trained on already."""

import logging
from collections.abc import Callable
from contextlib import suppress

from irl_dist.store.store import DamageError, Store, Version

log = logging.getLogger(__name__)


def reason_not_to_repeat(store: Store, training_key: str, answers: Callable[[Version], bool]) -> str | None:
    """Why a version with this key need not be built, if one that `answers` for the night exists.

    Versions newer than the current one were rolled back from, and must not return.
    """
    if not store.exists():
        return None
    ids, current = store.version_ids(), store.current_id()
    for id in ids[ids.index(current) :]:
        with suppress(DamageError):
            version = store.version(id)
            if version.details["fingerprints"].get("training") != training_key or not answers(version):
                continue
            if id != current:
                return (
                    f"Nothing to publish: these logs and settings gave version {id}, which was rolled "
                    f"back. Version {current} stays; `irl-dist rollback` can restore the other."
                )
            if all(map(store.is_intact, version.files.values())):
                return f"Nothing to publish: version {id} has these logs and settings."
            log.warning("Version %s has a damaged file, so it is built again.", id)
    return None
