"""One core against two on San Francisco: each step's serial share, the driver's bytes, and what more cores may give."""

import argparse
import json
import os
import pickle
import sys
import time
from collections import Counter
from contextlib import contextmanager

from benchmarks.process import measure_train
from benchmarks.scale import inputs
from irl_dist.cli.output import print_table

CORES = (16, 128)
REST = "Start and end"


def watch_the_driver() -> None:
    """Run the command line, then print the bytes that the driver received, and its CPU time and jobs in each step."""
    os.environ["RAY_AUTH_MODE"] = "token"
    import ray

    from irl_dist.cli.app import main as command_line
    from irl_dist.progress import Steps

    received, cpu_s, jobs, get, step = [], {}, {}, ray.get, Steps.__call__

    def receiving(references):
        arrays: list[pickle.PickleBuffer] = []
        rest = pickle.dumps(result := get(references), protocol=5, buffer_callback=arrays.append)
        received.append(len(rest) + sum(array.raw().nbytes for array in arrays))
        return result

    @contextmanager
    def stepping(steps, name, total=None):
        began = time.process_time()
        with step(steps, name, total) as advance:
            yield advance
        cpu_s[name], jobs[name] = time.process_time() - began, total

    ray.get, Steps.__call__ = receiving, stepping
    try:
        command_line()
    finally:
        print(json.dumps({"received": sum(received), "cpu_s": cpu_s, "jobs": jobs}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", nargs="?", default="san-francisco", help="or a case of benchmarks.scale")
    case = parser.parse_args().case
    watching = (sys.executable, "-c", "from benchmarks.parallel import *; watch_the_driver()")
    seconds = []
    for cores in ("0", "0,1"):
        measured, summary = measure_train(*inputs(case), prefix=("taskset", "-c", cores, *watching))
        steps = summary["run"]["seconds"]
        seconds.append(steps | {REST: measured.seconds - sum(steps.values())})
    driver = json.loads(measured.output.splitlines()[-1])
    most_jobs = driver["jobs"] | dict.fromkeys(("Fitting regions", "Trial", "Solving regions"), len(summary["regions"]))
    rows, totals = [], Counter[int]()
    for step, one in seconds[0].items():
        two, jobs = seconds[1][step], most_jobs.get(step) or 1
        # Amdahl's law would take the driver's work for parallel, since on two cores it runs beside an actor's.
        serial = min(max(2 * two - one, driver["cpu_s"].get(step, 0)), two)
        times = {1: one, 2: two} | {cores: min(serial + (one - serial) / min(cores, jobs), two) for cores in CORES}
        totals.update(times)
        rows.append([step, *(f"{took:.1f}" for took in times.values()), f"{min(serial / one, 1):.0%}", jobs])
    rows.append(["All", *(f"{took:.1f}" for took in totals.values()), "", ""])
    header = ["Step", "1 core", "2 cores", *(f"{cores}, estimated" for cores in CORES), "Serial share", "Jobs"]
    print_table(f"Seconds; two cores are {totals[1] / totals[2]:.2f} times as fast as one", header, rows)
    print(f"The driver received {driver['received'] / 1e6:.0f} MB.")


if __name__ == "__main__":
    main()
