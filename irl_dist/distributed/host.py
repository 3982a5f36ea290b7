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
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

# Pages of the object store count as memory once touched, and what does not fit spills to disk.
OBJECT_STORE_BYTES_PER_CPU = 256 * 2**20
OBJECT_STORE_SHARE = 1 / 8  # of the memory at most, which leaves the rest to the workers on a machine of many cores
# Ray's sockets lie up to 50 bytes below the temporary folder, and a socket's path holds 103 on macOS.
LONGEST_TEMP_PATH_BYTES = 53
PR_SET_CHILD_SUBREAPER = 36  # from linux/prctl.h


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("cpus", type=int, nargs="+", help="The CPUs of each node, the head first.")
    parser.add_argument("--dashboard-port", type=int, help="Serve the dashboard and the Jobs API.")
    options = parser.parse_args()
    # Ray's processes inherit standard output, and the parent must see its end if this one fails.
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    if sys.platform == "linux":  # Workers whose node is killed become our children. Elsewhere they end by themselves.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    short_enough = len(os.fsencode(tempfile.gettempdir())) <= LONGEST_TEMP_PATH_BYTES
    folder = Path(tempfile.mkdtemp(prefix="irl-dist-", dir=None if short_enough else "/tmp"))
    try:
        print(json.dumps(start_nodes(folder, options.cpus, options.dashboard_port)), file=answer, flush=True)
        sys.stdin.read()
    except Exception:
        traceback.print_exc()
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        end_descendants()
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)  # Ray's threads would wait for the servers that are now gone.


def start_nodes(folder: Path, cpus: list[int], dashboard_port: int | None) -> dict[str, Any]:
    # Even with no dashboard, Ray's API server asks cloud metadata services where it runs, unless its home has this.
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    users_home = {"HOME": str(Path.home())}
    os.environ["PYTHONUSERBASE"] = site.getuserbase()
    os.environ.update(dict.fromkeys(["HOME", "RAY_TMPDIR", "TMPDIR"], str(folder)))

    from ray.cluster_utils import Cluster

    cluster = Cluster(shutdown_at_exit=False)
    for number, node_cpus in enumerate(cpus):
        cluster.add_node(
            node_ip_address="127.0.0.1",
            num_cpus=node_cpus,
            num_gpus=0,
            resources={"TPU": 0},  # Where it finds one, Ray asks a metadata service about it.
            object_store_memory=min(
                OBJECT_STORE_BYTES_PER_CPU * max(node_cpus, 1), int(psutil.virtual_memory().total * OBJECT_STORE_SHARE)
            ),
            session_name="s",  # Ray's own choice would take half of a socket's path.
            include_dashboard=dashboard_port is not None,
            dashboard_host="127.0.0.1",
            dashboard_port=dashboard_port,
            dashboard_agent_listen_port=0,  # Any free port: runs side by side would contend for the default.
            include_log_monitor=dashboard_port is not None and number == 0,
            no_monitor=True,
            enable_object_reconstruction=number == 0,
            env_vars=users_home,  # Workers read the user's files as the driver does.
        )
    return {
        "address": cluster.address,
        "dashboard": dashboard_port and f"http://127.0.0.1:{dashboard_port}",
        "folder": str(folder),
        "node_pids": raylets_by_node(),
    }


def raylets_by_node() -> dict[str, int]:
    raylets = [child for child in psutil.Process().children() if child.name() == "raylet"]
    return {
        word.removeprefix("--node_id="): raylet.pid
        for raylet in sorted(raylets, key=psutil.Process.create_time)
        for word in raylet.cmdline()
        if word.startswith("--node_id=")
    }


def end_descendants() -> None:
    while descendants := psutil.Process().children(recursive=True):
        for process in descendants:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        with suppress(ChildProcessError):
            os.wait()


if __name__ == "__main__":
    main()
