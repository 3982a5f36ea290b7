"""The Viterbi search for a vehicle's likeliest states.

A sequence of states costs the routes between them plus the misfit of each to its fix, all in metres.
This is Newson and Krumm's hidden Markov model, given that no route is shorter than the straight line.
Besides moving, the cab may stand (which absorbs jitter), its fix may be skipped, or a new piece may start.
"""

import math
from typing import Any

from irl_dist.arrays import Floats, Ints
from irl_dist.roads.grid import Grid
from irl_dist.traces.matching.arrivals import MAX_STATES, Step, Work, arrive, in_time
from irl_dist.traces.matching.candidates import RADIUS_M, STEP_M, find_candidates, misfit, next_judged
from irl_dist.traces.matching.labels import BLOCK
from irl_dist.traces.matching.model import (
    MAX_GAP_S,
    MOVED,
    SKIPPED,
    STARTED,
    STOOD,
    Routes,
    Track,
    helper,
    kernel,
    prefetch,
)

# The detour that is e times less likely than none: between close fixes, its growth per metre to the fixes
# on either side, and its most.
DETOUR_M, DETOUR_SHARE, MAX_DETOUR_M = 10.0, 0.04, 90.0
WINDING = 0.45  # routes on a grid are up to this share longer than the straight line
SKIP_M = 120.0  # a fix is a spike if the route through it is this much longer…
SKIP_M_S = 20.0  # …plus what a cab could add by driving there and back
BREAK_M = 200.0  # what starting a new piece costs above skipping a fix
BEAM_M = 200.0  # a state this far behind the best is dropped; more than a U-turn, which the best may yet need
WIDE_BEAM_M = 1500.0  # when a fix is hard to reach, the one before it is done again with this beam


@kernel
def find_states(grid: Grid, onward: Floats, routes: Routes, track: Track, work: Work, chosen: Ints) -> int:
    """Fill the end of `chosen` with the likeliest sequence of states, and return where it begins."""
    x, y, time_s, states = track.x, track.y, track.time_s, work.states
    low = high = fix = 0  # the last layer is states[low:high]
    leader, since_m, redone = -1, 0.0, -1
    undo = low, high, fix, leader, since_m
    while fix < len(x):
        following = next_judged(track, fix)
        until_m = _away_m(track, following, x[fix], y[fix])
        scale_m = min(DETOUR_M + DETOUR_SHARE * (since_m + until_m), MAX_DETOUR_M)
        count = find_candidates(grid, onward, track, fix, work.keys, work.near)
        for index in range(count):
            work.near[index].score *= scale_m
            work.arrival[index] = math.inf
            for block in range(2):
                prefetch(routes.behind, routes.roads[work.near[index].road].behind + block * BLOCK)

        step = Step(low, high, fix, count, WIDE_BEAM_M if fix == redone else BEAM_M)
        flown, straight_m = _flown(track, states, step)
        skip_m = SKIP_M + SKIP_M_S * min(time_s[fix] - time_s[max(fix - 1, 0)], MAX_GAP_S)
        restart, best = 0.0, math.inf
        if flown < math.inf:  # Giving up a piece of one fix is no worse than skipping that fix.
            restart = flown + skip_m + (BREAK_M if states[leader].kind != STARTED else 0.0)
        if count > 0:
            best = restart + work.near[0].score
        if count > 0 and flown < math.inf:
            expected = flown + WINDING * straight_m + work.near[0].score
            best = _best_arrival(routes, time_s, work, step, expected, best)
            if best > expected + BEAM_M and redone < undo[2]:
                low, high, fix, leader, since_m = undo
                redone = fix
                continue

        undo, limit = (low, high, fix, leader, since_m), min(best, flown + skip_m) + step.beam_m
        end = _add_moves(work, step, following, leader, restart, limit)
        end = _add_stays(track, states, step, following, end, scale_m, skip_m, limit + until_m - BEAM_M / 2)
        best = math.inf
        for index in range(high, end):
            if states[index].score + states[index].away_m < best:
                best, leader = states[index].score + states[index].away_m, index
            for block in range(3):
                prefetch(routes.ahead, routes.roads[states[index].road].ahead + block * BLOCK)
        low, high, fix, since_m = high, end, following, until_m

    begin = len(chosen)
    while leader >= 0:
        begin -= 1
        chosen[begin], leader = leader, states[leader].before
    return begin


@helper
def _away_m(track: Track, fix: int, x: float, y: float) -> float:
    fix = min(fix, len(track.x) - 1)
    return math.sqrt((track.x[fix] - x) ** 2 + (track.y[fix] - y) ** 2)


@helper
def _flown(track: Track, states: Any, step: Step) -> tuple[float, float]:
    """The best score of an old state that flew straight to the fix, and how far it would fly."""
    flown, straight_m = math.inf, 0.0
    for index in range(step.low, step.high):
        old = states[index]
        away_m = _away_m(track, step.fix, old.x, old.y)
        if in_time(track.time_s, old.seen, step.fix) and old.score + away_m < flown:
            flown, straight_m = old.score + away_m, away_m
    return flown, straight_m


@helper
def _best_arrival(
    routes: Routes, time_s: Floats, work: Work, step: Step, expected: float, best: float
) -> float:
    """Look only as far as the expected score, and again if the best is found to lie beyond that."""
    bound = min(best, expected) + step.beam_m
    while True:
        best = min(best, arrive(routes, time_s, work, step, bound))
        if best + step.beam_m / 2 <= bound:
            return best
        bound = best + step.beam_m


@helper
def _add_moves(work: Work, step: Step, following: int, leader: int, restart: float, limit: float) -> int:
    """Begin the new layer with the candidates that score within the limit. Return its end."""
    end = step.high
    for index in range(step.candidates):
        work.states[end] = work.near[index]
        new = work.states[end]
        new.kind, new.fix, new.seen = MOVED, step.fix, following - 1
        if restart < work.arrival[index]:
            new.kind, new.before = STARTED, leader
        new.score += min(restart, work.arrival[index])
        end += new.score + new.away_m <= limit + work.near[0].away_m
    return end


@helper
def _add_stays(
    track: Track,
    states: Any,
    step: Step,
    following: int,
    end: int,
    scale_m: float,
    skip_m: float,
    limit: float,
) -> int:
    """Add the old states, as standing if the fix is near and else as skipping it. Return the layer's end."""
    moved = end
    for index in range(step.low, step.high):
        old = states[index]
        if end - step.high == MAX_STATES or not in_time(track.time_s, old.seen, step.fix):
            continue
        away_m = _away_m(track, step.fix, old.x, old.y)
        stood = away_m <= RADIUS_M + STEP_M and misfit(away_m) * scale_m < skip_m
        score = old.score + (misfit(away_m) * scale_m if stood else skip_m)
        # Judged at the following fix, since skipping a spike saves the way back from it too.
        if score + _away_m(track, following, old.x, old.y) > limit:
            continue
        if stood and _outdone(states, step.high, moved, old, score):
            continue
        states[end] = old
        new, end = states[end], end + 1
        new.score, new.away_m, new.fix, new.before = score, away_m, step.fix, index
        new.kind, new.seen = (STOOD, following - 1) if stood else (SKIPPED, old.seen)
    return end


@helper
def _outdone(states: Any, low: int, high: int, old: Any, score: float) -> bool:
    """Whether a new state on the same road makes standing pointless."""
    for index in range(low, high):
        new = states[index]
        if new.road == old.road and new.score <= score + min(new.offset_m - old.offset_m, 0.0):
            return True
    return False
