from typing import Annotated

import typer

from irl_dist.cli.directions import print_steps
from irl_dist.cli.options import AsJson, Store, Time, Version
from irl_dist.cli.output import print_json


def command(
    store: Store,
    origin: Annotated[str, typer.Option("--from", metavar="LAT,LON", help="Where the passenger boards.")],
    destination: Annotated[str, typer.Option("--to", metavar="LAT,LON", help="Where they are going.")],
    time: Time = None,
    version: Version = None,
    as_json: AsJson = False,
) -> None:
    """Give the way to take with a passenger, learned from fast and slow trips."""
    from irl_dist.pipeline.route import route

    found = route(store, origin, destination, time, version=version)
    if as_json:
        print_json(found)
        return
    print_steps(found["steps"])
    slot = found["slot"] or "any time of day"
    print(f"{found['length_m'] / 1000:.1f} km, about {found['expected_minutes']:.1f} min, for {slot}.")
    costs = "Costs learned by Rank IRL" if found["costs"] == "rank-irl" else "Mean travel times only"
    print(f"{costs}, version {found['version']}, trained up to {found['last_day']}.")
