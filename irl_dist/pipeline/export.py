"""A version as files for a dispatch system, a GIS or a researcher."""

import json
import re
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from irl_dist.columns import to_arrow
from irl_dist.errors import InputError
from irl_dist.files import Location, Output, head, is_parquet_with
from irl_dist.store.edition import Edition

ROAD_DRIVERS = {
    ".parquet": None,
    ".geoparquet": None,
    ".gpkg": "GPKG",
    ".geojson": "GeoJSON",
    ".json": "GeoJSON",
}
_ROAD_ATTRIBUTES = ("edge_id", "u", "v", "name", "highway", "source_ids")
_ROAD_VALUES = ("reward", "value", "pickup_chance", "minutes", "expected_minutes", "stand_wait_minutes")
_TURN_COLUMNS = ("edge_id", "next_edge_id", "probability")


def _is_road_layer(path: Path) -> bool:
    """A GeoPackage that the user has given another layer or column is theirs."""
    columns = {"region", *_ROAD_VALUES}
    if head(path).startswith(b"PAR1"):
        return is_parquet_with(path, {"geometry", *columns}, _ROAD_ATTRIBUTES)
    import pyogrio

    return (
        len(pyogrio.list_layers(path)) == 1 and set(pyogrio.read_info(path)["fields"]) - {*_ROAD_ATTRIBUTES} == columns
    )


def _is_feature_matrix(path: Path) -> bool:
    """Any of SciPy's sparse matrices looks the same, so the tables beside it vouch for it."""
    with np.load(path) as arrays:
        rows, columns = arrays["shape"]
    beside = (_DEMONSTRATORS, "demonstrators.parquet", rows), (_FEATURE_ROADS, "roads.parquet", columns)
    return any(
        kind.is_at(path.with_name(name)) and pq.read_metadata(path.with_name(name)).num_rows == size
        for kind, name, size in beside
    )


_TURNS = Output(
    "a table of turns",
    lambda path: is_parquet_with(path, _TURN_COLUMNS, ("slot", "source_ids", "next_source_ids"), ["strategy"]),
)
_ROAD_LAYER = Output("an export of roads", _is_road_layer)
_CALENDAR = Output(
    "a calendar", lambda path: bool(re.match(rb'{\n "version": .*\n "strategy": .*\n "credit"', head(path)))
)
_FEATURES = Output("a matrix of features", _is_feature_matrix, personal=True)
_DEMONSTRATORS = Output(
    "a table of demonstrators",
    lambda path: is_parquet_with(path, ("vehicle", "shift", "start", "slot", "rank", "score")),
    personal=True,
)
_FEATURE_ROADS = Output("a table of roads' regions", lambda path: is_parquet_with(path, ["region"], _ROAD_ATTRIBUTES))
_ALL_SLOTS_FILES = {"turns.parquet": _TURNS, "calendar.json": _CALENDAR}
_FEATURE_FILES = {"features.npz": _FEATURES, "demonstrators.parquet": _DEMONSTRATORS, "roads.parquet": _FEATURE_ROADS}


def export(
    store: Location,
    *,
    turns: Location | None = None,
    roads: Location | None = None,
    all_slots: Location | None = None,
    features: Location | None = None,
    time: str | datetime | None = None,
    strategy: str | None = None,
    version: str | None = None,
) -> dict[str, Any]:
    """Write a version as files. Nothing is written if one of them would replace a file that no export wrote.

    Parameters
    ----------
    store : path or str
        A folder or an s3:// prefix.
    turns : path, optional
        A Parquet file for one slot's turn probabilities.
    roads : path, optional
        A .parquet, .gpkg or .geojson file for one slot's roads.
    all_slots : path, optional
        A folder for every slot's turns, and the calendar.
    features : path, optional
        A folder for the Rank IRL problem. Its files about single cabs are closed to other users.
    time : str or datetime, optional
        A local time, which selects the slot of `turns` and `roads`.
    strategy, version : str, optional
        By default, the current version's default strategy.

    Returns
    -------
    dict
        The `version`, the `strategy` and the `files` written.
    """
    if not (turns or roads or all_slots or features):
        raise InputError(
            "Nothing to export. Give --turns, --roads (in a config file, roads-out), --all-slots or --features."
        )
    for flag, path, suffixes in (("turns", turns, [".parquet"]), ("roads", roads, ROAD_DRIVERS)):
        if path and Path(path).suffix.lower() not in suffixes:
            raise InputError(f"--{flag} is {str(path)!r}: give a name that ends in {' or '.join(suffixes)}.")
        if path and time is None:
            raise InputError(f"--{flag} needs --time, such as 2008-06-04T21:00, to choose a time slot.")
    for flag, path in (("all-slots", all_slots), ("features", features)):
        if "://" in str(path):
            raise InputError(f"--{flag} is {str(path)!r}: give a local folder.")
    outputs = [(path, kind) for path, kind in ((turns, _TURNS), (roads, _ROAD_LAYER)) if path]
    for folder, files in ((all_slots, _ALL_SLOTS_FILES), (features, _FEATURE_FILES)):
        outputs += [(Path(folder, name), kind) for name, kind in files.items() if folder]
    targets = [kind.check(path) for path, kind in outputs]
    if twice := [target for target in targets if targets.count(target) > 1]:
        raise InputError(f"Two of the exports would both be written to {twice[0]}. Give each its own path.")
    edition = Edition.open(store, version)
    strategy = strategy or edition.strategies[0]
    edition.strategy(strategy)  # An unknown one is refused before anything is written.
    slot = edition.calendar.locate(time)[0] if time else 0
    written = []
    if turns:
        written.append(_write(_TURNS, _turns(edition, strategy, slot), turns))
    if roads:
        written.append(_write_roads(edition, strategy, slot, roads))
    if all_slots:
        written += _write_all_slots(edition, strategy, Path(all_slots))
    if features:
        written += _write_features(edition, Path(features))
    return {"version": edition.version.id, "strategy": strategy, "files": written}


def _turns(edition: Edition, strategy: str, slot: int, ids: tuple[str, ...] = ("edge_id",)) -> pa.Table:
    network = edition.network
    weight = edition.strategy(strategy).probability[:, slot].astype(np.float64)
    taken = np.flatnonzero(weight)
    source, target = network.turn_from[taken], network.turn_to[taken]
    columns = {}
    for name in ids:
        columns[name], columns[f"next_{name}"] = (
            network.attributes[name].take(to_arrow(end)) for end in (source, target)
        )
    columns["probability"] = to_arrow(weight[taken] / np.bincount(source, weight[taken])[source])
    facts = {"version": edition.version.id, "strategy": strategy, "credit": network.credit}
    return pa.Table.from_arrays(list(columns.values()), list(columns), metadata=facts)


def _write(kind: Output, table: pa.Table, path: Location) -> str:
    with kind.replacing(path) as scratch:
        pq.write_table(table, scratch)
    return str(path)


def _write_roads(edition: Edition, strategy: str, slot: int, path: Location) -> str:
    import geopandas

    from irl_dist.pipeline.roads import road_shapes

    own, forecast = edition.strategy(strategy), edition.forecast
    by_slot = {
        "reward": edition.findings.reward,
        "value": own.value,
        "pickup_chance": forecast.chance,
        "minutes": forecast.minutes,
        "expected_minutes": own.expected_min,
        "stand_wait_minutes": forecast.wait_min,
    }
    table = _road_table(edition).to_pandas().assign(**{name: array[:, slot] for name, array in by_slot.items()})
    frame = geopandas.GeoDataFrame(table, geometry=road_shapes(edition.network), crs=4326)
    with _ROAD_LAYER.replacing(path) as scratch:
        if driver := ROAD_DRIVERS[scratch.suffix.lower()]:
            frame.to_file(scratch, driver=driver)
        else:
            frame.to_parquet(scratch)
    return str(path)


def _road_table(edition: Edition) -> pa.Table:
    attributes = edition.network.attributes
    names = [name for name in _ROAD_ATTRIBUTES if name in attributes.column_names]
    cells, region = np.unique(edition.findings.cell, return_inverse=True)
    return attributes.select(names).append_column("region", pa.array([f"{cell:x}" for cell in cells]).take(region))


def _write_all_slots(edition: Edition, strategy: str, folder: Path) -> list[str]:
    """All slots share one file, which also holds the calendar, so a reader never sees a mix of versions."""
    calendar = edition.calendar
    ids = tuple(name for name in ("edge_id", "source_ids") if name in edition.network.attributes.column_names)
    hours = calendar.start_hours
    slots = [
        {
            "slot": slot,
            "name": name,
            "days": name.split()[0],
            "start_hour": hours[slot % len(hours)],
            "end_hour": (*hours[1:], hours[0] + 24)[slot % len(hours)],
        }
        for slot, name in enumerate(calendar.names)
    ]
    facts = {"version": edition.version.id, "strategy": strategy, "credit": edition.network.credit}
    described = json.dumps(facts | asdict(calendar) | {"slots": slots}, indent=1)

    def table(slot: int) -> pa.Table:
        turns = _turns(edition, strategy, slot, ids)
        return turns.add_column(0, "slot", to_arrow(np.full(len(turns), slot, np.int16)))

    with (
        _CALENDAR.replacing(folder / "calendar.json") as calendar_file,
        _TURNS.replacing(folder / "turns.parquet") as turns_file,
    ):
        calendar_file.write_text(described, encoding="utf-8")
        with pq.ParquetWriter(turns_file, table(0).schema.with_metadata(facts | {"calendar": described})) as writer:
            for slot in range(len(calendar)):
                writer.write_table(table(slot))
    return [str(folder / "turns.parquet"), str(folder / "calendar.json")]


def _write_features(edition: Edition, folder: Path) -> list[str]:
    from scipy.sparse import save_npz

    from irl_dist.learning.reward import features_of

    activity = edition.days.activity(edition.calendar)
    demonstrators = edition.demonstrators(activity)
    first = demonstrators.first_run
    rows = {
        "vehicle": pa.array(activity.vehicles).take(activity.runs.vehicle[first]),
        "shift": activity.shift[first],
        "start": activity.local_s[first].astype("datetime64[s]"),
        "slot": demonstrators.slot,
        **edition.arrays("demonstrators"),
    }
    with _FEATURES.replacing(folder / "features.npz") as scratch:
        save_npz(scratch, features_of(edition.days.passes(), demonstrators, len(edition.network)), compressed=False)
    return [
        str(folder / "features.npz"),
        _write(_DEMONSTRATORS, pa.table(rows), folder / "demonstrators.parquet"),
        _write(_FEATURE_ROADS, _road_table(edition), folder / "roads.parquet"),
    ]
