"""Logs to a table of the roads driven, on one machine and with no Ray."""

import os
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from irl_dist.arrays import Floats
from irl_dist.columns import to_arrow, to_strings
from irl_dist.errors import InputError
from irl_dist.files import Location, Output, is_parquet_with
from irl_dist.roads.network import Network
from irl_dist.roads.reading.read import read_roads
from irl_dist.settings.fields import require, split_settings
from irl_dist.settings.logs import LogSettings
from irl_dist.settings.roads import RoadSettings
from irl_dist.traces.batches import map_batches
from irl_dist.traces.fixes import OCCUPIED, OTHER, Fixes
from irl_dist.traces.logs import LogPlan, plan_logs
from irl_dist.traces.matching import Matched, build_matcher, check_match_rate, match_fixes, measure_fit
from irl_dist.traces.tally import Tally

# Times seldom repeat, so trying a dictionary on them, as is the default, nearly doubles the time to write.
ENCODINGS = {"use_dictionary": ["vehicle", "edge_id"], "column_encoding": {"entered": "DELTA_BINARY_PACKED"}}

_PASSES = Output(
    "a table of matched roads",
    lambda path: is_parquet_with(path, ("vehicle", "edge_id", "entered", "seconds", "occupied"), metadata=["credit"]),
    personal=True,
)


class _Batch(NamedTuple):
    passes: pa.Table
    tally: Tally
    counts: dict[str, int]
    fit: Floats


def match(traces: Location, roads: Location, out: Location, **settings: Any) -> dict[str, Any]:
    """Match logs to roads, and write one row per road driven, by vehicle and in driving order.

    Parameters
    ----------
    traces : path or str
        The logs: a file, a folder, a glob or an s3:// prefix.
    roads : path or str
        The road file.
    out : path
        The Parquet file, with the columns vehicle, edge_id, entered, seconds and occupied. It is closed to other
        users, and replaces only an earlier output of `match`. A run that fails leaves it as it was.
    **settings
        How to read the logs and the road file: the flags of `irl-dist match`, with underscores.

    Returns
    -------
    dict
        Counts of vehicles, fixes and passes, in plain JSON types.
    """
    logs, road_columns = split_settings(settings, LogSettings, RoadSettings)
    target = Path(out).expanduser()
    local = "://" not in os.fspath(out) and target.suffix.lower() == ".parquet" and not target.is_dir()
    require(local, "out", os.fspath(out), "give a local file whose name ends in .parquet")
    _PASSES.check(out, [traces, roads])
    plan = plan_logs(traces, logs, needs_flag=False, needs_zone=False)
    network = read_roads(os.fspath(roads), plan.area, road_columns)
    schema = pa.schema(
        {
            "vehicle": pa.string(),
            "edge_id": network.attributes["edge_id"].type,
            "entered": pa.timestamp("ms", (logs.timezone or "UTC") if plan.has_zone else None),
            "seconds": pa.float32(),
            "occupied": pa.bool_(),
        },
        metadata={"credit": network.credit},
    )
    tally, counts, fits = Tally(), Counter[str](), []
    with _PASSES.replacing(out) as partial, pq.ParquetWriter(partial, schema, **ENCODINGS) as writer:
        for batch in _matched_batches(plan, network, schema):
            writer.write_table(batch.passes)
            tally += batch.tally
            counts.update(batch.counts)
            fits.append(batch.fit)
        if not counts["fixes"]:
            raise InputError(f"No fix of {traces} is left after cleaning. `irl-dist inspect` shows why.")
        check_match_rate(counts["matched_fixes"], counts["fixes"], np.sum(fits, axis=0))
    return {"out": str(target), **counts, "credit": network.credit, "logs": tally.as_dict()}


def _matched_batches(plan: LogPlan, network: Network, schema: pa.Schema) -> Iterator[_Batch]:
    with ThreadPoolExecutor(1) as meanwhile:
        matcher = meanwhile.submit(build_matcher, network)  # while the logs are read

        def work(fixes: Fixes, tally: Tally) -> _Batch:
            matched = match_fixes(matcher.result(), fixes)
            counts = {
                "vehicles": len(fixes.vehicles),
                "fixes": len(fixes),
                "matched_fixes": int((matched.fix_pass >= 0).sum()),
                "passes": len(matched.road),
                "pieces": int((matched.turn < 0).sum()),
            }
            fit = measure_fit(matcher.result(), fixes, matched)
            return _Batch(_passes(network, fixes, matched, schema), tally, counts, fit)

        yield from map_batches(plan, work)


def _passes(network: Network, fixes: Fixes, matched: Matched, schema: pa.Schema) -> pa.Table:
    """A pass is occupied if the cab entered the road so: the flag of the last fix before it."""
    on_road = np.flatnonzero(matched.fix_pass >= 0)
    fixes_on = np.bincount(matched.fix_pass[on_road], minlength=len(matched.road))
    fixes_before = np.cumsum(fixes_on) - fixes_on
    opens_piece = np.roll(matched.turn < 0, 1)
    state = fixes.state[on_road][np.where(opens_piece, fixes_before, fixes_before - 1)]
    vehicle = np.repeat(np.arange(len(fixes.vehicles)), np.diff(matched.pass_start))
    columns = [
        to_strings(fixes.vehicles).take(to_arrow(vehicle)),
        network.attributes["edge_id"].take(to_arrow(matched.road)),
        to_arrow(np.rint(matched.entered_s * 1000).astype(np.int64)),
        to_arrow(matched.seconds),
        pc.if_else(to_arrow(state == OTHER), pa.nulls(len(state), pa.bool_()), to_arrow(state == OCCUPIED)),
    ]
    return pa.Table.from_arrays(columns, schema=schema)
