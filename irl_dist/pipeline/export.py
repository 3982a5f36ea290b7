"""A version as files for a dispatch system, a GIS or a researcher."""

import json
from contextlib import ExitStack
from dataclasses import asdict
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from irl_dist.columns import to_arrow
from irl_dist.errors import InputError
from irl_dist.files import Location, Output
from irl_dist.fleet.calendar import DAY_S, EPOCH
from irl_dist.fleet.week import FineCalendar
from irl_dist.pipeline import exported
from irl_dist.settings.training import WEEKDAYS
from irl_dist.store.edition import Edition

ROAD_DRIVERS = {
    ".parquet": None,
    ".geoparquet": None,
    ".gpkg": "GPKG",
    ".geojson": "GeoJSON",
    ".json": "GeoJSON",
}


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
    outputs = [(path, kind) for path, kind in ((turns, exported.TURNS), (roads, exported.ROAD_LAYER)) if path]
    for folder, files in ((all_slots, exported.ALL_SLOTS_FILES), (features, exported.FEATURE_FILES)):
        outputs += [(Path(folder, name), kind) for name, kind in files.items() if folder]
    targets = [kind.check(path) for path, kind in outputs]
    if twice := [target for target in targets if targets.count(target) > 1]:
        raise InputError(f"Two of the exports would both be written to {twice[0]}. Give each its own path.")
    edition = Edition.open(store, version)
    strategy = strategy or edition.strategies[0]
    edition.strategy(strategy)  # An unknown one is refused before anything is written.
    slot = edition.fine_calendar.locate(time)[0] if time else 0
    written = []
    if turns:
        written.append(_write(exported.TURNS, _turns(edition, strategy, slot), turns))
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
        "value": own.value,
        "pickup_chance": forecast.chance,
        "minutes": forecast.minutes,
        "expected_minutes": own.expected_min,
        "stand_wait_minutes": forecast.wait_min,
    }
    table = (
        _road_table(edition)
        .to_pandas()
        .assign(
            reward=edition.findings.reward[:, edition.fine_calendar.coarse[slot]],
            **{name: array[:, slot] for name, array in by_slot.items()},
        )
    )
    frame = geopandas.GeoDataFrame(table, geometry=road_shapes(edition.network), crs=4326)
    with exported.ROAD_LAYER.replacing(path) as scratch:
        if driver := ROAD_DRIVERS[scratch.suffix.lower()]:
            frame.to_file(scratch, driver=driver)
        else:
            frame.to_parquet(scratch)
    return str(path)


def _road_table(edition: Edition) -> pa.Table:
    attributes = edition.network.attributes
    names = [name for name in exported.ROAD_ATTRIBUTES if name in attributes.column_names]
    cells, region = np.unique(edition.findings.cell, return_inverse=True)
    return attributes.select(names).append_column("region", pa.array([f"{cell:x}" for cell in cells]).take(region))


def _write_all_slots(edition: Edition, strategy: str, folder: Path) -> list[str]:
    """Each table also holds the calendar, so a reader never sees a mix of versions.

    Finer slots have a table of their own, so a reader that knows only the plain calendar never meets their numbers.
    """
    plain, fine = len(edition.calendar), len(edition.fine_calendar)
    ids = tuple(name for name in ("edge_id", "source_ids") if name in edition.network.attributes.column_names)
    facts = {"version": edition.version.id, "strategy": strategy, "credit": edition.network.credit}
    described = json.dumps(facts | asdict(edition.calendar) | _describe_slots(edition.fine_calendar), indent=1)

    def table(slot: int) -> pa.Table:
        turns = _turns(edition, strategy, slot, ids)
        return turns.add_column(0, "slot", to_arrow(np.full(len(turns), slot, np.int16)))

    schema = table(0).schema.with_metadata(facts | {"calendar": described})
    with ExitStack() as stack:
        scratch = {
            name: stack.enter_context(kind.replacing(folder / name)) for name, kind in exported.ALL_SLOTS_FILES.items()
        }
        scratch["calendar.json"].write_text(described, encoding="utf-8")
        for name, slots in (("turns.parquet", range(plain)), ("finer-turns.parquet", range(plain, fine))):
            with pq.ParquetWriter(scratch[name], schema) as writer:
                for slot in slots:
                    writer.write_table(table(slot))
    return [str(folder / name) for name in scratch]


def _describe_slots(calendar: FineCalendar) -> dict[str, Any]:
    hours, plain = calendar.start_hours, len(calendar) - len(calendar.finer)

    def describe(slot: int, **facts: object) -> dict[str, object]:
        part = calendar.coarse[slot] % len(hours)
        span = {"start_hour": hours[part], "end_hour": (*hours[1:], hours[0] + 24)[part]}
        return {"slot": slot, "name": calendar.names[slot], **facts, **span}

    def like(day: date) -> list[str | None]:
        weekdays = calendar.weekday_like((day - EPOCH).days * DAY_S + 3600.0 * np.array(hours))
        return [(*WEEKDAYS, None)[weekday] for weekday in weekdays]

    around = {date.fromisoformat(day) + timedelta(shift) for day in calendar.holidays for shift in (-1, 0, 1)}
    return {
        "slots": [describe(slot, days=calendar.names[slot].split()[0]) for slot in range(plain)],
        "finer_slots": [
            describe(slot, refines=one.slot, days=one.days) for slot, one in enumerate(calendar.finer, plain)
        ],
        "like": {str(day): like(day) for day in sorted(around)},
    }


def _write_features(edition: Edition, folder: Path) -> list[str]:
    from scipy.sparse import save_npz

    from irl_dist.learning.reward import features_of

    activity = edition.activity
    demonstrators = edition.demonstrators(activity)
    first = demonstrators.first_run
    rows = {
        "vehicle": pa.array(activity.vehicles).take(activity.runs.vehicle[first]),
        "shift": activity.shift[first],
        "start": activity.local_s[first].astype("datetime64[s]"),
        "slot": demonstrators.slot,
        **edition.arrays("demonstrators"),
    }
    with exported.FEATURES.replacing(folder / "features.npz") as scratch:
        save_npz(scratch, features_of(edition.days.passes(), demonstrators, len(edition.network)), compressed=False)
    return [
        str(folder / "features.npz"),
        _write(exported.DEMONSTRATORS, pa.table(rows), folder / "demonstrators.parquet"),
        _write(exported.FEATURE_ROADS, _road_table(edition), folder / "roads.parquet"),
    ]
