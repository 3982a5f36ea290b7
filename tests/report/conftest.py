import shutil

import pytest

from irl_dist.report.page import write_report
from irl_dist.store.draft import drafting
from irl_dist.store.edition import Edition
from irl_dist.store.tables import write_arrays
from tests.report.browser import chromium


@pytest.fixture(scope="module")
def browser():
    pytest.importorskip("playwright")
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="session")
def city_page(city_store, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    write_report(city_store, path)
    return path


@pytest.fixture(scope="session")
def edition(city_store):
    return Edition.open(city_store)


@pytest.fixture
def republish(city_store, tmp_path):
    """Publishes a second version in a copy of the city's store, with some of its contents replaced."""

    def publish(details=(), network=None, arrays=(), keep=None, without=()):
        old = Edition.open(shutil.copytree(city_store, tmp_path / "store"))
        store, files = old.store, dict(old.version.files)
        with drafting(store) as draft:
            if network:
                files["network"] = store.write_table(draft.folder, "network", network.to_table())
            files |= {name: write_arrays(store, draft.folder, name, own) for name, own in dict(arrays).items()}
            kept = {key: value for key, value in old.details.items() if key not in without}
            draft.publish(files, kept | dict(details), keep)
        return store.location

    return publish
