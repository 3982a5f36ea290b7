import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
import venv
from importlib.resources import files

import jsonschema
import psutil
import pytest
import yaml
from packaging.requirements import Requirement

from irl_dist.store.store import Store
from tests.fixtures import ROOT, assert_only_loopback, free_ports, is_alive, model_of


def deployed(name):
    return (ROOT / "deploy" / name).read_text()


@pytest.fixture
def settings_file(town, town_store, tmp_path):
    """jobs/settings.toml, edited as the manual says. The date stands in for the clock."""
    edited = {
        "traces": town.traces,
        "roads": town.roads,
        "out": tmp_path / "store",
        "timezone": town.timezone,
    }
    keys = tomllib.loads((ROOT / "jobs/settings.toml").read_text())
    path = tmp_path / "settings.toml"
    path.write_text("".join(f'{key} = "{edited[key]}"\n' for key in keys) + f"date = {town.days[-1]}\n")
    return path


def run(*command, **options):
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, **options)


def pinned():
    return dict(line.split("==") for line in (ROOT / "constraints.txt").read_text().splitlines()[1:])


def test_the_ray_jobs_command_runs_on_the_local_cluster_which_stops_cleanly(town_store, settings_file, tmp_path):
    state = tmp_path / "state.json"
    entry_point = yaml.safe_load(deployed("kubernetes/rayjob.yaml"))["spec"]["entrypoint"]
    entry_point = entry_point.replace("/app", str(ROOT)).replace("/etc/irl-dist", str(tmp_path))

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
        job = run(*submit, "--", *entry_point.split(), env=environment)
        assert job.returncode == 0, job.stdout + job.stderr
        assert model_of(tmp_path / "store") == model_of(town_store)
        assert Store(tmp_path / "store").records()[0]["run"]["nodes"]["regions"] == sorted(cluster["node_pids"])
        processes = psutil.Process(cluster["keeper"]).children(recursive=True)
        assert_only_loopback(filter(is_alive, processes))
    finally:
        control("stop")
    assert not any(process.is_running() for process in processes)
    assert not os.path.exists(cluster["folder"])  # noqa: PTH110
    assert control("status").returncode == 1


def test_the_launcher_file_fits_rays_schema():
    launcher = yaml.safe_load((ROOT / "cluster/on-premises.yaml").read_text())
    fewest = launcher.pop("min_workers")  # Ray moves this into a node type before it validates.
    jsonschema.validate(launcher, json.loads(files("ray.autoscaler").joinpath("ray-schema.json").read_text()))
    assert fewest == launcher["max_workers"] == len(launcher["provider"]["worker_ips"])


def test_after_the_launchers_setup_the_shell_of_ray_down_finds_ray(tmp_path):
    def found():
        """Ray's launcher runs each command in such a shell."""
        shell = ["bash", "--login", "-c", "-i", "source ~/.bashrc; command -v ray"]
        return run(*shell, env=bare, stdin=subprocess.DEVNULL, start_new_session=True).stdout.split()[-1:]

    bare, installed = {"HOME": str(tmp_path), "PATH": os.defpath}, tmp_path / "installed"
    venv.create(installed)
    (installed / "bin/ray").touch(0o700)
    (tmp_path / ".bashrc").write_text("# No newline ends this.")
    assert found() != [f"{installed}/bin/ray"]
    for command in 2 * yaml.safe_load((ROOT / "cluster/on-premises.yaml").read_text())["setup_commands"]:
        run("bash", "-c", command.replace("/opt/irl-dist", str(installed)), env=bare, check=True)
    assert found() == [f"{installed}/bin/ray"]
    assert (tmp_path / ".bashrc").read_text().count("activate") == 1


@pytest.mark.parametrize("first", ["sys.argv[0] = 'C:/Scripts/irl-dist.exe'", ""], ids=["command", "library"])
def test_windows_gets_one_message(first):
    code = f"import sys, lazy_loader, tempfile\n{first}\nsys.platform = 'win32'\nimport irl_dist"
    done = run(sys.executable, "-c", code)
    assert "inside WSL" in done.stderr.splitlines()[-1]
    assert (done.returncode, "Traceback" in done.stderr) == (1, not first)


def test_every_dependency_is_pinned_within_its_range():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for requirement in map(Requirement, project["dependencies"]):
        assert pinned()[requirement.name] in requirement.specifier


def test_the_ray_job_names_the_pinned_ray():
    job = yaml.safe_load(deployed("kubernetes/rayjob.yaml"))["spec"]
    assert job["rayClusterSpec"]["rayVersion"] == pinned()["ray"]


def test_the_images_command_runs():
    program, *words = json.loads(re.search("^CMD (.*)", deployed("Dockerfile"), re.M)[1])
    assert "nightly" in run(f"{sys.prefix}/bin/{program}", *words, check=True).stdout


def test_the_services_command_publishes_a_model_and_its_report(town_store, settings_file, tmp_path):
    command = re.search("^ExecStart=(.*)", deployed("systemd/irl-dist-nightly.service"), re.M)[1]
    done = run(*command.replace("/opt/irl-dist", sys.prefix).replace("/etc/irl-dist", str(tmp_path)).split())
    assert done.returncode == 0, done.stderr
    assert model_of(tmp_path / "store") == model_of(town_store)
    assert (tmp_path / "store/report.html").exists()


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_the_units(tmp_path):
    for unit in (ROOT / "deploy/systemd").iterdir():
        (tmp_path / unit.name).write_text(unit.read_text().replace("/opt/irl-dist", sys.prefix))
    verified = run("systemd-analyze", "verify", *tmp_path.iterdir())
    assert (verified.returncode, verified.stderr) == (0, "")
