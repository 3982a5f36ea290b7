import geopandas
import numpy as np
import pytest
import shapely

from irl_dist.errors import InputError
from tests.traces.sample_logs import HEADER, as_text, fleet, read, write

ROWS = fleet()
SPELLINGS = {
    "WKT": lambda x, y: f"POINT({x} {y})",
    "EWKT with a height": lambda x, y: f"SRID=4326;Point Z ({x} {y} 4)",
    "WKB as PostGIS prints it": lambda x, y: shapely.to_wkb(
        shapely.set_srid(shapely.Point(x, y), 4326), hex=True, include_srid=True
    ),
}


def frame():
    vehicle, time, lon, lat, occupied = zip(*ROWS, strict=True)
    columns = {"vehicle": vehicle, "time": time, "occupied": occupied}
    return geopandas.GeoDataFrame(columns, geometry=shapely.points(lon, lat), crs=4326)


@pytest.mark.parametrize("columns", [None, "vehicle,time,position,occupied", ",".join(HEADER)])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_position_may_be_one_column_of_text(tmp_path, spelling, columns):
    rows = [(v, t, SPELLINGS[spelling](x, y), o) for v, t, x, y, o in ROWS] + [("7", ROWS[0][1], "", 0)]
    path = write(tmp_path / "log.csv", as_text(rows, ("cab", "time", "geom", "occupied")))
    found, tally = read(path, columns=columns)
    assert (found, tally.dropped) == (ROWS, {"unreadable position": 1})


def test_columns_give_the_order_of_a_points_coordinates(tmp_path):
    path = write(tmp_path / "log.txt", "".join(f"{v};{t};POINT({y} {x});{o}\n" for v, t, x, y, o in ROWS))
    assert read(path, columns="vehicle,time,lat,lon,occupied")[0] == ROWS
    with pytest.raises(InputError, match="swapped"):
        read(path, columns="vehicle,time,position,occupied")


@pytest.mark.parametrize(("encoding", "crs"), [("WKB", 4326), ("geoarrow", 4326), ("WKB", 32651)])
def test_geoparquet_is_read_in_any_projection(tmp_path, encoding, crs):
    frame().to_crs(crs).to_parquet(tmp_path / "log.parquet", geometry_encoding=encoding)
    found = read(tmp_path)[0]
    assert [(v, t, o) for v, t, _, _, o in found] == [(v, t, o) for v, t, _, _, o in ROWS]
    np.testing.assert_allclose([row[2:4] for row in found], [row[2:4] for row in ROWS], rtol=0, atol=1e-8)


def test_lines_and_addresses_with_a_time_are_no_log(tmp_path):
    write(tmp_path / "log.csv", ROWS)
    write(tmp_path / "bookings.csv", "time,location\n2018-05-17 12:00,Station\n")
    frame().assign(geometry=shapely.LineString([(121, 31), (122, 31)])).to_parquet(tmp_path / "trips.parquet")
    rows, tally = read(tmp_path)
    assert (rows, tally.skipped_files.keys()) == (ROWS, {"bookings.csv", "trips.parquet"})
