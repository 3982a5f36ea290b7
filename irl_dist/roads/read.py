"""Reading road files."""

from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import shapely

from irl_dist.roads import ragged
from irl_dist.roads.columns import whole
from irl_dist.roads.network import Network

Area = tuple[float, float, float, float]


def read_roads(path: str | Path, area: Area | None = None) -> Network:
    """The network in a GeoParquet file with the columns edge_id, u and v."""
    table = pq.ParquetFile(path).read()
    lines = shapely.from_wkb(np.array(whole(table["geometry"]).to_pylist(), object))
    lon, lat = shapely.get_coordinates(lines).T
    point_start = ragged.starts(shapely.get_num_coordinates(lines))
    return Network.from_lines(table.drop_columns("geometry"), lon, lat, point_start)
