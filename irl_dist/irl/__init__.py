"""Inverse reinforcement learning on any finite MDP."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from irl_dist.irl.programme import OverlappingRanks as OverlappingRanks
    from irl_dist.irl.rank import RankFit as RankFit
    from irl_dist.irl.rank import fit_rank_irl as fit_rank_irl

# Imported on first use, so that a worker loads only the solvers that it calls.
_HOMES = {
    "OverlappingRanks": "programme",
    "RankFit": "rank",
    "explain_decisions": "explain",
    "fit_rank_irl": "rank",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
