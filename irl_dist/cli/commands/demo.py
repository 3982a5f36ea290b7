import os
import shlex
from typing import Annotated

import typer

from irl_dist.cli.commands.advise import print_advice
from irl_dist.cli.options import AsJson
from irl_dist.cli.output import print_json
from irl_dist.cli.scores import print_markets
from irl_dist.cli.summary import print_summary


def command(
    out: Annotated[str, typer.Option(help="The folder for the city, its store and its report.")] = "irl-dist-demo",
    seed: Annotated[int, typer.Option(min=0, help="Which city to simulate.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Simulate a small city, then train, advise, evaluate and report."""
    from irl_dist.experiments.demo import demo

    result = demo(out, seed)
    if as_json:
        print_json(result)
        return
    print_summary(result["train"] | {"trial": None})
    print(f"The learned reward's correlation with the hidden demand is {result['reward_follows_demand']:.2f}.\n")
    print("On three later days\n")
    print_markets(result["evaluation"]["markets"])
    flags = " ".join(f"--{name} {value}" for name, value in result["position"].items())
    store = shlex.quote(result["train"]["store"])
    print(f"irl-dist advise {store} {flags}\n")
    print_advice(result["advice"])
    print(f"\nOpen {result['report']}")
    later = shlex.quote(os.path.realpath(f"{result['folder']}/later"))
    print(f"To watch the fleet live on the later days, run:\nirl-dist serve {store} --replay {later}")
