"""Queues, as at an airport: whether a cab that drops off there should stay or go back."""

from typing import Any

import numpy as np

from irl_dist.advice.directions import Directions, compass, spoken_distance
from irl_dist.report.areas import to_map
from irl_dist.report.week import Week
from irl_dist.report.wording import higher
from irl_dist.store.edition import Edition

SAME_TAKINGS = 0.02  # A smaller lead in takings an hour is not worth a figure.


def queue_sheets(edition: Edition, week: Week, directions: Directions) -> list[dict[str, Any]]:
    """Each queue's `name`, its place, and for each slot of the week whether to stay."""
    network, sheets = edition.network, []
    x, y = network.project(network.mid_lon, network.mid_lat)
    places, pickups = x + 1j * y, edition.findings.pickups.sum(axis=1) + 1e-9
    centre = complex(*(np.quantile(axis, 0.5, weights=pickups, method="inverted_cdf") for axis in (x, y)))
    for queue in edition.details.get("queues", ()):
        kerb = to_map(network, queue["kerb"])
        near = np.abs(places - kerb) <= queue["reach_m"]
        street = directions.names[np.bincount(directions.signs.name[near], pickups[near], 1).argmax()]
        # An airport's roads often have no name.
        away = kerb - centre
        where = f"{spoken_distance(abs(away))} {compass(90 - np.angle(away, deg=True))} of the centre"
        name = f"on {street}, {where}" if street else where
        place = {"x": round(kerb.real), "y": round(kerb.imag), "reachM": queue["reach_m"]}
        sheets.append({"name": name, **place, "advice": [_advice(queue, slot) for slot in week.plain]})
    return sheets


def _advice(queue: dict[str, Any], slot: int) -> str:
    """By the higher takings an hour, as `advise` decides."""
    stay, go_back = queue["stay"], queue["go_back"]
    wait = f"The wait is about {stay['minutes'][slot]:.0f} minutes"
    if not go_back:
        return f"Stay. {wait}. Too few cabs went back to compare."
    staying, going = (option["takings_per_hour"][slot] for option in (stay, go_back))
    answer, doing = ("Stay", "staying") if staying >= going else ("Go back", "going back")
    lead = max(staying, going) / max(min(staying, going), 1e-9) - 1
    pays = (
        f"takings an hour are {higher(lead)} for {doing}"
        if lead > SAME_TAKINGS
        else "takings an hour are about the same"
    )
    return f"{answer}. {wait}, and a fare elsewhere {go_back['minutes'][slot]:.0f} minutes away. With the ride, {pays}."
