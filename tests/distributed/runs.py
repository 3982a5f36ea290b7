"""A training in a process of its own, watched from outside as an operator would."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil

from tests.fixtures import is_alive


def flags(town, out):
    return [f"--traces={town.traces}", f"--roads={town.roads}", f"--timezone={town.timezone}", f"--out={out}"]


def join(address, first="", environment=None):
    """Run the statement `first`, then join a cluster and leave."""
    launch = "from irl_dist.distributed.connection import launch"
    code = f"import os\n{first}\n{launch}\nwith launch({address!r}) as connect, connect(): pass"
    return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)


class Run(psutil.Popen):
    def await_step(self, step):
        seen = []
        for line in self.stderr:
            if line == f"{step} ...\n":
                return
            seen.append(line)
        raise AssertionError(f"The run ended before {step}:\n{''.join(seen)}")

    def finish(self):
        """Its exit code, output and the rest of its log."""
        log = self.stderr.read()
        output = self.stdout.read()
        return self.wait(), output, log


@contextmanager
def started(*words, cluster=None, variables=None):
    with Run(
        [
            sys.executable,
            "-m",
            "irl_dist",
            *words,
            *([f"--address={cluster.nodes.address}"] if cluster else []),
        ],
        env={**(cluster.environment if cluster else os.environ), **(variables or {})},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        try:
            yield run
        finally:
            if is_alive(run):
                run.kill()


def catch_worker(run, raylets, title):
    """Freeze a worker of these nodes in the act. Ray names a process after what it is running."""
    while is_alive(run):
        for worker in (child for pid in raylets if psutil.pid_exists(pid) for child in psutil.Process(pid).children()):
            with suppress(psutil.NoSuchProcess):
                if "".join(worker.cmdline()).startswith(title):
                    worker.suspend()
                    if "".join(worker.cmdline()).startswith(title):
                        return worker
                    worker.resume()
        time.sleep(0.002)
    raise AssertionError(f"The run ended before a worker was seen in {title}")
