"""How a simulated cab is driven through a shift, and what its GPS unit and meter record."""

from typing import NamedTuple

import numpy as np
from numba import njit

from irl_dist.arrays import Floats
from irl_dist.compiling import kernel
from irl_dist.experiments.airport import Airport
from irl_dist.experiments.streets import PERIODS, HiddenDemand, StreetGrid

DAY_S = 86_400
SHIFT_S = DAY_S // 2
LAST_FARE_S = SHIFT_S - 4_500  # Leaves time to end a trip, drive home and stand for half an hour.
HANDOVER_S = 300  # A driver still out by then stops: no shift runs into the next.

STRAIGHT_ON, ON_AVENUE = 0.9, 0.3  # Every driver's habits, as log odds of a turn.
FULL_SKILL_PULL = 5.0  # Log odds per unit of lure; the best drivers still leave room for advice.
GOAL_PULL_PER_M = 0.025  # A block's detour costs about five in log odds.
BOOKING_CHANCE = 0.003  # Per pass, wherever the cab is: about one trip in twenty.
BREAK_CHANCE, BREAK_S = 0.001, 1_500.0  # Per vacant pass: about one break in two shifts.
STAND_CHANCE, STAND_REACH_M = 0.25, 1_500.0  # After a drop-off this near the stand.
STAND_WAIT_S = 210.0
WALK_M = 350.0  # A trip ends this near its goal, sooner than circle among one-way streets.
KERB_S = 20.0  # To let a passenger in or out.

AIRPORT_TRIP_SHARE = 0.03  # Of hailed trips: about one a shift.
LAST_FLIGHT_S = LAST_FARE_S - 3_600  # Leaves time to queue and to ride back.
QUEUE_CHANCE = 0.5  # After a drop-off at the terminal.
QUEUE_WAIT_S = 2_400.0  # The mean time in the lot until a cab's turn comes.
SILENT_SHARE, GIVE_UP_SHARE = 0.75, 0.08  # Of queued cabs.
LOT_DRIVE_S = 90.0  # Between the terminal and the lot.
AWAKE_S = 70.0  # A silent cab still gives one fix as it parks, and one before it leaves.

NO_HABIT, HAUNTS, QUEUES, STARTS_AFAR = range(4)
HAUNT_CHANCE = 0.2  # After a drop-off, for a driver with a haunt.
LINGER_S = 1_800.0  # Such a driver circles there for this long after setting out, unless hailed.
REGULAR_S = 3_000.0  # A driver who starts afar circles there for one regular passenger, so long into the shift.
QUEUER_TRIP_SHARE = 0.09  # A driver who always queues also looks out for passengers with luggage.

FIX_EVERY_S, FIX_JITTER_S = 60, 4
GPS_ERROR_M = 7.0
FLAG_FALL, FARE_PER_S = 3.5, 0.02

CRUISING, TO_STAND, TO_HAUNT, TO_DEPOT, SILENT, HAILED, BOOKED, TO_AIRPORT = range(8)  # Occupied from HAILED on.


class Shift(NamedTuple):
    """One driver's turn at the wheel."""

    start_s: int  # From local midnight.
    skill: float  # From 0, blind to demand, to 1.
    depot: int  # Road.
    stand: int  # Road.
    west_m: float  # The square in which this cab's trips end.
    south_m: float
    width_m: float
    habit: int = NO_HABIT
    haunt: int = -1  # Road: where a driver who HAUNTS or STARTS_AFAR goes.


def record_shift(
    streets: StreetGrid, demand: HiddenDemand, airport: Airport, shift: Shift, rng: np.random.Generator
) -> dict[str, Floats]:
    """The columns time, x, y, occupied, booked and fare: a fix a minute, and one at each meter change."""
    # Waypoints lie more than a second apart.
    waypoints = np.empty((SHIFT_S, 4))
    time_s, x, y, task = waypoints[: _drive(streets, demand, airport, shift, rng, waypoints)].T
    changes_s = time_s[1:][np.diff(task >= HAILED)]

    ticks_s = np.arange(shift.start_s, shift.start_s + SHIFT_S, FIX_EVERY_S)
    fix_s = np.union1d(ticks_s + rng.integers(0, 2 * FIX_JITTER_S, len(ticks_s)), changes_s)
    task = task[np.searchsorted(time_s, fix_s, "right") - 1]
    fix_s, task = fix_s[task != SILENT], task[task != SILENT]
    occupied = task >= HAILED

    metered = occupied | np.roll(occupied, 1)  # The fix that ends a trip shows its whole fare.
    pickup_s = np.maximum.accumulate(np.where(occupied & ~np.roll(occupied, 1), fix_s, 0))
    return {
        "time": fix_s,
        "x": rng.normal(np.interp(fix_s, time_s, x), GPS_ERROR_M),
        "y": rng.normal(np.interp(fix_s, time_s, y), GPS_ERROR_M),
        "occupied": occupied,
        "booked": task == BOOKED,
        "fare": metered * (FLAG_FALL + FARE_PER_S * (fix_s - pickup_s)),
    }


@kernel
def _drive(
    streets: StreetGrid, demand: HiddenDemand, airport: Airport, shift: Shift, rng: np.random.Generator, out: Floats
) -> int:
    """Fill `out` with waypoints (time, x, y, task) from the depot back to it, and count them."""
    road, task, now_s = shift.depot, CRUISING, float(shift.start_s)
    middle, corner = streets.middle_xy, streets.corner_xy
    goal_x, goal_y = middle[road, 0], middle[road, 1]
    count = _note(out, 0, now_s, goal_x, goal_y, task)
    linger_until_s = now_s + REGULAR_S
    if shift.habit == STARTS_AFAR:
        task, goal_x, goal_y = TO_HAUNT, middle[shift.haunt, 0], middle[shift.haunt, 1]
    while now_s < shift.start_s + SHIFT_S - HANDOVER_S:
        period = int(now_s * PERIODS / DAY_S) % PERIODS
        head = streets.head[road]
        now_s += streets.seconds[road] * (0.35 + 0.3 * rng.random())
        count = _note(out, count, now_s, corner[head, 0], corner[head, 1], task)

        open_roads = len(middle) if task == TO_AIRPORT or road >= airport.first_road else airport.first_road
        road = _turn(streets, demand.lure[period], road, open_roads, shift.skill, task == CRUISING, goal_x, goal_y, rng)
        now_s += streets.seconds[road] * (0.35 + 0.3 * rng.random())
        x, y = middle[road, 0], middle[road, 1]
        to_goal_m = abs(x - goal_x) + abs(y - goal_y)
        before, wait_s, luck = task, 0.0, rng.random()
        if task == TO_DEPOT:
            if to_goal_m == 0:
                return _note(out, count, now_s, x, y, task)
        elif task == TO_AIRPORT:
            if road == airport.terminal:
                count = _note(out, count, now_s, x, y, task)
                now_s = np.ceil(now_s + KERB_S)
                count = _note(out, count, now_s, x, y, CRUISING)
                before = task = CRUISING
                if luck < QUEUE_CHANCE or shift.habit == QUEUES:
                    count, now_s, task = _queue(airport, now_s, rng, out, count)
                    wait_s = KERB_S
        elif task >= HAILED:
            if to_goal_m < WALK_M:
                goal_x, goal_y = middle[shift.stand, 0], middle[shift.stand, 1]
                near_stand = abs(x - goal_x) + abs(y - goal_y) < STAND_REACH_M
                task = TO_STAND if near_stand and luck < STAND_CHANCE else CRUISING
                if shift.habit == HAUNTS and luck > 1 - HAUNT_CHANCE:
                    task, goal_x, goal_y = TO_HAUNT, middle[shift.haunt, 0], middle[shift.haunt, 1]
                    linger_until_s = now_s + LINGER_S
        elif now_s > shift.start_s + LAST_FARE_S:
            task, goal_x, goal_y = TO_DEPOT, middle[shift.depot, 0], middle[shift.depot, 1]
        elif task == TO_HAUNT and now_s > linger_until_s:
            task = HAILED if shift.habit == STARTS_AFAR else CRUISING
        elif task == TO_HAUNT and (to_goal_m > 2 * WALK_M or shift.habit == STARTS_AFAR):
            pass  # Bent on getting there, or promised to the regular, the driver takes nobody.
        elif task == TO_STAND and to_goal_m == 0:
            task, wait_s = HAILED, STAND_WAIT_S * (0.3 + 1.4 * luck)
        elif luck < demand.hail_chance[period, road]:
            task = HAILED
        elif luck > 1 - BOOKING_CHANCE:
            task = BOOKED
        elif rng.random() < BREAK_CHANCE:
            wait_s = BREAK_S

        if wait_s > 0 or (task >= HAILED) != (before >= HAILED):
            count = _note(out, count, now_s, x, y, before)
            now_s = np.ceil(now_s + wait_s + KERB_S)
            count = _note(out, count, now_s, x, y, task)
        if task >= HAILED > before:
            goal_x = shift.west_m + shift.width_m * rng.random()
            goal_y = shift.south_m + shift.width_m * rng.random()
            may_fly = airport.terminal >= 0 and road < airport.first_road and now_s < shift.start_s + LAST_FLIGHT_S
            flying_share = QUEUER_TRIP_SHARE if shift.habit == QUEUES else AIRPORT_TRIP_SHARE
            if may_fly and task == HAILED and rng.random() < flying_share:
                task, goal_x, goal_y = TO_AIRPORT, middle[airport.terminal, 0], middle[airport.terminal, 1]
    return count


@kernel
def _queue(airport: Airport, now_s: float, rng: np.random.Generator, out: Floats, count: int) -> tuple[int, float, int]:
    """Note a wait in the lot. Gives the count of waypoints, when the cab is back at the terminal, and its task."""
    wait_s, gives_up = QUEUE_WAIT_S * (0.5 + rng.random()), rng.random() < GIVE_UP_SHARE
    if gives_up:
        wait_s *= 0.2 + 0.6 * rng.random()
    x, y, parked_s = airport.lot_x, airport.lot_y, now_s + LOT_DRIVE_S
    count = _note(out, count, parked_s, x, y, CRUISING)
    if rng.random() < SILENT_SHARE:
        count = _note(out, count, parked_s + AWAKE_S, x, y, SILENT)
        count = _note(out, count, parked_s + wait_s - AWAKE_S, x, y, CRUISING)
    count = _note(out, count, parked_s + wait_s, x, y, CRUISING)
    return count, parked_s + wait_s + LOT_DRIVE_S, CRUISING if gives_up else HAILED


@kernel
def _turn(
    streets: StreetGrid,
    lure: Floats,
    road: int,
    open_roads: int,
    skill: float,
    cruising: bool,
    goal_x: float,
    goal_y: float,
    rng: np.random.Generator,
) -> int:
    """Draw the next road, among the first `open_roads`: towards passengers when cruising, else towards the goal."""
    best, best_score = road, -np.inf
    for way in range(4):
        onward = streets.onward[road, way]
        if not 0 <= onward < open_roads:
            continue
        score = STRAIGHT_ON * (streets.street[onward] == streets.street[road])
        score += ON_AVENUE * streets.avenue[onward] - np.log(-np.log(rng.random()))
        if cruising:
            score += FULL_SKILL_PULL * skill * lure[onward]
        else:
            x, y = streets.middle_xy[onward, 0], streets.middle_xy[onward, 1]
            score -= GOAL_PULL_PER_M * (abs(x - goal_x) + abs(y - goal_y))
        if score > best_score:
            best, best_score = onward, score
    return best


@njit(inline="always")
def _note(out: Floats, count: int, time_s: float, x: float, y: float, task: int) -> int:
    out[count, 0], out[count, 1], out[count, 2], out[count, 3] = time_s, x, y, task
    return count + 1
