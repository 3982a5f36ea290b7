"""A dispatcher in real time. Its own clock is the positions', which stands still when they stop coming."""

import logging
import threading
import time
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from irl_dist.advice.dispatcher import Dispatcher
from irl_dist.advice.moments import MIN_UNIX_S
from irl_dist.advice.tracking import Verdict
from irl_dist.arrays import Ints
from irl_dist.errors import IrlDistError

log = logging.getLogger(__name__)

RETRY_ROUNDS = 6  # A version that fails to load is read again only this many looks later, since reading it is slow.


class Live:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self.dispatcher = dispatcher
        self.replay: str | None = None  # "playing" or "ended", if the positions are recorded ones
        self.refresh_problem: str | None = None  # why the last look at the store failed
        self._heard_at: float | None = None  # on the monotonic clock

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.dispatcher.model.details["timezone"])

    @property
    def feed_age_s(self) -> float | None:
        """The real seconds since a position was last taken, or None before the first."""
        return None if self._heard_at is None else time.monotonic() - self._heard_at

    def unix_s(self, text: str) -> float:
        """Of an ISO 8601 time, which is the city's unless it states an offset."""
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or self.zone).timestamp()

    def update(self, **columns: Any) -> Ints:
        """As `Dispatcher.update`."""
        verdicts = self.dispatcher.update(**columns)
        if (verdicts == Verdict.TAKEN).any():
            self._heard_at = time.monotonic()
        return verdicts

    def warm_up(self, strategy: str | None) -> None:
        """Compile or load every kernel on a dispatcher that is thrown away, so that no request waits for one."""
        if self.dispatcher.advise([]).notice:  # It has already said why it falls back on this one.
            strategy = "fleet"
        model, advisor = self.dispatcher.model, self.dispatcher.model.advisor
        trial = Dispatcher(model, strategy=strategy, max_cabs=1)
        road = advisor.forecast.core.argmax()
        lat, lon = advisor.network.mid_lat[road], advisor.network.mid_lon[road]
        for hour in range(3):  # The jumps of its clock make it look for silent cabs.
            trial.update(["cab"], MIN_UNIX_S + 3600 * hour, lat, lon, occupied=False)
            trial.answer("cab")
        model.advise(lat, lon, MIN_UNIX_S, strategy=strategy)  # as for a cab off the map

    def follow_store(self, every_s: float, stopped: threading.Event) -> None:
        """Take up each new version until `stopped`. Whatever goes wrong, the version in memory goes on answering."""
        while not stopped.wait(min(every_s * (RETRY_ROUNDS if self.refresh_problem else 1), threading.TIMEOUT_MAX)):
            try:
                if self.dispatcher.refresh():
                    log.info("Now advising from version %s.", self.dispatcher.version)
                self.refresh_problem = None
            except Exception as error:
                if str(error) != self.refresh_problem:
                    is_a_fault = not isinstance(error, IrlDistError)
                    version = self.dispatcher.version
                    log.warning("Still advising from version %s. %s", version, error, exc_info=is_a_fault)
                self.refresh_problem = str(error) or repr(error)
