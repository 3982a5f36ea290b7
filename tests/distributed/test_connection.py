import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from irl_dist.distributed.connection import launch
from tests.fixtures import assert_only_loopback, free_ports, is_alive, running_cluster, wait_until

DRIVER = """
import json, os, sys
from irl_dist.distributed.connection import launch

def threads():
    import pyarrow
    return [pyarrow.cpu_count(), os.environ["OPENBLAS_NUM_THREADS"], os.environ["HOME"]]

before = dict(os.environ)
try:
    with launch(workers=1) as connect, connect() as pool:
        import ray
        print(json.dumps([pool.cpus, *ray.get(ray.remote(threads).remote())]), flush=True)
        sys.stdin.readline()
except KeyboardInterrupt:
    sys.exit(130)
assert dict(os.environ) == before
"""
JOIN = """
import sys
from irl_dist.distributed.connection import launch
with launch(sys.argv[1]) as connect, connect(): pass
"""


@pytest.mark.parametrize("ending", [None, signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_local_run_is_private_and_silent_and_leaves_nothing(ending):
    with tempfile.TemporaryDirectory() as home:
        stray = f"127.0.0.1:{free_ports(1)[0]}"
        driver = psutil.Popen(
            [sys.executable, "-c", DRIVER],
            env={"PATH": os.environ["PATH"], "HOME": home, "TMPDIR": home, "RAY_ADDRESS": stray},
            **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE),
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        assert json.loads(driver.stdout.readline()) == [1, 1, "1", home]
        started = driver.children(recursive=True)
        assert_only_loopback([driver, *started])
        [control] = [process.environ() for process in started if process.name() == "gcs_server"]
        assert Path(control["HOME"], "ray_bootstrap_config.yaml").exists()
        assert (control["RAY_USAGE_STATS_ENABLED"], control["RAY_AUTH_MODE"]) == ("0", "token")

        if ending:
            driver.send_signal(ending)
            driver.wait(60)
        assert driver.communicate(timeout=60) == (b"", b"")
        if ending == signal.SIGKILL:
            wait_until(lambda: not any(map(is_alive, started)))
        else:
            assert driver.wait() == (128 + ending if ending else 0)
        assert not any(map(is_alive, started))
        assert not list(Path(home).iterdir())


def test_a_ray_that_is_already_up_is_used_and_left_up(local_ray):
    import ray

    with launch(workers=1) as connect, connect() as pool:
        assert (pool.cpus, local_ray.cpus) == (1, 2)
    assert ray.get(ray.put(7)) == 7


def test_a_cluster_outlives_a_node_and_explains_a_wrong_token():
    with running_cluster(dashboard=False) as cluster:
        os.kill(list(cluster.nodes.node_pids.values())[1], signal.SIGKILL)

        def join(**variables):
            command = [sys.executable, "-c", JOIN, cluster.nodes.address]
            return subprocess.run(command, env=cluster.environment | variables, capture_output=True, text=True)

        assert join().returncode == 0
        assert "InputError: Cannot join the Ray cluster" in join(RAY_AUTH_TOKEN="stale").stderr


def test_an_address_where_nothing_listens_is_refused_by_name():
    address = f"127.0.0.1:{free_ports(1)[0]}"
    failed = subprocess.run([sys.executable, "-c", JOIN, address], capture_output=True, text=True)
    assert f"InputError: Cannot reach --address {address}" in failed.stderr
