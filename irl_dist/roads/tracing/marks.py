"""Where cabs were seen to drive: the steps between fixes, as weighted points."""

from typing import NamedTuple

import numpy as np

from irl_dist import ragged
from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.roads.geometry import Places
from irl_dist.roads.tracing.density import PIXEL_M

MAX_STEP_S = 600.0  # Longer is a gap in the log.
MAX_SPEED_M_S = 45.0  # Faster is a spike.
FULL_STEP_M = 60.0  # A shorter step counts for less, so that standing cabs draw nothing.
NEARBY_STEPS = 3  # Over so many steps before and after, a cab that drives gets somewhere and jitter does not.
IN_LINE_COSINE = 0.98  # Directions within 11 degrees of each other are those of one street.
BRIEF_STEP_S = 12.0  # So brief a step keeps to the street, and is drawn whole.
IN_LINE_STEP_S = 30.0  # So does one this brief, if it is in line with the steps on both sides.
LOST_WEIGHT = 0.2  # A lost step in line with one beside it may still cut a corner, so a street takes several.
MAX_LOST_M = 2000.0  # Few streets are straight for longer.


class StepMarks(NamedTuple):
    """Places at which a cab was moving."""

    place: Places
    heading: Places  # of length 1
    weight: Floats  # 1 for a lone fix


def mark_steps(place: Places, time_s: Floats, track: Ints, is_lost: Bools) -> StepMarks:
    """Mark both ends of each step that was driven, and all of it where it likely kept to a street.

    Parameters
    ----------
    place, time_s, track : [fixes]
        Sorted by track, and then by time. Places are in metres.
    is_lost : [fixes]
        Whether the step from this fix to the next has no route on the streets found so far.
    """
    step, step_s = np.diff(place), np.diff(time_s)
    step_m = np.abs(step)
    is_driven = (np.diff(track) == 0) & (step_s <= MAX_STEP_S) & (step_m <= MAX_SPEED_M_S * step_s)
    padded = np.pad(place, NEARBY_STEPS, "edge")
    progress_m = np.abs(padded[2 * NEARBY_STEPS + 1 :] - padded[: len(step)])
    is_driven &= (step_m > PIXEL_M) & (progress_m > FULL_STEP_M)

    goes_on = np.zeros(len(place), np.bool_)
    goes_on[1:-1] = (step[1:] * step[:-1].conj()).real > IN_LINE_COSINE * step_m[1:] * step_m[:-1]
    is_straight = (step_s <= BRIEF_STEP_S) | (goes_on[:-1] & goes_on[1:] & (step_s <= IN_LINE_STEP_S))
    is_guessed = is_lost[:-1] & (goes_on[:-1] | goes_on[1:]) & (step_m < MAX_LOST_M)
    line_weight = np.select([is_straight, is_guessed], [1, LOST_WEIGHT])

    start, step, step_m, line_weight = (one[is_driven] for one in (place[:-1], step, step_m, line_weight))
    weight = np.maximum(line_weight * step_m / FULL_STEP_M, np.minimum(step_m / FULL_STEP_M, 1))
    counts = np.where(line_weight > 0, np.ceil(step_m / (2 * PIXEL_M)) + 1, 2).astype(np.int64)
    of_step = ragged.owners(ragged.starts(counts))
    share = ragged.spans(np.zeros_like(counts), counts) / (counts - 1)[of_step]
    return StepMarks(
        start[of_step] + share * step[of_step],
        (step / step_m).astype(np.complex64)[of_step],
        (weight / counts).astype(np.float32)[of_step],
    )
