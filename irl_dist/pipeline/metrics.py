"""A store's status as Prometheus metrics, in a file for node_exporter's textfile collector."""

from datetime import UTC, datetime
from typing import Any

from irl_dist.errors import StoreError
from irl_dist.files import Location, Output, head
from irl_dist.pipeline.status import OUTCOMES, status
from irl_dist.store.freshness import MAX_AGE_DAYS
from irl_dist.store.last_run import GOOD_OUTCOMES
from irl_dist.store.store import Store

METRICS = Output("a file of metrics", lambda path: head(path).startswith(b"# HELP irl_dist_healthy "))


def write_metrics(
    store: Location, out: Location, record: dict[str, Any] | None = None, max_age_days: int = MAX_AGE_DAYS
) -> None:
    """Write the facts of `status` as gauges. A store that is missing or out of reach is written as unhealthy.

    Parameters
    ----------
    store : path or str
        A folder or an s3:// prefix.
    out : path
        The file, which is replaced all at once. node_exporter reads those that end in .prom.
    record : dict, optional
        That of the run which has just ended. It counts as the last run, even if the store could not keep it.
    max_age_days : int
        As for `status`.
    """
    from prometheus_client import CollectorRegistry, Gauge, generate_latest

    try:
        found = status(store, max_age_days)
    except StoreError:
        found = {}
    run, location = record or found.get("last_run") or {}, Store(store).location
    ended_well = run.get("outcome") in GOOD_OUTCOMES
    started_s, finished_s = _unix_s(run.get("started")), _unix_s(run.get("finished"))
    counts, left_out = run.get("counts") or {}, run.get("left_out")
    gauges = {
        "healthy": ("1 if the last run ended well and the model is fresh", ended_well and found.get("healthy", False)),
        "last_run_success": ("1 if the last run published, or had nothing new", ended_well),
        "last_run_timestamp_seconds": ("When the last run ended", finished_s),
        "last_run_duration_seconds": ("How long it took", started_s and finished_s and finished_s - started_s),
        "last_run_fixes": ("Clean fixes in its window", counts.get("fixes")),
        "last_run_matched_fixes": ("Those of them that were matched to roads", counts.get("matched")),
        "last_run_days_left_out": ("Days that it left out", left_out and len(left_out["days"])),
        "last_run_cabs_left_out": ("Cabs that it left out", left_out and left_out["cab_count"]),
        "model_fresh": ("1 if the model was fresh when this was written", found.get("fresh", False)),
        "model_last_day_timestamp_seconds": ("Midnight, in UTC, of its logs' last day", _unix_s(found.get("last_day"))),
        "model_published_timestamp_seconds": (
            "When the current version was published",
            _unix_s(found.get("published")),
        ),
        "model_market_gain_ratio": (
            "The share of search time that followers saved in its trial, with cabs competing for fares",
            found.get("market_gain"),
        ),
        "model_market_share_ratio": ("The share of the fleet that followed", found.get("market_share")),
        "model_trial_gain_ratio": ("A lone cab's gain in that trial: only a check of sign", found.get("trial_gain")),
    }
    registry = CollectorRegistry()

    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(name, f"{meaning}.", ["store", *labels], namespace="irl_dist", registry=registry)

    for name, (meaning, value) in gauges.items():
        if value is not None:
            gauge(name, meaning).labels(location).set(value)
    outcomes = gauge("last_run_outcome", "1 for the way in which the last run ended", "outcome")
    for outcome in OUTCOMES:
        outcomes.labels(location, outcome).set(outcome == run.get("outcome"))
    if version := found.get("version"):
        gauge("model_info", "The current version", "version").labels(location, version).set(1)
    with METRICS.replacing(out) as scratch:
        scratch.write_bytes(generate_latest(registry))


def _unix_s(time: str | None) -> float | None:
    """Of a date, or of a time in UTC."""
    return datetime.fromisoformat(time).replace(tzinfo=UTC).timestamp() if time else None
