"""Ranks a version's drivers, and writes their cards."""

from typing import Any

import numpy as np

from irl_dist.coaching.cards import card_paths, write_cards
from irl_dist.coaching.table import kinds_of_choice, league_table
from irl_dist.coaching.work import Work
from irl_dist.errors import InputError
from irl_dist.files import Location
from irl_dist.fleet.activity import Activity
from irl_dist.settings.fields import require
from irl_dist.store.days import read_runs
from irl_dist.store.edition import Edition


def drivers(
    store: Location, out: Location | None = None, *, by: str = "driver", version: str | None = None
) -> dict[str, Any]:
    """Rank drivers against the fleet in the same hours and places, and find the habits that cost each most.

    Parameters
    ----------
    store : path
        The model store, whose stored days are read. It is not changed.
    out : path, optional
        A folder in which to write a printable card for each driver.
    by : {"driver", "vehicle"}
        Whom to rank. A cab stands for its drivers wherever the logs name none.
    version : str, optional
        By default the current one.

    Returns
    -------
    dict
        What `irl-dist drivers --json` prints: `drivers`, a list with the best first, and `checks`, which says how each
        kind of claim held on unseen days.
    """
    require(by in ("driver", "vehicle"), "by", by, "give driver or vehicle")
    edition = Edition.open(store, version)
    work = stored_work(edition, by)
    findings = edition.findings
    passes = findings.passes.sum(axis=1)
    reward = (findings.reward * findings.passes).sum(axis=1) / np.maximum(passes, 1)
    league = {
        "store": edition.store.location,
        "version": edition.version.id,
        "days": list(map(str, work.activity.days)),
        "takings_unit": work.worth.unit,
        **league_table(work, kinds_of_choice(work, edition.streets, edition.days.passes()), reward),
    }
    if out:
        rows = league["drivers"]
        for row, path in zip(rows, card_paths(out, [row["driver"] or row["vehicle"] for row in rows]), strict=True):
            row["card"] = str(path)
        write_cards(league, work.network, passes)
    return league


def stored_work(edition: Edition, by: str) -> Work:
    """The work of the days that a version learned from, by "driver" or by "vehicle"."""
    batches = [read_runs(edition.store, batch) for batch in edition.days.batches]
    names = sorted({name for batch in batches for name in batch.drivers}) if by == "driver" else []
    work = Work.of(Activity.of(batches, edition.calendar), edition.network, names)
    if not work.is_job.any():
        raise InputError(f"Version {edition.version.id} of {edition.store.location} holds no searches. Train it again.")
    return work
