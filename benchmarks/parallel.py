"""One core against two on San Francisco: each step's serial share, the driver's bytes, and what more cores may give."""

import argparse
import json
import sys
from collections import Counter

from benchmarks.process import measure_train
from benchmarks.scale import inputs
from irl_dist.cli.output import print_table

CORES = (16, 128)
REST = "Start and end"
TWO_JOBS = ("Trial", "Solving regions", REST)  # Mostly two jobs side by side, so a third core adds little.


def counting_bytes() -> None:
    """Run the command line, then print how many bytes the driver sent to Ray and took from it."""
    from ray._private.serialization import SerializationContext as Context

    from irl_dist.cli.app import main as command_line

    moved, serialize, deserialize = Counter[str](), Context.serialize, Context.deserialize_objects

    def sending(*arguments):
        serialized = serialize(*arguments)
        moved["sent"] += serialized.total_bytes
        return serialized

    def receiving(context, objects, *arguments, **options):
        moved["received"] += sum(one[0].size for one in objects if one[0] is not None)
        return deserialize(context, objects, *arguments, **options)

    Context.serialize, Context.deserialize_objects = sending, receiving
    try:
        command_line()
    finally:
        print(json.dumps(moved))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", nargs="?", default="san-francisco", help="or a case of benchmarks.scale")
    case = parser.parse_args().case
    counting = (sys.executable, "-c", "from benchmarks.parallel import *; counting_bytes()")
    seconds = []
    for cores in ("0", "0,1"):
        measured, summary = measure_train(*inputs(case), prefix=("taskset", "-c", cores, *counting))
        steps = summary["run"]["seconds"]
        seconds.append(steps | {REST: measured.seconds - sum(steps.values())})
    rows, totals = [], Counter[int]()
    for step, one in seconds[0].items():
        two = seconds[1][step]
        serial = min(max(2 * two / one - 1, 0), 1)  # Amdahl's law
        estimates = {cores: two if step in TWO_JOBS else one * (serial + (1 - serial) / cores) for cores in CORES}
        totals.update({1: one, 2: two, **estimates})
        rows.append([step, *(f"{time:.1f}" for time in (one, two, *estimates.values())), f"{serial:.0%}"])
    rows.append(["All", *(f"{time:.1f}" for time in totals.values()), f"{2 * totals[2] / totals[1] - 1:.0%}"])
    header = ["Step", "1 core", "2 cores", *(f"{cores}, estimated" for cores in CORES), "Serial share"]
    print_table(f"Seconds; two cores are {totals[1] / totals[2]:.2f} times as fast as one", header, rows)
    moved = json.loads(measured.output.splitlines()[-1])
    print(f"The driver sent {moved['sent'] / 1e6:.0f} MB and received {moved['received'] / 1e6:.0f} MB.")


if __name__ == "__main__":
    main()
