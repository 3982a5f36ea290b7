"""From logs to sound, matched days: the first steps of `train`, `nightly` and `evaluate`."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import Executor, Future
from datetime import date, timedelta
from statistics import median_high
from typing import TYPE_CHECKING

import numpy as np

from irl_dist.arrays import Ints
from irl_dist.distributed.filing import Cut, Filed, Filing
from irl_dist.distributed.ingest import Shuffle, Wanted
from irl_dist.errors import InputError
from irl_dist.progress import Steps
from irl_dist.roads.network import Network
from irl_dist.store.days import MATCHING_REVISION, Batch, Days, batch_facts, file_cells, is_intact
from irl_dist.store.forgotten import Forgotten
from irl_dist.traces.clean import check_flag
from irl_dist.traces.logs import LogPlan
from irl_dist.traces.matching import Matcher, build_matcher, check_match_rate
from irl_dist.traces.tally import Tally
from irl_dist.training.intake import Intake
from irl_dist.training.job import Job, digest
from irl_dist.training.ledger import Ledger, Origin
from irl_dist.training.screening import SCRAP_SHARE, Figures, Screen
from irl_dist.training.stored_days import StoredDays

if TYPE_CHECKING:
    from irl_dist.distributed.pool import Pool

log = logging.getLogger(__name__)

DAY = timedelta(days=1)
EXCLUDED = "excluded by --exclude-days"
LOST = "its logs are gone, and its stored copy is damaged, or does not fit the new roads or service days"


class Ingest:
    """`read` surveys the logs, and `match` gives their sound days. Each asks for the pool only if it has work."""

    def __init__(
        self,
        job: Job,
        plan: LogPlan,
        pool: Callable[[], "Pool"],
        meanwhile: Executor,
        steps: Steps,
        noted: dict[str, object],
        forgotten: Forgotten,
    ) -> None:
        self._job, self._plan, self._pool, self._meanwhile, self._steps = job, plan, pool, meanwhile, steps
        self._ledger = Ledger(noted, plan, (job.service_days, forgotten))
        self._shuffle = Shuffle(pool, self._ledger.chunks, self._ledger.known, job.service_days, forgotten)
        self._wanted = Wanted(*job.window or (date.min, date.max), frozenset(job.days.exclude_days))
        self._matching: Future[tuple[Matcher, Ints]] | None = None
        self._batches: dict[str, Batch] = {}  # by key: those known to be intact

    def read(self, network: Network | None) -> list[date]:
        """The wanted days of which the logs hold rows. The matcher for a known network is built meanwhile."""
        if unknown := len(self._ledger.chunks) - len(self._ledger.known):
            if network:
                self._prepare_matching(network)
            self._pool()
        with self._steps("Reading", unknown) as advance:
            self._rows = self._shuffle.survey(self._wanted, advance)
        return [day for day, rows in self._rows.items() if rows.size and self._wanted.has(day)]

    def trace_network(self, logged: list[date]) -> Network:
        if not logged:
            raise self._no_rows()
        return self._shuffle.trace_network(logged)

    def match(self, logged: Collection[date], network: Network, stored: StoredDays, folder: str) -> Intake:
        """Check these days, and those of the job's window whose logs are gone, and store the sound ones."""
        self._network, self._stored, self._folder = network, stored, folder
        without_logs = self._days_without_logs()
        fresh = [day for day in logged if day not in without_logs]
        if not (fresh or without_logs):
            raise self._no_rows()

        found = {day: [_as_filed(stored, one) for one in batches] for day, batches in without_logs.items()}
        found |= self._file(fresh, self._wanted.but, needs_batches=False)
        found = dict(sorted(found.items()))
        counts = {day: _counts(filed) for day, filed in found.items()}
        figures = {day: Figures.of(counts[day], _fits_roads(filed)) for day, filed in found.items()}
        tally = self._tally(found, fresh)
        left_out = self._screen(figures, found, tally)

        # A bad day's first and last minutes must not reach the model as its neighbours' overlap.
        sound = self._file([day for day in fresh if day not in left_out], {*self._wanted.but, *left_out}, True)
        kept = {day: [self._batches[one.key] for one in filed if one.key] for day, filed in sound.items()}
        self._ledger.origins = {day: one for day, one in self._ledger.origins.items() if day in stored.usable} | {
            day: Origin(self._rows[day], [batch.key for batch in batches]) for day, batches in kept.items()
        }
        kept |= {day: batches for day, batches in without_logs.items() if day not in left_out}
        if not any(kept.values()):
            raise InputError("Too little data: no fix is left after cleaning. See why with `irl-dist inspect`.")
        unread, outside = self._files_unread()
        return Intake(
            days=Days(stored.source, [batch for day in sorted(kept) for batch in kept[day]]),
            tally=tally,
            counts=counts,
            figures=figures,
            abnormal_days=left_out,
            unchecked_days=self._days_not_checked(found),
            days_without_logs=[day for day in sorted(without_logs) if day in kept],
            reused_days=[
                str(day)
                for day in sorted(kept)
                if kept[day] and all(stored.by_key.get(one.key) == one for one in kept[day])
            ],
            fingerprint=digest([one.fingerprint for filed in found.values() for one in filed]),
            files_unread=unread,
            files_outside_the_window=outside,
            ledger=self._ledger.as_dict(self._shuffle.contents),
        )

    def _days_without_logs(self) -> dict[date, list[Batch]]:
        """Only a window reaches back to stored days. Without one, the logs are all that there is to learn from."""
        stored = self._stored
        gone = {
            day: batches
            for day, batches in stored.usable.items()
            if self._job.window
            and self._wanted.has(day)
            and stored.outlives_its_logs(day, self._rows.get(day), self._ledger.origins.get(day))
        }
        self._verify(batch for batches in gone.values() for batch in batches)
        intact = [day for day, batches in gone.items() if all(one.key in self._batches for one in batches)]
        return stored.carry(intact, self._network, self._job.logs.trust_flag, self._folder)

    def _file(self, days: list[date], shunned: Collection[date], needs_batches: bool) -> dict[date, list[Filed]]:
        """What each day holds, with no overlap from the shunned days. Only days with new rows are matched."""
        ledger, stored, job = self._ledger, self._stored, self._job
        cuts = [Cut(day, day - DAY not in shunned, day + DAY not in shunned) for day in days]
        keys = {cut: self._key(cut) for cut in cuts}
        noted = {cut: [one.key for one in filed if one.key] for cut in cuts if (filed := ledger.recall(keys[cut]))}
        if needs_batches:
            self._verify(stored.by_key[key] for own in noted.values() for key in own if key in stored.by_key)
            noted = {cut: own for cut, own in noted.items() if all(key in self._batches for key in own)}
        if due := [cut for cut in cuts if cut not in noted]:
            matching, step = self._prepare_matching(self._network), "Matching"
            self._pool()
            total = sum(self._shuffle.batch_count(cut.day) for cut in due)
            with self._steps(f"{step} again" if step in self._steps.seconds else step, total) as advance:
                filing = Filing(
                    self._network,
                    *matching.result(),
                    job.service_days,
                    job.logs.trust_flag,
                    stored.source,
                    self._folder,
                    stored.by_key,
                )
                results = self._shuffle.file(due, filing, advance)
            for cut, batches in results.items():
                ledger.filed[keys[cut]] = [filed for filed, _ in batches]
                self._batches |= {batch.key: batch for _, batch in batches if batch}
        return {cut.day: ledger.filed[keys[cut]] for cut in cuts}

    def _key(self, cut: Cut) -> str:
        rows, job = self._rows[cut.day], self._job
        own = (cut.day, rows.size, rows.own, rows.lead * cut.with_lead, rows.tail * cut.with_tail)
        return digest(own, self._network.fingerprint, job.service_days, job.logs.trust_flag, MATCHING_REVISION)

    def _verify(self, batches: Iterable[Batch]) -> None:
        """On the actors if they are up, so that the stored days do not pass through the driver."""
        calls = [(self._stored.source, batch) for batch in batches if batch.key not in self._batches]
        has_actors = bool(self._shuffle.chunks_read)
        intact = self._pool().map(is_intact, calls) if has_actors else [is_intact(*call) for call in calls]
        self._batches |= {batch.key: batch for (_, batch), is_good in zip(calls, intact, strict=True) if is_good}

    def _prepare_matching(self, network: Network) -> Future[tuple[Matcher, Ints]]:
        if self._matching is None:
            self._matching = self._meanwhile.submit(lambda: (build_matcher(network), file_cells(network)))
        return self._matching

    def _screen(self, figures: dict[date, Figures], found: dict[date, list[Filed]], tally: Tally) -> dict[date, str]:
        """The abnormal days, with their reasons. Refuses logs of which no more than a scrap would be left."""
        screen = Screen(figures, self._job.calendar, self._job.logs.trust_flag)
        reasons = {day: screen.reason_to_leave_out(day) for day in figures if day not in self._job.days.include_days}
        left_out = {day: reason for day, reason in reasons.items() if reason}
        left = sum(own.volume for day, own in figures.items() if day not in left_out)
        if left_out and left < SCRAP_SHARE * median_high(own.volume for own in figures.values()):
            # What is wrong with every day is mostly a setting, and these name it.
            check_flag(tally)
            _check_fit([one for filed in found.values() for one in filed])
            raise InputError(
                f"No day of --traces is fit to learn from: {left_out[max(left_out)]}. "
                "See what the logs hold with `irl-dist inspect`, or give sound days as --include-days."
            )
        for reason in left_out.values():
            log.warning("A day is left out: %s.", reason)
        return left_out

    def _days_not_checked(self, checked: Collection[date]) -> dict[date, str]:
        """Days that were there to be used, but are excluded or lost."""
        in_window = self._wanted._replace(but=frozenset()).has
        expected = set(filter(in_window, self._stored.current_days)) if self._job.window else set()
        logged = {day for day, rows in self._rows.items() if rows.size and in_window(day)}
        lost = sorted(expected - logged - {*checked, *self._wanted.but})
        if lost:
            log.warning("%d days are left out, from %s on. For each, %s.", len(lost), lost[0], LOST)
        if not self._job.window and (absent := sorted(self._wanted.but - logged)):
            log.warning("--exclude-days names %s, of which the logs hold nothing.", ", ".join(map(str, absent)))
        return dict.fromkeys(lost, LOST) | dict.fromkeys((expected | logged) & self._wanted.but, EXCLUDED)

    def _tally(self, found: dict[date, list[Filed]], fresh: Collection[date]) -> Tally:
        """The same whether a file was read tonight or is known from the ledger."""
        parts = [
            *(one.tally for one in self._shuffle.contents.values()),
            *(one.tally for day in fresh for one in found[day]),
        ]
        tally = sum(parts, self._plan.tally)
        for day, rows in self._rows.items():
            if day in self._wanted.but:
                tally.drop("excluded day", rows.size)
            elif day not in fresh:
                tally.drop("rest of a stored day" if day in found else "outside the window", rows.size)
        return tally

    def _files_unread(self) -> tuple[int, int]:
        """How many files were not read, and how many of those lie outside the window."""
        every, read, inside = set[str](), set[str](), set[str]()
        for number, chunk in enumerate(self._ledger.chunks):
            paths = {piece.file.path for piece in chunk.pieces}
            every |= paths
            if number in self._shuffle.chunks_read:
                read |= paths
            if any(map(self._wanted.has, self._shuffle.contents[number].days)):
                inside |= paths
        return len(every - read), len(every - read - inside)

    def _no_rows(self) -> InputError:
        window = self._job.window
        during = f" from {window[0]} to {window[1]}" if window else ""
        flags = " and ".join(["--date"] * bool(window) + ["--exclude-days"] * bool(self._wanted.but))
        remedy = "See what it holds with `irl-dist inspect`" + (f", and check {flags}" if flags else "")
        return InputError(f"--traces holds no usable row{during}. {remedy}.")


def _as_filed(stored: StoredDays, batch: Batch) -> Filed:
    return Filed(batch.key, batch.key, batch_facts(stored.source, batch)["match"], Tally())


def _counts(batches: list[Filed]) -> Counter[str]:
    counts = Counter[str]()
    for one in batches:
        counts.update({name: count for name, count in one.facts.items() if name not in ("fit", "revision")})
    return counts


def _check_fit(batches: list[Filed]) -> None:
    """Another revision of the matcher measured its fit in another way."""
    if facts := [one.facts for one in batches if one.facts.get("revision") == MATCHING_REVISION]:
        matched, fixes, fit = (np.sum([own[name] for own in facts], axis=0) for name in ("matched", "fixes", "fit"))
        if fixes:
            check_match_rate(int(matched), int(fixes), fit)


def _fits_roads(batches: list[Filed]) -> bool:
    try:
        _check_fit(batches)
    except InputError:
        return False
    return True
