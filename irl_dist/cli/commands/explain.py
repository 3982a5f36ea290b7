from typing import Annotated, Any

import typer

from irl_dist.cli.options import AsJson, Store, Version, with_settings
from irl_dist.cli.output import print_json, print_table
from irl_dist.errors import printable
from irl_dist.settings.explaining import ExplainSettings

_SUMMARY = """\
Needed: the share of held-out decisions that the mix loses without it. * marks more than noise.
{decisions[total]:,} decisions: {decisions[strict]:,} strict, {decisions[tied]:,} tied, \
{decisions[violated]:,} violated.
The mix explains {held_out[explained]:.1%} of the {held_out[total]:,} that were held out.
Chance is {held_out[chance]:.1%}, and always taking the straightest way gives {held_out[straightest]:.1%}.
The mix's gain on that is {gain[value]:+z.1%}, and up to {gain[noise]:.1%} could be noise.
The model's {model[places]:,} roads hold {sample[covered]:.0%} of the passes."""


@with_settings(ExplainSettings)
def command(
    store: Store,
    vehicle: Annotated[str | None, typer.Option(help="Explain this cab instead of the fleet.")] = None,
    rank: Annotated[int | None, typer.Option(help="Explain this rank; 1 is the best.")] = None,
    unexplained: Annotated[
        str | None, typer.Option(help="Write the unexplained decisions to this GeoJSON file.")
    ] = None,
    version: Version = None,
    as_json: AsJson = False,
    **settings: Any,
) -> None:
    """Find the mix of named rewards that explains where vacant cabs turn and stop."""
    from irl_dist.pipeline.explain import explain

    found = explain(store, vehicle, rank, unexplained=unexplained, version=version, **settings)
    if as_json:
        print_json(found)
        return
    print(printable(found["conclusion"]), end="\n\n")
    rows = [
        (
            name,
            direction,
            f"{found['weights'][name]:.2f}",
            "{:.2f} to {:.2f}".format(*found["intervals"][name]),
            f"{found['alone'][name]:.1%}",
            f"{found['needed'][name]['value']:+z.1%}" + " *" * found["needed"][name]["clear"],
        )
        for name, direction in found["rewards"].items()
    ]
    print_table(
        f"What explains {found['subject']}", ("reward", "prefers", "weight", "resampled", "alone", "needed"), rows
    )
    print(_SUMMARY.format(**found))
    for first, *others in found["indistinct"]:
        fault = f"cannot be told from {', '.join(others)}" if others else "affects no decision"
        print(printable(f"{first} {fault}."))
    if found["comparison"]:
        print()
        _print_comparison(found["comparison"])


def _print_comparison(comparison: dict[str, Any]) -> None:
    def marked(difference: dict[str, Any], style: str) -> str:
        return f"{difference['value']:+z{style}} ± {difference['noise']:{style}}" + " *" * difference["clear"]

    rows = [
        (
            name,
            *(f"{comparison[rank][name]:.2f}" for rank in ("best", "worst")),
            marked(difference, ".2f"),
            marked(comparison["leanings"][name], ".1%"),
        )
        for name, difference in comparison["differences"].items()
    ]
    print_table("Best rank against worst", ("reward", "best", "worst", "difference", "leaning"), rows)
    print("Leaning: how much more often the best follow this reward alone. * marks more than noise.")
    if "learned" in comparison["best"]:
        print("The learned reward was fitted to part these ranks, so a difference in it is no finding.")
