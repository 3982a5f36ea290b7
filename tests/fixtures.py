"""Real servers on loopback, shared by the tests."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from irl_dist.distributed.connection import connect
from irl_dist.distributed.private import PrivateCluster, client_environment, private_cluster

ROOT = Path(__file__).parents[1]
BUCKET = "fleet"


def free_ports(count):
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)


@pytest.fixture(scope="session")
def local_ray():
    """A private Ray with two workers. While it is up, every `connect` in this process uses it."""
    with connect(workers=2) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    """SeaweedFS with one bucket. Gives the AWS variables that reach it."""
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS's `weed` is not on PATH; conda-forge has it as seaweedfs")
    folder = tmp_path_factory.mktemp("seaweedfs")
    flags = [f"-{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(flags, free_ports(len(flags)), strict=True))
    variables = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['-s3.port']}",
        "AWS_ACCESS_KEY_ID": "test-key-id",
        "AWS_SECRET_ACCESS_KEY": "test-secret-key",
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    command = [
        *[
            "weed",
            "server",
            f"-dir={folder}",
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            "-master.telemetry=false",
        ],
        *["-master.volumeSizeLimitMB=64", "-volume.max=100", "-volume.preStopSeconds=0"],
        *["-s3", "-s3.port.iceberg=0", *(f"{flag}={port}" for flag, port in ports.items())],
    ]

    def serves():
        import pyarrow.fs

        with suppress(OSError):
            socket.create_connection(("127.0.0.1", ports["-s3.port"])).close()
            files = pyarrow.fs.S3FileSystem(
                allow_bucket_creation=True, endpoint_override=variables["AWS_ENDPOINT_URL"]
            )
            files.create_dir(BUCKET)
            files.open_output_stream(f"{BUCKET}/ready").close()
            return True
        return False

    with (folder / "log").open("w") as log, pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
        server = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        try:
            wait_until(serves)
            patch.undo()
            yield variables
        finally:
            server.kill()
            server.wait()


@pytest.fixture
def s3_url(s3_server, monkeypatch):
    """An empty s3:// prefix, with its credentials in this process's environment."""
    for name, value in s3_server.items():
        monkeypatch.setenv(name, value)
    return f"s3://{BUCKET}/{secrets.token_hex(4)}"


@dataclass(frozen=True)
class RunningCluster:
    nodes: PrivateCluster  # SIGKILL one of `nodes.node_pids` to lose that node.
    environment: dict[str, str]  # For a subprocess that is given `--address nodes.address`.

    def submit(self, *entry_point, options=()):
        """Run `ray job submit` from the project's folder, and wait for the job."""
        ray = Path(sys.executable).with_name("ray")
        command = [ray, "job", "submit", "--address", self.nodes.dashboard, *options, "--", *entry_point]
        return subprocess.run(command, cwd=ROOT, env=self.environment, capture_output=True, text=True)


@pytest.fixture
def start_cluster():
    """Starts what cluster/local.py starts. Its nodes inherit the environment, so set `s3_url` up first."""
    with ExitStack() as stack:

        def start(cpus=(1, 1), dashboard=True):
            client = client_environment()
            port = free_ports(1)[0] if dashboard else None
            nodes = stack.enter_context(private_cluster(cpus, client, port))()
            return RunningCluster(nodes, {**os.environ, **client})

        yield start


@pytest.fixture
def ray_cluster(start_cluster):
    """Two nodes of one CPU each, with a dashboard."""
    return start_cluster()
