"""Where a taxi may drive, by OpenStreetMap's tags."""

from collections.abc import Mapping
from typing import NamedTuple

Tags = Mapping[str, str]

# The more important class comes first.
STREETS = (
    *("motorway", "trunk", "primary", "secondary", "tertiary"),
    *("motorway_link", "trunk_link", "primary_link", "secondary_link", "tertiary_link"),
    *("unclassified", "residential", "living_street", "road", "service"),
)
OPENED_BY_SIGN = ("pedestrian", "busway", "track")
_NEVER = {
    *("footway", "path", "steps", "cycleway", "bridleway", "corridor", "platform", "elevator", "escalator"),
    *("construction", "proposed", "planned", "abandoned", "disused", "razed", "raceway", "bus_guideway"),
    *("escape", "via_ferrata", "trail", "crossing", "sidewalk", "bus_stop", "rest_area", "services", "no"),
    *(f"track_grade{grade}" for grade in range(1, 6)),
}
_NO_THROUGH_SERVICE = {"parking_aisle", "parking", "driveway", "drive-through", "emergency_access", "private"}

# The more specific mode comes first, and overrules the rest.
TAXI_MODES = ("taxi", "psv", "motorcar", "motor_vehicle", "vehicle")
_ACCESS_KEYS = (*TAXI_MODES, "access")
_ONEWAY_KEYS = (*(key for mode in TAXI_MODES for key in (f"oneway:{mode}", f"{mode}:oneway")), "oneway")
_SIDED_KEYS = tuple(f"{key}:{side}" for key in _ACCESS_KEYS for side in ("forward", "backward"))
KEYS = frozenset({"highway", "service", "area", "junction", *_ACCESS_KEYS, *_ONEWAY_KEYS, *_SIDED_KEYS})

_WELCOME = {"yes", "designated", "permissive", "official", "taxi", "psv"}
_OPEN = _WELCOME | {"destination"}
_CLOSED = {
    *("no", "private", "permit", "customers", "delivery", "residents", "restricted"),
    *("agricultural", "forestry", "emergency", "military", "bus"),
}
_SOLID_BARRIERS = {
    *("bollard", "block", "jersey_barrier", "chain", "fence", "wall", "planter", "debris", "log"),
    *("bus_trap", "sump_buster", "cycle_barrier", "stile", "turnstile", "kissing_gate"),
}

# F, T and B are Geofabrik's spelling; FT and TF are Esri's.
ONEWAY = {
    **dict.fromkeys(("yes", "true", "1", "y", "f", "ft", "forward"), (True, False)),
    **dict.fromkeys(("-1", "reverse", "t", "tf", "backward"), (False, True)),
    **dict.fromkeys(("no", "false", "0", "n", "b", "both", "alternating"), (True, True)),
    # Its direction changes with the hour, so neither direction can be advised.
    "reversible": (False, False),
}


class Directions(NamedTuple):
    forward: bool = False
    backward: bool = False
    refusal: str = ""  # why neither is allowed


def legal_directions(tags: Tags, *, osm_classes: bool = True) -> Directions:
    """Without `osm_classes`, a missing or unknown class is a vendor's, and taken for a street."""
    if not _is_for_cars(tags, osm_classes):
        return Directions(refusal="not_for_cars")
    along, against = _flow(tags)
    # A contraflow lane is mapped as access in the direction that `oneway` forbids.
    against |= any(_words(tags, f"{mode}:backward") & _WELCOME for mode in ("taxi", "psv"))
    along |= any(_words(tags, f"{mode}:forward") & _WELCOME for mode in ("taxi", "psv"))
    if not (along or against):
        return Directions(refusal="no_fixed_direction")
    forward, backward = along and _may_enter(tags, "forward"), against and _may_enter(tags, "backward")
    return Directions(forward, backward, "" if forward or backward else "closed_to_taxis")


def blocks_taxis(tags: Tags) -> bool:
    """Whether a taxi cannot pass the barrier with these tags. A gate is open unless tagged otherwise."""
    passable = tags["barrier"] not in _SOLID_BARRIERS or tags.get("bollard") == "rising"
    return not _may_enter(tags, "", unsigned=passable)


def _words(tags: Tags, key: str) -> set[str]:
    return {word.strip() for word in tags.get(key, "").split(";")}


def _is_for_cars(tags: Tags, osm_classes: bool) -> bool:
    highway = tags.get("highway")
    if highway in _NEVER or tags.get("area") == "yes":
        return False
    if highway in OPENED_BY_SIGN:
        return any(_words(tags, mode) & _WELCOME for mode in TAXI_MODES)
    if tags.get("service") in _NO_THROUGH_SERVICE:
        return any(_words(tags, mode) & _WELCOME for mode in ("taxi", "psv"))
    return highway in STREETS or not osm_classes


def _flow(tags: Tags) -> tuple[bool, bool]:
    for key in _ONEWAY_KEYS:
        if key in tags:
            return ONEWAY.get(tags[key], (False, False))
    one_way = tags.get("junction") in ("roundabout", "circular") or tags.get("highway") in (
        "motorway",
        "motorway_link",
    )
    return True, not one_way


def _may_enter(tags: Tags, side: str, unsigned: bool = True) -> bool:
    for key in _ACCESS_KEYS:
        for words in (_words(tags, f"{key}:{side}"), _words(tags, key)):
            if words & (_OPEN | _CLOSED):
                return bool(words & _OPEN)
    return unsigned
