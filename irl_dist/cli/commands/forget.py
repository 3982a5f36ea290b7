from typing import Annotated

import typer

from irl_dist.cli.options import AsJson, Store
from irl_dist.cli.output import print_json


def command(
    store: Store,
    vehicle: Annotated[str | None, typer.Option(help="The vehicle's id, as the logs write it.")] = None,
    driver: Annotated[str | None, typer.Option(help="Or the driver's.")] = None,
    even_if_absent: Annotated[
        bool, typer.Option("--even-if-absent", help="Accept an id that the store does not hold.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Erase a vehicle or driver from every version, and keep them out."""
    from irl_dist.pipeline.forget import forget

    erased = forget(store, vehicle, driver, even_if_absent=even_if_absent)
    if as_json:
        print_json(erased)
        return
    print(f"The {erased['kind']} is erased from {erased['store']}, and later runs will leave them out.")
    print(
        f"Written anew: versions {len(erased['versions']):,}, stored days {len(erased['days']):,}, "
        f"records {erased['records']:,}."
    )
    if removed := erased["damaged_versions_removed"]:
        print(f"Removed, because they were damaged and could not be written anew: {', '.join(removed)}.")
    print("Your logs, exports and backups are outside the store, and were not touched.")
