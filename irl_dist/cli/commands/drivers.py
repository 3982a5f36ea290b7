from typing import Annotated, Any

import typer

from irl_dist.cli.options import AsJson, Store, Version
from irl_dist.cli.output import print_json, print_table

_CLAIMS = {
    "ranking": "The ranking",
    "takings": "Takings",
    "search": "Where not to search",
    "search_instead": "Where to search instead",
    "stand": "Where not to stand",
    "queue": "Whether to queue",
    "start": "Where not to start",
    "start_instead": "Where to start instead",
}


def command(
    store: Store,
    out: Annotated[str | None, typer.Option(help="Write a printable card for each into this folder.")] = None,
    by: Annotated[str, typer.Option(help="driver or vehicle. Cabs are ranked where logs name no driver.")] = "driver",
    version: Version = None,
    as_json: AsJson = False,
) -> None:
    """Rank drivers against the fleet in the same hours and places, and find the habits that cost each most."""
    from irl_dist.pipeline.drivers import drivers

    league = drivers(store, out, by=by, version=version)
    if as_json:
        print_json(league)
        return
    rows = [
        (
            row["rank"],
            row["driver"] or row["vehicle"],
            "{:+z.1f} ({:+z.1f} to {:+z.1f})".format(row["extra_search_min"], *row["extra_search_min_interval"]),
            f"{row['extra_min_per_shift']:+z.0f}",
            f"{row['extra_takings']:+z.0%}",
            len(row["habits"]),
        )
        for row in league["drivers"]
    ]
    who = "Driver" if any(row["driver"] for row in league["drivers"]) else "Cab"
    title = f"Extra minutes from drop-off to pickup, {league['days'][0]} to {league['days'][-1]}"
    print_table(title, ["Rank", who, "A search", "A shift", "Takings", "Habits"], rows)
    checks = [(_CLAIMS[name], _outcome(one), "yes" if one["holds"] else "no") for name, one in league["checks"].items()]
    print_table("Claims, tried on the last third of the days", ["Claim", "Outcome", "On cards"], checks)
    if not league["checks"]["ranking"]["holds"]:
        print("The ranking was not borne out on unseen days, so it may be luck. More days of logs would tell.")
    print(f"Wrote {len(rows):,} cards to {out}." if out else "Add --out FOLDER for a printable card for each.")


def _outcome(check: dict[str, Any]) -> str:
    if "claims" in check:
        return f"{check['held']} of {check['claims']} held" if check["claims"] else "none found"
    correlation = check["rank_correlation"]
    return "too little data" if correlation is None else f"rank correlation {correlation:.2f}"
