"""Jobs: each wait for a fare with the ride that it led to, and what the two earned for their time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.fleet.activity import Activity
from irl_dist.fleet.fares import Worth, ride_worth
from irl_dist.judging.intervals import ratio
from irl_dist.roads.network import Network
from irl_dist.traces.fixes import OCCUPIED, VACANT
from irl_dist.traces.runs import Flaw

GONE_HOME_MIN = 360.0  # Time without a fare that is shorter than a night's sleep counts as a wait, up to the cap.
MAX_JOB_MIN = 240.0  # Leaves room for an airport's queue and the ride from it, but not for a nap or a stuck meter.
# Leaving out the silent and the unmapped would drop the longest waits, and most of what tells drivers apart.
_IN_SERVICE = (Flaw.NONE, Flaw.GAP, Flaw.OFF_THE_MAP, Flaw.BREAK)


@dataclass(frozen=True, eq=False)
class Jobs:
    """Arrays have one entry per run. A job is filed under its wait."""

    activity: Activity
    network: Network

    @cached_property
    def worth(self) -> Worth:
        return ride_worth(self.activity, self.network)

    @cached_property
    def is_wait(self) -> Bools:
        """The runs from a drop-off to the next pickup: searches, with their queues, silences and breaks."""
        runs = self.activity.runs
        return (runs.state == VACANT) & np.isin(runs.flaw, _IN_SERVICE) & (runs.seconds <= 60 * GONE_HOME_MIN)

    @cached_property
    def hour(self) -> Ints:
        """The hour of the logs in which each run began, numbered from 0."""
        return np.unique(self.activity.local_s // 3600, return_inverse=True)[1]

    @cached_property
    def next_ride(self) -> Ints:
        """The ride that follows each run, or -1."""
        runs, order = self.activity.runs, self.activity.order
        earlier, later = order[:-1], order[1:]
        follows = self.activity.runs_into(earlier, later) & (runs.state[later] == OCCUPIED)
        ride = np.full(len(order), -1)
        ride[earlier[follows]] = later[follows]
        return ride

    @cached_property
    def is_job(self) -> Bools:
        """The waits whose ride is known. A job is a wait and its ride."""
        return self.is_wait & (self.job_min <= MAX_JOB_MIN)

    @cached_property
    def job_min(self) -> Floats:
        seconds = self.activity.runs.seconds
        return np.where(self.next_ride >= 0, seconds + seconds[self.next_ride], np.nan) / 60

    @cached_property
    def lost_min(self) -> Floats:
        """How much longer each job took than the fleet, in that hour, needed to earn as much."""
        worth = self.worth.by_run[self.next_ride]
        hour, hours = self.hour[self.is_job], self.hour.max() + 1
        pace = ratio(*(np.bincount(hour, part[self.is_job], hours) * 1.0 for part in (self.job_min, worth)))
        return self.job_min - worth * pace[self.hour]
