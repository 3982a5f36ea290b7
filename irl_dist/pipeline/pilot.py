"""Draws the cabs of a pilot, and says what it could detect."""

import csv
import re
from typing import Any

import numpy as np

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.errors import InputError
from irl_dist.files import Location, Output, head
from irl_dist.judging.pilot_design import MIN_GROUP, POWER, FleetNoise
from irl_dist.settings.fields import require
from irl_dist.settings.pilot import MAX_PILOT_DAYS, PILOT_DAYS
from irl_dist.store.edition import Edition

_HEADER = ("vehicle", "pilot_seed")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "\uff1d", "\uff0b", "\uff0d", "\uff20")
PILOT_LIST = Output(
    "a pilot's list",
    lambda path: head(path).decode("utf-8-sig", "replace").splitlines()[0] == ",".join(_HEADER),
    personal=True,
)


def pilot(
    store: Location,
    cabs: int,
    days: int = PILOT_DAYS,
    out: Location | None = None,
    *,
    seed: int = 0,
    version: str | None = None,
) -> dict[str, Any]:
    """Draw comparable cabs at random for a trial on the street, and say what gain it could detect.

    Parameters
    ----------
    store : path
        The model store, whose stored days give the fleet's noise. It is not changed.
    cabs : int
        How many cabs will be advised.
    days : int
        For how long.
    out : path, optional
        A CSV file for the cabs, which `evaluate` reads as its `pilot`.
    seed : int
        The same seed draws the same cabs from the same version.
    version : str, optional
        By default the current one.

    Returns
    -------
    dict
        What `irl-dist pilot --json` prints. Gains are shares of the mean search. `expected_gain` and `needed` are None
        for a version whose trial did not judge it in the markets.
    """
    require(cabs >= MIN_GROUP, "cabs", cabs, f"give at least {MIN_GROUP}, since one cab gives no interval")
    require(MIN_GROUP <= days <= MAX_PILOT_DAYS, "days", days, f"give {MIN_GROUP} to {MAX_PILOT_DAYS}")
    require(seed >= 0, "seed", seed, "give 0 or more")
    target = PILOT_LIST.check(out) if out else None
    edition = Edition.open(store, version)
    activity = edition.activity
    noise = FleetNoise.of(activity)
    fleet = len(noise.regulars)
    if fleet < 2 * MIN_GROUP:
        raise InputError(f"{store} has {fleet} cabs in regular work. A pilot needs logs of {2 * MIN_GROUP} or more.")
    remedy = f"give at most {fleet - MIN_GROUP:,}, so that some of the {fleet:,} regular cabs remain to compare with"
    require(cabs <= fleet - MIN_GROUP, "cabs", cabs, remedy)

    drawn = noise.draw(cabs, seed)
    vehicles = [activity.vehicles[cab] for cab in drawn]
    if target:
        write_pilot_list(target, vehicles, seed)
    gains = _expected_gains(edition, fleet)
    detectable = float(noise.detectable_gain(cabs, days))
    return {
        "store": edition.store.location,
        "version": edition.version.id,
        "cabs": cabs,
        "days": days,
        "seed": seed,
        "vehicles": vehicles,
        "regular_cabs": fleet,
        "days_before": len(activity.days),
        "balance": {
            "advised": _describe(noise, drawn),
            "others": _describe(noise, np.setdiff1d(noise.regulars, drawn)),
        },
        "power": POWER,
        "standard_error": float(noise.error(cabs, days)),
        "detectable_gain": detectable,
        "detectable_minutes": detectable * noise.mean_min,
        "expected_gain": None if gains is None else float(gains[cabs]),
        "needed": None
        if gains is None
        else {name: _needed(noise, share * gains, cabs, days) for name, share in (("expected", 1), ("half", 0.5))},
        "out": str(target) if target else None,
    }


def _expected_gains(edition: Edition, fleet: int) -> Floats | None:
    """By the number of cabs that follow the default strategy, from the version's trial."""
    markets = (edition.details.get("trial") or {}).get("markets") or {}
    rows = markets.get("strategies", {}).get(edition.strategies[0], ())
    known = sorted((row["share"], row["followers"]["gain"]) for row in rows if row["followers"]["gain"] is not None)
    return np.interp(np.arange(fleet) / fleet, *np.transpose(known)) if known else None


def _needed(noise: FleetNoise, gains: Floats, cabs: int, days: int) -> dict[str, int | None]:
    """The fewest cabs that would detect their gain in these days, and the fewest days for these cabs."""

    def least(tried: Ints, is_enough: Bools) -> int | None:
        return int(tried[is_enough][0]) if is_enough.any() else None

    sizes, lengths = np.arange(MIN_GROUP, len(gains) - MIN_GROUP + 1), np.arange(MIN_GROUP, MAX_PILOT_DAYS + 1)
    return {
        "cabs": least(sizes, noise.detectable_gain(sizes, days) <= gains[sizes]),
        "days": least(lengths, noise.detectable_gain(cabs, lengths) <= gains[cabs]),
    }


def _describe(noise: FleetNoise, cabs: Ints) -> dict[str, float]:
    searches = noise.searches[cabs]
    minutes = noise.mean_min + noise.excess_min[cabs].sum() / searches.sum()
    return {"minutes": float(minutes), "searches_per_day": float(searches.mean())}


def write_pilot_list(path: Location, vehicles: list[str], seed: int) -> None:
    """An apostrophe keeps a spreadsheet from running an id, and is no part of the id when the list is read."""
    with PILOT_LIST.replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        if not "".join(vehicles).isascii():
            file.write("\ufeff")  # Without it, Excel takes the file for a legacy encoding.
        csv.writer(file).writerow(_HEADER)
        rows = (("'" * name.startswith(_FORMULA_STARTS) + name, seed) for name in vehicles)
        # Some spreadsheets also split at semicolons and tabs, but not within quotes.
        is_plain = all(re.fullmatch(r"[\w.-]+", name) for name in vehicles)
        csv.writer(file, quoting=csv.QUOTE_MINIMAL if is_plain else csv.QUOTE_NONNUMERIC).writerows(rows)
