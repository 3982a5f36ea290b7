"""A command replaces only its own earlier output."""

import json
import shutil
import sqlite3
from contextlib import closing, nullcontext
from pathlib import Path

import geopandas
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from irl_dist import explain, export, match, prepare_roads, reproduce, write_report
from irl_dist.errors import InputError
from irl_dist.experiments.city import simulate_city
from irl_dist.experiments.demo import ABOUT, MARKER, demo
from irl_dist.files import Output
from tests.fixtures import files_of
from tests.store.released import TIME, unpack

NOTE = Output("a note", lambda path: path.read_text().startswith("note"))

WRITERS = {
    "turns.parquet": lambda store, city, path: export(store, turns=path, time=TIME),
    "map.parquet": lambda store, city, path: export(store, roads=path, time=TIME),
    "map.gpkg": lambda store, city, path: export(store, roads=path, time=TIME),
    "map.geojson": lambda store, city, path: export(store, roads=path, time=TIME),
    "calendar.json": lambda store, city, path: export(store, all_slots=path.parent),
    "roads.parquet": lambda store, city, path: export(store, features=path.parent),
    "features.npz": lambda store, city, path: export(store, features=path.parent),
    "matched.parquet": lambda store, city, path: match(city.traces, city.roads, path),
    "network.parquet": lambda store, city, path: prepare_roads(city.roads, path),
    "layer.geojson": lambda store, city, path: explain(store, unexplained=path, decisions=100),
    "page.html": lambda store, city, path: write_report(store, path, explain=False),
    "page.png": lambda store, city, path: write_report(store, path.with_suffix(".html"), explain=False, png=True),
    "proposition.csv": lambda store, city, path: reproduce("proposition", path.parent),
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return unpack(tmp_path_factory.mktemp("store"))


@pytest.fixture(scope="module")
def village(tmp_path_factory):
    return simulate_city(tmp_path_factory.mktemp("village"), blocks=7, cabs=2, days=1)


@pytest.mark.parametrize("name", WRITERS)
def test_a_command_spares_a_users_file_and_replaces_its_own(store, village, tmp_path, name):
    path = tmp_path / name
    if path.suffix in (".parquet", ".gpkg", ".geojson"):
        roads = geopandas.read_parquet(village.roads)
        roads.to_parquet(path) if path.suffix == ".parquet" else roads.to_file(path)
    else:
        path.write_text("mine")
    before = files_of(tmp_path)
    with pytest.raises(InputError, match=f"{name} exists, and is not"):
        WRITERS[name](store, village, path)
    assert files_of(tmp_path) == before
    path.unlink()
    WRITERS[name](store, village, path)
    first = path.stat().st_ino
    WRITERS[name](store, village, path)
    assert path.stat().st_ino != first
    is_personal = name in ("features.npz", "matched.parquet", "layer.geojson")
    assert (path.stat().st_mode & 0o077 == 0) == is_personal


def test_one_export_does_not_replace_another_kind_or_a_geopackage_with_a_users_layer(store, village, tmp_path):
    prepare_roads(village.roads, network := tmp_path / "roads.parquet")
    export(store, roads=(package := tmp_path / "map.gpkg"), time=TIME)
    with closing(sqlite3.connect(package)) as database:
        database.execute("create table depots (id integer primary key, name text)")
    for outputs in ({"roads": network}, {"features": tmp_path}, {"roads": package}):
        with pytest.raises(InputError, match="left as it is"):
            export(store, **outputs, time=TIME)
    with pytest.raises(InputError, match="both be written"):
        export(store, turns=tmp_path / "a.parquet", roads=tmp_path / "a.parquet", time=TIME)


def test_match_spares_a_log_in_the_folder_that_it_reads(village, tmp_path):
    pq.write_table(pa.csv.read_csv(next(village.traces.iterdir())), log := tmp_path / "day.parquet")
    with pytest.raises(InputError, match=r"day\.parquet"):
        match(tmp_path, village.roads, log)
    assert "lat" in pq.read_schema(log).names


def test_a_stores_files_are_never_written(store):
    before = files_of(store)
    for path in ("current.json", "records/20240101-000000-000000.json", f"{next(store.glob('data/*'))}/new.json"):
        with pytest.raises(InputError, match="a store's own files"):
            explain(store, unexplained=store / path)
    assert files_of(store) == before


def test_a_second_demo_takes_an_earlier_ones_files_for_its_own(tmp_path, monkeypatch):
    def simulate_a_day(folder, **options):
        simulate_city(folder, **options | {"days": 1, "cabs": 2})
        raise KeyboardInterrupt

    monkeypatch.setattr("irl_dist.experiments.demo.launch", nullcontext)
    monkeypatch.setattr("irl_dist.experiments.demo.simulate_city", simulate_a_day)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            demo(tmp_path)
        assert len(list(tmp_path.glob("traces/*"))) == 1


def test_an_input_is_refused_under_any_name(tmp_path):
    (source := tmp_path / "source").write_text("note")
    (tmp_path / "soft").symlink_to(source)
    (tmp_path / "hard").hardlink_to(source)
    for name in ("soft", "hard"):
        with pytest.raises(InputError, match="being read"):
            NOTE.check(tmp_path / name, [source])


def test_a_file_that_appears_during_the_work_is_spared(tmp_path):
    def write():
        with NOTE.replacing(tmp_path / "a") as scratch:
            scratch.write_text("note")
            (tmp_path / "a").write_text("mine")

    with pytest.raises(InputError, match="left as it is"):
        write()
    assert files_of(tmp_path) == {tmp_path / "a": b"mine"}


def test_an_empty_file_is_replaced_and_earlier_output_keeps_its_permissions(tmp_path):
    (path := tmp_path / "a").touch()
    for text in ("note 1", "note 2"):
        with NOTE.replacing(path) as scratch:
            scratch.write_text(text)
        mode = path.stat().st_mode & 0o777
        path.chmod(0o640)
    assert (path.read_text(), mode) == ("note 2", 0o640)


@pytest.mark.parametrize("name", ["traces/2024-03-05.csv", "later/notes.txt", "report.html", "roads.parquet"])
def test_a_second_demo_spares_a_file_put_in_its_folder(village, tmp_path, name):
    shutil.copytree(village.traces, tmp_path / "traces")
    (tmp_path / MARKER).write_text(ABOUT)
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(json.dumps("mine"))
    before = files_of(tmp_path)
    with pytest.raises(InputError, match=Path(name).name):
        demo(tmp_path)
    assert files_of(tmp_path) == before
