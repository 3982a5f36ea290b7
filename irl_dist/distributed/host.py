"""The process that owns a private Ray cluster on this machine. `private.py` runs this file as a script.

It starts the nodes, prints one line of JSON about them, and waits for SIGTERM or the end of its standard
input, which also comes when its parent is killed. Then it ends its descendants and removes their folder.
"""

import argparse
import ctypes
import json
import os
import shutil
import signal
import site
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

# Pages of the object store count as memory once touched, and what does not fit spills to disk.
OBJECT_STORE_BYTES_PER_CPU = 256 * 2**20
# Ray's sockets lie some 50 characters below the temporary folder, and a socket's path holds 107.
LONGEST_TEMP_PATH = 55
PR_SET_CHILD_SUBREAPER = 36
UNUSED_PORT = -1
REGISTERING_S, POLL_S = 2.0, 0.01


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("cpus", type=int, nargs="+", help="The CPUs of each node, the head first.")
    parser.add_argument("--dashboard-port", type=int, help="Serve the dashboard and the Jobs API.")
    options = parser.parse_args()
    # Ray's processes inherit standard output, and the parent must see its end if this one fails.
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    # Workers whose node is killed become our children, not init's, so none escapes.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    short_enough = len(os.fsencode(tempfile.gettempdir())) <= LONGEST_TEMP_PATH
    folder = Path(tempfile.mkdtemp(prefix="irl-dist-", dir=None if short_enough else "/tmp"))
    try:
        print(json.dumps(start_nodes(folder, options.cpus, options.dashboard_port)), file=answer, flush=True)
        sys.stdin.read()
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        end_descendants()
        shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)  # Ray's threads would wait for the servers that are now gone.


def start_nodes(folder: Path, cpus: list[int], dashboard_port: int | None) -> dict[str, Any]:
    # The dashboard asks cloud metadata services where it runs, unless it finds this file in its home.
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    users_home = {"HOME": str(Path.home())}
    os.environ.update(HOME=str(folder), PYTHONUSERBASE=site.getuserbase(), RAY_TMPDIR=str(folder))

    from ray._private.node import Node
    from ray._private.parameter import RayParams
    from ray._private.utils import write_ray_address

    ask_often_for_nodes()
    if dashboard_port is None:
        leave_out_services(takes_guests=len(cpus) > 1)
    nodes: list[Node] = []
    for node_cpus in cpus:
        parameters = RayParams(
            gcs_address=nodes[0].gcs_address if nodes else None,
            node_ip_address="127.0.0.1",
            num_cpus=node_cpus,
            num_gpus=0,
            object_store_memory=min(OBJECT_STORE_BYTES_PER_CPU * max(node_cpus, 1), psutil.virtual_memory().total // 8),
            temp_dir=str(folder),
            session_name="ray",
            include_dashboard=dashboard_port is not None,
            dashboard_host="127.0.0.1",
            dashboard_port=dashboard_port,
            include_log_monitor=dashboard_port is not None and not nodes,
            no_monitor=True,
            min_worker_port=0,
            max_worker_port=0,
            enable_object_reconstruction=not nodes,
            env_vars=users_home,  # Workers read the user's files as the driver does.
        )
        nodes.append(Node(parameters, head=not nodes, shutdown_at_exit=False))
    # Without this file a submitted job joins any Ray that it finds on the machine.
    write_ray_address(nodes[0].gcs_address, str(folder))
    return {
        "address": nodes[0].gcs_address,
        "dashboard": f"http://{nodes[0].webui_url}" if nodes[0].webui_url else None,
        "folder": str(folder),
        "node_pids": {node.node_id: node.all_processes["raylet"][0].process.pid for node in nodes},
    }


def leave_out_services(takes_guests: bool) -> None:
    """Start no API server and no agents: they are most of Ray's start-up, and nobody would ask them.

    Ray has no switch for these. A node insists on its agents and their ports, so it gets idle ones. Only a driver
    that joins by `--address` needs the agent for runtime environments.
    """
    import ray
    from ray._private import services

    agents = {"--dashboard_agent_command": ["METRICS_AGENT", "METRICS_EXPORT", "DASHBOARD_AGENT_LISTEN"]}
    if not takes_guests:
        agents["--runtime_env_agent_command"] = ["RUNTIME_ENV_AGENT"]
    start_process = services.start_ray_process

    def start_without_agents(command: list[str], *args: Any, **options: Any) -> Any:
        flags = dict(word.split("=", 1) for word in command if "=" in word)
        for agent in agents.keys() & flags.keys():
            command = [*command, f'{agent}=sh -c "read line" idle-agent']
            for port in agents[agent]:
                name = getattr(ray._raylet, f"{port}_PORT_NAME")
                ray._raylet.persist_port(flags["--session_dir"], flags["--node_id"], name, UNUSED_PORT)
        return start_process(command, *args, **options)

    services.start_ray_process = start_without_agents
    services.start_api_server = lambda *_, **__: (None, None)
    ray._private.utils.get_dashboard_dependency_error = lambda: None  # It would import the dashboard to find out.


def ask_often_for_nodes() -> None:
    """Ray sleeps for a whole second if a new node has not registered at its first look."""
    import ray
    from ray._private import services

    get_node = services.get_node

    def once_registered(address: str, node_id: str) -> Any:
        control, deadline = ray._raylet.GcsClient(address=address), time.monotonic() + REGISTERING_S
        while ray.NodeID.from_hex(node_id) not in control.get_all_node_info() and time.monotonic() < deadline:
            time.sleep(POLL_S)
        return get_node(address, node_id)

    services.get_node = once_registered


def end_descendants() -> None:
    while descendants := psutil.Process().children(recursive=True):
        for process in descendants:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        with suppress(ChildProcessError):
            os.wait()


if __name__ == "__main__":
    main()
