"""Roads for a city with no map: sketched from the fixes, and corrected by matching those fixes to the sketch."""

import numpy as np

from irl_dist import ragged
from irl_dist.arrays import Bools
from irl_dist.roads.network import Network
from irl_dist.roads.tracing.sketch import Sketch, settle_roads, sketch_streets
from irl_dist.traces.fixes import Fixes
from irl_dist.traces.matching import Matched, build_matcher, match_fixes

DOUBT_M = 400.0  # A route takes a doubtful road only to save more than a loop round a block.


def trace_roads(fixes: Fixes) -> Network:
    """The network on which these fixes were driven, with no names, classes or banned turns.

    Fixes alone leave gaps in fast roads and quiet ones. So the steps that find no route on a first sketch are
    drawn whole on a second, and the routes on that one settle which of its roads exist.
    """
    columns = fixes.lon, fixes.lat, fixes.time_s, ragged.owners(fixes.vehicle_start)
    first = sketch_streets(*columns, is_lost=np.zeros(len(fixes), np.bool_))
    second = sketch_streets(*columns, is_lost=_lost_steps(_match(first, fixes)))
    return settle_roads(second, np.bincount(_match(second, fixes).road, minlength=len(second.network)))


def _match(sketch: Sketch, fixes: Fixes) -> Matched:
    return match_fixes(build_matcher(sketch.network, toll_m=DOUBT_M * sketch.is_doubtful), fixes)


def _lost_steps(matched: Matched) -> Bools:
    """For each fix, whether no route joins it to the next."""
    piece = np.append(0, np.cumsum(matched.turn < 0))[matched.fix_pass]
    return (matched.fix_pass < 0) | (np.diff(piece, append=-1) != 0)
