from typing import Annotated

import typer

from irl_dist.cli.options import AsJson, Store
from irl_dist.cli.output import print_json
from irl_dist.settings.health import MAX_AGE_DAYS

UNHEALTHY = 3  # the exit code


def command(
    store: Store,
    max_age_days: Annotated[
        int, typer.Option(help="The model is fresh until its newest logs are older than this.")
    ] = MAX_AGE_DAYS,
    metrics: Annotated[str | None, typer.Option(help="Also write Prometheus metrics to this file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Exit 0 if the last run ended well and the model is fresh, else 3."""
    from irl_dist.pipeline.metrics import write_metrics
    from irl_dist.pipeline.status import status

    if metrics:
        write_metrics(store, metrics, max_age_days=max_age_days)
    found = status(store, max_age_days)
    if as_json:
        print_json(found)
    else:
        print("Healthy." if found["healthy"] else "Not healthy.", *found["problems"], sep="\n")
        if found["version"]:
            print(f"Model     version {found['version']}, trained up to {found['last_day']}")
        if (gain := found["market_gain"]) is not None:
            print(
                f"Trial     searches {abs(gain):.1%} {'shorter' if gain >= 0 else 'longer'} "
                f"when {found['market_share']:.0%} of the fleet follows"
            )
        if run := found["last_run"]:
            print(f"Last run  {run['outcome']}" + (f" at {run['finished']}" if run["finished"] else ""))
        if found["running"]:
            print("A run is writing now.")
    if not found["healthy"]:
        raise typer.Exit(UNHEALTHY)
