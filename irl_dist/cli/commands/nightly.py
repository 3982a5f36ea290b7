from typing import Annotated, Any

import typer

from irl_dist.cli.options import AsJson, OutStore, Traces, given_flags, with_settings
from irl_dist.cli.output import print_json
from irl_dist.cli.scores import percent
from irl_dist.cli.summary import print_left_out, print_summary
from irl_dist.settings.days import DaySettings
from irl_dist.settings.logs import LogSettings
from irl_dist.settings.nightly import NightlySettings
from irl_dist.settings.roads import RoadSettings
from irl_dist.settings.training import KeepSettings, RunSettings, TrainSettings


@with_settings(NightlySettings, LogSettings, RoadSettings, DaySettings, TrainSettings, RunSettings, KeepSettings)
def command(
    context: typer.Context,
    traces: Traces,
    out: OutStore,
    roads: Annotated[str | None, typer.Option(help="The road file. Without it, the store's network is kept.")] = None,
    as_json: AsJson = False,
    **settings: Any,
) -> None:
    """Retrain on the latest service days, and publish if the quality gate agrees. Exits 3 if it does not.

    A flag that is not given stays as the store's current version has it.
    """
    from irl_dist.pipeline.gate import GateError
    from irl_dist.pipeline.nightly import nightly

    try:
        result = nightly(traces, roads, out, **given_flags(context, settings))
    except GateError as refusal:
        if as_json:
            print_json(refusal.record)
        raise
    if as_json:
        print_json(result)
        return
    if result["outcome"] == "published":
        print_summary(result)
        if markets := (outgoing := result["outgoing"] or {}).get("markets"):
            print(
                f"On {result['date']}, which it had not seen, version {outgoing['version']} made followers' searches "
                f"{percent(markets['gain'])} shorter in the markets, with {markets['adoption']:.0%} following."
            )
    else:
        print_left_out(result)
    print(result["message"])
