import errno
import json
import os
import pickle
import subprocess
import sys
import threading
import time
from contextlib import nullcontext
from pathlib import Path

import obstore
import pyarrow as pa
import pytest

from irl_dist.cli.app import main
from irl_dist.errors import InputError, StoreError
from irl_dist.store import layout
from irl_dist.store.bucket import Bucket
from irl_dist.store.draft import drafting
from irl_dist.store.store import Store

DETAILS = {"first_day": "2008-05-18", "last_day": "2008-06-01", "trial": {"gain": 0.2}}


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "LOCK_POLL_S", 0.03)
    return Store(request.getfixturevalue("s3_url") if request.param == "s3" else tmp_path / "new" / "störe")


def table(value):
    return pa.table({"value": [value] * 3})


def publish(store, value, keep=None, reused=None):
    with drafting(store) as draft:
        files = {name: store.write_table(draft.folder, f"days/{name}", table(value)) for name in "ab"}
        return draft.publish(files | (reused or {}), DETAILS, keep)


def contents(store):
    """Every file's bytes, and every folder."""
    is_folder = lambda path: Path(store.location, path).is_dir()  # noqa: E731
    return {path: None if is_folder(path) else store.backend.read(path) for path in store.backend.paths("")}


def tables(store):
    return {path for path in contents(store) if path.endswith(".parquet")}


def paths(*versions):
    return {file.path for version in versions for file in version.files.values()}


def test_published_versions_are_read_back_in_another_process_object(store):
    first, second = publish(store, 1), publish(store, 2)
    copy = pickle.loads(pickle.dumps(store))
    assert copy.versions() == [first, second]
    assert first.id < second.id == copy.current_id()
    assert (second.previous, second.details) == (first.id, DETAILS)
    assert copy.read_table(copy.current().files["a"]) == table(2)


def test_a_retried_write_cannot_change_the_first_file(store):
    with drafting(store) as draft:
        first, same, other = (store.write_table(draft.folder, "a", table(value)) for value in (1, 1, 2))
        assert first == same
        assert (store.read_table(first), store.read_table(other)) == (table(1), table(2))
        draft.publish({"a": first}, {}, None)
    assert tables(store) == {first.path}


@pytest.mark.parametrize("versions", [0, 1])
@pytest.mark.parametrize("interrupted", [False, True])
def test_an_unpublished_draft_leaves_the_store_as_it_was(store, tmp_path, versions, interrupted):
    for value in range(versions):
        publish(store, value)
    before = contents(store)
    with pytest.raises(KeyboardInterrupt) if interrupted else nullcontext(), drafting(store) as draft:
        store.write_table(draft.folder, "days/a", table(9))
        if interrupted:
            raise KeyboardInterrupt
    assert contents(store) == before
    assert versions or not (tmp_path / "new").exists()


@pytest.mark.parametrize("failing_sync", range(4))
def test_a_full_disk_is_named_and_changes_nothing(tmp_path, monkeypatch, failing_sync):
    store = Store(tmp_path)
    publish(store, 1)
    before, calls = contents(store), iter(range(100))

    def sync(descriptor):
        if not Path(f"/proc/self/fd/{descriptor}").is_dir() and next(calls) == failing_sync:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", sync)
    with pytest.raises(StoreError, match="disk is full"):
        publish(store, 2)
    assert contents(store) == before


def test_retention_keeps_reused_files_and_the_users_own(store):
    first = publish(store, 1)
    own = ["notes.parquet", "data/mine.parquet", str(Path(first.files["b"].path).with_name("copy.parquet"))]
    for path in own:
        store.backend.write(path, b"mine")
    later = [publish(store, value, keep=2, reused={"old": first.files["a"]}) for value in (2, 3)]
    assert store.versions() == later
    assert tables(store) == paths(*later) | set(own)


def test_a_killed_run_blocks_nobody_and_its_files_are_cleared(store):
    first = publish(store, 1)
    script = """if True:
        import os, sys, pyarrow
        from irl_dist.store.draft import drafting
        from irl_dist.store.store import Store
        store = Store(sys.argv[1])
        with drafting(store) as draft:
            store.write_table(draft.folder, "left", pyarrow.table({}))
            os.kill(os.getpid(), 9)"""
    assert subprocess.run([sys.executable, "-c", script, store.location]).returncode == -9
    assert store.current() == first
    assert tables(store) > paths(first)
    second = publish(store, 2)
    assert tables(store) == paths(first, second)
    assert layout.LOCK not in contents(store)


def test_a_second_writer_is_told_that_the_store_is_busy(store):
    with drafting(store) as draft:
        file = store.write_table(draft.folder, "a", table(1))
        with pytest.raises(StoreError, match="Another run is writing"):
            publish(store, 2)
        draft.publish({"a": file}, {}, None)
    assert store.read_table(store.current().files["a"]) == table(1)


def test_on_s3_a_writer_that_lost_its_lease_publishes_nothing(s3_url, monkeypatch):
    monkeypatch.setattr(Bucket, "lock", lambda _: nullcontext())
    store = Store(s3_url)
    publish(store, 1)
    with drafting(store) as slow:
        winner = publish(store, 2, keep=1)
        file = store.write_table(slow.folder, "a", table(3))
        with pytest.raises(StoreError, match="Another run changed"):
            slow.publish({"a": file}, {}, 1)
    assert store.versions() == [winner]
    assert tables(store) == paths(winner)


def test_on_s3_a_lease_is_not_taken_because_the_server_took_no_writes(s3_url, monkeypatch):
    monkeypatch.setattr(layout, "LOCK_POLL_S", 0.03)
    store, put, writable = Store(s3_url), obstore.put, threading.Event()

    def put_once_writable(*arguments, **options):
        if not writable.is_set():
            writable.wait()
            if threading.current_thread() is not threading.main_thread():
                time.sleep(0.2)  # The holder's next retry comes after the rival's.
        return put(*arguments, **options)

    with drafting(store):
        monkeypatch.setattr(obstore, "put", put_once_writable)
        threading.Timer(2.5, writable.set).start()
        with pytest.raises(StoreError, match="Another run is writing"):
            publish(store, 1)


def test_on_s3_a_slow_clean_up_spares_the_next_writers_files(s3_url, monkeypatch):
    monkeypatch.setattr(Bucket, "lock", lambda _: nullcontext())
    store, swap, later = Store(s3_url), Bucket.swap, []

    def swap_then_stall(*args):
        swap(*args)
        monkeypatch.setattr(Bucket, "swap", swap)
        later.append(publish(store, 2))

    monkeypatch.setattr(Bucket, "swap", swap_then_stall)
    publish(store, 1, keep=1)
    assert store.current() == later[0]
    assert all(map(store.is_intact, later[0].files.values()))


def test_readers_see_whole_versions_while_old_ones_are_removed(store):
    publish(store, 0, keep=1)
    writer = threading.Thread(target=lambda: [publish(store, value, keep=1) for value in range(1, 12)])
    writer.start()
    seen = []
    while not seen or writer.is_alive():
        seen.append(store.load_current(lambda version: [*map(store.read_table, version.files.values())]))
    assert all(a == b for a, b in seen)
    assert store.read_table(store.current().files["a"]) == table(11)


def test_damage_is_named_and_spares_the_other_row_groups(store):
    with drafting(store) as draft:
        file = store.write_table(draft.folder, "a", pa.table({"x": range(2000)}), row_group_size=1000)
        version = draft.publish({"a": file}, {}, None)
    content = bytearray(store.backend.read(file.path))
    content[200] ^= 1
    store.backend.write(file.path, bytes(content))
    assert not store.is_intact(file)
    assert store.open_parquet(file).read_row_groups([1])["x"].to_pylist() == list(range(1000, 2000))
    for use in (
        lambda: store.read_table(file),
        lambda: store.open_parquet(file).read_row_groups([0]),
        lambda: store.rollback(version.id),
    ):
        with pytest.raises(StoreError, match=f"{file.path} is damaged"):
            use()
    store.backend.remove([file.path])
    with pytest.raises(StoreError, match=f"{file.path} is missing"):
        store.read_table(file)


@pytest.mark.parametrize("name", [layout.POINTER, layout.MANIFEST])
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [(b'"format_version": 1', b'"format_version": 7', "newer format version 7"), (b"{", b"", "is damaged")],
)
def test_newer_or_damaged_json_is_refused_by_name(store, name, old, new, message):
    publish(store, 1)
    [path] = [path for path in contents(store) if path.endswith(name)]
    store.backend.write(path, store.backend.read(path).replace(old, new))
    with pytest.raises(StoreError, match=f"{name}.* {message}"):
        store.current()


def test_rollback_returns_to_what_was_current_before(store, capsys):
    def run(*arguments):
        with pytest.raises(SystemExit, match=r"^0$"):
            main([*arguments, "--json"])
        return json.loads(capsys.readouterr().out)

    with pytest.raises(StoreError, match="no store at"):
        store.rollback()
    good, bad = publish(store, 1), publish(store, 2)
    assert run("rollback", store.location)["current"] == good.id
    third = publish(store, 3)
    assert store.rollback() == good
    with pytest.raises(InputError, match="no version before"):
        store.rollback()
    run("rollback", store.location, third.id)
    listed = run("versions", store.location)
    assert [one["id"] for one in listed["versions"]] == [good.id, bad.id, listed["current"]]


def test_retention_keeps_the_version_that_was_rolled_back_to(store):
    good = publish(store, 1)
    publish(store, 2), publish(store, 3)
    store.rollback(good.id)
    later = [publish(store, value, keep=3) for value in (4, 5)]
    assert store.versions() == [good, *later]
    assert store.rollback() == later[0]
    assert store.rollback() == good


@pytest.mark.parametrize("left", [None, b"", b'{"type": "FeatureCollection"}'])
def test_a_lost_pointer_erases_nothing_and_a_rollback_rebuilds_it(tmp_path, left):
    store = Store(tmp_path)
    versions = [publish(store, 1), publish(store, 2)]
    store.backend.remove([layout.POINTER]) if left is None else store.backend.write(layout.POINTER, left)
    before = contents(store)
    for use in (lambda: publish(store, 3, keep=1), store.current, store.rollback):
        with pytest.raises(StoreError, match=f"current.json is .*irl-dist rollback .* {versions[1].id}"):
            use()
    assert contents(store) == before
    assert store.rollback(versions[0].id) == versions[0] == store.current()
    assert store.versions() == versions


def test_a_lost_pointer_to_the_only_version_is_rebuilt_unasked(store):
    first = publish(store, 1)
    store.backend.remove([layout.POINTER])
    second = publish(store, 2)
    assert store.versions() == [first, second]
    assert tables(store) == paths(first, second)


def test_only_the_newest_records_are_kept(store, monkeypatch):
    monkeypatch.setattr("irl_dist.store.store.KEPT_RECORDS", 2)
    for night in range(4):
        store.write_record({"night": night})
    assert store.records() == [{"night": 2}, {"night": 3}]


def test_refused_credentials_are_explained_and_not_shown(s3_url, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")
    with pytest.raises(StoreError, match="Check the bucket's name") as refusal:
        publish(Store(s3_url), 1)
    assert "wrong-secret" not in str(refusal.value)
    assert os.environ["AWS_ACCESS_KEY_ID"] not in str(refusal.value)
