"""Learn from a taxi fleet's GPS logs where a vacant cab should drive next."""

from importlib import import_module
from typing import Any

# Imported on first use, so that `import irl_dist` loads no Ray, cvxpy or GeoPandas.
_HOMES = {
    "explain_decisions": "irl",
    "fit_rank_irl": "irl",
    "evaluate": "pipeline.evaluate",
    "explain": "pipeline.explain",
    "export": "pipeline.export",
    "demo": "experiments.demo",
    "inspect_logs": "traces.inspection",
    "list_versions": "store.history",
    "load_model": "store.model",
    "match": "pipeline.match",
    "nightly": "pipeline.nightly",
    "prepare_roads": "roads.prepare",
    "reproduce": "experiments.reproduce",
    "rollback": "store.history",
    "route": "pipeline.route",
    "train": "pipeline.train",
    "write_report": "pipeline.report",
    "solve_mdp": "mdp",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
