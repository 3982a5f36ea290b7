"""The matched days that a store already holds, and which of them its logs no longer hold whole."""

from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, timedelta

import numpy as np

from irl_dist.distributed.filing import Filed
from irl_dist.errors import StoreError
from irl_dist.roads.network import Network
from irl_dist.store.days import Batch, DayFiles, batch_facts, listed_batches, read_runs
from irl_dist.store.store import DamageError, Store
from irl_dist.traces.cab_faults import flag_evidence
from irl_dist.traces.clean import STANDING_S
from irl_dist.traces.day_rows import DayRows
from irl_dist.traces.days import ServiceDays
from irl_dist.traces.fixes import OTHER
from irl_dist.traces.tally import Tally
from irl_dist.training.ledger import Origin

LOST_END_S = 3600  # Logs that begin this much later than the stored day did were cut off, and not merely corrected.
REMNANT_SHARE = 0.2  # So few of a stored day's rows are late deliveries in newer files.


@dataclass(frozen=True)
class StoredDays:
    source: DayFiles
    by_key: dict[str, Batch] = field(default_factory=dict)  # of every kept version
    # Those that can stand in for logs, by day: the current version's, or else the newest that has the day.
    usable: dict[date, list[Batch]] = field(default_factory=dict)
    current_days: frozenset[date] = frozenset()

    @classmethod
    def of(cls, store: Store, network: Network, days: ServiceDays) -> "StoredDays":
        """A damaged manifest only means that its days are not at hand."""
        if not store.exists():
            return cls(store)
        by_key, current, current_days = {}, store.current_id(), frozenset[date]()
        usable: dict[date, list[Batch]] = {}
        for id in sorted(store.version_ids(), key=lambda id: id == current):
            with suppress(StoreError):
                version, by_day = store.version(id), defaultdict(list)
                for batch in listed_batches(version.files):
                    by_key[batch.key] = batch
                    by_day[batch.day].append(batch)
                details = version.details
                own_days = ServiceDays(details["timezone"], details["settings"]["training"]["day_start_hour"])
                if (details["fingerprints"]["network"], own_days) == (network.fingerprint, days):
                    usable |= by_day
                if id == current:
                    current_days = frozenset(by_day)
        return cls(store, by_key, usable, current_days)

    def outlives_its_logs(self, day: date, rows: DayRows | None, origin: Origin | None) -> bool:
        """Whether a usable day's logs are gone, in whole or at one end. Logs that differ otherwise were corrected."""
        if not (rows and rows.size):
            return True
        if origin and origin.rows.own == rows.own and origin.batch_keys == [one.key for one in self.usable[day]]:
            return bool((origin.rows.lead and not rows.lead) or (origin.rows.tail and not rows.tail))
        try:
            start_s = np.concatenate([read_runs(self.source, batch).runs.start_s for batch in self.usable[day]])
            fixes = sum(batch_facts(self.source, batch)["match"]["fixes"] for batch in self.usable[day])
        except DamageError:
            return False
        lacks_start = rows.first_ms / 1000 > start_s.min(initial=np.inf) + LOST_END_S
        lacks_end = rows.last_ms / 1000 < start_s.max(initial=-np.inf) - LOST_END_S
        # The newest day's logs are never the ones rotated away.
        lacks_end &= day + timedelta(days=1) in self.usable
        return bool(lacks_start or lacks_end or rows.size < REMNANT_SHARE * fixes)

    def findings(self, batch: Batch) -> Filed:
        facts = batch_facts(self.source, batch)["match"]
        if "standing_cabs" not in facts:
            facts |= self._flag_evidence(batch)
        return Filed(batch.key, batch.key, facts, Tally())

    def _flag_evidence(self, batch: Batch) -> Counter[str]:
        """For a day that was stored before days were checked: each run's longest stop stands in for its fixes."""
        named = read_runs(self.source, batch)
        runs, standing_s = named.runs, np.zeros((len(named.vehicles), OTHER + 1))
        np.add.at(standing_s, (runs.vehicle, runs.state), np.where(runs.stop_s >= STANDING_S, runs.stop_s, 0))
        return flag_evidence(standing_s)
