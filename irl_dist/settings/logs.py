"""How to read a fleet's logs."""

import datetime
import re
import zoneinfo
from collections.abc import Callable
from dataclasses import dataclass

from irl_dist.settings.fields import Settings, list_setting, require, setting

ROLES = ("vehicle", "time", "date", "lon", "lat", "position", "occupied", "vacant", "passengers", "valid", "stale")
OPTIONAL_ROLES = ("driver", "booked", "fare", "speed", "heading")
DATE_FROM_NAME = "from-name"
COORDINATES = ("wgs84", "gcj02", "bd09")
_ZONE_REMEDY = "name a zone of the tz database, such as America/Los_Angeles"
_FORMAT_REMEDY = "use each field once: %m is the month, and %M the minute"


@dataclass(frozen=True)
class LogSettings(Settings):
    columns: tuple[str, ...] = list_setting(
        (),
        "The logs' columns in order, where the header is missing or unknown: lat,lon,occupied,time. "
        "Also vehicle, date, position, vacant, passengers, valid, stale, driver, booked, fare, speed, heading; "
        "_ skips one.",
        str.lower,
    )
    timezone: str | None = setting(None, "The city's zone, such as Europe/Helsinki.")
    log_timezone: str | None = setting(None, "The zone of the logs' times, such as UTC, if it is not the city's.")
    encoding: str = setting("utf-8", "The logs' encoding, such as gb18030, cp1252 or utf-16.")
    time_format: str | None = setting(None, "How times are written, such as '%d/%m/%Y %H:%M:%S'.")
    log_date: str | None = setting(
        None, "The date of logs that hold only the time of day: 2018-01-04, or from-name for each file's own."
    )
    occupied_values: tuple[str, ...] = list_setting(
        (), "The flag's values that mean occupied, such as 1,hired.", str.lower
    )
    vacant_values: tuple[str, ...] = list_setting((), "The flag's values that mean vacant, such as 0,free.", str.lower)
    trust_flag: bool = setting(False, "Accept the flag's sense even where occupied cabs stand for hours.")
    coordinates: str = setting("wgs84", "The logs' coordinates: wgs84, gcj02 or bd09.")

    def check(self) -> None:
        self._check_columns()
        date = self.log_date
        is_date = date is None or date == DATE_FROM_NAME or accepts(datetime.date.fromisoformat, date)
        for name, zone in (("timezone", self.timezone), ("log_timezone", self.log_timezone)):
            require(zone is None or accepts(zoneinfo.ZoneInfo, zone), name, zone, _ZONE_REMEDY)
        require(accepts("".encode, self.encoding), "encoding", self.encoding, "name one such as gb18030")
        require(is_date, "log_date", date, f"write YYYY-MM-DD or {DATE_FROM_NAME}")
        fields = re.findall("%[A-Za-z]", self.time_format or "")
        require(len(set(fields)) == len(fields), "time_format", self.time_format, _FORMAT_REMEDY)
        require(self.coordinates in COORDINATES, "coordinates", self.coordinates, "use wgs84, gcj02 or bd09")
        shared = set(self.occupied_values) & set(self.vacant_values)
        require(not shared, "vacant_values", self.vacant_values, "list no value of --occupied-values")

    def _check_columns(self) -> None:
        if not self.columns:
            return
        roles = [role for role in self.columns if role != "_"]
        places = {"lon", "lat", "position"} & set(roles)
        known = ROLES + OPTIONAL_ROLES
        for holds, remedy in [
            (set(roles) <= set(known), f"use only {', '.join(known)}, and _ for a column to skip"),
            (len(set(roles)) == len(roles), "name each column once"),
            (
                "time" in roles and places in ({"lon", "lat"}, {"position"}),
                "name at least time, lon and lat, or time and position",
            ),
            (
                len({"occupied", "vacant", "passengers"} & set(roles)) < 2,
                "name occupied or vacant, not both, or passengers alone",
            ),
            (not {"valid", "stale"} <= set(roles), "name valid or stale, not both"),
        ]:
            require(holds, "columns", self.columns, remedy)


def accepts(parse: Callable[[str], object], text: str) -> bool:
    try:
        parse(text)
    except (LookupError, ValueError, OSError):
        return False
    return True
