from typing import Annotated

import typer

from irl_dist.cli.options import AsJson, Store, Strategy, Time, Version
from irl_dist.cli.output import print_json


def command(
    store: Store,
    turns: Annotated[str | None, typer.Option(help="Write one slot's turn probabilities to this Parquet file.")] = None,
    # In a config file `roads` is the road file that other commands read, so this flag's first name is another.
    roads: Annotated[
        str | None,
        typer.Option("--roads-out", "--roads", help="Write one slot's roads to this .parquet, .gpkg or .geojson file."),
    ] = None,
    all_slots: Annotated[str | None, typer.Option(help="Write all turns and the calendar into this folder.")] = None,
    features: Annotated[str | None, typer.Option(help="Write the Rank IRL problem into this folder.")] = None,
    time: Time = None,
    strategy: Strategy = None,
    version: Version = None,
    as_json: AsJson = False,
) -> None:
    """Write a version's turns, roads or features as files."""
    from irl_dist.pipeline.export import export

    outputs = {"turns": turns, "roads": roads, "all_slots": all_slots, "features": features}
    result = export(store, **outputs, time=time, strategy=strategy, version=version)
    if as_json:
        print_json(result)
    else:
        print(f"Wrote {', '.join(result['files'])} from version {result['version']}")
