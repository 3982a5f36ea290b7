import json
import os
import shlex
import shutil
import subprocess
import sys
import tomllib

import psutil
import pytest
import yaml
from packaging.requirements import Requirement

from tests.fixtures import ROOT, free_ports

ON_EVERY_NODE = """
import sys
from irl_dist.distributed.connection import connect

with connect(*sys.argv[1:]) as cluster:
    import ray

    @ray.remote(num_cpus=1)
    class Probe:
        def node(self):
            return ray.get_runtime_context().get_node_id()

    probes = [Probe.remote() for _ in range(cluster.cpus)]
    print("nodes used:", len(set(ray.get([probe.node.remote() for probe in probes]))))
"""


def run(*command, **options):
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, **options)


def pinned():
    return dict(line.split("==") for line in (ROOT / "constraints.txt").read_text().splitlines()[1:])


def test_the_local_cluster_runs_jobs_on_every_node_and_stops_cleanly(tmp_path):
    state, probe = tmp_path / "state.json", tmp_path / "probe.py"
    probe.write_text(ON_EVERY_NODE)

    def control(*words):
        return run(sys.executable, "cluster/local.py", *words, "--state", state)

    started = control("start", "--dashboard-port", str(free_ports(1)[0]))
    assert started.returncode == 0, started.stderr
    try:
        cluster = json.loads(state.read_text())
        exported = dict(shlex.split(line)[1].split("=", 1) for line in started.stdout.splitlines())
        environment = {**os.environ, **exported}
        assert control("status").stdout.count(" up") == 2
        submit = [sys.executable, "-m", "ray.scripts.scripts", "job", "submit"]
        job = run(*submit, "--runtime-env", "jobs/runtime-env.yaml", "--", "python", probe, env=environment)
        assert "nodes used: 2" in job.stdout, job.stdout + job.stderr
        direct = run(sys.executable, probe, cluster["address"], env=environment)
        assert direct.stdout == "nodes used: 2\n", direct.stderr
        processes = psutil.Process(cluster["keeper"]).children(recursive=True)
        alive = [process for process in processes if process.status() != psutil.STATUS_ZOMBIE]
        bound = {
            one.laddr.ip.removeprefix("::ffff:") for process in alive for one in process.net_connections()
        }
        assert bound == {"127.0.0.1"}
    finally:
        control("stop")
    assert not any(process.is_running() for process in processes)
    assert not os.path.exists(cluster["folder"])  # noqa: PTH110
    assert control("status").returncode == 1


def test_the_launcher_file_fits_rays_schema():
    from ray.autoscaler._private.util import prepare_config, validate_config

    launcher = yaml.safe_load((ROOT / "cluster/on-premises.yaml").read_text())
    validate_config(prepare_config(launcher))
    assert launcher["max_workers"] == len(launcher["provider"]["worker_ips"])


def test_every_dependency_is_pinned_within_its_range():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for requirement in map(Requirement, project["dependencies"]):
        assert pinned()[requirement.name] in requirement.specifier


def test_the_ray_job_names_the_pinned_ray_and_a_shipped_entry_point():
    job = yaml.safe_load((ROOT / "deploy/kubernetes/rayjob.yaml").read_text())["spec"]
    assert job["rayClusterSpec"]["rayVersion"] == pinned()["ray"]
    assert (ROOT / job["entrypoint"].split()[1].removeprefix("/app/")).is_file()


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_the_units(tmp_path):
    for unit in (ROOT / "deploy/systemd").iterdir():
        (tmp_path / unit.name).write_text(unit.read_text().replace("/opt/irl-dist", sys.prefix))
    verified = run("systemd-analyze", "verify", *tmp_path.iterdir())
    assert (verified.returncode, verified.stderr) == (0, "")
