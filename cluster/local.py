"""Start, inspect and stop a real Ray cluster of several nodes on this machine, on loopback only.

eval "$(python cluster/local.py start --nodes 3)"
python cluster/local.py status
python cluster/local.py stop
"""

import json
import os
import shlex
import signal
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import psutil
import typer

from irl_dist.distributed.private import client_environment, private_cluster
from irl_dist.errors import IrlDistError

STATE = Path(__file__).with_name(".state.json")
State = Annotated[Path, typer.Option(help="The file that remembers the cluster and its token.")]

app = typer.Typer(help=__doc__, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


@app.command()
def start(
    nodes: Annotated[int, typer.Option(min=1)] = 2,
    cpus: Annotated[int, typer.Option(min=1, help="CPUs of each node.")] = 1,
    dashboard_port: int = 8265,
    state: State = STATE,
) -> None:
    """Start the cluster in the background, and print the shell variables that reach it."""
    if _running(state):
        sys.exit(f"A cluster is running already ({state}). Stop it first.")
    state.unlink(missing_ok=True)
    state.touch(mode=0o600)
    ready, tell_ready = os.pipe()
    if os.fork() == 0:
        _keep(state, [cpus] * nodes, dashboard_port, tell_ready)
    os.close(tell_ready)
    if problem := os.read(ready, 4096).decode():
        sys.exit(problem)
    cluster = _required(state)
    for name, value in {**cluster["environment"], "RAY_API_SERVER_ADDRESS": cluster["dashboard"]}.items():
        print(f"export {name}={shlex.quote(value)}")
    print(f"Started {nodes} nodes. --address {cluster['address']}", file=sys.stderr)


@app.command()
def status(state: State = STATE) -> None:
    """Print the cluster's addresses and nodes. Exits 1 if it is not running."""
    cluster = _required(state)
    print(f"address    {cluster['address']}\ndashboard  {cluster['dashboard']}\nlogs       {cluster['folder']}")
    for node, pid in cluster["node_pids"].items():
        print(f"node       {node[:8]}  pid {pid}  {'up' if _started_at(pid) else 'down'}")


@app.command()
def stop(state: State = STATE) -> None:
    """End this cluster's processes, and no others, and remove its files."""
    keeper = psutil.Process(_required(state)["keeper"])
    keeper.terminate()
    while _started_at(keeper.pid):
        psutil.wait_procs([keeper], timeout=0.1)


def _keep(state: Path, cpus: list[int], dashboard_port: int, tell_ready: int) -> None:
    """Hold the cluster open, detached from the terminal, until SIGTERM. Never returns."""
    os.setsid()
    for stream in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    client = client_environment()
    try:
        with private_cluster(cpus, client, dashboard_port) as wait_until_up:
            keeper = {"keeper": os.getpid(), "started_at": _started_at(os.getpid())}
            state.write_text(json.dumps({**asdict(wait_until_up()), **keeper, "environment": client}))
            os.close(tell_ready)
            signal.pause()
    except (IrlDistError, OSError) as error:
        os.write(tell_ready, str(error).encode())
    finally:
        state.unlink(missing_ok=True)
        os._exit(0)


def _started_at(pid: int) -> float | None:
    """Tells a live process from a dead one, and from a later one with the same id."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        if process.status() != psutil.STATUS_ZOMBIE:
            return round(process.create_time() - psutil.boot_time(), 2)
    return None


def _running(state: Path) -> dict[str, Any] | None:
    with suppress(FileNotFoundError, ValueError):
        cluster = json.loads(state.read_text())
        if _started_at(cluster["keeper"]) == cluster["started_at"]:
            return cluster
    return None


def _required(state: Path) -> dict[str, Any]:
    return _running(state) or sys.exit("No cluster is running.")


if __name__ == "__main__":
    app()
