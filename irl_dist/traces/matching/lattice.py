"""The Viterbi search for a vehicle's likeliest states.

A sequence of states costs the routes between them plus the misfit of each to its fix, all in metres.
This is Newson and Krumm's hidden Markov model, given that no route is shorter than the straight line.
Besides moving, the cab may stand (which absorbs jitter), its fix may be skipped, or a new piece may start.
"""

import math
from typing import Any

import numpy as np

from irl_dist.arrays import Floats, Ints
from irl_dist.traces.fixes import MAX_GAP_S
from irl_dist.traces.matching.arrivals import MAX_STATES, Transition, arrive
from irl_dist.traces.matching.candidates import CANDIDATES, STEP_M, distance_m, misfit
from irl_dist.traces.matching.labels import BLOCK
from irl_dist.traces.matching.machine import at, helper, kernel, prefetch
from irl_dist.traces.matching.model import (
    CANDIDATE,
    JUDGED,
    MOVED,
    SKIPPED,
    STARTED,
    STATE,
    STOOD,
    RouteIndex,
    Track,
    Workspace,
)

WINDING = 0.45  # routes on a grid are up to this share longer than the straight line
SKIP_M = 120.0  # a fix is a spike if the route through it is this much longer…
SKIP_M_S = 20.0  # …plus what a cab could add by driving there and back
SPIKE_S = 10.0  # several fixes in a row are skipped only within this time
BREAK_M = 200.0  # what starting a new piece costs above skipping a fix
BEAM_M = 200.0  # a state this far behind the best is dropped; more than a U-turn, which the best may yet need
WIDE_BEAM_M = 1500.0  # when a fix is hard to reach, those before it are done again with up to this beam…
REDO_S = 180.0  # …this far back: a slip road or frontage road may run beside the true one for so long
PREFETCHED = 4  # of the next fix's candidates; farther ones are seldom read


def new_work(routes: RouteIndex, segments: int, fixes: int) -> Workspace:
    return Workspace(
        judged=np.empty(fixes + 1, JUDGED),
        candidates=np.empty((fixes + 1) * CANDIDATES, CANDIDATE),
        states=np.empty((fixes + 1) * MAX_STATES, STATE),
        keys=np.empty(segments + 1, np.int64),
        direct=np.empty(CANDIDATES, np.int64),
        hubs=np.empty(len(routes.roads), np.int64),
        floor=np.array([-1]),
        dearest_road=int(routes.road_cost.max()),
    )


@kernel
def find_states(routes: RouteIndex, track: Track, work: Workspace, count: int, chosen: Ints) -> int:
    """Fill the end of `chosen` with the likeliest states at the judged fixes, and return where they begin."""
    time_s, states = track.time_s, work.states
    low = high = now = 0  # the last layer is states[low:high]
    leader: Any = np.int64(-1)
    redone, wide_m = -1, BEAM_M  # the last fix that was hard to reach, and the beam for those before it
    while now < count:
        judged, following = work.judged[at(now)], work.judged[at(now + 1)]
        first, last, fix = np.int64(judged.first), np.int64(following.first), np.int64(judged.fix)
        next_fix = np.int64(following.fix)
        for index in range(PREFETCHED):
            for block in range(3):
                prefetch(routes.behind, work.candidates[at(last + index)].behind + block * BLOCK)
        step = Transition(low, high, first, last, fix, wide_m if now < redone else BEAM_M)  # type: ignore[arg-type]
        flown, straight_m = _flown(track, work, step)
        skip_m = SKIP_M + SKIP_M_S * min(time_s[at(fix)] - time_s[at(max(fix - 1, 0))], MAX_GAP_S)
        restart, nearest_m = 0.0, work.candidates[at(first)].misfit_m if first < last else math.inf
        if flown < math.inf:  # Giving up a piece of one fix is no worse than skipping that fix.
            restart = flown + skip_m + (BREAK_M if states[at(leader)].kind != STARTED else 0.0)
        best = restart + nearest_m
        if first < last and flown < math.inf:
            expected = flown + WINDING * straight_m + nearest_m
            best = _best_arrival(routes, track, work, step, flown, expected, best)
            if best > expected + BEAM_M and max(redone, 0) < now:
                wide_m = min(best - expected + BEAM_M, WIDE_BEAM_M)  # A state further behind would not help.
                redone, now = now, _first_to_redo(track, work, max(redone, 0), now)
                undone = work.judged[at(now)]
                low, high, leader = undone.low, undone.high, undone.leader
                continue
        else:
            for index in range(high, high + last - first):
                states[index].score = math.inf

        judged.low, judged.high, judged.leader = low, high, leader
        limit = min(best, flown + skip_m) + step.beam_m
        end = _add_moves(work, step, next_fix, leader, restart, limit)
        end = _add_stays(track, work, step, judged, next_fix, end, skip_m, limit - BEAM_M / 2)
        best = math.inf
        for index in range(high, end):
            new = states[at(index)]
            if new.score + new.away_m < best:
                leader, best = index, new.score + new.away_m
            # A state that no route may leave can still lead, as the end of a piece.
            if not _in_time(time_s, new.seen, min(next_fix, len(time_s) - 1)):
                new.score = math.inf
            for block in range(3):
                prefetch(routes.ahead, work.candidates[new.candidate].ahead + block * BLOCK)
        low, high, now = high, end, now + 1

    begin = len(chosen)
    while leader >= 0:
        begin -= 1
        chosen[begin], leader = leader, states[leader].before
    return begin


@helper
def _first_to_redo(track: Track, work: Workspace, earliest: int, now: int) -> int:
    """The judged fix from which to search again with the wide beam: the last, or any within REDO_S."""
    since_s, first = track.time_s[work.judged[at(now)].fix] - REDO_S, now - 1
    while first > earliest and track.time_s[work.judged[at(first - 1)].fix] > since_s:
        first -= 1
    return first


@helper
def _in_time(time_s: Floats, seen: int, fix: int) -> bool:
    """Whether a route may join the last fix explained to this one."""
    brief = fix <= seen + 2 or time_s[at(fix - 1)] - time_s[seen] <= SPIKE_S
    return brief and time_s[at(fix)] - time_s[seen] <= MAX_GAP_S


@helper
def _flown(track: Track, work: Workspace, step: Transition) -> tuple[float, float]:
    """The best score of an old state that flew straight to the fix, and how far it would fly."""
    flown, straight_m = math.inf, 0.0
    for index in range(step.low, step.high):
        old = work.states[at(index)]
        place = work.candidates[old.candidate]
        away_m = distance_m(track, step.fix, place.x, place.y)
        if old.score + away_m < flown:
            flown, straight_m = old.score + away_m, away_m
    return flown, straight_m


@helper
def _best_arrival(
    routes: RouteIndex, track: Track, work: Workspace, step: Transition, flown: float, expected: float, best: float
) -> float:
    """Look only as far as the expected score, and again if the best is found to lie beyond that."""
    bound = min(best, expected) + step.beam_m
    while True:
        best = min(best, arrive(routes, track, work, step, flown, bound))
        if best + step.beam_m / 2 <= bound:
            return best
        bound = best + step.beam_m


@helper
def _add_moves(work: Workspace, step: Transition, following: int, leader: int, restart: float, limit: float) -> int:
    """Begin the new layer with the arrivals that score within the limit. Return its end."""
    end, limit = step.high, limit + work.candidates[at(step.first)].away_m
    for index in range(step.end - step.first):
        arrival, place = work.states[at(step.high + index)], work.candidates[at(step.first + index)]
        score, before, hub, kind = arrival.score, arrival.before, arrival.hub, MOVED
        if restart + place.misfit_m < score:
            score, before, kind = restart + place.misfit_m, np.int32(leader), STARTED
        new = work.states[at(end)]
        new.score, new.before, new.hub, new.kind = score, before, hub, kind
        new.away_m, new.candidate, new.fix, new.seen = place.away_m, step.first + index, step.fix, following - 1
        end += score + place.away_m <= limit
    return end


@helper
def _add_stays(
    track: Track, work: Workspace, step: Transition, judged: Any, following: int, end: int, skip_m: float, limit: float
) -> int:
    """Add the old states, as standing if the fix is near and else as skipping it. Return the layer's end."""
    moved = end
    for index in range(step.low, step.high):
        old = work.states[at(index)]
        place = work.candidates[old.candidate]
        away_m = distance_m(track, step.fix, place.x, place.y)
        stood = (away_m <= judged.reach_m + STEP_M) & (misfit(judged, away_m) * judged.scale_m < skip_m)
        score = old.score + (misfit(judged, away_m) * judged.scale_m if stood else skip_m)
        # Judged at the following fix, since skipping a spike saves the way back from it too.
        if not score + distance_m(track, following, place.x, place.y) < limit + judged.until_m:
            continue
        if end - step.high == MAX_STATES or (stood and _outdone(work, step.high, moved, place, score)):
            continue
        new, end = work.states[at(end)], end + 1
        new.score, new.away_m, new.candidate, new.fix, new.before = score, away_m, old.candidate, step.fix, index
        new.kind, new.seen = STOOD if stood else SKIPPED, following - 1 if stood else np.int64(old.seen)
    return end


@helper
def _outdone(work: Workspace, low: int, high: int, place: Any, score: float) -> bool:
    """Whether a new state on the same road makes standing pointless."""
    for index in range(low, high):
        new = work.states[at(index)]
        other = work.candidates[new.candidate]
        if other.road == place.road and new.score <= score + min(other.offset_m - place.offset_m, 0.0):
            return True
    return False
