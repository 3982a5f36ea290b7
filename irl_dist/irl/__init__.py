"""Inverse reinforcement learning on any finite MDP."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from irl_dist.irl.bradley_terry import fit_bradley_terry as fit_bradley_terry
    from irl_dist.irl.explain import explain_decisions as explain_decisions
    from irl_dist.irl.imitation import Imitation as Imitation
    from irl_dist.irl.imitation import fit_apprenticeship as fit_apprenticeship
    from irl_dist.irl.imitation import fit_max_margin_planning as fit_max_margin_planning
    from irl_dist.irl.programme import OverlappingRanks as OverlappingRanks
    from irl_dist.irl.rank import RankFit as RankFit
    from irl_dist.irl.rank import fit_rank_irl as fit_rank_irl
    from irl_dist.irl.unreliable import Revision as Revision
    from irl_dist.irl.unreliable import fit_incrementally as fit_incrementally
    from irl_dist.irl.unreliable import prune_ranks as prune_ranks

# Imported on first use, so that a worker loads only the solvers that it calls.
_HOMES = {
    "Imitation": "imitation",
    "OverlappingRanks": "programme",
    "RankFit": "rank",
    "Revision": "unreliable",
    "explain_decisions": "explain",
    "fit_apprenticeship": "imitation",
    "fit_bradley_terry": "bradley_terry",
    "fit_incrementally": "unreliable",
    "fit_max_margin_planning": "imitation",
    "fit_rank_irl": "rank",
    "prune_ranks": "unreliable",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
