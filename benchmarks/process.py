"""Runs a command as a whole process, and measures it together with all its descendants."""

import json
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

IRL_DIST = (sys.executable, "-m", "irl_dist")
SAN_FRANCISCO = ("--columns", "lat,lon,occupied,time", "--timezone", "America/Los_Angeles")
SAMPLE_S = 0.5


class Measured(NamedTuple):
    seconds: float
    peak_gb: float  # the sum of proportional set sizes, so that shared pages count once
    output: str


def measure(*command: object) -> Measured:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as log:
        began, peak = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=log)
        while (code := _wait(process)) is None:
            peak = max(peak, sum(map(_memory, [process, *process.children(recursive=True)])))
        seconds = time.perf_counter() - began
        output.seek(0)
        log.seek(0)
        if code:
            raise SystemExit(f"{command} exited with {code}:\n{log.read()[-3000:]}")
        return Measured(seconds, peak / 1e9, output.read())


def measure_train(traces: Path, *flags: object, prefix: tuple[str, ...] = IRL_DIST) -> tuple[Measured, dict[str, Any]]:
    """A training into a new store, and its summary."""
    with tempfile.TemporaryDirectory() as folder:
        measured = measure(*prefix, "train", "--traces", traces, "--out", Path(folder, "store"), "--json", *flags)
    return measured, json.loads(measured.output.splitlines()[0])


def _wait(process: psutil.Popen) -> int | None:
    with suppress(psutil.TimeoutExpired):
        return process.wait(SAMPLE_S)
    return None


def _memory(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return process.memory_full_info().pss
    return 0
