import os
import shutil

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


@pytest.fixture(scope="session")
def city(tmp_path_factory):
    """Thirteen days of the simulated city."""
    from irl_dist.experiments.city import simulate_city

    return simulate_city(tmp_path_factory.mktemp("city"), days=13, fares=True)


def logs_of(city, days, folder):
    for day in days:
        shutil.copy(city.traces / f"{day}.csv", folder)
    return folder


@pytest.fixture(scope="session")
def early_logs(city, tmp_path_factory):
    return logs_of(city, city.days[:10], tmp_path_factory.mktemp("early"))


@pytest.fixture(scope="session")
def late_logs(city, tmp_path_factory):
    return logs_of(city, city.days[10:], tmp_path_factory.mktemp("late"))


@pytest.fixture(scope="session")
def city_store(city, early_logs, local_ray, tmp_path_factory):
    """A store trained on the early logs. Copy it before writing to it."""
    from irl_dist import train

    store = tmp_path_factory.mktemp("trained") / "store"
    train(early_logs, city.roads, store, timezone=city.timezone)
    return store
