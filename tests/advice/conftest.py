import shutil
from pathlib import Path

import pytest

from irl_dist.store.edition import Edition


@pytest.fixture(scope="session")
def old_store(tmp_path_factory):
    """A town of 7 by 7 blocks as release 0.1.0 trained it, which needs no Ray."""
    store = tmp_path_factory.mktemp("old") / "store"
    shutil.unpack_archive(Path(__file__).parents[1] / "store" / "format-1.zip", store)
    return store


@pytest.fixture(scope="session")
def old_network(old_store):
    return Edition.open(old_store).network
