"""A Ray cluster on this machine that contacts nothing, listens only on loopback and leaves nothing behind."""

import json
import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from irl_dist.errors import IrlDistError

# There is one worker for each CPU already. Arrow sizes its pool by the first of these.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

_PRIVATE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On Linux too, this makes Ray use the loopback address.
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "",  # Else Ray reports to its makers that statistics are off.
    "no_grpc_proxy": "127.0.0.1",
}
# Nobody reads metrics or events where there is no dashboard.
UNWATCHED = {
    "RAY_enable_metrics_collection": "0",
    "RAY_enable_ray_event": "0",
    "RAY_enable_core_worker_ray_event_to_aggregator": "0",
    "RAY_task_events_report_interval_ms": "0",
}
# Workers begin their imports with their node, and the driver does not wait for them.
_EARLY = {
    "RAY_enable_worker_prestart": "1",
    "RAY_prestart_worker_first_driver": "0",
    "RAY_preload_python_modules": "irl_dist.distributed.ingest",
}
# A user's settings for some other cluster, which would make this one reach out.
_FOREIGN = ("RAY_ADDRESS", "RAY_REDIS_ADDRESS", "RAY_AUTH_TOKEN_PATH", "RAY_ENABLE_K8S_TOKEN_AUTH")


@dataclass(frozen=True)
class PrivateCluster:
    address: str
    dashboard: str | None  # The URL for `ray job submit`.
    folder: str  # Ray's sockets, logs and spilled objects.
    node_pids: dict[str, int]  # Each node's raylet by node id, the head first.


def authentication() -> dict[str, str]:
    """The variables that keep out other users of this machine, who can reach loopback.

    Ray keeps the first token that a process uses. So the user's own is taken if there is one, and else a fresh one.
    """
    token = os.environ.get("RAY_AUTH_TOKEN", "").strip()
    with suppress(OSError, RuntimeError):  # No such file, or no home.
        file = Path(os.environ.get("RAY_AUTH_TOKEN_PATH") or "~/.ray/auth_token")
        token = token or file.expanduser().read_text().strip()
    return {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": token or secrets.token_hex(32)}


def client_environment() -> dict[str, str]:
    """The variables that a private cluster shares with its clients."""
    return _PRIVATE | authentication()


def host_environment(client: dict[str, str], has_dashboard: bool) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in _FOREIGN}
    no_proxy = ",".join(filter(None, ["127.0.0.1", os.environ.get("no_proxy", os.environ.get("NO_PROXY"))]))
    inherited["PATH"] = f"{Path(sys.executable).parent}:{os.environ.get('PATH', os.defpath)}"  # A job's `python`.
    return inherited | ONE_THREAD | client | ({} if has_dashboard else UNWATCHED | _EARLY) | {"no_proxy": no_proxy}


@contextmanager
def private_cluster(
    cpus: Sequence[int], client: dict[str, str], dashboard_port: int | None = None
) -> Iterator[Callable[[], PrivateCluster]]:
    """Begin to start nodes with these CPUs, and give a function that waits until they are up."""
    command = [sys.executable, "-P", str(Path(__file__).with_name("host.py")), *map(str, cpus)]
    if dashboard_port is not None:
        command.append(f"--dashboard-port={dashboard_port}")
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(
            command,
            env=host_environment(client, has_dashboard=dashboard_port is not None),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,  # Ctrl-C reaches only the driver, which then stops things in order.
        ) as host,
    ):

        def wait_until_up() -> PrivateCluster:
            assert host.stdout is not None
            if answer := host.stdout.readline():
                return PrivateCluster(**json.loads(answer))
            host.wait()
            log.seek(0)
            last_words = "".join(log.read().decode(errors="replace").strip().splitlines()[-1:])
            raise IrlDistError(f"Ray did not start on this machine. {last_words}")

        try:
            yield wait_until_up
        finally:
            host.terminate()
            host.communicate()  # This also ends its input, in case the signal was lost amid its imports.
