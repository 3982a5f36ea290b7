"""Finite Markov decision processes and their solvers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from irl_dist.mdp.evaluate import evaluate_policy as evaluate_policy
    from irl_dist.mdp.evaluate import feature_expectations as feature_expectations
    from irl_dist.mdp.evaluate import trajectory_features as trajectory_features
    from irl_dist.mdp.solve import Solution as Solution
    from irl_dist.mdp.solve import solve_mdp as solve_mdp

# Imported on first use, so that a worker loads only the solvers that it calls.
_HOMES = {
    "Solution": "solve",
    "evaluate_policy": "evaluate",
    "feature_expectations": "evaluate",
    "solve_mdp": "solve",
    "trajectory_features": "evaluate",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
