"""The service's files in deploy/. tests/test_deploy.py has systemd verify every unit."""

import os
import re
import shlex
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection

import pytest
import yaml

import irl_dist
from tests.fixtures import ROOT, free_ports, wait_until
from tests.service.running import TOKEN
from tests.store.released import exit_code

UNIT = ROOT / "deploy/systemd/irl-dist-serve.service"
DEPLOYMENT, SERVICE = yaml.safe_load_all((ROOT / "deploy/kubernetes/serve.yaml").read_text())
POD = DEPLOYMENT["spec"]["template"]
(CONTAINER,) = POD["spec"]["containers"]


def unit_command(key):
    return shlex.split(re.search(f"^{key}=(.*)", UNIT.read_text(), re.M)[1].replace("$$", "$"))


@pytest.mark.parametrize("command", [unit_command("ExecStart"), CONTAINER["command"]], ids=["systemd", "kubernetes"])
def test_the_command_serves_the_probes_and_takes_the_secrets_token(command, store, monkeypatch):
    def status(path, **headers):
        with suppress(ConnectionRefusedError), closing(HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
            connection.request("GET", path, headers=headers)
            return connection.getresponse().status

    def probe_and_stop():
        wait_until(lambda: status("/"))
        try:
            paths = [CONTAINER[f"{kind}Probe"]["httpGet"]["path"] for kind in ("startup", "readiness", "liveness")]
            return {*map(status, paths), status("/metrics", Authorization=f"Bearer {TOKEN}")}
        finally:
            os.kill(os.getpid(), signal.SIGTERM)

    (_, verb, _, *flags), (port,) = command, free_ports(1)
    (variable,) = [one["name"] for one in CONTAINER["env"] if "valueFrom" in one]
    monkeypatch.setenv(variable, TOKEN)
    with ThreadPoolExecutor(1) as pool:
        probed = pool.submit(probe_and_stop)
        assert exit_code(verb, store, *flags, "--host", "127.0.0.1", "--port", port) == 0
    assert probed.result() == {200}


def test_the_unit_does_not_start_without_a_token():
    tokens = [{}, {"IRL_DIST_TOKEN": ""}, {"IRL_DIST_TOKEN": TOKEN}]
    assert [subprocess.run(unit_command("ExecStartPre"), env=one).returncode for one in tokens] == [1, 1, 0]


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_rates_the_unit_as_well_confined():
    rating = ["systemd-analyze", "security", "--offline=true", "--threshold=25", UNIT]
    rated = subprocess.run(rating, capture_output=True, text=True)
    assert rated.returncode == 0, rated.stdout + rated.stderr


def test_the_kubernetes_service_leads_to_the_one_pods_port():
    labels, command = POD["metadata"]["labels"], CONTAINER["command"]
    assert SERVICE["spec"]["selector"] == DEPLOYMENT["spec"]["selector"]["matchLabels"] == labels
    ports = {one["name"]: one["containerPort"] for one in CONTAINER["ports"]}
    assert [ports[one["targetPort"]] for one in SERVICE["spec"]["ports"]] == [int(command[command.index("--port") + 1])]
    assert (DEPLOYMENT["spec"]["replicas"], CONTAINER["image"]) == (1, f"irl-dist:{irl_dist.__version__}")
