"""Real servers on loopback, shared by the tests."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from irl_dist.distributed.connection import launch
from irl_dist.distributed.private import PrivateCluster, authentication, client_environment, private_cluster
from irl_dist.store.store import Store

ROOT = Path(__file__).parents[1]
BUCKET = "fleet"
# Ray takes some twenty seconds to give a node up.
IMPATIENT = {"RAY_health_check_initial_delay_ms": "0", "RAY_health_check_period_ms": "300"}

# Tests import Ray before they start it, and older releases read these on import.
os.environ.update(authentication(), RAY_ENABLE_AUTO_CONNECT="0")


def free_ports(count):
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def assert_only_loopback(processes):
    ends = set()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            ends |= {end.ip for one in process.net_connections() for end in (one.laddr, one.raddr) if end}
    assert {ip.removeprefix("::ffff:") for ip in ends} == {"127.0.0.1"}


def model_of(store):
    """The checksum of every table of the current version, stored days included."""
    return {name: file.checksum for name, file in Store(store).current().files.items()}


def files_of(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    """The smallest city that has a trial and several regions, for tests that train again and again."""
    from irl_dist.experiments.city import simulate_city

    return simulate_city(tmp_path_factory.mktemp("town"), blocks=12, cabs=10, days=9)


@pytest.fixture(scope="session")
def town_store(town, local_ray, tmp_path_factory):
    """A local run on all of the town's days. Copy it before writing to it."""
    from irl_dist import train

    store = tmp_path_factory.mktemp("town-store") / "store"
    train(town.traces, town.roads, store, timezone=town.timezone)
    return store


@pytest.fixture(scope="session")
def local_ray():
    """A private Ray with two workers. While it is up, every run in this process uses it."""
    with launch(workers=2) as connect, connect() as pool:
        yield pool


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
            files = pyarrow.fs.S3FileSystem(allow_bucket_creation=True, endpoint_override=variables["AWS_ENDPOINT_URL"])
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


@contextmanager
def running_cluster(cpus=(1, 1), dashboard=True, variables=None):
    """What cluster/local.py starts. Its nodes inherit the environment and these variables."""
    client = client_environment() | IMPATIENT | (variables or {})
    with private_cluster(cpus, client, free_ports(1)[0] if dashboard else None) as wait_until_up:
        yield RunningCluster(wait_until_up(), {**os.environ, **client})
