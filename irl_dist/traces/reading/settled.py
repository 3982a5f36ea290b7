"""How a whole log is read."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from irl_dist.settings.logs import LogSettings
from irl_dist.traces.reading.times import PLAIN_DATES

_TEXT = pa.dictionary(pa.int32(), pa.string())
_REQUIRED = {
    "vehicle": _TEXT,
    "time_ms": pa.int64(),
    "lon": pa.float64(),
    "lat": pa.float64(),
    "state": pa.int8(),
    "file": _TEXT,
}
_TYPES = _REQUIRED | {"driver": _TEXT, "booked": pa.bool_()} | dict.fromkeys(("fare", "speed", "heading"), pa.float32())


@dataclass(frozen=True)
class Reading:
    """What planning settled for the whole log, so that every chunk is read alike."""

    settings: LogSettings
    needs_flag: bool = True
    zoneless: bool = False  # Times are clock readings in an unknown zone, and are counted as if it were UTC.
    date_formats: tuple[str, ...] = PLAIN_DATES
    states: dict[str, dict[str, int]] = field(default_factory=dict)  # by the flag's role, then value; unless plain
    optional: tuple[str, ...] = ()  # the optional columns that every table of rows has
    heading_unit_degrees: int = 1
    drops_stale: bool = True  # False if the column that would mark stale fixes tells nothing
    common_names: tuple[str, ...] = ()  # parts of every file's path, which therefore name no vehicle
    centre: tuple[float, float] | None = None  # lon, lat
    middle_ms: float | None = None
    usual_ms: tuple[float, float] = (-np.inf, np.inf)  # No time within these is a stray.

    @property
    def schema(self) -> pa.Schema:
        return pa.schema([(name, _TYPES[name]) for name in (*_REQUIRED, *self.optional)])
