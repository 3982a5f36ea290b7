import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from irl_dist import export, load_model, status
from irl_dist.errors import StoreError
from irl_dist.store.store import Store
from tests.store.released import HERE, TIME, name_cabs_in_the_manifest, publish_again, unpack

NOBODY = 65534


def open_files_naming(cab, folder):
    files = [path for path in folder.rglob("*") if path.is_file() and path.stat().st_mode & 0o077]
    return [path for path in files if cab.encode() in path.read_bytes() or path.parent.name == "days"]


@contextmanager
def as_another_user():
    os.setegid(NOBODY)
    os.seteuid(NOBODY)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(0)


def test_publishing_closes_what_names_cabs_also_in_an_earlier_releases_versions(tmp_path):
    store = Store(name_cabs_in_the_manifest(unpack(tmp_path)))
    (tmp_path / "records").mkdir()
    (tmp_path / "records/20240101-000000-000000.json").write_text('{"message": "cab-1.txt is damaged"}')
    old = store.current()
    assert len(open_files_naming("cab-1", tmp_path)) == 8
    new = publish_again(tmp_path)
    store.write_record({"outcome": "failed", "message": "cab-1.txt is damaged"})
    assert open_files_naming("cab-1", tmp_path) == []
    assert store.versions() == [old, new]
    assert new.details["revised_ranks"][0]["vehicle"] == "cab-1"


def test_a_folder_that_is_set_group_id_shares_them_with_its_group(tmp_path):
    for folder in [unpack(tmp_path), *filter(Path.is_dir, tmp_path.rglob("*"))]:
        folder.chmod(0o2755)
    publish_again(tmp_path)
    assert {path.stat().st_mode & 0o077 for path in tmp_path.glob("data/*/days/*")} == {0o040}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
def test_another_account_can_advise_and_monitor_but_not_read_tracks():
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o777)
        store = name_cabs_in_the_manifest(unpack(folder / "store"))
        publish_again(store)
        Store(store).write_record({"outcome": "refused", "message": "cab-1", "finished": "2999-01-01T00:00+00:00"})
        # Also imports what the other user may not be able to.
        advice, _, _ = load_model(store).advise(*HERE, TIME), status(store), export(store, features=folder / "own")
        with as_another_user():
            model = load_model(store)
            assert model.advise(*HERE, TIME) == advice
            assert "cab-1" not in str(model.details)
            assert status(store)["last_run"] | {"outcome": "refused", "message": None} == status(store)["last_run"]
            with pytest.raises(StoreError, match="holds personal data"):
                export(store, features=folder / "features")
