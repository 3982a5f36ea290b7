from typing import Annotated, Any

import typer

from irl_dist.cli.options import AsJson, with_settings
from irl_dist.cli.output import print_json, print_table
from irl_dist.settings.roads import RoadSettings


@with_settings(RoadSettings)
def command(
    roads: Annotated[str, typer.Option(help="The road file: OpenStreetMap, Overture, GraphML or any map of lines.")],
    out: Annotated[str, typer.Option(help="The GeoParquet file to write.")],
    area: Annotated[str | None, typer.Option(help="Keep the roads that touch west,south,east,north.")] = None,
    as_json: AsJson = False,
    **settings: Any,
) -> None:
    """Write the network that a taxi may drive, and say what was done to the file."""
    from irl_dist.pipeline.roads import prepare_roads

    summary = prepare_roads(roads, out, area, **settings)
    if as_json:
        print_json(summary)
        return
    done = summary.pop("done")
    for title, facts in (("Done", done), ("Written", summary)):
        rows = [(name.replace("_", " "), value) for name, value in facts.items() if value != ""]
        print_table(title, ("What", "Amount"), rows)
