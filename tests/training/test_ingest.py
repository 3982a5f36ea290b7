import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
import ray

from irl_dist.progress import Steps
from irl_dist.roads.reading.read import read_roads
from irl_dist.settings.logs import LogSettings
from irl_dist.settings.training import TrainSettings
from irl_dist.store.days import InMemory
from irl_dist.store.forgotten import Forgotten
from irl_dist.traces.logs import plan_logs
from irl_dist.training.ingest import Ingest
from irl_dist.training.job import Job
from irl_dist.training.stored_days import StoredDays


@pytest.fixture
def ingest(town, local_ray):
    """One day of the town. `between` runs once it is read, and before it is matched."""

    def run(forgotten=None, between=lambda: None):
        job = Job(str(town.traces / f"{town.days[1]}.csv"), None, LogSettings(timezone=town.timezone), TrainSettings())
        network, plan = read_roads(town.roads), plan_logs(job.traces, job.logs)
        with ThreadPoolExecutor(1) as meanwhile:
            ingest = Ingest(job, plan, lambda: local_ray, meanwhile, Steps(), {}, forgotten or Forgotten())
            logged = ingest.read(network)
            between()
            return ingest.match(logged, network, StoredDays(InMemory()), "")

    yield run
    local_ray.close()  # Its actors would hold the CPUs that other tests' runs wait for.


def test_a_large_days_rows_are_loaded_once_for_matching_and_no_cabs_name_comes_back(
    town, ingest, local_ray, monkeypatch
):
    loaded, received, each = [], [], local_ray.each

    def watched(function, calls):
        if function.__name__ == "_file":
            loaded.append([sum(map(len, ray.get(list(call[2:])))) for call in calls.values()])
        for key, result in each(function, calls):
            received.append(pickle.dumps(result[0]) if isinstance(result, tuple) else b"")
            yield key, result

    monkeypatch.setattr(local_ray, "each", watched)
    whole = ingest()
    monkeypatch.setattr("irl_dist.distributed.ingest.BATCH_ROWS", 4000)
    assert ingest().counts == whole.counts
    (whole_bytes,), split_bytes = loaded
    assert len(split_bytes) > 3
    assert sum(split_bytes) < 1.1 * whole_bytes
    assert not any(town.vehicles[0].encode() in one for one in received)


def test_rows_that_are_lost_with_their_actors_are_read_again(ingest, local_ray):
    assert ingest(between=local_ray.close).fingerprint == ingest().fingerprint


def test_a_forgotten_cab_is_dropped_as_it_is_read(town, ingest):
    logs = ingest(Forgotten().adding("vehicle", town.vehicles[0])).as_dict()
    rows = (town.traces / f"{town.days[1]}.csv").read_text().count(town.vehicles[0])
    assert (logs["vehicles"], logs["dropped"]["forgotten"]) == (len(town.vehicles) - 1, rows)
