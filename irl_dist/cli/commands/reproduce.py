from pathlib import Path
from typing import Annotated

import typer

Name = Annotated[str, typer.Argument(help="proposition, gridworld or passenger.")]
Out = Annotated[Path, typer.Option(help="The folder for tables and figures.")]


def command(name: Name, out: Out) -> None:
    """Run one of the papers' experiments."""
    from irl_dist.experiments.reproduce import reproduce

    print(reproduce(name, out))
