"""Queues, as at an airport, and whether a cab that drops off there should stay or go back.

A queue is a place where most passengers board a cab that has long stood, or been silent, nearby. Its lot need not be
on the map. That tells it from a depot or a lunch stop, whose cabs go on to find fares all over town.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.fleet.activity import Activity
from irl_dist.fleet.depots import MIN_VEHICLES, gather
from irl_dist.fleet.fares import ride_worth
from irl_dist.fleet.waits import Waits
from irl_dist.roads.network import Network
from irl_dist.traces.runs import Flaw

KERB_RADIUS_M = 500.0  # An airport's terminals lie about this far from their middle,
REACH_M = 1500.0  # and its lot and its drop-offs within this.
MIN_QUEUED_MIN, MIN_STOOD_MIN = 10.0, 5.0  # Shorter waits are those of a stand, which advice treats road by road.
MIN_QUEUED = 20  # Fewer give no wait worth quoting.
MIN_QUEUED_SHARE = 0.5  # of a place's pickups
PRIOR_CABS = 10.0  # A slot's own figures weigh as much as the whole day's at this many.


class Queue(NamedTuple):
    """Places are x + iy in the network's metres. The masks are over the waits, for those that began in reach."""

    kerb: complex  # where passengers board
    lot: complex  # where cabs stand
    stayed: Bools
    gave_up: Bools
    left: Bools


def find_queues(activity: Activity, network: Network, waits: Waits) -> Iterator[Queue]:
    runs = activity.runs
    begins, ends = (places[waits.run] for places in activity.places(network))
    stop, stood_min = (runs.stop_x + 1j * runs.stop_y)[waits.run], runs.stop_s[waits.run] / 60
    idle = (stood_min >= MIN_STOOD_MIN) | (runs.flaw[waits.run] == Flaw.GAP)
    queued = np.flatnonzero(waits.found & idle & (waits.minutes >= MIN_QUEUED_MIN) & (np.abs(stop - ends) <= REACH_M))
    kerbs: list[complex] = []
    for kerb, members in gather(ends[queued], KERB_RADIUS_M, MIN_QUEUED):
        own = queued[members]
        if len(own) < MIN_QUEUED_SHARE * np.sum(waits.found & (np.abs(ends - kerb) <= KERB_RADIUS_M)):
            continue
        if len(np.unique(runs.vehicle[waits.run[own]])) < MIN_VEHICLES or any(
            abs(kerb - one) < REACH_M for one in kerbs
        ):
            continue
        arrived = np.abs(begins - kerb) <= REACH_M
        stayed = arrived & waits.found & (np.abs(ends - kerb) <= REACH_M)
        gave_up = arrived & ~stayed & (stood_min >= MIN_STOOD_MIN) & (np.abs(stop - kerb) <= REACH_M)
        if stayed.sum() >= MIN_QUEUED:
            kerbs.append(kerb)
            standing = own[stood_min[own] >= np.median(stood_min[own])]
            lot = complex(np.median(stop[standing].real), np.median(stop[standing].imag))
            yield Queue(kerb, lot, stayed, gave_up, arrived & ~stayed & ~gave_up)


def describe_queues(activity: Activity, network: Network, waits: Waits) -> list[dict[str, Any]]:
    """For a manifest. Each list has a figure for each plain slot.

    Staying and going back are compared over the same time: whichever ends sooner, with its ride, goes on at the
    fleet's usual takings until the other ends.
    """
    runs, slot, slots = activity.runs, activity.slot[waits.run], len(activity.calendar)
    following = np.zeros(len(runs.state), np.int64)
    following[activity.order[:-1]] = activity.order[1:]
    worth, ride = ride_worth(activity, network), following[waits.run]
    fare, ride_min = worth.by_run[ride] * waits.found, activity.minutes[ride] * waits.found

    def per(above: Floats, below: Any) -> Floats:
        sums = [np.bincount(slot, part, slots) for part in (above, below)]
        prior = PRIOR_CABS * sums[1].sum() / max(np.count_nonzero(below), 1)
        return (sums[0] + prior * sums[0].sum() / max(sums[1].sum(), 1e-9)) / np.maximum(sums[1] + prior, 1e-9)

    usual_per_min, described = per(fare, waits.minutes + ride_min), []
    for queue in find_queues(activity, network, waits):
        in_vain_min = queue.gave_up * runs.stop_s[waits.run] / 60
        wait_min = per(queue.stayed * waits.minutes + in_vain_min, queue.stayed)
        went_back = queue.left & waits.found
        options = {"stay": (wait_min, queue.stayed)}
        if went_back.sum() >= MIN_QUEUED:
            options["go_back"] = (per(queue.left * waits.minutes, went_back), went_back)
        busy_min = {name: minutes + per(own * ride_min, own) for name, (minutes, own) in options.items()}
        horizon_min = np.max(list(busy_min.values()), axis=0)
        one: dict[str, Any] = {
            "kerb": _degrees(network, queue.kerb),
            "lot": _degrees(network, queue.lot),
            "reach_m": REACH_M,
            "stayed": int(queue.stayed.sum()),
            "gave_up": int(queue.gave_up.sum()),
            "left": int(queue.left.sum()),
            "takings_unit": worth.unit,
            "go_back": None,
        }
        for name, (minutes, own) in options.items():
            takings = per(own * fare, own) + usual_per_min * (horizon_min - busy_min[name])
            one[name] = {
                "minutes": minutes.round(1).tolist(),
                "takings_per_hour": (60 * takings / horizon_min).round(2).tolist(),
            }
        if one["go_back"]:
            one["go_back"]["road"] = _busiest(runs.last_road[waits.run[went_back]])
        described.append(one)
    return described


def with_queue_waits(wait_min: Floats, network: Network, queues: list[dict[str, Any]]) -> Floats:
    """[roads, plain slots]: the waits at stands. A cab reaches the kerb of a queue only by way of its lot."""
    x, y = network.project(network.mid_lon, network.mid_lat)
    for queue in queues:
        kerb_x, kerb_y = network.project(*(np.array([queue["kerb"][axis]]) for axis in ("lon", "lat")))
        at_queue = (np.hypot(x - kerb_x, y - kerb_y) <= REACH_M) & ~np.isnan(wait_min).all(axis=1)
        wait_min[at_queue] = queue["stay"]["minutes"]
    return wait_min


def _degrees(network: Network, place: complex) -> dict[str, float]:
    lon, lat = network.projection.to_degrees(np.array([place.real]), np.array([place.imag]))
    return {"lat": round(float(lat[0]), 5), "lon": round(float(lon[0]), 5)}


def _busiest(roads: Ints) -> int:
    return int(np.bincount(roads[roads >= 0], minlength=1).argmax())
