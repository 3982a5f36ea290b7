"""A batch of positions as a dispatcher is given it: checked row by row, so that one bad row costs no other."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from irl_dist.advice.clock import SILENT_S
from irl_dist.advice.moments import MAX_UNIX_S, MIN_UNIX_S
from irl_dist.advice.tracking import FIX, Verdict
from irl_dist.arrays import Floats, Ints
from irl_dist.errors import InputError
from irl_dist.roads.roadmap import MAX_OFF_MAP_M, RoadMap

MAX_ID_CHARACTERS = 128  # A plate takes ten, and a UUID 36.

REASONS = {
    Verdict.TAKEN: "The position was taken.",
    Verdict.REPEATED: "The cab already has a position at this time.",
    Verdict.LATE: f"The position is older than the cab's last, or over {SILENT_S:.0f} s behind the fleet's clock.",
    Verdict.AHEAD: f"The time is over {SILENT_S:.0f} s ahead of the fleet's clock. Check the cab's own.",
    Verdict.BAD_VEHICLE: f"Give vehicle as a whole number, or as 1 to {MAX_ID_CHARACTERS} printable characters.",
    Verdict.BAD_TIME: "Give time in Unix seconds, such as 1212638400.",
    Verdict.BAD_POSITION: f"Give lat and lon in degrees, within {MAX_OFF_MAP_M / 1000:.0f} km of the model's roads.",
    Verdict.BAD_OCCUPIED: "Give occupied as true or false, or as the number of passengers.",
    Verdict.TOO_MANY_CABS: "The dispatcher already follows as many cabs as its limit allows.",
}


def as_ids(vehicles: Any) -> list[str]:
    """Ids as text, so that 17 and "17" are one cab. What is no id becomes ""."""
    if hasattr(vehicles, "to_pylist"):
        vehicles = vehicles.to_pylist()
    elif hasattr(vehicles, "tolist"):
        vehicles = vehicles.tolist()
    if isinstance(vehicles, str) or not np.iterable(vehicles):
        vehicles = [vehicles]
    texts = [one if type(one) is str else _as_text(one) for one in vehicles]
    if max(map(len, texts), default=0) <= MAX_ID_CHARACTERS and "".join(texts).isprintable():
        return texts
    return [text if len(text) <= MAX_ID_CHARACTERS and text.isprintable() else "" for text in texts]


def check_positions(road_map: RoadMap, ids: list[str], **columns: ArrayLike | None) -> tuple[NDArray[np.void], Ints]:
    """The rows as records of `FIX` that have no cab or road yet, and a first verdict on each.

    The columns are time, lat, lon, occupied and heading. A single value stands for every row.
    """
    time_s, lat, lon, passengers, heading = (_as_numbers(name, one, len(ids)) for name, one in columns.items())
    fixes = np.zeros(len(ids), FIX)
    fixes["time_s"], fixes["lat"], fixes["lon"], fixes["occupied"] = time_s, lat, lon, passengers > 0
    # Phones report -1 for no heading.
    fixes["heading"] = np.where(np.isfinite(heading) & (heading != -1), heading, np.nan)
    fixes["x"], fixes["y"] = road_map.project(lat, lon)
    verdicts = np.zeros(len(ids), np.uint8)
    verdicts[~(passengers >= 0)] = Verdict.BAD_OCCUPIED.value
    verdicts[np.isnan(fixes["x"])] = Verdict.BAD_POSITION.value
    verdicts[~((time_s >= MIN_UNIX_S) & (time_s < MAX_UNIX_S))] = Verdict.BAD_TIME.value
    if "" in ids:
        verdicts[[not one for one in ids]] = Verdict.BAD_VEHICLE
    return fixes, verdicts


def _as_text(vehicle: object) -> str:
    is_whole = isinstance(vehicle, int | Integral) and not isinstance(vehicle, bool) and abs(int(vehicle)) < 10**100
    return str(vehicle) if is_whole or isinstance(vehicle, str) else ""


def _as_numbers(name: str, column: Any, rows: int) -> Floats:
    """NaN for what is no number."""
    try:
        values = np.asarray(column, np.float64)
    except (TypeError, ValueError, OverflowError):
        values = None
    if values is None or values.ndim > 1:
        is_column = np.iterable(column) and not isinstance(column, str)
        values = np.array([_as_number(cell) for cell in column] if is_column else np.nan)
    if values.ndim and len(values) != rows:
        raise InputError(f"There are {rows} vehicles, but {name} has {len(values)} values. Give as many, or one.")
    return values if values.ndim else np.full(rows, values)


def _as_number(cell: Any) -> float:
    try:
        return float(cell)
    except (TypeError, ValueError, OverflowError):
        return np.nan
