"""The streets to seek and to avoid in each slot.

A street may be good at one end and poor at the other, so it is judged in stretches, square by square.
"""

from typing import Any

import numpy as np
import pyarrow.compute as pc
from scipy.sparse import csr_array

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.columns import dense_numbers, to_numpy
from irl_dist.report.crowd import Crowd
from irl_dist.roads.network import Network
from irl_dist.store.edition import Edition

STRETCH_M = 600.0  # A few blocks.
LISTED = 8  # Four slots then fit on a sheet.
MIN_PASSES = 30  # Fewer say little about a stretch.
# Only the stretches that hold this share of a slot's searching are listed: a warning against a lane that
# nobody drives helps nobody.
BUSY_SHARE = 0.8


def street_lists(edition: Edition, crowd: Crowd) -> list[dict[str, Any]]:
    """For each slot its `name`, and the stretches to `seek` and to `avoid`, each street at most once."""
    network, findings = edition.network, edition.findings
    # Nobody hails a cab on a motorway, and a cab there is on its way back.
    motorway = to_numpy(pc.starts_with(network.attributes["highway"], "motorway").fill_null(False))
    (street,) = dense_numbers(network.attributes["name"])
    named = to_numpy(pc.greater(pc.utf8_length(network.attributes["name"]), 0).fill_null(False))
    # A driver can use a name. Only a map with few names has its unnamed roads listed, by their coordinates.
    findable = named | (findings.passes[named].sum() < findings.passes[~named].sum())
    roads = np.flatnonzero(edition.forecast.core & crowd.searched & findable & ~motorway)
    x, y = network.project(network.mid_lon, network.mid_lat)
    keys = np.column_stack([street, x // STRETCH_M, y // STRETCH_M])[roads]
    stretches, stretch = np.unique(keys, axis=0, return_inverse=True)
    members = csr_array((np.ones(len(roads)), (stretch.ravel(), roads)), shape=(len(stretches), len(network)))
    passes, pickups = members @ findings.passes, members @ findings.pickups
    minutes = members @ (findings.passes * edition.strategy().expected_min) / np.maximum(passes, 1)

    def rows(order: Ints, slot: int) -> list[dict[str, Any]]:
        taken = set()
        found: list[dict[str, Any]] = []
        for one in order:
            own = members.indices[members.indptr[one] : members.indptr[one + 1]]
            road = int(own[findings.passes[own, slot].argmax()])
            key = street[road] if named[road] else f"stretch {one}"
            if key not in taken:
                taken.add(key)
                figures = {"minutes": minutes[one, slot], "pickups": int(pickups[one, slot])}
                place = {"x": round(x[road]), "y": round(y[road])}
                found.append(_describe(network, road, named & (street != street[road])) | figures | place)
            if len(found) == LISTED:
                break
        return found

    lists = []
    for slot, name in enumerate(edition.calendar.names):
        busy = _busy(passes[:, slot])
        better, worse = np.array_split(busy[np.argsort(minutes[busy, slot], kind="stable")], 2)
        lists.append({"name": name, "seek": rows(better, slot), "avoid": rows(worse[::-1], slot)})
    return lists


def _busy(passes: Floats) -> Ints:
    order = np.argsort(-passes, kind="stable")
    before = np.cumsum(passes[order]) - passes[order]
    return order[(before < BUSY_SHARE * passes.sum()) & (passes[order] >= MIN_PASSES)]


def _describe(network: Network, road: int, other_street: Bools) -> dict[str, Any]:
    """A road's name, and a street that meets it or else its coordinates."""
    names, meets = network.attributes["name"], np.zeros(len(network), bool)
    for end in (network.head[road], network.tail[road]):
        meets |= (network.tail == end) | (network.head == end)
    meeting = np.flatnonzero(other_street & meets)
    near = names[meeting[0]].as_py() if len(meeting) else f"{network.mid_lat[road]:.4f}, {network.mid_lon[road]:.4f}"
    return {"street": names[road].as_py() or "Unnamed road", "near": near}
