"""The zone that a time column's name states, as in `Time (UTC+10)`, `ts_pst` or `time [Europe/Rome]`."""

import datetime as dt
import re
from typing import NamedTuple
from zoneinfo import ZoneInfo

from irl_dist.settings.logs import accepts

_HOURS: dict[str, float] = {"z": 0, "zulu": 0, "wet": 0, "west": 1, "cet": 1, "mez": 1, "wat": 1}
_HOURS |= {"cest": 2, "mesz": 2, "eet": 2, "wita": 8, "wit": 9, "nst": -3.5, "ndt": -2.5, "adt": -3}
_HOURS |= {"sast": 2, "eest": 3, "msk": 3, "eat": 3, "trt": 3, "pkt": 5, "npt": 5.75, "ict": 7, "wib": 7, "hkt": 8}
_HOURS |= {"sgt": 8, "myt": 8, "pht": 8, "bjt": 8, "awst": 8, "jst": 9, "kst": 9, "acst": 9.5, "aest": 10}
_HOURS |= {"acdt": 10.5, "aedt": 11, "nzst": 12, "nzdt": 13, "brt": -3, "edt": -4, "est": -5, "cdt": -5}
_HOURS |= {"mdt": -6, "mst": -7, "pdt": -7, "pst": -8, "akdt": -8, "akst": -9, "hst": -10}
_OF_SEVERAL_ZONES = ("cst", "ist", "bst", "ast", "gst")
_REGIONS = dict.fromkeys(("et", "eastern"), "America/New_York") | dict.fromkeys(("pt", "pacific"), "US/Pacific")
_REGIONS |= {"ct": "America/Chicago", "mt": "America/Denver", "beijing": "Asia/Shanghai", "北京": "Asia/Shanghai"}
_OFFSET = r"(?P<sign>[+−–-]|plus|minus)[ _]?(?P<hours>\d\d?)(?:[:_h]?(?P<minutes>[0-5]\d)|(?P<part>[.,]\d+))?h?"
_WORDS = "|".join([*_HOURS, *_OF_SEVERAL_ZONES, *_REGIONS])
# The more exact spellings come first, for a name that holds two.
_SPELLINGS = [
    re.compile(r"(?P<key>(?:Etc|US|[A-Z][a-z]+(?<!Date)(?<!Time))(?:/[A-Z][A-Za-z_-]+(?:[+-]?\d+)?)+)"),
    re.compile(rf"(?i)(?:(?:utc|gmt)[ _]?|(?<=[ (\[])|(?=\+)){_OFFSET}"),
    re.compile(r"(?i)(?:utc|gmt)_?(?P<unsigned>[1-9]\d?)"),
    re.compile(r"(?i)utc|gmt"),
    re.compile(rf"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?P<word>(?i:{_WORDS}))(?![a-z])"),
    re.compile(r"[(\[](?P<word>[A-Z]{2,3}T)[)\]]"),
]


class StatedZone(NamedTuple):
    zone: dt.tzinfo | None  # None if the name could mean several
    is_exact: bool = False  # Otherwise the flag --log-timezone overrules it.
    may_mean_local: bool = False  # People write PST for Pacific time all year.


def without_zone(name: str) -> str:
    for spelling in _SPELLINGS:
        name = spelling.sub("", name)
    return name


def stated_zone(name: str, city: str | None) -> StatedZone | None:
    """What a column's name says of its zone, if anything. The city's zone settles a name such as CST."""
    found = next((match for spelling in _SPELLINGS if (match := spelling.search(name))), None)
    if found is None:
        return None
    parts = found.groupdict()
    if key := parts.get("key"):
        return StatedZone(ZoneInfo(key), is_exact=True) if accepts(ZoneInfo, key) else StatedZone(None)
    if parts.get("sign"):
        hours = int(parts["hours"]) + int(parts["minutes"] or 0) / 60 + float((parts["part"] or "0").replace(",", "."))
        is_local = bool(re.search("(?i)local", name))
        return StatedZone(_fixed(hours if parts["sign"].lower() in ("+", "plus") else -hours), not is_local, is_local)
    seasons = [dt.datetime(dt.date.today().year, month, 1, tzinfo=ZoneInfo(city)) for month in (1, 7)] if city else []
    city_hours = {
        (one.tzname() or "").lower(): (one.utcoffset() or dt.timedelta()).total_seconds() / 3600 for one in seasons
    }
    if unsigned := parts.get("unsigned"):
        fitting = [hours for hours in city_hours.values() if abs(hours) == int(unsigned)]
        return StatedZone(_fixed(fitting[0]) if fitting else None)
    word = parts.get("word", "z").lower()
    if word in _REGIONS:
        return StatedZone(ZoneInfo(_REGIONS[word]))
    if word in city_hours:
        return StatedZone(_fixed(city_hours[word]), may_mean_local=True)
    return StatedZone(_fixed(_HOURS[word]), is_exact=not _HOURS[word]) if word in _HOURS else StatedZone(None)


def _fixed(hours: float) -> dt.tzinfo | None:
    return dt.timezone(dt.timedelta(hours=hours)) if abs(hours) < 24 else None
