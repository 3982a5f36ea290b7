import json
import shutil
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.sparse import load_npz

from irl_dist import export, forget, load_model, rollback, train, write_report
from irl_dist.errors import InputError
from irl_dist.store import layout
from irl_dist.store.draft import drafting
from irl_dist.store.edition import Edition
from irl_dist.store.folder import Folder
from irl_dist.store.forgotten import Forgotten
from irl_dist.store.store import Store
from irl_dist.store.tables import write_arrays
from tests.fixtures import files_of
from tests.store.released import HERE, TIME, exit_code, name_cabs_in_the_manifest, publish_again, unpack


@pytest.fixture
def store(tmp_path):
    """Two versions that share their days, a record and a ledger, all of which name cab-1."""
    folder = name_cabs_in_the_manifest(unpack(tmp_path / "store"))
    publish_again(folder)
    cabs = [{"vehicle": cab, "reason": "stuck meter"} for cab in ("cab-1", "cab-2")]
    Store(folder).write_record(
        {"outcome": "unchanged", "message": "Cannot read logs/cab-1.csv.", "left_out": {"cabs": cabs}}
    )
    Store(folder).write_ledger({"skipped_files": {"cab-1.csv": "empty"}})
    return folder


def naming(name, folder):
    return [path for path, content in files_of(folder).items() if name.encode() in content]


def passes_by_cab(store, version=None):
    """Each cab's passes, by the start of their runs, read without the product's numbering across days."""
    opened, found = Store(store), {}
    files = opened.version(version).files
    for name in filter(lambda name: name.endswith("/runs"), files):
        runs = opened.read_table(files[name])
        cabs = json.loads(runs.schema.metadata[b"facts"])["vehicles"]
        runs = runs.to_pylist()
        for kind in ("searches", "trips"):
            for one in opened.read_table(files[name.replace("runs", kind)]).to_pylist():
                run = runs[one["run"]]
                found.setdefault(cabs[run["vehicle"]], []).append((run["start_s"], one["step"], one["road"]))
    return found


def test_a_forgotten_cab_is_in_no_file_and_every_version_still_works(store, tmp_path):
    ids, advice, before = Store(store).version_ids(), load_model(store).advise(*HERE, TIME), passes_by_cab(store)
    export(store, features=tmp_path / "before")
    assert exit_code("forget", store, "--vehicle", "cab-1") == 0
    assert naming("cab-1", store) == []
    assert (Store(store).version_ids(), load_model(store).advise(*HERE, TIME)) == (ids, advice)
    assert Store(store).records()[0]["left_out"]["cabs"] == [{"vehicle": "cab-2", "reason": "stuck meter"}]
    for id in ids:
        assert rollback(store, id).details["revised_ranks"][0]["vehicle"] == "cab-2"
        assert passes_by_cab(store) == {"cab-2": before["cab-2"]}
        export(store, features=tmp_path / "after")
        old, new = (
            pq.read_table(tmp_path / f"{when}/demonstrators.parquet").to_pandas() for when in ("before", "after")
        )
        both = new.reset_index().merge(old.reset_index(), on=["vehicle", "start"])
        assert len(both) > 0.8 * (old.vehicle == "cab-2").sum()
        assert both.rank_x.equals(both.rank_y)
        assert both.score_x.equals(both.score_y)
        assert load_npz(tmp_path / "after/features.npz").shape[0] == len(new)
    assert write_report(store, tmp_path / "report.html")["version"] == ids[-1]


def test_a_kill_at_any_step_leaves_a_working_store_and_a_second_call_finishes(store, tmp_path, monkeypatch):
    states = []

    def keeping_each_state(change):
        def changed(*arguments):
            change(*arguments)
            states.append(shutil.copytree(store, tmp_path / str(len(states))))

        return changed

    with monkeypatch.context() as patch:
        remove_one = keeping_each_state(Folder.remove)
        patch.setattr(Folder, "remove", lambda folder, paths: [remove_one(folder, [path]) for path in paths])
        patch.setattr(Folder, "write", keeping_each_state(Folder.write))
        forget(store, "cab-1")
    assert len(states) > 20
    for state in states:
        opened = Store(state)
        assert opened.forgotten().has("vehicle", "cab-1")
        assert all(opened.is_intact(file) for version in opened.versions() for file in version.files.values())
        forget(state, "cab-1")
        assert naming("cab-1", state) == []


def test_a_rebuilt_pointer_does_not_bring_them_back(store, monkeypatch):
    monkeypatch.setattr(Folder, "remove", lambda *_: None)
    forget(store, "cab-1")
    current = Store(store).current_id()
    (store / layout.POINTER).unlink()
    rollback(store, current)
    assert passes_by_cab(store).keys() == {"cab-2"}


def test_a_driver_is_erased_from_the_cabs_that_they_shared(tmp_path):
    store = Store(unpack(tmp_path))
    version = store.current()
    with drafting(store) as draft:
        files = dict(version.files)
        for name in filter(lambda name: name.endswith("/runs"), files):
            runs = store.read_table(files[name])
            by_night = (runs["start_s"].to_numpy() // 43_200 % 2).astype(np.int32)
            facts = json.loads(runs.schema.metadata[b"facts"]) | {"drivers": ["Ada Day", "Noor Night"]}
            runs = runs.set_column(1, "driver", pa.array(by_night))
            runs = runs.replace_schema_metadata({"facts": json.dumps(facts)})
            files[name] = store.write_table(draft.folder, name.replace("/runs", "-runs"), runs)
        edition = Edition(store, replace(version, files=files))
        before = (activity := edition.days.activity(edition.calendar)).runs
        start_s = before.start_s[edition.demonstrators(activity).first_run]
        table = {"rank": np.ones(len(start_s), np.int8), "score": start_s}
        files["demonstrators"] = write_arrays(store, draft.folder, "demonstrators", table)
        draft.publish(files, version.details, keep=1)
    forget(tmp_path, driver="Ada Day")
    edition = Edition.open(tmp_path)
    after = edition.days.activity(edition.calendar)
    assert naming("Ada", tmp_path) == []
    assert after.runs.start_s.tolist() == before.start_s[before.driver == 1].tolist()
    assert (after.vehicles, set(after.runs.driver)) == (["cab-1", "cab-2"], {0})
    start_s = after.runs.start_s[edition.demonstrators(after).first_run]
    assert edition.arrays("demonstrators")["score"].tolist() == start_s.tolist()


def test_an_id_that_the_store_does_not_hold_is_taken_for_a_slip(store):
    before = files_of(store)
    for whom in ({"vehicle": "cab"}, {"vehicle": "cab-10"}, {"driver": "Ada"}, {}, {"vehicle": " "}):
        with pytest.raises(InputError, match=r"holds no|either --vehicle"):
            forget(store, **whom)
    assert files_of(store) == before
    forget(store, "cab-10", even_if_absent=True)
    assert Store(store).forgotten().has("vehicle", "cab-10")


def test_a_damaged_version_that_cannot_be_rewritten_is_removed(store):
    first, second = Store(store).version_ids()
    next(store.glob(f"data/{first}-*/manifest.json")).write_text("cab-1")
    assert forget(store, "cab-1")["damaged_versions_removed"] == [first]
    assert (Store(store).version_ids(), naming("cab-1", store)) == ([second], [])


def test_later_records_and_versions_do_not_name_them(store):
    forget(store, "cab-1")
    Store(store).write_record({"counts": {"damaged_files": {"logs/cab-1.csv.gz": 3, "logs/cab-11.csv.gz": 1}}})
    publish_again(store, logs={"assumptions": ["cab-1.txt is the vehicle 'cab-1'."]})
    assert list(Store(store).records()[-1]["counts"]["damaged_files"])[1] == "logs/cab-11.csv.gz"
    assert naming("cab-1.", store) == []


def test_a_later_training_on_the_same_logs_leaves_them_out(town, town_store, local_ray, tmp_path):
    store, cab = shutil.copytree(town_store, tmp_path / "store"), town.vehicles[3]
    assert naming(cab, store)
    forget(store, cab)
    summary = train(town.traces, town.roads, store, timezone=town.timezone)
    assert summary["logs"]["vehicles"] == len(town.vehicles) - 1
    assert naming(cab, store) == []


def test_rows_are_dropped_by_vehicle_or_driver_and_numbers_that_are_no_id_stay():
    forgotten = Forgotten().adding("vehicle", "7").adding("driver", "Ada")
    rows = pa.table({"vehicle": ["7", "07", "8", "Ada"], "driver": ["Bo", None, "Ada", "7"]})
    assert forgotten.drop(rows)["vehicle"].to_pylist() == ["07", "Ada"]
    record = {"message": "7 days, to 2008-6-7; 7.csv and 17.csv", "days": 7}
    assert forgotten.scrub(record) == {"message": "7 days, to 2008-6-7; (forgotten).csv and 17.csv", "days": 7}
