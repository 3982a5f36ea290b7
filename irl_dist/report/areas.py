"""The drivers' sheet: areas to seek and to avoid in each slot, and how to share the cabs among them.

An area is a square of the map. It is named, and timed, by one road in it, from which the page draws its route.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from irl_dist import ragged
from irl_dist.advice.directions import STREET, Directions
from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.report.atlas import PageRoads
from irl_dist.report.disclosure import Disclosable
from irl_dist.report.week import Week
from irl_dist.roads.geometry import Places
from irl_dist.roads.network import Network
from irl_dist.store.edition import Edition

AREA_M = 900.0  # A few minutes' cruising.
APART_M = 700.0  # Two rows that are closer would be one place to a driver.
LISTED = 6  # Four slots then fit on a sheet.
MIN_PASSES = 30  # Fewer say little about an area,
MIN_PICKUPS = 10  # and fewer of these are no reason to send a cab.
# Only the areas that hold this share of a slot's searching are listed: a warning against a lane that
# nobody drives helps nobody.
BUSY_SHARE = 0.9
NAMING_ROADS = 8  # An area is named by the most typical of its busiest few roads.
# A driver draws an area by the seconds on a watch. Unlike a cab's number, those are even in any fleet, and fair to all.
SECONDS = 60
MAX_SECONDS = 20  # No area gets more than a third of the cabs, however good it is.


class ListedArea(NamedTuple):
    street: str
    crossing: str  # or the coordinates, where no other street is near
    road: int  # among the page's
    minutes: float  # from that road
    pickup_share: float  # of the slot's pickups
    seconds: range = range(0)


def area_lists(
    edition: Edition, week: Week, page: PageRoads, directions: Directions, disclosable: Disclosable
) -> list[dict[str, list[ListedArea]]]:
    """For each slot of the week, the areas to "seek" and to "avoid"."""
    network, findings = edition.network, edition.findings
    x, y = network.project(network.mid_lon, network.mid_lat)
    place = x + 1j * y
    roads = np.flatnonzero(_listable(edition, page, directions, place) & disclosable.searched)
    squares, square = np.unique(x[roads] // AREA_M + 1j * (y[roads] // AREA_M), return_inverse=True)
    members = csr_array((np.ones(len(roads)), (square, roads)), shape=(len(squares), len(network)))

    def lists(slot: int) -> dict[str, list[ListedArea]]:
        road_min = edition.strategy().expected_min[:, week.fine[slot]]
        road_passes = findings.passes[:, week.plain[slot]]
        road_pickups = findings.pickups[:, week.plain[slot]]
        passes, pickups = members @ road_passes, members @ road_pickups
        minutes = members @ (road_passes * road_min) / np.maximum(passes, 1)
        all_pickups, taken = road_pickups.sum(), list[complex]()

        def choose(order: Ints, busyness: Floats) -> list[ListedArea]:
            found: list[ListedArea] = []
            streets: set[int] = set()
            for one in order:
                own = members.indices[members.indptr[one] : members.indptr[one + 1]]
                own = own[(busyness[own] > 0) & (np.abs(place[own, None] - taken) >= APART_M).all(axis=1)]
                own = own[~np.isin(directions.signs.name[own], list(streets - {0}))]
                if len(own) and len(found) < LISTED:
                    own = own[np.argsort(-busyness[own], kind="stable")[:NAMING_ROADS]]
                    road = int(own[np.abs(road_min[own] - minutes[one]).argmin()])
                    taken.append(place[road])
                    streets.add(directions.signs.name[road])
                    # Rounded as the map's layer is.
                    figures = float(np.round(road_min[road] * 10)) / 10, float(pickups[one] / max(all_pickups, 1))
                    found.append(ListedArea(*_name(network, directions, road), int(page.position[road]), *figures))
            return found

        busy = _busy(passes)
        better, worse = np.array_split(busy[np.argsort(minutes[busy], kind="stable")], 2)
        better = better[pickups[better] >= MIN_PICKUPS]
        better = better[np.argsort(-pickups[better], kind="stable")]
        seek = _deal_seconds(choose(better, road_pickups * disclosable.picked_up))
        longest_sought = max((area.minutes for area in seek), default=0)
        avoid = [area for area in choose(worse[::-1], road_passes) if area.minutes > longest_sought]
        return {"seek": seek, "avoid": sorted(avoid, key=lambda area: -area.minutes)}

    return list(map(lists, range(len(week.fine))))


def _listable(edition: Edition, page: PageRoads, directions: Directions, place: Places) -> Bools:
    """Nobody hails a cab on a motorway, and a queue has a table of its own."""
    passes, named = edition.findings.passes, directions.signs.name > 0
    listable = np.zeros(len(place), bool)
    listable[page.roads[page.has_turns]] = True
    for queue in edition.details.get("queues", ()):
        listable &= np.abs(place - to_map(edition.network, queue["kerb"])) > queue["reach_m"]
    # A driver can use a name. Only a map with few names has its unnamed roads listed.
    findable = named | (passes[named].sum() < passes[~named].sum())
    return listable & findable & edition.forecast.core & (directions.signs.kind == STREET)


def to_map(network: Network, place: dict[str, Any]) -> complex:
    """A "lat" and "lon" as x + iy in the map's metres."""
    x, y = network.project(np.array([place["lon"]]), np.array([place["lat"]]))
    return complex(x[0], y[0])


def _busy(passes: Floats) -> Ints:
    order = np.argsort(-passes, kind="stable")
    before = np.cumsum(passes[order]) - passes[order]
    return order[(before < BUSY_SHARE * passes.sum()) & (passes[order] >= MIN_PASSES)]


def _deal_seconds(areas: list[ListedArea]) -> list[ListedArea]:
    """Each gets the share of the cabs that it has of the pickups. The other cabs stay where they are."""
    counts = np.clip([int(SECONDS * area.pickup_share) for area in areas], 1, MAX_SECONDS).astype(int)
    return [
        area._replace(seconds=range(*ends)) for area, ends in zip(areas, pairwise(ragged.starts(counts)), strict=True)
    ]


def _name(network: Network, directions: Directions, road: int) -> tuple[str, str]:
    street, crossing = (directions.names[column[road]] for column in (directions.signs.name, directions.signs.leads_to))
    return street or "Unnamed road", crossing or f"{network.mid_lat[road]:.4f}, {network.mid_lon[road]:.4f}"
