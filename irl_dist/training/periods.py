"""Which days a trial fits on, tunes on and scores on."""

import numpy as np

from irl_dist.arrays import Ints

FITTING, TUNING, SCORING = range(3)
MIN_TRIAL_DAYS = 5  # Two are held out, and fewer than three teach too little to stand for the published model.
MAX_HELD_DAYS = 6  # More would add little certainty, and leave the trial's model well behind the published one.
WHOLE_DAY_SHARE = 0.25  # A day with fewer searches than this share of the median is a scrap at the log's edge.


def split_days(searches_by_day: Ints) -> Ints:
    """FITTING for each day but the last few, which tune and score in turn. All FITTING if there are too few."""
    period = np.full(len(searches_by_day), FITTING, np.int8)
    whole = np.flatnonzero(searches_by_day >= max(WHOLE_DAY_SHARE * np.median(searches_by_day), 1))
    if held := min(MAX_HELD_DAYS, 2 * (len(whole) // MIN_TRIAL_DAYS)):
        period[whole[-held] :] = TUNING
        period[whole[-held:][1::2]] = SCORING
    return period
