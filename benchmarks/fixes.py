"""A whole log's clean fixes in memory, and parts of them."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from irl_dist import ragged
from irl_dist.arrays import Bools
from irl_dist.settings.logs import LogSettings
from irl_dist.traces.clean import clean
from irl_dist.traces.fixes import Fixes
from irl_dist.traces.logs import plan_logs, read_chunk


def clean_fixes(traces: Path, settings: LogSettings) -> Fixes:
    chunks = plan_logs(traces, settings).chunks
    return clean(pa.concat_tables(rows for chunk in chunks for rows, _ in read_chunk(chunk)))[0]


def select(fixes: Fixes, is_kept: Bools) -> Fixes:
    vehicles, counts = np.unique(ragged.owners(fixes.vehicle_start)[is_kept], return_counts=True)
    columns: dict[str, Any] = {
        name: values[is_kept]
        for name, values in vars(fixes).items()
        if isinstance(values, np.ndarray) and name != "vehicle_start"
    }
    names = [fixes.vehicles[vehicle] for vehicle in vehicles]
    return replace(fixes, vehicles=names, vehicle_start=ragged.starts(counts), **columns)
