"""The kinds of choice on which drivers are coached: where to search, stand and start, and whether to queue."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median
from scipy.sparse import csr_array

from irl_dist.arrays import Floats, Ints
from irl_dist.coaching.habits import PARTS, Choices, part_of_day
from irl_dist.coaching.work import Work
from irl_dist.fleet.depots import LONG_STOP_S
from irl_dist.fleet.queues import REACH_M, Queue
from irl_dist.judging.intervals import ratio
from irl_dist.judging.jobs import GONE_HOME_MIN
from irl_dist.traces.fixes import VACANT
from irl_dist.traces.runs import Flaw, Passes

PRIOR_SEARCH_MIN = 100.0  # about ten pickups
PRIOR_OCCASIONS = 10.0
STANDING_S = 300  # A shorter stop may be traffic.
NAMEABLE_M = 1500.0  # A stop that is further from the map cannot be told by its streets.
NEARBY_M = 3000.0  # Better streets are suggested within a short drive.
MAX_START_MIN = 120.0  # With more driving than this, or so long a first ride, the cab was on some other errand.


class Kind(NamedTuple):
    """One kind of choice, and the places of its options."""

    choices: Choices
    roads: csr_array  # [options, roads]: 1 where a road is part of an option's place
    habit_names: list[str]  # [options]: what it is called to choose each too often
    use: csr_array  # [drivers, roads]: how much of each driver's amount fell on each road
    reach_m: float = 0.0  # How far off a better place may lie; 0 where the alternative is no place.


def where_to_search(work: Work, passes: Iterable[Passes]) -> Kind:
    """Options are areas, and amounts are minutes. A pickup makes up for a mean search at that time of day."""
    activity, area = work.activity, work.area_of_road
    areas, use = area.max() + 1, csr_array((len(work.names), len(area)))
    visits: list[tuple[Ints, Floats]] = []
    for batch in passes:
        counted = activity.is_search[batch.run]
        run, road, seconds = batch.run[counted], batch.road[counted], batch.seconds[counted]
        visit, which = np.unique(run.astype(np.int64) * areas + area[road], return_inverse=True)
        visits.append((visit, np.bincount(which, seconds) / 60))
        use += csr_array((seconds / 60, (work.driver[run], road)), shape=use.shape)
    visit, minutes = map(np.concatenate, zip(*visits, strict=True))
    run, option = np.divmod(visit, areas)
    part, picked_up = part_of_day(activity.local_s[run]), option == area[activity.runs.last_road[run]]
    search_min = np.nan_to_num(ratio(np.bincount(part, minutes) * 1.0, np.bincount(part, picked_up) * 1.0))
    situation = work.district_of_road[activity.runs.first_road[run]]
    lost_min, one_family = minutes - picked_up * search_min[part], np.zeros(areas, np.int64)
    choices = Choices(run, option, minutes, lost_min, situation, one_family, PRIOR_SEARCH_MIN)
    return Kind(choices, _places(area, areas), ["search"] * areas, use, NEARBY_M)


def where_to_stand(work: Work, waits: Ints, queues: Sequence[Queue]) -> Kind:
    """Options are the areas in which a cab stood, and last of all, to keep moving. Amounts are jobs.

    A job's loss counts from that of the cabs that kept moving, after a drop-off in the same district. Drop-offs
    at a queue are left to `whether_to_queue`, so whoever stands in one here drove to it empty.
    """
    runs, area = work.activity.runs, work.area_of_road
    counted = work.is_job & (runs.first_road >= 0)  # A drop-off that is not on the map may have been at a queue.
    for queue in queues:
        counted[waits[queue.stayed | queue.gave_up | queue.left]] = False
    run = np.flatnonzero(counted)
    stood, road = runs.stop_s[run] >= STANDING_S, np.zeros(len(run), np.int64)
    stop, habit_names = (runs.stop_x + 1j * runs.stop_y)[run[stood]], ["stand"] * (area.max() + 2)
    road[stood] = work.nearest_roads(stop, NAMEABLE_M)
    for queue, kerb in zip(queues, _kerb_roads(work, queues), strict=True):
        road[stood] = np.where(np.abs(stop - queue.kerb) <= REACH_M, kerb, road[stood])
        habit_names[area[kerb]] = "drive_to_queue"
    named = road < len(area)
    run, stood, road = run[named], stood[named], road[named]

    situation, lost_min = work.district_of_road[runs.first_road[run]], work.lost_min[run]
    alike = PARTS * situation + part_of_day(work.activity.local_s[run])
    lost_min = lost_min - (np.bincount(alike, lost_min * ~stood) / (np.bincount(alike, ~stood) + 1))[alike]
    option, one_family = np.where(stood, area[road], area.max() + 1), np.zeros(area.max() + 2, np.int64)
    choices = Choices(run, option, np.ones(len(run)), lost_min, situation, one_family, PRIOR_OCCASIONS)
    return Kind(choices, _places(area, area.max() + 2), habit_names, _occasions(work, run[stood], road[stood]))


def whether_to_queue(work: Work, waits: Ints, queues: Sequence[Queue]) -> Kind:
    """After a drop-off at queue q, option 2q is to leave and 2q + 1 to join it. `waits` are the runs of its masks."""
    option, options = np.full(len(work.driver), -1), np.arange(2 * len(queues))
    for number, queue in enumerate(queues):
        option[waits[queue.left]], option[waits[queue.stayed | queue.gave_up]] = 2 * number, 2 * number + 1
    run, kerb = np.flatnonzero((option >= 0) & work.is_job), _kerb_roads(work, queues)[options // 2]
    option = option[run]
    choices = Choices(run, option, np.ones(len(run)), work.lost_min[run], option // 2, options // 2, PRIOR_OCCASIONS)
    roads = csr_array((np.ones(len(kerb)), (options, kerb)), shape=(len(kerb), len(work.network)))
    return Kind(choices, roads, ["leave_queue", "queue"] * len(queues), _occasions(work, run, kerb[option]))


def where_to_start(work: Work) -> Kind:
    """Options are the districts of a shift's first fare. The time that the cab stood before it is no loss."""
    runs, district = work.activity.runs, work.district_of_road[:-1]
    rested = ((runs.flaw == Flaw.DEPOT) | (runs.seconds > 60 * GONE_HOME_MIN)) & (runs.stop_s >= LONG_STOP_S)
    is_prompt = (work.job_min - runs.stop_s / 60 <= MAX_START_MIN) & ~np.isnan(work.lost_min)
    run = np.flatnonzero((runs.state == VACANT) & rested & is_prompt & (runs.last_road >= 0))
    # The rest began in the shift before. The ride is the new driver's first run, and tells the hour.
    ride, road = work.next_ride[run], runs.last_road[run]
    # Less each driver's usual loss, or whatever poor drivers favour would look costly.
    usual_min = median(work.lost_min[work.is_job], work.driver[work.is_job], np.arange(len(work.names)))
    lost_min = work.lost_min[run] - runs.stop_s[run] / 60 - np.nan_to_num(usual_min)[work.driver[ride]]
    one_situation, one_family = np.zeros(len(run), np.int64), np.zeros(district.max() + 1, np.int64)
    choices = Choices(ride, district[road], np.ones(len(run)), lost_min, one_situation, one_family, PRIOR_OCCASIONS)
    districts = len(one_family)
    return Kind(choices, _places(district, districts), ["start"] * districts, _occasions(work, ride, road), np.inf)


def _places(option_of_road: Ints, options: int) -> csr_array:
    roads = np.arange(len(option_of_road))
    return csr_array((np.ones(len(roads)), (option_of_road, roads)), shape=(options, len(roads)))


def _kerb_roads(work: Work, queues: Sequence[Queue]) -> Ints:
    return work.nearest_roads(np.array([queue.kerb for queue in queues], complex))


def _occasions(work: Work, run: Ints, road: Ints) -> csr_array:
    return csr_array((np.ones(len(run)), (work.driver[run], road)), shape=(len(work.names), len(work.network)))
