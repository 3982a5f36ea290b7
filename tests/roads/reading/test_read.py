import json
import os
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import geopandas
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely

from irl_dist.cli.app import main
from irl_dist.errors import InputError
from irl_dist.pipeline.roads import prepare_roads
from irl_dist.roads.network import OSM_CREDIT
from irl_dist.roads.reading import limits
from irl_dist.roads.reading.read import read_roads
from tests.roads.maps import CROSS, banned, degrees, frame, line, save, write_osm


@pytest.fixture
def city(tmp_path):
    ways = {10 + arm: ([arm, 0], {"name": f"Arm {arm}"}) for arm in (1, 2, 3, 4)}
    ways[20] = ([1, 3], {"highway": "footway"})
    return write_osm(tmp_path / "city.osm", CROSS, ways, [({"restriction": "no_left_turn"}, 11, 0, 13)])


def test_a_prepared_network_reads_back_the_same(city, tmp_path):
    prepare_roads(city, tmp_path / "new/out.parquet")
    first, again = read_roads(city), read_roads(tmp_path / "new/out.parquet")
    assert (again.fingerprint, again.credit, banned(again)) == (first.fingerprint, OSM_CREDIT, {(1, 0, 3)})


def test_preparing_and_reading_back_import_no_pandas(city, tmp_path):
    script = (
        "import sys; from irl_dist import prepare_roads; _, city, first, second = sys.argv;"
        "prepare_roads(city, first); prepare_roads(first, second); sys.exit('pandas' in sys.modules)"
    )
    files = [city, tmp_path / "first.parquet", tmp_path / "second.parquet"]
    assert subprocess.run([sys.executable, "-c", script, *files], check=False).returncode == 0


@pytest.mark.parametrize("suffix", [".parquet", ".geojson", ".gpkg"])
def test_banned_turns_survive_editing_in_geopandas(city, tmp_path, suffix):
    prepare_roads(city, tmp_path / "out.parquet")
    table = geopandas.read_parquet(tmp_path / "out.parquet")
    assert table.crs.to_epsg() == 4326
    assert banned(read_roads(save(table[table.name != "Arm 2"][::-1], tmp_path / f"edited{suffix}"))) == {(1, 0, 3)}


def test_the_command_says_what_it_did(city, tmp_path, capsys):
    for flags in (["--json"], []):
        with pytest.raises(SystemExit, match="0"):
            main(["roads", "--roads", str(city), "--out", str(tmp_path / "out.parquet"), *flags])
    as_json, _, as_text = capsys.readouterr().out.partition("\n")
    summary = json.loads(as_json)
    assert [summary[key] for key in ("roads", "nodes", "turns", "banned_turns", "length_km")] == [
        8,
        5,
        19,
        1,
        0.8,
    ]
    assert summary["done"] == {
        "lines_read": 5,
        "lines_not_for_cars": 1,
        "restrictions_applied": 1,
        "roads_before_merging": 8,
    }
    assert "restrictions applied" in as_text


@pytest.mark.parametrize(
    ("out", "area", "message"),
    [
        ("out.shp", None, "ends in .parquet"),
        ("m.parquet", None, "the file being read"),
        ("m.parquet/out.parquet", None, "Cannot write"),
        ("out.parquet", "1,2,3", "west,south,east,north"),
        ("out.parquet", "3,2,1,4", "west,south,east,north"),
    ],
)
def test_a_wrong_output_or_area_is_refused(tmp_path, out, area, message):
    with pytest.raises(InputError, match=message):
        prepare_roads(save(frame([line((0, 0), (9, 9))]), tmp_path / "m.parquet"), tmp_path / out, area)


@pytest.mark.parametrize("name", ["m.parquet", "m.gpkg", "m.geojson", "m.shp", "m.graphml", "m.osm.pbf", "m.csv"])
@pytest.mark.parametrize("content", [None, b"", b"a,b\n1,2\n", b"\xff\x00" * 50])
def test_a_missing_empty_or_foreign_file_is_refused_by_name(tmp_path, name, content):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        read_roads(tmp_path / name)


@pytest.mark.parametrize(("limit", "value"), [("MAX_FILE_BYTES", 100), ("MAX_ROADS", 7), ("MAX_SPAN_KM", 0.1)])
def test_a_file_past_a_limit_is_refused(city, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=f"over the limit of {value}"):
        read_roads(city)


def test_a_road_on_another_continent_is_refused_unless_an_area_leaves_it_out(tmp_path):
    path = save(frame([line((0, 0), (99, 0)), shapely.LineString([(0, 0), (0, 0.001)])]), tmp_path / "m.parquet")
    with pytest.raises(InputError, match="span 4,3"):
        read_roads(path)
    assert len(read_roads(path, (-10, 38, -9, 39))) == 2


def test_roads_are_kept_for_some_way_around_the_fixes(tmp_path):
    shapes = [line((east_m, 0), (east_m, 100)) for east_m in (0, 2900, 3100)]
    network = read_roads(save(frame(shapes), tmp_path / "m.parquet"), (*degrees(0, 0), *degrees(0, 0)))
    assert network.attributes["source_ids"].to_pylist() == ["0", "0", "1", "1"]


def test_a_road_file_is_read_from_a_bucket(city, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=city.parent.parent))
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    endpoint = f"http://127.0.0.1:{server.server_port}"
    for name, value in {"ENDPOINT_URL": endpoint, "ACCESS_KEY_ID": "a", "SECRET_ACCESS_KEY": "b"}.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    try:
        assert read_roads(f"s3://{city.parent.name}/city.osm").fingerprint == read_roads(city).fingerprint
        with pytest.raises(InputError, match=r"other\.osm"):
            read_roads(f"s3://{city.parent.name}/other.osm")
    finally:
        server.shutdown()
        server.server_close()


def test_san_francisco_is_taken_as_it_is(real_data):
    path = real_data / "san-francisco/roads.parquet"
    network, table = read_roads(path), geopandas.read_parquet(path)
    assert network.attributes["edge_id"].to_pylist() == table.edge_id.tolist()
    assert network.length_m == pytest.approx(table.to_crs(32610).length.clip(0.1), rel=1e-3)
    assert network.credit == OSM_CREDIT


@pytest.mark.parametrize("odd", [{"geometry": [1]}, {"geometry": [[1.0, 2.0]]}, {"name": [b"\xff"]}])
def test_a_column_of_the_wrong_type_is_refused_by_the_files_name(tmp_path, odd):
    columns = {"edge_id": [1], "u": [1], "v": [2], "geometry": ["LINESTRING (0 0, 0 0.001)"]}
    pq.write_table(pa.table(columns | odd), tmp_path / "odd.parquet")
    with pytest.raises(InputError, match=r"--roads .*odd\.parquet.*Save it"):
        read_roads(tmp_path / "odd.parquet")
