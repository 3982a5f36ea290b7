"""The matched days that a store already holds, and which of them its logs no longer hold whole."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cache

import numpy as np

from irl_dist.errors import StoreError
from irl_dist.roads.network import Network
from irl_dist.store.days import Batch, DayFiles, batch_facts, listed_batches, read_runs
from irl_dist.store.edition import Edition
from irl_dist.store.store import DamageError, Store
from irl_dist.traces.day_rows import DayRows
from irl_dist.traces.days import ServiceDays
from irl_dist.training.carrying import NetworkChange, carry_batch
from irl_dist.training.ledger import Origin

LOST_END_S = 3600  # Logs that begin this much later than the stored day did were cut off, and not merely corrected.
REMNANT_SHARE = 0.2  # So few of a stored day's rows are late deliveries in newer files.


@dataclass(frozen=True)
class StoredDays:
    source: DayFiles
    by_key: dict[str, Batch] = field(default_factory=dict)  # of every kept version
    # Those that can stand in for logs, by day: the current version's, or else the newest that has the day.
    usable: dict[date, list[Batch]] = field(default_factory=dict)
    on_other_roads: dict[date, Edition] = field(default_factory=dict)  # of those, with the version that has them
    current_days: frozenset[date] = frozenset()

    @classmethod
    def of(cls, store: Store, network: Network, days: ServiceDays) -> "StoredDays":
        """A damaged manifest only means that its days are not at hand."""
        if not store.exists():
            return cls(store)
        by_key, current, current_days = {}, store.current_id(), frozenset[date]()
        usable: dict[date, list[Batch]] = {}
        editions: dict[date, Edition] = {}
        for id in sorted(store.version_ids(), key=lambda id: id == current):
            with suppress(StoreError):
                edition, by_day = Edition(store, store.version(id)), defaultdict(list)
                for batch in listed_batches(edition.version.files):
                    by_key[batch.key] = batch
                    by_day[batch.day].append(batch)
                if ServiceDays(edition.calendar.timezone, edition.settings.day_start_hour) == days:
                    usable |= by_day
                    editions |= dict.fromkeys(by_day, edition)
                if id == current:
                    current_days = frozenset(by_day)
        others = {
            day: one for day, one in editions.items() if one.details["fingerprints"]["network"] != network.fingerprint
        }
        return cls(store, by_key, usable, others, current_days)

    def outlives_its_logs(self, day: date, rows: DayRows | None, origin: Origin | None) -> bool:
        """Whether a usable day's logs are gone, in whole or at one end. Logs that differ otherwise were corrected."""
        if not (rows and rows.size):
            return True
        if origin and origin.rows.own == rows.own and origin.batch_keys == [one.key for one in self.usable[day]]:
            lacks_overlap = (origin.rows.lead and not rows.lead) or (origin.rows.tail and not rows.tail)
            return bool(lacks_overlap) and day not in self.on_other_roads
        try:
            start_s = np.concatenate([read_runs(self.source, batch).runs.start_s for batch in self.usable[day]])
            fixes = sum(batch_facts(self.source, batch)["match"]["fixes"] for batch in self.usable[day])
        except DamageError:
            return False
        lacks_start = rows.first_ms / 1000 > start_s.min(initial=np.inf) + LOST_END_S
        lacks_end = rows.last_ms / 1000 < start_s.max(initial=-np.inf) - LOST_END_S
        lacks_end &= day + timedelta(days=1) in self.usable  # The newest day's logs are never the ones rotated away.
        return bool(lacks_start or lacks_end or rows.size < REMNANT_SHARE * fixes)

    def carry(self, days: list[date], network: Network, trusts_flag: bool, folder: str) -> dict[date, list[Batch]]:
        """The batches of these intact days, on this network. A day that cannot be carried over is missing."""
        change_from = cache(lambda edition: NetworkChange.between(edition.network, network))
        carried = {}
        for day in days:
            with suppress(DamageError):
                change = change_from(self.on_other_roads[day]) if day in self.on_other_roads else None
                batches = [
                    carry_batch(self.source, one, network, change, trusts_flag, folder) for one in self.usable[day]
                ]
                if all(batches):
                    carried[day] = list(filter(None, batches))
        return carried
