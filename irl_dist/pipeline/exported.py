"""The kinds of file that `export` writes, and how an earlier one is told from a user's own."""

import re
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from irl_dist.files import Output, head, is_parquet_with

ROAD_ATTRIBUTES = ("edge_id", "u", "v", "name", "highway", "source_ids")
_ROAD_VALUES = ("reward", "value", "pickup_chance", "minutes", "expected_minutes", "stand_wait_minutes")
_TURN_COLUMNS = ("edge_id", "next_edge_id", "probability")


def _is_road_layer(path: Path) -> bool:
    """A GeoPackage that the user has given another layer or column is theirs."""
    columns = {"region", *_ROAD_VALUES}
    if head(path).startswith(b"PAR1"):
        return is_parquet_with(path, {"geometry", *columns}, ROAD_ATTRIBUTES)
    import pyogrio

    return (
        len(pyogrio.list_layers(path)) == 1 and set(pyogrio.read_info(path)["fields"]) - {*ROAD_ATTRIBUTES} == columns
    )


def _is_feature_matrix(path: Path) -> bool:
    """Any of SciPy's sparse matrices looks the same, so the tables beside it vouch for it."""
    with np.load(path) as arrays:
        rows, columns = arrays["shape"]
    beside = (DEMONSTRATORS, "demonstrators.parquet", rows), (FEATURE_ROADS, "roads.parquet", columns)
    return any(
        kind.is_at(path.with_name(name)) and pq.read_metadata(path.with_name(name)).num_rows == size
        for kind, name, size in beside
    )


TURNS = Output(
    "a table of turns",
    lambda path: is_parquet_with(path, _TURN_COLUMNS, ("slot", "source_ids", "next_source_ids"), ["strategy"]),
)
ROAD_LAYER = Output("an export of roads", _is_road_layer)
CALENDAR = Output(
    "a calendar", lambda path: bool(re.match(rb'{\n "version": .*\n "strategy": .*\n "credit"', head(path)))
)
FEATURES = Output("a matrix of features", _is_feature_matrix, personal=True)
DEMONSTRATORS = Output(
    "a table of demonstrators",
    lambda path: is_parquet_with(path, ("vehicle", "shift", "start", "slot", "rank", "score")),
    personal=True,
)
FEATURE_ROADS = Output("a table of roads' regions", lambda path: is_parquet_with(path, ["region"], ROAD_ATTRIBUTES))
ALL_SLOTS_FILES = {"turns.parquet": TURNS, "calendar.json": CALENDAR, "finer-turns.parquet": TURNS}
FEATURE_FILES = {"features.npz": FEATURES, "demonstrators.parquet": DEMONSTRATORS, "roads.parquet": FEATURE_ROADS}
