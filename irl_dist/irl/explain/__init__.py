"""Which mix of named rewards explains observed decisions, after Araújo (2012)."""

from irl_dist.irl.explain.fit import Explanation, explain_decisions, explain_study
from irl_dist.irl.explain.programmes import Limits
from irl_dist.irl.explain.refine import Refinement, TransformSearch, refine_rewards, search_transforms
from irl_dist.irl.explain.study import Study
from irl_dist.irl.explain.trust import Assessment, Difference, assess, compare
from irl_dist.irl.explain.verdicts import Verdicts

__all__ = [
    "Assessment",
    "Difference",
    "Explanation",
    "Limits",
    "Refinement",
    "Study",
    "TransformSearch",
    "Verdicts",
    "assess",
    "compare",
    "explain_decisions",
    "explain_study",
    "refine_rewards",
    "search_transforms",
]
