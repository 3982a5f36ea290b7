"""What a header's names mean."""

import functools
import re

from irl_dist.settings.logs import OPTIONAL_ROLES
from irl_dist.traces.reading.zones import without_zone

# `status` is a flag whose name does not say which value means occupied.
FLAG_ROLES = ("occupied", "vacant", "status", "passengers")
_DISPENSABLE = (*OPTIONAL_ROLES, "valid", "stale", "passengers")  # ignored if two columns could be meant
_LEAST_CERTAIN = 10  # the rank of a time that is known only once its zone is taken off its name

MAX_NAME = 200  # characters that are looked at: a line of data is tried as a header too
_CABS = "vehicle veh taxi cab car device unit"
_TIMES = "time timestamp datetime ts"
# By role, names in falling order of certainty: a `taxi_id` outranks an `id`, which may number the rows.
_NAMES = {
    "vehicle": (
        "vehicle",
        " ".join(f"{cab}{end}" for cab in _CABS.split() for end in ("id", "no", "num", "number", "name"))
        + " taxi cab car 车辆id 车辆编号 车号",
        "plate plateno plateid platenumber licenseplate licenceplate numberplate medallion 车牌 车牌号",
        "device imei vin vid unit",
        "id",
    ),
    "time": (
        "time",
        " ".join(f"{start}{time}" for start in ("gps", "fix", "position", "loc") for time in _TIMES.split()),
        "timestamp datetime unixtime unixtimestamp epoch epochtime localtime 时间 定位时间 gps时间",
        "t ts stime unix utc times timems timestampms epochms epochs eventtime recordtime recordedat logtime",
        "timelocal timestamplocal datetimelocal localtimestamp localdatetime",
    ),
    "date": ("date", "gpsdate day 日期"),
    "lon": ("lon", "longitude lng long gpslon gpslng gpslongitude londeg 经度", "x"),
    "lat": ("lat", "latitude gpslat gpslatitude latdeg 纬度", "y"),
    "position": ("position", "geometry geom thegeom wkt wkb wkbgeometry geometrywkt point", "location geog shape"),
    "valid": (
        "valid",
        "gpsvalid isvalid validfix fixvalid validity gpsvalidity positionvalid locationvalid validgps gpsok hasfix",
        "gpsfix fixquality gpsquality gpsstatus fixstatus gpsstate located 定位状态 是否定位 gps状态",
    ),
    "stale": ("stale", "isstale invalid isinvalid gpsinvalid gpsstale stalefix outdated"),
    "occupied": (
        "occupied",
        "isoccupied occupancy occupancystatus hired ishired busy loaded haspassenger 载客 是否载客",
        "occ passenger withpassenger meteron engaged",
    ),
    "vacant": ("vacant", "isvacant empty isempty free isfree available forhire forhirelight 空车"),
    "status": (
        "status",
        "state taxistatus taxistate openstatus passengerstatus flag meter 状态 载客状态 空重车",
    ),
    "passengers": ("passengers", "passengercount numpassengers npassengers pax paxcount 载客人数"),
    "driver": ("driver", "driverid driverno drivernumber drivername 司机"),
    "booked": ("booked", "isbooked prebooked dispatched isdispatched"),
    "fare": ("fare", "fareamount"),
    "speed": ("speed", "gpsspeed speedkmh speedkph speedmph speedms velocity 速度"),
    "heading": ("heading", "headingdeg bearing course azimuth direction angle 方向"),
}
_MEANINGS = {
    name: (role, doubt) for role, tiers in _NAMES.items() for doubt, tier in enumerate(tiers) for name in tier.split()
}


def _plain(name: str) -> str:
    """A name without its case, punctuation and unit."""
    plain = re.sub(r"[(\[（].*|[\W_]", "", name.lower())  # noqa: RUF001
    return re.sub("^utc(?=.)|(?<=.)utc$", "", plain)


@functools.lru_cache(256)
def candidates(names: tuple[str, ...]) -> dict[str, list[int]]:
    """By role, the positions of the names that suit it best. More than one is an ambiguity."""
    found: dict[str, list[tuple[int, int]]] = {}
    for position, name in enumerate(name[:MAX_NAME] for name in names):
        if meaning := _MEANINGS.get(_plain(name)):
            found.setdefault(meaning[0], []).append((meaning[1], position))
        elif (meaning := _MEANINGS.get(_plain(without_zone(name)))) and meaning[0] in ("time", "date"):
            found.setdefault(meaning[0], []).append((_LEAST_CERTAIN + meaning[1], position))
    best = {role: [at for doubt, at in named if doubt == min(named)[0]] for role, named in found.items()}
    if "time" not in best and "date" in best:
        best["time"] = best.pop("date")
    if {"lon", "lat"} & best.keys():
        best.pop("position", None)
    for flag in [role for role in FLAG_ROLES if role in best][1:]:
        del best[flag]
    return {role: at for role, at in best.items() if len(at) == 1 or role not in _DISPENSABLE}


def is_header(names: tuple[str, ...]) -> bool:
    roles = candidates(names).keys()
    return {"time", "lon", "lat"} <= roles or {"time", "position"} <= roles
