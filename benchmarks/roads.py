"""The CPU seconds that reading takes, for real maps and for a made-up grid of a million roads."""

import tempfile
import time
from pathlib import Path

import geopandas
import numpy as np
import shapely

from benchmarks import data
from irl_dist.roads.reading.read import read_roads

GRID_NODES = 501  # along each side
BLOCK_DEGREES = 1e-3


def write_grids(folder: Path) -> dict[str, Path]:
    node = np.arange(GRID_NODES**2).reshape(GRID_NODES, GRID_NODES)
    place = np.column_stack(np.divmod(node.ravel(), GRID_NODES)) * BLOCK_DEGREES
    one, other = np.append(node[:, :-1], node[:-1]), np.append(node[:, 1:], node[1:])
    u, v = np.append(one, other), np.append(other, one)
    lines = shapely.linestrings(np.stack([place[u], place[v]], axis=1))
    roads = geopandas.GeoDataFrame({"edge_id": np.arange(len(u)), "u": u, "v": v}, geometry=lines, crs=4326)
    roads.to_parquet(folder / "ids.parquet")
    roads[["geometry"]][: len(one)].to_parquet(folder / "lines.parquet")
    return {"Grid with ids": folder / "ids.parquet", "Grid as bare lines": folder / "lines.parquet"}


def main() -> None:
    files = {"San Francisco": data.san_francisco()[1], "Chengdu": data.folder() / "roads/Chengdu.osm.pbf"}
    for path in files.values():
        read_roads(path)  # Imports the libraries.
    with tempfile.TemporaryDirectory() as folder:
        for name, path in (files | write_grids(Path(folder))).items():
            start = time.process_time()
            roads = len(read_roads(path))
            print(f"{name:<20}{roads:>10,} roads{time.process_time() - start:>6.1f} s")


if __name__ == "__main__":
    main()
