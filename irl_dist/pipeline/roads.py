"""Writing a network as GeoParquet that reads back to the same network."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import shapely
from pyproj import CRS

from irl_dist import ragged
from irl_dist.columns import to_arrow, to_binary, to_lists, whole
from irl_dist.errors import InputError
from irl_dist.files import Output
from irl_dist.roads.network import Network
from irl_dist.roads.reading import limits
from irl_dist.roads.reading.geofile import PARQUET_SUFFIXES, Shapes
from irl_dist.roads.reading.labels import CREDIT_KEY
from irl_dist.roads.reading.read import read_and_count
from irl_dist.roads.reading.rows import BANNED_COLUMN, CORE_COLUMN
from irl_dist.settings.fields import split_settings
from irl_dist.settings.roads import RoadSettings


def _is_prepared(path: Path) -> bool:
    """A library that saves an edited copy drops the credit's key."""
    schema = pq.read_schema(path)
    return {BANNED_COLUMN, CORE_COLUMN} <= set(schema.names) and CREDIT_KEY in schema.metadata


_NETWORK = Output("a prepared network", _is_prepared)


def prepare_roads(
    roads: str | Path, out: str | Path, area: limits.Bounds | str | None = None, **settings: Any
) -> dict[str, Any]:
    """Write the network that training would build from a road file.

    Parameters
    ----------
    roads
        The road file, local or an ``s3://`` URL: OpenStreetMap, Overture's segments, GraphML or any map of lines.
    out
        The local GeoParquet file to write. It replaces only an earlier output of this function.
    area
        West, south, east and north in degrees, as numbers or as text with commas. Only roads that touch it are
        kept. A table with edge_id, u and v is never clipped.
    **settings
        ``direction_column``, ``direction_codes``, ``class_column`` and ``street_classes``, as the flags of
        ``irl-dist roads``.

    Returns
    -------
    dict
        The counts ``roads``, ``one_way_roads``, ``core_roads``, ``unverified_roads``, ``nodes``, ``turns`` and
        ``banned_turns``; ``length_km``; the network's own ``area``; the map's ``credit``; and under ``done``, how
        many lines and restrictions were read, left out or changed.

    Raises
    ------
    InputError
        If the file cannot be used, or `out` holds something else.
    """
    (columns,) = split_settings(settings, RoadSettings)
    out = Path(out).expanduser()
    if out.suffix.lower() not in PARQUET_SUFFIXES or out.parts[0] == "s3:":
        raise InputError(f"--out is {out}: give a local file whose name ends in .parquet.")
    _NETWORK.check(out, [roads])
    network, done = read_and_count(roads, area, columns)
    write_roads(network, out)
    return {
        "roads": len(network),
        "one_way_roads": int((network.reverse < 0).sum()),
        "core_roads": int(network.core.sum()),
        "unverified_roads": int(network.unverified.sum()),
        "nodes": int(max(network.tail.max(), network.head.max())) + 1,
        "turns": len(network.turn_to),
        "banned_turns": len(network.banned_turns()),
        "length_km": round(float(network.length_m.sum()) / 1000, 3),
        "area": [float(extreme(axis)) for extreme in (np.min, np.max) for axis in (network.lon, network.lat)],
        "credit": network.credit,
        "done": dict(sorted(done.items())),
    }


def road_shapes(network: Network) -> Shapes:
    return shapely.linestrings(network.lon, network.lat, indices=ragged.owners(network.point_start))


def write_roads(network: Network, out: Path) -> None:
    source, target = network.banned_turns().T
    closed_ids = whole(network.attributes["edge_id"].take(to_arrow(target)))
    closed = to_lists(closed_ids, ragged.starts(np.bincount(source, minlength=len(network))))
    table = network.attributes.append_column(BANNED_COLUMN, closed)
    table = table.append_column(CORE_COLUMN, to_arrow(network.core))
    table = table.append_column("geometry", to_binary(shapely.to_wkb(road_shapes(network))).cast(pa.binary()))
    geometry = {"encoding": "WKB", "geometry_types": ["LineString"], "crs": CRS(4326).to_json_dict()}
    geo = {"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": geometry}}
    table = table.replace_schema_metadata({"geo": json.dumps(geo), CREDIT_KEY: network.credit})
    with _NETWORK.replacing(out) as scratch:
        pq.write_table(table, scratch, compression="zstd")
