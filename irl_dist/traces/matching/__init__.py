"""Map matching: from clean fixes to the roads that were driven."""

from irl_dist.traces.matching.matcher import Matcher, build_matcher, match_fixes
from irl_dist.traces.matching.model import Matched
from irl_dist.traces.matching.quality import check_match_rate, measure_fit

__all__ = ["Matched", "Matcher", "build_matcher", "check_match_rate", "match_fixes", "measure_fit"]
