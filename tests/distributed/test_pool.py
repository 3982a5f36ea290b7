import os
import sys
import types
from contextlib import closing

import pytest
import ray
from ray.autoscaler.v2.sdk import get_cluster_status

from irl_dist.distributed import pool as pools
from irl_dist.distributed.connection import launch
from irl_dist.distributed.pool import Pool
from irl_dist.errors import InputError, IrlDistError
from tests.fixtures import wait_until


def test_a_call_that_kills_every_actor_ends_in_one_plain_error(local_ray, monkeypatch):
    monkeypatch.setattr(pools, "RETRIES", 1)
    with closing(Pool(1)) as pool, pytest.raises(IrlDistError, match="Check the nodes' memory"):
        pool.map(lambda: os._exit(1), [()])


def test_a_pool_works_with_the_cpus_that_others_leave_free(local_ray, monkeypatch):
    monkeypatch.setattr(pools, "GATHERING_S", 0.1)
    with closing(Pool(1)) as rival, closing(Pool(2)) as pool:
        rival.map(abs, [(0,)])
        assert pool.map(abs, [(-1,), (-2,), (-3,)]) == [1, 2, 3]
        assert len(pool.actors) == 1
        rival.close()
        wait_until(lambda: len(set(pool.map(lambda: os.getpid(), [(), ()]))) == 2)


def test_workers_beyond_the_cpus_are_a_demand_that_an_autoscaler_sees(local_ray):
    def demand():
        pending = get_cluster_status(ray.get_runtime_context().gcs_address).resource_demands.ray_task_actor_demand
        return sum(one.bundle.get("CPU", 0) * one.count for kind in pending for one in kind.bundles_by_count)

    with launch(workers=5) as connect, connect() as pool:
        assert pool.map(abs, [(-1,)]) == [1]
        assert pool.cpus == 2
        wait_until(lambda: demand() == 3, seconds=20)


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("raise ModuleNotFoundError", "lacks irl-dist"),
        ("", "has irl-dist 0.2.0"),
        ("__version__ = '9.1'", "has .* 9.1"),
    ],
)
def test_a_node_without_this_release_is_named(local_ray, monkeypatch, tmp_path, source, complaint):
    (tmp_path / "irl_dist.py").write_text(source)

    def change_site():
        sys.modules.pop("irl_dist", None)
        sys.path.insert(0, str(tmp_path))

    def on_another_site():
        handle = actor.remote()
        handle.call.remote(change_site)
        return handle

    actor = pools.RegionActor
    monkeypatch.setattr(pools, "RegionActor", types.SimpleNamespace(remote=on_another_site))
    with closing(Pool(1)) as pool, pytest.raises(InputError, match=f"The Ray node .* {complaint}"):
        pool.map(abs, [(0,)])


def test_a_node_that_lacks_a_module_says_which(local_ray, monkeypatch):
    module = types.ModuleType("only_on_the_driver")
    exec("def work(): pass", vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    with closing(Pool(1)) as pool, pytest.raises(InputError, match="No module named 'only_on_the_driver'"):
        pool.map(module.work, [()])
