from typing import Annotated

import typer

from irl_dist.cli.options import AsJson, Store, Version
from irl_dist.cli.output import print_json


def command(
    store: Store,
    out: Annotated[str, typer.Option(help="The page to write.")] = "report.html",
    version: Version = None,
    evaluation: Annotated[str | None, typer.Option(help="A file of what `evaluate --json` printed.")] = None,
    later_logs: Annotated[
        str | None, typer.Option(help="Logs with days after the version's last. It is evaluated on those first.")
    ] = None,
    explain: Annotated[bool, typer.Option(help="Also explain the fleet's turns, which takes longest.")] = True,
    png: Annotated[bool, typer.Option("--png", help="Also draw the paper's pair of maps, beside the page.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write one offline page of what to expect, maps, sheets for drivers and the logs' health."""
    from irl_dist.pipeline.report import write_report

    written = write_report(
        store, out, version=version, evaluation=evaluation, later_logs=later_logs, explain=explain, png=png
    )
    if as_json:
        print_json(written)
    else:
        print(f"Wrote {written['out']} ({written['bytes'] / 1e6:.1f} MB) for version {written['version']}")
        if png:
            print(f"Wrote {written['png']}")
