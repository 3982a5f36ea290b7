"""Draws decisions from searches: how a cab left a junction, or that it stopped."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from irl_dist.arrays import Bools, Ints
from irl_dist.roads import ragged
from irl_dist.taxi.activity import Activity
from irl_dist.taxi.explain.area import Area
from irl_dist.taxi.explain.model import STOP_S
from irl_dist.traces.runs import Passes

PASSES_PER_DECISION = 10  # Many passes end outside the area, or where there is one way on.


class Decisions(NamedTuple):
    run: Ints
    move: Ints
    covered: float  # The share of the group's passes that lie in the area.


def draw_decisions(
    area: Area, activity: Activity, batches: Iterable[Passes], searches: Bools, count: int, seed: int
) -> Decisions:
    """Up to `count` decisions of these searches, each as likely as any other."""
    runs, rng = activity.runs, np.random.default_rng(seed)
    first_pass = ragged.starts(runs.passes * searches)
    drawn = rng.choice(first_pass[-1], min(first_pass[-1], PASSES_PER_DECISION * count), replace=False)
    run = np.searchsorted(first_pass, drawn, "right") - 1
    road, turn, seconds = np.zeros((3, len(drawn)), np.int64)
    has_draws = np.bincount(run, minlength=len(searches)) > 0
    for passes in batches:
        rows = np.flatnonzero(has_draws[passes.run])
        numbers = first_pass[passes.run[rows]] + passes.step[rows]
        _, found, draw = np.intersect1d(numbers, drawn, assume_unique=True, return_indices=True)
        rows = rows[found]
        road[draw], turn[draw], seconds[draw] = passes.road[rows], passes.turn[rows], passes.seconds[rows]
    # A stop's time may be spread over neighbouring roads, and its road may be driven again without one.
    stopped = (runs.stop_s[run] >= STOP_S) & (runs.stop_road[run] == road) & (seconds >= STOP_S / 2)
    move = area.find_moves(road, turn, stopped)
    kept = np.flatnonzero((move >= 0) & (stopped | (area.ways_on(move) > 1)))[:count]
    return Decisions(run[kept], move[kept], np.isin(road, area.roads).sum() / max(len(road), 1))
