"""Which cabs a dispatcher knows: it admits them, keeps their time, and forgets those that fall silent."""

from typing import Any

import numpy as np

from irl_dist.advice.advisor import route_seed
from irl_dist.advice.clock import SILENT_S, FleetClock
from irl_dist.advice.fleet_state import FleetState, drop_routes
from irl_dist.advice.tracking import Verdict
from irl_dist.arrays import Floats, Ints
from irl_dist.compiling import kernel

FORGET_S = 3600.0  # A silent cab stays on the office's map for this long.
QUEUE_SILENT_S = 3 * 3600.0  # A cab in a queue often stops reporting, and few queues take longer than this.
SWEEP_S = 120.0  # How often silent cabs are looked for. A wrong jump of the clock is undone sooner.

STATUSES = ("vacant", "occupied", "off_map", "silent", "unknown")
VACANT, OCCUPIED, OFF_MAP, SILENT, UNKNOWN = range(len(STATUSES))


class Roster:
    """A cab's number is its entry in the state. An unknown cab's is -1."""

    def __init__(self, state: FleetState, seed: int) -> None:
        self.state, self.clock, self._seed = state, FleetClock(len(state.cabs)), seed
        self.numbers: dict[str, int] = {}
        self._free: list[int] = []  # entries that forgotten cabs have left
        self._swept_s = np.nan

    @property
    def used(self) -> Any:
        """The entries that are in use, or have been."""
        return self.state.cabs[: len(self.numbers) + len(self._free)]

    def look_up(self, ids: list[str]) -> Ints:
        numbers = self.numbers
        return np.array([numbers.get(one, -1) for one in ids], np.int64)

    def statuses(self, numbers: Ints) -> tuple[Ints, Floats]:
        """Each cab's position in `STATUSES`, and the age of its last position in seconds."""
        return _statuses(self.state.cabs, numbers, self.clock.time_s)

    def hear(self, ids: list[str], time_s: Floats) -> tuple[Ints, Ints]:
        """Set the clock by rows in order of time, and admit their cabs. Gives each row's number and a verdict."""
        clock, known_s, verdicts = self.clock, self.used["time_s"], np.zeros(len(ids), np.uint8)
        if clock.hear(ids, time_s, known_s, self._last_times_s):
            self._swept_s = clock.time_s
        elif clock.time_s - self._swept_s >= SWEEP_S:
            self._sweep(FORGET_S)
        if max(clock.time_s - time_s[0], time_s[-1] - clock.time_s) > SILENT_S:
            strays = np.abs(time_s - clock.time_s) > SILENT_S
            # Against one cab alone, nobody can tell whose clock is wrong.
            if clock.is_in_step(known_s).sum() > 1 or (~strays).sum() > 1:
                verdicts[strays] = np.where(time_s[strays] > clock.time_s, Verdict.AHEAD, Verdict.LATE)
        numbers = self.look_up(ids)
        if numbers.min() < 0:
            if len(self.numbers) + np.count_nonzero(numbers < 0) > len(self.state.cabs):
                self._sweep(SILENT_S)
                numbers = self.look_up(ids)
            for row in np.flatnonzero((numbers < 0) & (verdicts == 0)).tolist():
                numbers[row] = self._admit(ids[row])
                verdicts[row] = Verdict.TOO_MANY_CABS if numbers[row] < 0 else Verdict.TAKEN
        return numbers, verdicts

    def _last_times_s(self, ids: list[str]) -> Floats:
        numbers = self.look_up(ids)
        return self.state.cabs["time_s"][numbers[numbers >= 0]]

    def _admit(self, name: str) -> int:
        """The number of a cab that may be new, or -1 if there is no room."""
        if name not in self.numbers and len(self.numbers) < len(self.state.cabs):
            self.numbers[name] = number = self._free.pop() if self._free else len(self.numbers)
            cab = self.state.cabs[number]
            cab["road"], cab["queue"], cab["draws"] = -1, -1, route_seed(self._seed, name, 0)
        return self.numbers.get(name, -1)

    def _sweep(self, forget_s: float) -> None:
        """Withdraw the routes of silent cabs, and forget those that have been silent for so long."""
        cabs, self._swept_s = self.used, self.clock.time_s
        statuses, age_s = self.statuses(np.arange(len(cabs)))
        drop_routes(self.state, np.flatnonzero((age_s > SILENT_S) & (cabs["stops"] > 0)))
        if gone := np.flatnonzero((statuses == SILENT) & (age_s > forget_s)).tolist():
            cabs["time_s"][gone] = np.nan
            self._free += gone
            stays = np.isfinite(cabs["time_s"]).tolist()
            self.numbers = {name: number for name, number in self.numbers.items() if stays[number]}


@kernel
def _statuses(cabs: Any, numbers: Ints, now_s: float) -> tuple[Ints, Floats]:
    statuses, age_s = np.full(len(numbers), UNKNOWN), np.full(len(numbers), np.nan)
    for row, number in enumerate(numbers):
        cab = cabs[number]
        if number < 0 or np.isnan(cab.time_s):
            continue
        if abs(cab.time_s - cab.heard_s) > SILENT_S:  # Either clock may be the right one.
            age_s[row] = min(abs(now_s - cab.time_s), abs(now_s - cab.heard_s))
        else:
            age_s[row] = abs(now_s - min(cab.time_s, cab.heard_s))
        if age_s[row] > (SILENT_S if cab.queue < 0 else QUEUE_SILENT_S):
            statuses[row] = SILENT
        else:
            statuses[row] = OCCUPIED if cab.occupied else OFF_MAP if cab.road < 0 else VACANT
    return statuses, age_s
