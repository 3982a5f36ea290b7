"""How sure a figure is."""

import functools
from typing import Any

import numpy as np
from scipy.special import stdtrit

from irl_dist.arrays import Floats, Ints

RESAMPLES = 2000  # An interval's ends then vary by under 2% of its width.


def ratio(above: Floats, below: Floats) -> Floats:
    """NaN where there is nothing below."""
    return above / np.where(below > 0, below, np.nan)


@functools.cache
def resampled_days(days: int) -> Floats:
    """[RESAMPLES, days]: how often each day is drawn."""
    return np.random.default_rng(0).multinomial(days, np.full(days, 1 / days), RESAMPLES).astype(np.float64)


def interval(figures: Floats, days: int) -> list[float] | None:
    """The 95% interval of a figure, from its resamples; None if fewer than two days stand behind it."""
    if days < 2:
        return None
    # Percentiles of a few days' resamples are far too narrow, so Student's t widens their spread.
    reach = stdtrit(days - 1, 0.975) * np.sqrt(days / (days - 1)) * np.nanstd(figures)
    return [float(np.nanmean(figures) + side * reach) for side in (-1, 1)]


def ordering(scores: Floats, ranks: Ints) -> dict[str, Any]:
    """How often a demonstrator of the best rank outscores one of the worst. A constant reward gets one half."""
    best, worst = scores[ranks == 1], np.sort(scores[(ranks == ranks.max(initial=0)) & (ranks > 1)])
    pairs = len(best) * len(worst)
    if not pairs:
        return {"share_in_order": None, "z": None, "demonstrators": 0}
    wins = (np.searchsorted(worst, best, "left") + np.searchsorted(worst, best, "right")).sum() / 2
    chance_error = np.sqrt((len(best) + len(worst) + 1) / (12 * pairs))  # Mann and Whitney
    share = float(wins / pairs)
    return {
        "share_in_order": share,
        "z": float((share - 0.5) / chance_error),
        "demonstrators": len(best) + len(worst),
    }
