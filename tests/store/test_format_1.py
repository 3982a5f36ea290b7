"""format-1.zip is a store that release 0.1.0 wrote, and the answers here are that release's. Never write it anew.

It was trained with `--slots 0` on `simulate_city(blocks=7, cabs=2, days=2)`.
"""

import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from scipy.sparse import load_npz

from irl_dist import export, list_versions, load_model, nightly, rollback, route, write_report
from irl_dist.experiments.city import simulate_city
from irl_dist.store.edition import Edition

VERSION, ROADS = "20270102-124526", 196
HERE, THERE, TIME = (-25.0, 144.0077), (-24.9941, 144.0033), "2024-03-06T18:00"


@pytest.fixture
def store(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path / "store")
    return tmp_path / "store"


def ids(found):
    return [road["edge_id"] for road in found["route"]]


def test_it_lists_advises_and_routes_as_its_release_did(store):
    (listed,) = list_versions(store)
    assert (listed["id"], listed["current"], listed["last_day"]) == (VERSION, True, "2024-03-05")
    model = load_model(store)
    minutes = {"combined": 3.54, "demand": 3.51, "rank-irl": 5.01, "fleet": 7.09}
    assert {name: model.advise(*HERE, TIME, strategy=name).expected_minutes for name in minutes} == minutes
    assert ids(model.advise(*HERE, TIME)) == [101, 51, 58, 65, 72, 24]
    way = route(store, HERE, THERE)
    assert (ids(way), way["expected_minutes"]) == ([101, 51, 58, 65, 121, 120], 2.84)


def test_its_stored_days_are_read_whole(store):
    edition = Edition.open(store)
    activity = edition.days.activity(edition.calendar)
    assert (activity.is_search.sum(), activity.is_trip.sum()) == (494, 507)
    passes = [batch for kind in ("searches", "trips") for batch in edition.days.passes(kind)]
    assert sum(len(batch.run) for batch in passes) == activity.runs.passes.sum()


def test_it_exports_and_reports(store, tmp_path):
    turns, roads = tmp_path / "one-slot.parquet", tmp_path / "map.parquet"
    export(store, turns=turns, roads=roads, all_slots=tmp_path, features=tmp_path, time=TIME)
    assert pq.read_table(turns)["probability"].to_numpy().sum() == pytest.approx(ROADS)
    assert pq.read_table(tmp_path / "turns.parquet")["probability"].to_numpy().sum() == pytest.approx(2 * ROADS)
    assert len(pq.read_table(roads)) == ROADS
    assert load_npz(tmp_path / "features.npz").shape == (len(pq.read_table(tmp_path / "demonstrators.parquet")), ROADS)
    assert write_report(store, tmp_path / "report.html", explain=False)["roads"] == ROADS


def test_a_night_builds_on_it_and_can_be_rolled_back(store, local_ray, tmp_path):
    city = simulate_city(tmp_path, blocks=7, cabs=2, days=3)
    night = nightly(city.traces, out=store, timezone=city.timezone, slots="0", date="2024-03-06", report="none")
    assert (night["outcome"], night["roads"]["count"]) == ("published", ROADS)
    assert night["outgoing"]["version"] == VERSION
    assert night["outgoing"]["searches"] > 100
    assert rollback(store).id == VERSION
