from typing import Annotated, Any

import typer

from irl_dist.cli.options import AsJson, Traces, with_settings
from irl_dist.cli.output import print_json, print_table
from irl_dist.settings.logs import LogSettings
from irl_dist.settings.roads import RoadSettings


@with_settings(LogSettings, RoadSettings)
def command(
    traces: Traces,
    roads: Annotated[str, typer.Option(help="The road file.")],
    out: Annotated[str, typer.Option(help="The Parquet file to write.")],
    as_json: AsJson = False,
    **settings: Any,
) -> None:
    """Match logs to roads, and write one row per road driven."""
    from irl_dist.pipeline.match import match

    found = match(traces, roads, out, **settings)
    if as_json:
        print_json(found)
        return
    rows = [
        ("vehicles", f"{found['vehicles']:,}"),
        ("rows", f"{found['logs']['rows']:,} read, {found['fixes']:,} kept"),
        ("matched", f"{found['matched_fixes']:,} fixes, {found['matched_fixes'] / found['fixes']:.1%}"),
        ("roads driven", f"{found['passes']:,}, in {found['pieces']:,} connected pieces"),
        ("written to", found["out"]),
    ]
    print_table("Match", ("item", "found"), rows)
