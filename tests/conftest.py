import os

import pytest
from hypothesis import settings

from benchmarks import data

pytest_plugins = ["tests.fixtures"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real traces and road files."""
    if not os.environ.get(data.VARIABLE):
        pytest.skip(f"{data.VARIABLE} does not name a folder of real data")
    return data.folder()
