"""Refusing a log in which it is unclear whose fix a row is."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa

from irl_dist.columns import as_numpy
from irl_dist.errors import InputError
from irl_dist.settings.logs import LogSettings
from irl_dist.traces.clean import reach_m
from irl_dist.traces.fixes import offsets_m
from irl_dist.traces.reading.cells import Cells
from irl_dist.traces.reading.pieces import Block
from irl_dist.traces.reading.rows import convert
from irl_dist.traces.reading.settled import Reading
from irl_dist.traces.values import CodedText

TRIED_COLUMNS = 30  # Ids stand near the front of a wide table.
LEAST_CHANGES = 10  # from one value to another, in order of time. Fewer could be so by chance.
NEARER_M, NEARER_SHARE = 20, 0.6  # more than a receiver's noise, and in more changes than chance would give
_NAMES_OF_TRACKS = re.compile(r"(?i)track|traj|trace|user|object|asset|terminal|^[ost]?u?id$")


def check_no_column_names_vehicles(
    block: Block, reading: Reading, is_one_vehicle: bool, sample: Callable[[LogSettings], list[Cells]]
) -> None:
    """Before a file is taken for one cab, try each of its other columns as the vehicle.

    `sample` reads the file under given settings. `is_one_vehicle` says that paths name no second cab.
    """
    layout = block.layout
    roles = {at: "occupied" if role == "status" else role for role, at in layout.positions.items()}
    roles |= {layout.positions["lon"]: "position"} if layout.has_points else {}
    for at in [at for at in range(len(layout.names)) if roles.get(at, "driver") == "driver"][:TRIED_COLUMNS]:
        columns = tuple("vehicle" if one == at else roles.get(one, "_") for one in range(len(layout.names)))
        trial, tables = replace(reading, settings=replace(reading.settings, columns=columns)), []
        with suppress(InputError):  # The column holds no ids.
            tables = [convert(cells, trial)[0] for cells in sample(trial.settings)]
        if not tables:
            continue
        rows = pa.concat_tables(tables)
        ids = CodedText.of(rows["vehicle"]).select()
        is_named_so = is_one_vehicle and _NAMES_OF_TRACKS.search(layout.names[at])
        if 1 < len(ids.names) <= len(rows) / 3 and (is_named_so or _tracks_interleave(rows, ids)):
            raise InputError(
                f"{block.file.path} has no known vehicle column, but {layout.names[at]!r} seems to tell several apart. "
                f"If so, give --columns {','.join(columns)}. If the file is one cab, write _ for vehicle there."
            )


def _tracks_interleave(rows: pa.Table, ids: CodedText) -> bool:
    """Whether a fix tends to lie nearer to the last one of its id than to a later one of another id.

    In a convoy it does not, but is out of the other's reach in the time between them.
    """
    order = np.argsort(as_numpy(rows["time_ms"]), kind="stable")
    lon, lat, code = as_numpy(rows["lon"])[order], as_numpy(rows["lat"])[order], ids.codes[order]
    by_id = np.argsort(code, kind="stable")
    earlier, fix = by_id[:-1], by_id[1:]
    resumes = (code[earlier] == code[fix]) & (fix - earlier > 1)
    own_m, other_m = (np.hypot(*offsets_m(lon, lat, one[resumes], fix[resumes])) for one in (earlier, fix - 1))
    time_s = as_numpy(rows["time_ms"])[order] / 1000
    own_reach_m, other_reach_m = (reach_m(time_s[fix] - time_s[one])[resumes] for one in (earlier, fix - 1))
    is_apart = (own_m + NEARER_M < other_m) | ((own_m <= own_reach_m) & (other_m > other_reach_m))
    return len(own_m) >= LEAST_CHANGES and bool(is_apart.mean() > NEARER_SHARE)
