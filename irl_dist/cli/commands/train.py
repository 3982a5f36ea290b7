from typing import Annotated, Any

import typer

from irl_dist.cli.options import AsJson, OutStore, Traces, with_settings
from irl_dist.cli.output import print_json
from irl_dist.cli.summary import print_summary
from irl_dist.settings.days import DaySettings
from irl_dist.settings.logs import LogSettings
from irl_dist.settings.roads import RoadSettings
from irl_dist.settings.training import KeepSettings, RunSettings, TrainSettings


@with_settings(LogSettings, RoadSettings, DaySettings, TrainSettings, RunSettings, KeepSettings)
def command(
    traces: Traces,
    out: OutStore,
    roads: Annotated[
        str | None, typer.Option(help="The road file. Without it, roads are traced from the logs.")
    ] = None,
    as_json: AsJson = False,
    **settings: Any,
) -> None:
    """Train on all sound days of the logs, and publish a version. Needs --timezone."""
    from irl_dist.pipeline.train import train

    summary = train(traces, roads, out, **settings)
    if as_json:
        print_json(summary)
    else:
        print_summary(summary)
        print(f"Published version {summary['version']} in {summary['store']}")
