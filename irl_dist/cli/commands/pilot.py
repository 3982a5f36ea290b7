from typing import Annotated, Any

import typer

from irl_dist.cli.options import AsJson, Store, Version
from irl_dist.cli.output import print_json, print_table
from irl_dist.settings.pilot import PILOT_DAYS


def command(
    store: Store,
    cabs: Annotated[int, typer.Option(help="How many cabs will be advised.")],
    days: Annotated[int, typer.Option(help="For how many days.")] = PILOT_DAYS,
    out: Annotated[str | None, typer.Option(help="Write the cabs to this CSV file, for evaluate --pilot.")] = None,
    seed: Annotated[int, typer.Option(help="Another seed draws other cabs.")] = 0,
    version: Version = None,
    as_json: AsJson = False,
) -> None:
    """Draw a pilot's cabs at random, and say what gain it could detect."""
    from irl_dist.pipeline.pilot import pilot

    plan = pilot(store, cabs, days, out, seed=seed, version=version)
    if as_json:
        print_json(plan)
        return
    print(f"Drawn from {plan['regular_cabs']:,} cabs in regular work: {', '.join(plan['vehicles'])}\n")
    rows = [(name, f"{one['minutes']:.1f}", f"{one['searches_per_day']:.0f}") for name, one in plan["balance"].items()]
    print_table(f"In the {plan['days_before']} stored days", ["Group", "Minutes a search", "Searches a day"], rows)
    if plan["detectable_gain"] >= 1:
        print(f"{cabs:,} cabs for {days} days could detect no gain. Give more cabs, or train on more days.")
    else:
        print(
            f"{cabs:,} cabs for {days} days would detect searches {plan['detectable_gain']:.1%} shorter "
            f"({plan['detectable_minutes']:.1f} minutes), in {plan['power']:.0%} of such pilots."
        )
    _print_needs(plan)
    if out:
        print(f"Wrote {plan['out']}. Advise these cabs and no others, then give it to `evaluate --pilot`.")
    else:
        print("Add --out FILE.csv to keep the list for `evaluate --pilot`.")


def _print_needs(plan: dict[str, Any]) -> None:
    gain = plan["expected_gain"]
    if gain is None:
        print("This version states no gain to expect among competing cabs. Training again on a week or more gives one.")
        return
    if gain <= 0:
        print(f"The trial expects no gain for so many cabs ({gain:.1%}).")
        return
    verdict = "enough" if gain >= plan["detectable_gain"] else "too small"
    print(f"The trial expects {gain:.1%} if they follow every route, so this pilot is {verdict}.")
    for name, lead in (("expected", "To detect that"), ("half", "To detect half of it, as when drivers often stray")):
        cabs, days = plan["needed"][name]["cabs"], plan["needed"][name]["days"]
        ways = [
            f"{one:,} cabs for {other} days"
            for one, other in ((cabs, plan["days"]), (plan["cabs"], days))
            if one and other
        ]
        print(f"{lead}: {', or '.join(dict.fromkeys(ways)) or 'neither more cabs nor more days alone would do'}.")
