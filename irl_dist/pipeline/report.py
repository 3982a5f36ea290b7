"""Gathers what a report shows beyond the store, and writes it."""

import json
from pathlib import Path
from typing import Any

from irl_dist.errors import InputError, SolverError
from irl_dist.files import Location
from irl_dist.progress import Steps
from irl_dist.report import page
from irl_dist.report.charts import evaluation_charts
from irl_dist.store.store import Store


def write_report(
    store: Location,
    out: Location,
    *,
    version: str | None = None,
    evaluation: dict[str, Any] | Location | None = None,
    explain: bool = True,
    png: bool = False,
) -> dict[str, Any]:
    """Write a version's page, and return its path, version and size.

    `evaluation` is what `evaluate` returned, or a file of what `evaluate --json` printed. `png` also draws
    the paper's pair of maps, in a file named as the page is.
    """
    target, steps = page.page_path(out), Steps()
    version, explanation = Store(store).version(version).id, None
    if evaluation is not None and not isinstance(evaluation, dict):
        evaluation = _read_evaluation(evaluation)
    if explain:
        with steps("Explaining"):
            explanation = _explanation(store, version)
    return page.write_report(store, target, version=version, evaluation=evaluation, explanation=explanation, png=png)


def _explanation(store: Location, version: str) -> dict[str, Any]:
    from irl_dist.pipeline.explain import explain

    try:
        return explain(store, version=version)
    except (InputError, SolverError) as error:
        # The page goes by mail, and the store's place is no business of its readers.
        return {"problem": str(error).replace(str(store), "the store")}


def _read_evaluation(path: Location) -> dict[str, Any]:
    remedy = "Give a file that holds what `irl-dist evaluate --json` printed."
    try:
        evaluation = json.loads(Path(path).expanduser().read_bytes())
        evaluation_charts(evaluation)
    except OSError as error:
        raise InputError(f"Cannot read --evaluation {path}: {error.strerror}. {remedy}") from error
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"--evaluation {path} is not an evaluation. {remedy}") from error
    return evaluation
