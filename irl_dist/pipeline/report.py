"""Gathers what a report shows beyond the store, and writes it."""

import json
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from irl_dist.errors import InputError, SolverError
from irl_dist.files import Location
from irl_dist.progress import Steps
from irl_dist.report import page
from irl_dist.report.outlook import Measurement
from irl_dist.settings.fields import require
from irl_dist.store.store import Store, Version


def write_report(
    store: Location,
    out: Location,
    *,
    version: str | None = None,
    evaluation: dict[str, Any] | Location | None = None,
    later_logs: Location | None = None,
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
    later_logs : path or str, optional
        Logs on which to evaluate the version first, with the settings of its training. Only the days after its
        last are used, so they may be the folder that it was trained on.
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
    require(
        evaluation is None or later_logs is None, "later_logs", str(later_logs), "give that or --evaluation, not both"
    )
    shown, explanation = Store(store).version(version), None
    version = shown.id
    if later_logs is not None:
        evaluation = _evaluation(store, later_logs, shown)
    if evaluation is not None and not isinstance(evaluation, dict):
        evaluation = _read_evaluation(evaluation)
    if explain:
        with steps("Explaining"):
            explanation = _explanation(store, version)
    return page.write_report(store, target, version=version, evaluation=evaluation, explanation=explanation, png=png)


def _evaluation(store: Location, logs: Location, version: Version) -> dict[str, Any]:
    from irl_dist.pipeline.evaluate import evaluate

    since = date.fromisoformat(version.details["last_day"]) + timedelta(days=1)
    try:
        return evaluate(store, logs, version=version.id, since=since)
    except InputError as error:
        raise InputError(
            f"Evaluating on --later-logs {logs}, which must hold days from {since} on, failed. {error}"
        ) from error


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
        Measurement.of(evaluation, "")
    except OSError as error:
        raise InputError(f"Cannot read --evaluation {path}: {error.strerror}. {remedy}") from error
    except (ValueError, RecursionError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"--evaluation {path} is not an evaluation. {remedy}") from error
    return evaluation
