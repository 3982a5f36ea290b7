"""The service's files in deploy/. tests/test_deploy.py has systemd verify every unit."""

import re
import shlex
import shutil
import subprocess

import pytest
import yaml

import irl_dist
from tests.fixtures import ROOT
from tests.service.running import TOKEN, serving

UNIT = ROOT / "deploy/systemd/irl-dist-serve.service"
DEPLOYMENT, SERVICE = yaml.safe_load_all((ROOT / "deploy/kubernetes/serve.yaml").read_text())
POD = DEPLOYMENT["spec"]["template"]
(CONTAINER,) = POD["spec"]["containers"]


def unit_command(key):
    return shlex.split(re.search(f"^{key}=(.*)", UNIT.read_text(), re.M)[1].replace("$$", "$"))


@pytest.mark.parametrize("command", [unit_command("ExecStart"), CONTAINER["command"]], ids=["systemd", "kubernetes"])
def test_the_command_serves_the_probes_and_takes_the_secrets_token(command, store):
    _, verb, _, *flags = command
    assert (verb, [one["name"] for one in CONTAINER["env"] if "valueFrom" in one]) == ("serve", ["IRL_DIST_TOKEN"])
    with serving(store, *flags, "--host", "127.0.0.1", "--port", 0) as service:
        paths = [CONTAINER[f"{kind}Probe"]["httpGet"]["path"] for kind in ("startup", "readiness", "liveness")]
        assert {service.ask(path, bearer=None).status for path in paths} == {200}
        assert service.ask("/metrics").status == 200
        service.process.terminate()
        assert service.process.wait(30) == 0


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
