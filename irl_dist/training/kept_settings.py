"""A night keeps the settings, the roads and the avoided roads of its store, unless it is told otherwise."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import fields
from typing import Any, NamedTuple

from irl_dist.arrays import Bools
from irl_dist.errors import InputError
from irl_dist.roads.network import Network
from irl_dist.roads.reading.avoid import avoided_roads
from irl_dist.roads.reading.read import opened
from irl_dist.settings.fields import Settings, as_flag, require
from irl_dist.settings.logs import DATE_FROM_NAME
from irl_dist.settings.nightly import NightlySettings
from irl_dist.settings.training import KeepSettings
from irl_dist.store.edition import Edition
from irl_dist.store.store import DamageError, Store
from irl_dist.training.job import JOB_GROUPS

log = logging.getLogger(__name__)

_DEFAULTS = {
    field.name: as_flag(field.default) for group in (*JOB_GROUPS.values(), KeepSettings) for field in fields(group)
} | {"window_days": NightlySettings.window_days}
# The settings of one set make sense only together, so that giving one unsets the others.
_TOGETHER = ({"occupied_values", "vacant_values"}, {"rank_by", "scores"})


class KeptSettings(NamedTuple):
    """The keywords of a night: those given, over those of the store."""

    keywords: dict[str, Any]
    stored: dict[str, Any]  # as flags; empty with no store
    keeps_avoid: bool  # whether --avoid comes from the store

    @classmethod
    def of(cls, store: Store, given: Mapping[str, Any]) -> "KeptSettings":
        names = NightlySettings(unset=given.get("unset", ())).unset
        unset = {name.removeprefix("--").replace("-", "_") for name in names}
        require(unset <= _DEFAULTS.keys(), "unset", names, "name flags that a store keeps, such as avoid,holidays")
        require(not unset & given.keys(), "unset", names, "name no flag that is also given a value")
        if not (edition := next(_editions(store), None)):
            return cls(dict(given), {}, False)
        flags = {name: value for group in edition.details["settings"].values() for name, value in group.items()}
        stored = {name: value for name, value in flags.items() if name in _DEFAULTS}
        unset = unset.union(*(names for names in _TOGETHER if names & given.keys()))
        if stored["log_date"] != DATE_FROM_NAME:
            unset.add("log_date")  # That was the date of other logs.
        if "finer_slots" not in edition.details:  # The earlier planner meant other things by these.
            unset |= {"temperature", "reward_weight"}
            if stored["nu"] == 1:  # its default
                del stored["nu"]
        paths = edition.details.get("paths", {})
        kept = {name: value for name, value in (stored | paths).items() if name not in {*unset, *given}}
        if kept.get("scores") and not _is_there(kept["scores"]):
            raise InputError(
                f"The store's --scores {kept['scores']} cannot be read. Give the file's new place, or --unset scores."
            )
        return cls(
            {**kept, **given}, stored | {name: paths[name] for name in paths.keys() & kept}, bool(kept.get("avoid"))
        )

    def changes(self, *groups: Settings) -> list[dict[str, Any]]:
        """How the night's settings differ from the store's. Each change is also logged."""
        flags = {name: value for group in groups for name, value in group.as_flags().items()}
        changed = [
            {"name": name, "was": was, "now": flags[name]} for name, was in self.stored.items() if flags[name] != was
        ]
        for one in changed:
            was, now = ("not set" if value is None else value for value in (one["was"], one["now"]))
            log.warning("--%s was %s, and is now %s.", one["name"].replace("_", "-"), was, now)
        return changed


def without_nones(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """A setting that is None counts as not given."""
    return {name: value for name, value in keywords.items() if value is not None or name not in _DEFAULTS}


def kept_network(store: Store) -> Network | None:
    """The current version's network or, if that is damaged, the one before. None with no store."""
    if not store.exists():
        return None
    for edition in _editions(store):
        with suppress(DamageError):
            return edition.network
    raise DamageError(f"The road network in the store {store.location} is damaged. Give --roads, or train again.")


def kept_avoided(store: Store, network: Network, path: str) -> Bools:
    """The roads of the store's --avoid: as its file now says or, if that has gone, as they were."""
    if _is_there(path):
        return avoided_roads(network, path)
    edition = next(_editions(store))
    if edition.details["fingerprints"]["network"] != network.fingerprint:
        raise InputError(
            f"The store's --avoid {path} cannot be read, and the roads have changed since it was. "
            "Give the file's new place, or --unset avoid."
        )
    log.warning("--avoid %s cannot be read, so advice avoids the same roads as before.", path)
    return edition.findings.avoided


def _editions(store: Store) -> Iterator[Edition]:
    """The current version and those before it, but for any whose manifest is damaged."""
    ids = store.version_ids() if store.exists() else []
    for id in reversed(ids[: ids.index(store.current_id()) + 1] if ids else []):
        with suppress(DamageError):
            yield Edition(store, store.version(id))


def _is_there(path: str) -> bool:
    with suppress(InputError), opened(path, "a list"):
        return True
    return False
