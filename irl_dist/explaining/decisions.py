"""Draws decisions from searches: how a cab left a junction, or that it stopped."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from irl_dist import ragged
from irl_dist.arrays import Bools, Ints
from irl_dist.explaining.area import Area
from irl_dist.explaining.model import STOP_S
from irl_dist.fleet.activity import Activity
from irl_dist.irl.explain.trust import HELD_OUT_SHARE
from irl_dist.traces.runs import Passes

PASSES_PER_DECISION = 10  # Many passes end outside the area, or where there is one way on.


class Decisions(NamedTuple):
    run: Ints
    move: Ints
    covered: float  # The share of the group's passes that lie in the area.


def latest_days(activity: Activity, searches: Bools) -> Bools:
    """[days]: the latest that hold about a quarter of these searches' passes. None if all fall on one day."""
    passes = np.bincount(activity.day, activity.runs.passes * searches, len(activity.days))
    driven, latest = np.flatnonzero(passes), np.zeros(len(passes), bool)
    if len(driven) > 1:
        share_after = 1 - np.cumsum(passes[driven])[:-1] / passes.sum()
        latest[driven[np.abs(share_after - HELD_OUT_SHARE).argmin() + 1] :] = True
    return latest


def draw_decisions(
    area: Area, activity: Activity, batches: Iterable[Passes], groups: Sequence[Bools], count: int, seed: int
) -> list[Decisions]:
    """For each group of searches, up to `count` of its decisions, each as likely as any other."""
    runs = activity.runs
    draws = [_draw_passes(runs.passes * searches, PASSES_PER_DECISION * count, seed) for searches in groups]
    run, step = np.concatenate(draws, axis=1)
    road, turn, seconds = _look_up(batches, runs.passes, run, step)
    # A stop's time may be spread over neighbouring roads, and its road may be driven again without one.
    stopped = (runs.stop_s[run] >= STOP_S) & (runs.stop_road[run] == road) & (seconds >= STOP_S / 2)
    move = area.find_moves(road, turn, stopped)
    is_decision, inside = (move >= 0) & area.offers_choice(move), np.isin(road, area.roads)
    found = []
    for own in np.split(np.arange(len(run)), np.cumsum([len(drawn_runs) for drawn_runs, _ in draws])[:-1]):
        kept = own[is_decision[own]][:count]
        found.append(Decisions(run[kept], move[kept], float(inside[own].sum() / max(len(own), 1))))
    return found


def _draw_passes(passes: Ints, count: int, seed: int) -> tuple[Ints, Ints]:
    """The runs and steps of up to `count` passes in random order, given how many each run has."""
    first_pass = ragged.starts(passes)
    drawn = np.random.default_rng(seed).choice(first_pass[-1], min(first_pass[-1], count), replace=False)
    run = np.searchsorted(first_pass, drawn, "right") - 1
    return run, drawn - first_pass[run]


def _look_up(batches: Iterable[Passes], passes: Ints, run: Ints, step: Ints) -> Ints:
    """[3, draws]: the road, turn and seconds of these passes."""
    first_pass = ragged.starts(passes)
    wanted, place = np.unique(first_pass[run] + step, return_inverse=True)
    found = np.zeros((3, len(wanted)), np.int64)
    for batch in batches:
        numbers = first_pass[batch.run] + batch.step
        rows = np.flatnonzero(np.isin(numbers, wanted[(wanted >= numbers.min()) & (wanted <= numbers.max())]))
        found[:, np.searchsorted(wanted, numbers[rows])] = batch.road[rows], batch.turn[rows], batch.seconds[rows]
    return found[:, place]
