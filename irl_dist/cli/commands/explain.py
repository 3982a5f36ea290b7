from typing import Annotated, Any

import typer

from irl_dist.cli.options import AsJson, Store, Version, with_settings
from irl_dist.cli.output import print_json, print_table
from irl_dist.settings.explaining import ExplainSettings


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
    rows = [
        (name, found["rewards"][name], f"{weight:.2f}", _span(found["intervals"][name]), f"{alone:.1%}")
        for (name, weight), alone in zip(found["weights"].items(), found["alone"].values(), strict=True)
    ]
    print_table(
        f"What explains {found['subject']}", ("reward", "prefers", "weight", "resampled", "alone"), rows
    )
    print(
        "{total:,} decisions: {strict:,} strict, {tied:,} tied, {violated:,} violated.".format(
            **found["decisions"]
        ),
        "Of {total:,} held out, the mix explains {explained:.1%}; chance is {chance:.1%}.".format(
            **found["held_out"]
        ),
        f"The model's {found['model']['places']:,} roads hold {found['sample']['covered']:.0%} of the passes.",
        *(_indistinct(names) for names in found["indistinct"]),
        sep="\n",
    )
    if found["comparison"]:
        print()
        _print_comparison(found["comparison"])


def _print_comparison(comparison: dict[str, Any]) -> None:
    rows = [
        (
            name,
            f"{comparison['best'][name]:.2f}",
            f"{comparison['worst'][name]:.2f}",
            _span(difference["interval"]),
            "yes" if name in comparison["clear"] else "no",
        )
        for name, difference in comparison["differences"].items()
    ]
    print_table("Best rank against worst", ("reward", "best", "worst", "difference", "more than noise"), rows)
    if "learned" in comparison["clear"]:
        print("The learned reward was fitted to part these ranks, so a difference in it is no finding.")


def _span(interval: list[float]) -> str:
    return "{:.2f} to {:.2f}".format(*interval)


def _indistinct(names: list[str]) -> str:
    if len(names) == 1:
        return f"{names[0]} affects no decision."
    return f"These decisions cannot tell apart: {', '.join(names)}."
