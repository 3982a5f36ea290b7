"""The fleet's clock, which is read from its cabs' own and which no single cab can move far or hold back."""

from collections.abc import Callable

import numpy as np

from irl_dist.arrays import Bools, Floats

LEAD_S = 120.0  # The most that one cab can advance the fleet's clock by: twice the usual longest time between fixes.
SILENT_S = 600.0  # A position that is older says nothing of where a cab is, or of who still waits there.
QUORUM = 3  # So many cabs that agree show that time has passed, as after a night or an outage.


class FleetClock:
    """A time within `SILENT_S` before the clock and `LEAD_S` after it is in step. Any other is a stray.

    The clock advances to the median of each batch's times that are in step. It jumps to the strays' median only when
    they outvote the cabs that are in step: forward for a quorum, or for one cab that has gone on reporting through
    `SILENT_S` in which no other did; backward only for a majority, since old positions often arrive in bulk.
    """

    def __init__(self, max_cabs: int) -> None:
        self.time_s = np.nan
        self._max_cabs = max_cabs
        self._strays: dict[str, tuple[float, float]] = {}  # the first and latest time, since cabs in step last spoke

    def is_in_step(self, time_s: Floats) -> Bools:
        return (time_s >= self.time_s - SILENT_S) & (time_s <= self.time_s + LEAD_S)

    def hear(
        self, vehicles: list[str], time_s: Floats, known_s: Floats, last_of: Callable[[list[str]], Floats]
    ) -> bool:
        """Take a batch in order of time, and say whether the clock jumped.

        `known_s` holds the time of every known cab's last position, and `last_of` gives those of some cabs.
        """
        if time_s[0] >= self.time_s - SILENT_S and time_s[-1] <= self.time_s + LEAD_S:
            self._advance(time_s)
            return False
        latest = dict(zip(vehicles, time_s.tolist(), strict=True))
        said_s = np.array(list(latest.values()))
        in_step, is_repeated = self.is_in_step(said_s), not self._strays.keys().isdisjoint(latest)
        if len(self._strays) > self._max_cabs:
            self._strays.clear()
        for (vehicle, own_s), agrees in zip(latest.items(), in_step.tolist(), strict=True):
            if not agrees:
                self._strays[vehicle] = self._strays.get(vehicle, (own_s,))[0], own_s
        witnesses, defectors = (int(self.is_in_step(one).sum()) for one in (known_s, last_of(list(self._strays))))
        if self._strays and self._jump(int(in_step.sum()), witnesses, defectors, is_repeated):
            return True
        if in_step.any():
            self._advance(np.sort(said_s[in_step]))
        return False

    def _advance(self, ordered_s: Floats) -> None:
        self.time_s = max(self.time_s, float(ordered_s[(len(ordered_s) - 1) // 2]))
        self._strays.clear()

    def _jump(self, heard: int, witnesses: int, defectors: int, is_repeated: bool) -> bool:
        """`heard` cabs of this batch are in step, and `witnesses` of all, but `defectors` of those now stray."""
        first_s, said_s = np.array(list(self._strays.values())).T
        ordered_s = np.sort(said_s)
        # The largest group that agrees, and of two such the earlier.
        sizes = np.searchsorted(ordered_s, ordered_s + SILENT_S, side="right") - np.arange(len(ordered_s))
        begins, votes = int(sizes.argmax()), int(sizes.max())
        proposed_s = float(ordered_s[begins + (votes - 1) // 2])
        if votes <= heard:
            return False
        has_lasted = ((said_s - first_s)[np.abs(said_s - proposed_s) <= SILENT_S] >= SILENT_S).any()
        is_majority = votes > witnesses - defectors
        if proposed_s > self.time_s:
            wins = is_majority or votes >= QUORUM or has_lasted
        else:
            wins = votes > witnesses or (is_majority and is_repeated) or (has_lasted and witnesses == 1)
        if wins:
            self.time_s = proposed_s
            self._strays.clear()
        return bool(wins)
