"""Where a taxi may drive, by OpenStreetMap's tags."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from irl_dist.roads.reading import conditions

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
    *("demolished", "destroyed", "dismantled", "removed"),
    *(f"track_grade{grade}" for grade in range(1, 6)),
}
_NO_THROUGH_SERVICE = {"parking_aisle", "parking", "driveway", "drive-through", "emergency_access", "private"}
# The words by which vendors and cities class their lines.
_STREET_WORDS = {
    *(highway for highway in STREETS if "_" not in highway),
    *("local", "collector", "arterial", "expressway", "freeway", "highway", "interstate", "ramp", "street"),
    *("alley", "laneway", "distributor"),
}
_NO_STREET_WORDS = {
    *("river", "stream", "creek", "canal", "ditch", "drain", "shoreline", "coastline", "waterway", "water", "ferry"),
    *("rail", "railway", "railroad", "tram", "tramway", "subway", "monorail", "funicular", "runway", "taxiway"),
    *("hydro", "powerline", "pipeline", "boundary", "geostatistical", "pedestrian", "busway", "private", "driveway"),
    *("walkway", "footpath", "boardwalk", "stairs", "stairway", "bikeway", "bike", "cycle", "paper", "unbuilt"),
    *(word for word in _NEVER if word not in ("no", "crossing", "services")),
}
# With one of these tags and no `highway`, a line is something else, or a street that is gone or yet to come.
_OTHER_FEATURES = (
    *("railway", "waterway", "aerialway", "aeroway", "power", "barrier", "boundary", "natural", "building"),
    *("landuse", "leisure", "man_made", "route"),
    *(f"{stage}:highway" for stage in ("disused", "abandoned", "razed", "demolished", "removed", "was", "proposed")),
)
_OUT_OF_USE = ("disused", "abandoned", "razed", "demolished", "removed", "impassable", "construction", "proposed")
LISTED = "__listed"  # The key that says whether a line's class is among those that the user lists as streets.

# The more specific mode comes first, and overrules the rest.
TAXI_MODES = ("taxi", "psv", "motorcar", "motor_vehicle", "vehicle")
_ACCESS_KEYS = (*TAXI_MODES, "access")
_ONEWAY_KEYS = (*(key for mode in TAXI_MODES for key in (f"oneway:{mode}", f"{mode}:oneway")), "oneway")
_SIDED_KEYS = tuple(f"{key}:{side}" for key in _ACCESS_KEYS for side in ("forward", "backward"))
_RULE_KEYS = (*_ACCESS_KEYS, *_ONEWAY_KEYS, *_SIDED_KEYS)
KEYS = frozenset(
    {"highway", "service", "area", "junction", "smoothness", LISTED, *_OTHER_FEATURES, *_OUT_OF_USE, *_RULE_KEYS}
    | {key + conditions.SUFFIX for key in _RULE_KEYS}
)

_WELCOME = {"yes", "designated", "permissive", "official", "taxi", "psv"}
_OPEN = _WELCOME | {"destination"}
_CLOSED = {
    *("no", "private", "permit", "customers", "delivery", "residents", "restricted"),
    *("agricultural", "forestry", "emergency", "military", "bus"),
}
_SOLID_BARRIERS = {
    *("bollard", "block", "jersey_barrier", "chain", "fence", "wall", "planter", "debris", "log"),
    *("bus_trap", "sump_buster", "cycle_barrier", "stile", "turnstile", "kissing_gate", "wicket_gate", "horse_stile"),
    *("full-height_turnstile", "motorcycle_barrier", "guard_rail", "retaining_wall", "hedge", "ditch", "rope"),
}

# F, T and B are Geofabrik's spelling; FT and TF are Esri's.
ONEWAY = {
    **dict.fromkeys(("yes", "true", "1", "y", "f", "ft", "forward"), (True, False)),
    **dict.fromkeys(("-1", "reverse", "t", "tf", "backward", "reversed"), (False, True)),
    **dict.fromkeys(("no", "false", "0", "n", "b", "both", "alternating"), (True, True)),
    # Its direction changes with the hour, so neither direction can be advised.
    "reversible": (False, False),
}


class OpenDirections(NamedTuple):
    forward: bool = False
    backward: bool = False
    refusal: str = ""  # why neither is allowed


def legal_directions(tags: Tags, *, osm_classes: bool = True) -> OpenDirections:
    """The directions that are open at all hours.

    Without `osm_classes`, a missing or unknown class is a vendor's, and taken for a street.
    """
    if not _is_for_cars(tags, osm_classes):
        return OpenDirections(refusal="not_for_cars")
    if tags.get("smoothness") == "impassable" or any(tags.get(key) == "yes" for key in _OUT_OF_USE):
        return OpenDirections(refusal="out_of_use")
    usual, *at_times = map(_open_directions, conditions.at_all_times(dict(tags)))
    forward = usual.forward and all(one.forward for one in at_times)
    backward = usual.backward and all(one.backward for one in at_times)
    return OpenDirections(forward, backward, "" if forward or backward else usual.refusal or "closed_at_times")


def names_a_street(highway: str) -> bool:
    return not _STREET_WORDS.isdisjoint(re.findall("[a-z]+", highway))


def names_no_street(highway: str) -> bool:
    words = set(re.findall("[a-z]+", highway))
    return highway in _NEVER or not words.isdisjoint(_NO_STREET_WORDS)


def is_known_street(tags: Tags) -> bool:
    """Whether a line that nothing closes is also said to be a street."""
    highway = tags.get("highway", "")
    return LISTED in tags or highway in OPENED_BY_SIGN or names_a_street(highway)


def _open_directions(tags: Tags) -> OpenDirections:
    along, against = _flow(tags)
    # A contraflow lane is mapped as access in the direction that `oneway` forbids.
    against |= any(_words(tags, f"{mode}:backward") & _WELCOME for mode in ("taxi", "psv"))
    along |= any(_words(tags, f"{mode}:forward") & _WELCOME for mode in ("taxi", "psv"))
    if not (along or against):
        return OpenDirections(refusal="no_fixed_direction")
    forward, backward = along and _may_enter(tags, "forward"), against and _may_enter(tags, "backward")
    return OpenDirections(forward, backward, "" if forward or backward else "closed_to_taxis")


def blocks_taxis(tags: Tags) -> bool:
    """Whether a taxi cannot pass the barrier with these tags, at some hour. A gate is open unless tagged otherwise."""
    if "gate" in tags["barrier"] and tags.get("opening_hours", "24/7") != "24/7":
        return True
    passable = tags["barrier"] not in _SOLID_BARRIERS or tags.get("bollard") == "rising"
    return any(
        then.get("locked") == "yes" or not _may_enter(then, "", unsigned=passable)
        for then in conditions.at_all_times(dict(tags))
    )


def _words(tags: Tags, key: str) -> set[str]:
    return {word.strip() for word in tags.get(key, "").split(";")}


def _is_for_cars(tags: Tags, osm_classes: bool) -> bool:
    highway = tags.get("highway")
    if LISTED in tags:
        return tags[LISTED] == "yes"
    if highway in _NEVER or tags.get("area") == "yes":
        return False
    if highway in OPENED_BY_SIGN:
        return any(_words(tags, mode) & _WELCOME for mode in TAXI_MODES)
    if tags.get("service") in _NO_THROUGH_SERVICE:
        return any(_words(tags, mode) & _WELCOME for mode in ("taxi", "psv"))
    if highway is None:
        return not osm_classes and all(tags.get(key, "no") == "no" for key in _OTHER_FEATURES)
    return highway in STREETS or not (osm_classes or names_no_street(highway))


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
