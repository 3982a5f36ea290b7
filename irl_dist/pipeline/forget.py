"""`forget`: erasing a vehicle or a driver from a store."""

from typing import Any

from irl_dist.columns import to_strings
from irl_dist.errors import InputError
from irl_dist.files import Location
from irl_dist.pipeline.refresh import refresh_reports
from irl_dist.store.draft import drafting
from irl_dist.store.erasing import erase, mentions
from irl_dist.store.forgotten import Forgotten
from irl_dist.store.store import Store
from irl_dist.traces.values import CodedText


def forget(
    store: Location, vehicle: str | None = None, driver: str | None = None, *, even_if_absent: bool = False
) -> dict[str, Any]:
    """Erase a vehicle or a driver from every version and record of a store, and keep them out of later runs.

    Versions keep their ids, and advise as before. If it is interrupted, call it again.

    Parameters
    ----------
    store : path or str
        A folder or an s3:// prefix.
    vehicle, driver : str
        Exactly one id, as the logs write it.
    even_if_absent : bool
        Accept an id that the store does not hold. Otherwise that is taken for a slip.

    Returns
    -------
    dict
        The `versions` and stored `days` that were written anew, the number of `records` changed, and the
        `damaged_versions_removed`.
    """
    kind, written = ("vehicle", vehicle) if driver is None else ("driver", driver)
    name = CodedText.of(to_strings([str(written)])).names[0]  # as the logs' reader would read it
    if (vehicle is None) == (driver is None) or not name:
        raise InputError("Name whom to forget: give either --vehicle ID or --driver ID.")
    opened = Store(store)
    opened.current_id()  # A missing store is refused before the lock would create it.
    with drafting(opened) as draft:
        before = opened.forgotten()
        if not (even_if_absent or before.has(kind, name) or mentions(opened, Forgotten().adding(kind, name))):
            raise InputError(
                f"The store {opened.location} holds no {kind} {name!r}, so nothing was changed. Write the id as the "
                "logs do, or give --even-if-absent to keep it out of later runs."
            )
        erased = erase(opened, draft, before.adding(kind, name))
    refresh_reports(opened)
    return {"store": opened.location, "kind": kind, **erased}
