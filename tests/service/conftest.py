import pytest

from tests.report.conftest import browser  # noqa: F401
from tests.store.released import unpack


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """A town of 7 by 7 blocks as release 0.1.0 trained it, which needs no Ray."""
    return unpack(tmp_path_factory.mktemp("served") / "store")
