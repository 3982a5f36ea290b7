"""Recorded logs, played to a dispatcher as if they were live. The cabs drive as they did, whatever they are told."""

import logging
import tempfile
import threading
import time
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from irl_dist.advice.clock import LEAD_S, SILENT_S
from irl_dist.service.live import Live
from irl_dist.store.forgotten import Forgotten
from irl_dist.traces.fixes import VACANT, Fixes

log = logging.getLogger(__name__)

TICK_S = 0.5  # of real time between batches, which is less than between a page's looks
STEP_S = LEAD_S / 4  # The most of the logs' time in one batch. The fleet's clock lags by half of it.
PERIOD_S = 900  # in which fixes are counted to find a busy time
BUSY_SHARE = 0.9  # of the busiest period. The first one that reaches it leaves most of the logs to play.

ROW = np.dtype(
    [
        *((name, np.float64) for name in ("time", "lat", "lon")),
        ("heading", np.float32),
        ("cab", np.int32),
        ("occupied", np.bool_),
    ]
)


class Recording:
    """Logs in a file with no name, so that any size fits and nothing is left behind. It is false if it is empty."""

    def __init__(self, batches: Iterable[Fixes], forgotten: Forgotten) -> None:
        self.vehicles: list[str] = []
        self._counts = Counter[tuple[int, bool]]()  # of fixes, by period and by whether they are occupied
        ends = [0]
        with tempfile.TemporaryFile() as file:
            for fixes in batches:
                if len(rows := self._add(fixes, forgotten)):
                    file.write(rows.data)
                    ends.append(ends[-1] + len(rows))
            file.flush()
            stored = np.asarray(np.memmap(file, ROW, "r")) if ends[-1] else np.zeros(0, ROW)
        self._parts = [stored[start:end] for start, end in pairwise(ends)]  # each in order of time

    def __bool__(self) -> bool:
        return bool(self._parts)

    def busy_time_s(self) -> float:
        """An early time with many cabs both vacant and occupied. Parked cabs alone, as at night, make none."""
        periods = sorted({period for period, _ in self._counts})
        busy = np.sqrt([(self._counts[period, False] + 1) * (self._counts[period, True] + 1) for period in periods])
        first_s = self.next_time_s(PERIOD_S * periods[int(np.argmax(busy >= BUSY_SHARE * busy.max()))] - 1)
        # Halfway through the period, every cab has reported. Shorter logs keep half of their own length.
        return first_s + min(PERIOD_S, max(part["time"][-1] for part in self._parts) - first_s) / 2

    def next_time_s(self, after_s: float) -> float:
        """The time of the first later fix, or infinity."""
        later = (part["time"][bisect_right(part["time"], after_s) :] for part in self._parts)
        return min((float(times[0]) for times in later if len(times)), default=np.inf)

    def between(self, after_s: float, until_s: float) -> NDArray[np.void]:
        # NumPy's own search would copy each column, and so read the whole file.
        return np.concatenate(
            [part[bisect_right(part["time"], after_s) : bisect_right(part["time"], until_s)] for part in self._parts]
        )

    def _add(self, fixes: Fixes, forgotten: Forgotten) -> NDArray[np.void]:
        own = np.repeat(np.arange(len(fixes.vehicles)), np.diff(fixes.vehicle_start))
        rows = np.empty(len(fixes), ROW)
        rows["time"], rows["lat"], rows["lon"], rows["cab"] = (
            fixes.time_s,
            fixes.lat,
            fixes.lon,
            own + len(self.vehicles),
        )
        rows["occupied"], rows["heading"] = fixes.state != VACANT, np.nan if fixes.heading is None else fixes.heading
        self.vehicles += fixes.vehicles
        if forgotten:
            is_gone = np.array([forgotten.has("vehicle", name) for name in fixes.vehicles], np.bool_)[own]
            if fixes.drivers:
                is_gone |= np.array([*(forgotten.has("driver", name) for name in fixes.drivers), False])[fixes.driver]
            rows = rows[~is_gone]
        for occupied in (False, True):
            periods, counts = np.unique(rows["time"][rows["occupied"] == occupied] // PERIOD_S, return_counts=True)
            self._counts.update({(int(one), occupied): int(count) for one, count in zip(periods, counts, strict=True)})
        return rows.take(np.argsort(rows["time"], kind="stable"))


class Replay:
    """Making one plays the minutes before `start_s` at once, so that the first look shows the whole fleet."""

    def __init__(self, recording: Recording, live: Live, start_s: float) -> None:
        self._recording, self._live, self._played_s = recording, live, start_s - SILENT_S
        live.replay = "playing"
        self._play_until(start_s)

    def play(self, speed: float, stopped: threading.Event) -> None:
        """Go on until the logs end or `stopped`. A machine that cannot keep up plays more slowly."""
        ticked_at = time.monotonic()
        while not stopped.wait(max(ticked_at + TICK_S - time.monotonic(), 0)):
            ticked_at, next_s = time.monotonic(), self._recording.next_time_s(self._played_s)
            if next_s == np.inf:
                self._live.replay = "ended"
                log.info("The replay has ended. The service goes on.")
                return
            if next_s > self._played_s + SILENT_S:  # Nobody wants to watch a night with no cabs.
                self._played_s = next_s - 1
            self._play_until(self._played_s + speed * TICK_S)

    def _play_until(self, until_s: float) -> None:
        while self._played_s < until_s:
            after_s, self._played_s = self._played_s, min(self._played_s + STEP_S, until_s)
            if len(rows := self._recording.between(after_s, self._played_s)):
                vehicles = [self._recording.vehicles[cab] for cab in rows["cab"].tolist()]
                columns = {name: rows[name] for name in ("time", "lat", "lon", "occupied", "heading")}
                self._live.update(vehicle=vehicles, **columns)
                self._live.dispatcher.advise(vehicles)
