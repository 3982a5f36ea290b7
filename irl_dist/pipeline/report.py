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
    """Write a version's report as one offline page.

    Parameters
    ----------
    store : path or str
        A folder or an s3:// prefix.
    out : path
        The .html file. It replaces only an earlier report.
    version : str, optional
        By default, the current one.
    evaluation : dict or path, optional
        What `evaluate` returned, or a file of what `evaluate --json` printed.
    explain : bool
        Whether to explain the fleet's turns, which takes longest.
    png : bool
        Whether to draw the paper's pair of maps too, in a file named as the page is.

    Returns
    -------
    dict
        The page's path (`out`), `version`, size in `bytes` and number of `roads`, and the `png`'s path.
    """
    target, steps = page.page_path(out, png), Steps()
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
    except (ValueError, RecursionError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"--evaluation {path} is not an evaluation. {remedy}") from error
    return evaluation
