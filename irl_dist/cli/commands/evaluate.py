from typing import Annotated, Any

import typer

from irl_dist.cli.evaluation import print_evaluation
from irl_dist.cli.options import AsJson, Store, Strategy, Traces, Version, given_flags, with_settings
from irl_dist.cli.output import print_json
from irl_dist.settings.logs import LogSettings
from irl_dist.settings.scoring import ScoreSettings
from irl_dist.settings.training import RunSettings


@with_settings(ScoreSettings, LogSettings, RunSettings)
def command(
    context: typer.Context,
    store: Store,
    traces: Traces,
    version: Version = None,
    strategy: Strategy = None,
    since: Annotated[str | None, typer.Option(help="Score only service days from this date on.")] = None,
    pilot: Annotated[str | None, typer.Option(help="A file of the vehicles that were advised from --since on.")] = None,
    by_slot: Annotated[bool, typer.Option("--by-slot", help="Also print the scores of each slot.")] = False,
    as_json: AsJson = False,
    **settings: Any,
) -> None:
    """Score a version on days that it has not seen. Log flags default to those of its training."""
    from irl_dist.pipeline.evaluate import evaluate

    given = given_flags(context, settings)
    result = evaluate(store, traces, version=version, strategy=strategy, since=since, pilot=pilot, **given)
    if as_json:
        print_json(result)
    else:
        print_evaluation(result, by_slot)
