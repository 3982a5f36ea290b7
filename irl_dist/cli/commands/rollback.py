from typing import Annotated

import typer

from irl_dist.cli.options import AsJson, Store
from irl_dist.cli.output import print_json

Target = Annotated[str | None, typer.Argument(help="Default: the version that was current before this one.")]


def command(store: Store, version: Target = None, as_json: AsJson = False) -> None:
    """Make an earlier version the current one."""
    from irl_dist.pipeline.versions import rollback

    current = rollback(store, version)
    last_day = current.details.get("last_day")
    if as_json:
        print_json({"current": current.id, "last_day": last_day})
    else:
        print(f"Version {current.id}, trained up to {last_day}, is now current.")
