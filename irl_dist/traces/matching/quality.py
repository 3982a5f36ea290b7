"""Telling a good match from a poor one.

In a dense grid most misplaced fixes still lie near some road, so the share matched is not enough.
A sample of fixes is also compared with controls: the same fixes scattered at random, and converted
as if they were in one of China's shifted coordinate systems.
"""

import numpy as np

from irl_dist.arrays import Floats
from irl_dist.errors import InputError
from irl_dist.roads.grid import snap
from irl_dist.traces.fixes import Fixes
from irl_dist.traces.matching.matcher import Matcher
from irl_dist.traces.matching.model import Matched
from irl_dist.traces.reading.china import to_wgs84

MIN_MATCHED = 0.5  # a fleet on the right map has about nine tenths
MIN_MATCHED_OF_FEW = 0.2  # one short track may well spend most of its time off the map
SAMPLE = 1000  # fixes of each batch, which give its closeness to about a hundredth
# Fixes weigh by the way driven to them, from about 20 m up to 500 m: car parks are seldom on the map.
LEAST_STEP_DEGREES, FULL_STEP_DEGREES = 2e-4, 5e-3
CLOSE_M = 20.0  # a fix's closeness falls from 1 on a road to 0 at this distance
SCATTER_M = 150.0  # about a block
CLEARLY = 1.2  # the ratio of closeness that is more than chance…
MIN_MOVES = 200  # …among at least this many moves
MANY_MOVES = 3000  # a single drive may well be as far from its roads as scattered fixes are
GOOD_CLOSENESS = 0.5  # fixes this close pass, even where streets are so dense that scattered ones do too
LEAST_CLOSENESS = 0.2  # below this, a ratio compares two ways of missing the roads
SHIFTED = {"gcj02": "GCJ-02", "bd09": "BD-09"}


def measure_fit(matcher: Matcher, fixes: Fixes, matched: Matched) -> Floats:
    """Figures for `check_match_rate`, to be summed over batches.

    They are the number of moves, their weight, the weight matched, and the weighted closeness to roads of
    the fixes as they are, scattered, and read as each of SHIFTED.
    """
    step = np.abs(np.diff(fixes.lon)) + np.abs(np.diff(fixes.lat))
    moves = 1 + np.flatnonzero(step > LEAST_STEP_DEGREES)
    weight = np.minimum(step[moves - 1], FULL_STEP_DEGREES)
    every = 1 + len(moves) // SAMPLE
    lon, lat = fixes.lon[moves[::every]], fixes.lat[moves[::every]]
    logged = matcher.chart.to_metres(lon, lat)
    places = [logged, logged + np.random.default_rng(0).normal(0, SCATTER_M, logged.shape)]
    places += [matcher.chart.to_metres(*to_wgs84(lon, lat, name)) for name in SHIFTED]
    x, y = np.concatenate(places, axis=1)
    every_road = np.ones(len(matcher.routes.roads), np.bool_)
    away_m = snap(matcher.grid, x, y, np.full(len(x), np.nan), every_road, CLOSE_M)[2]
    closeness = np.maximum(1 - away_m / CLOSE_M, 0).reshape(len(places), -1) @ weight[::every] * every
    return np.array([len(moves), weight.sum(), weight[matched.fix_pass[moves] >= 0].sum(), *closeness])


def check_match_rate(matched_fixes: int, all_fixes: int, fit: Floats) -> None:
    """Refuse logs that do not lie on the roads. `fit` is the sum of `measure_fit`."""
    finding = f"Only {matched_fixes:,} of {all_fixes:,} fixes could be matched to the roads"
    poor = matched_fixes < MIN_MATCHED * all_fixes
    moves, weight, matched_weight = fit[:3]
    if 0 < moves < MIN_MOVES:
        poor = poor and matched_weight < MIN_MATCHED_OF_FEW * weight
    elif moves > 0:
        share, logged, scattered, *shifted = fit[2:] / weight
        closeness, name = max(zip(shifted, SHIFTED, strict=True))
        if closeness > CLEARLY * max(logged, scattered, LEAST_CLOSENESS):
            raise InputError(
                f"The fixes match the roads poorly, and much better when read as {SHIFTED[name]} "
                f"coordinates. Give --coordinates {name}."
            )
        poor = share < MIN_MATCHED
        if not poor and moves >= MANY_MOVES and logged < min(GOOD_CLOSENESS, CLEARLY * scattered):
            poor, finding = True, "The fixes match the roads hardly better than points scattered at random"
    if poor:
        raise InputError(
            f"{finding}. Likely causes: --traces and --roads are of different cities, or the map covers too "
            "little; latitude and longitude are swapped (see --columns); the logs and the map are not both "
            "WGS-84 (for logs in GCJ-02 or BD-09 give --coordinates gcj02 or bd09); or most fixes are over "
            "five minutes apart."
        )
