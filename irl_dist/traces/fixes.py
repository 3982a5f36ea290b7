"""Clean fixes, as columns."""

import hashlib
import json
from dataclasses import dataclass, fields

import numpy as np

from irl_dist.arrays import Bools, Floats, Ints

# OTHER is any value of the flag that means neither, such as "off duty". It ends a search.
VACANT, OCCUPIED, OTHER = 0, 1, 2
METRES_PER_DEGREE = 111_195
MAX_GAP_S = 300.0  # In a longer silence a cab may have gone anywhere, or had a fare that the log does not show.


def offsets_m(lon: Floats, lat: Floats, start: Ints | slice, end: Ints | slice) -> tuple[Floats, Floats]:
    """Metres east and north from some fixes to others nearby, in single precision for speed."""
    east, north = ((degrees[end] - degrees[start]).astype(np.float32) for degrees in (lon, lat))
    east *= np.cos(lat[start].astype(np.float32) * np.float32(np.pi / 180))
    return east * METRES_PER_DEGREE, north * METRES_PER_DEGREE


@dataclass(frozen=True, eq=False)
class Fixes:
    """Fixes sorted by vehicle, then by strictly rising time. Optional columns are None if not logged."""

    vehicles: list[str]  # sorted; each has at least one fix
    vehicle_start: Ints  # int64[vehicles + 1]: where each vehicle's fixes begin
    time_s: Floats  # float64, Unix time
    lon: Floats  # float64, WGS-84
    lat: Floats
    state: Ints  # int8: VACANT, OCCUPIED or OTHER
    drivers: list[str] | None = None  # sorted
    driver: Ints | None = None  # int32: a position in `drivers`, -1 where blank
    booked: Bools | None = None
    fare: Floats | None = None  # float32, NaN where blank, as are the next two
    speed: Floats | None = None  # as logged: the unit is unknown
    heading: Floats | None = None  # degrees clockwise from north

    def __len__(self) -> int:
        return len(self.time_s)

    def fingerprint(self) -> str:
        """Equal for any spelling, order or split into files of the same log."""
        digest = hashlib.sha256()
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, np.ndarray):
                digest.update(f"{field.name} {len(value)}".encode())
                digest.update(np.ascontiguousarray(value).data)
            elif value is not None:
                digest.update(json.dumps({field.name: value}).encode())
        return digest.hexdigest()[:32]
