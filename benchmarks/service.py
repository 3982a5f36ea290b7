"""The live service on one core, with a simulated fleet on a store's roads. It takes under a minute, and needs Linux.

The server is a real `irl-dist serve` on 127.0.0.1, held to one core. The client runs on the others.
"""

import argparse
import os
import re
import secrets
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import datetime
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import orjson
import psutil

from benchmarks.process import IRL_DIST
from irl_dist import Dispatcher, load_model
from irl_dist.advice.model import Model

FIX_S = 20  # between a cab's positions
DAY_FIX_S = 120  # and in the simulated day, which would otherwise take minutes
ROAD_S = 20  # to drive one road
HIRED_SHARE = 0.4
NOISE_DEG = 5e-5  # about 5 m
NEW_IDS_AN_HOUR = 0.1  # of the fleet, as where an id names a shift
POSITIONS_PER_S = 20_000  # the aim, which is 80 times what 5,000 cabs send
ADVICE_PER_S = 250  # each cab asks once for each of its positions
OFFICE_S = 2  # between the looks of an office's page
LOADED_S = 6

Columns = dict[str, Any]


class Fleet:
    """Cabs that turn at random, and so leave their routes far more often than real ones."""

    def __init__(self, model: Model, cabs: int) -> None:
        self._network, self._core = model.advisor.network, model.advisor.forecast.core
        self._random, self._named = np.random.default_rng(0), cabs
        self._road = self._random.choice(np.flatnonzero(self._core), cabs)
        self._hired = self._random.random(cabs) < HIRED_SHARE
        self.vehicles = [f"cab-{number}" for number in range(cabs)]
        day = datetime.fromisoformat(model.details["last_day"]).replace(tzinfo=ZoneInfo(model.details["timezone"]))
        self._time_s = day.timestamp() + 86_400

    def drive(self, seconds: int) -> Columns:
        network, random, cabs = self._network, self._random, len(self._road)
        for _ in range(seconds // ROAD_S):
            first, end = network.turn_start[self._road], network.turn_start[self._road + 1]
            chosen = network.turn_to[random.integers(first, end)]
            self._road = np.where(self._core[chosen], chosen, self._road)
        self._hired = np.where(random.random(cabs) < seconds / 600, random.random(cabs) < HIRED_SHARE, self._hired)
        self._time_s += seconds
        point = network.point_start[self._road]
        east_m, north_m = (axis[point + 1] - axis[point] for axis in (network.x, network.y))
        lat, lon = ((axis[point] + axis[point + 1]) / 2 for axis in (network.lat, network.lon))
        return {
            "vehicle": list(self.vehicles),
            "time": np.full(cabs, self._time_s),
            "lat": random.normal(lat, NOISE_DEG).round(6),
            "lon": random.normal(lon, NOISE_DEG).round(6),
            "occupied": self._hired,
            "heading": np.degrees(np.arctan2(east_m, north_m)).round() % 360,
        }

    def rename(self, share: float) -> None:
        for cab in np.flatnonzero(self._random.random(len(self._road)) < share):
            self.vehicles[cab], self._named = f"cab-{self._named}", self._named + 1

    def batches(self, seconds: int, rows: int, rounds: int = 1) -> list[bytes]:
        bodies = []
        for _ in range(rounds):
            vehicles, *numbers = self.drive(seconds).values()
            objects = [
                {"vehicle": vehicle, "time": time_s, "lat": lat, "lon": lon, "occupied": hired, "heading": heading}
                for vehicle, time_s, lat, lon, hired, heading in zip(
                    vehicles, *(column.tolist() for column in numbers), strict=True
                )
            ]
            bodies += [orjson.dumps(objects[first : first + rows]) for first in range(0, len(objects), rows)]
        return bodies


class Server(NamedTuple):
    process: psutil.Process
    port: int
    token: str

    def send(self, requests: list[tuple[str, bytes | None]], per_s: float = np.inf) -> tuple[list[float], list[bytes]]:
        """Each request's milliseconds and answer. One that waits for the one before is timed from when it was due."""
        headers = {"Authorization": f"Bearer {self.token}", "Accept-Encoding": "gzip" if per_s < np.inf else "identity"}
        taken_ms, answers, began = [], [], time.perf_counter()
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=30)) as connection:
            for number, (path, body) in enumerate(requests):
                due = began + number / per_s if per_s < np.inf else time.perf_counter()
                time.sleep(max(due - time.perf_counter(), 0))
                connection.request("POST" if body else "GET", path, body, headers)
                response = connection.getresponse()
                answers.append(response.read())
                taken_ms.append(1000 * (time.perf_counter() - due))
                if response.status != 200:
                    raise SystemExit(f"{path} answered {response.status}: {answers[-1][:300]!r}")
        return taken_ms, answers

    def post(self, bodies: list[bytes], per_s: float = np.inf) -> list[float]:
        taken_ms, receipts = self.send([("/v1/positions", body) for body in bodies], per_s)
        if rejected := [row for receipt in receipts for row in orjson.loads(receipt)["rejected"]]:
            raise SystemExit(f"{len(rejected)} positions were rejected, such as {rejected[0]}")
        return taken_ms

    def route(self, vehicles: list[str]) -> None:
        self.send([("/v1/routes", orjson.dumps(vehicles))])

    def cpu_s(self) -> float:
        return sum(self.process.cpu_times()[:2])

    def memory_mb(self) -> float:
        return self.process.memory_info().rss / 1e6


@contextmanager
def serving(store: str) -> Iterator[Server]:
    token, (*others, own) = secrets.token_hex(24), sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {own})  # which the server inherits
    command, environment = [*IRL_DIST, "serve", store, "--port", "0"], os.environ | {"IRL_DIST_TOKEN": token}
    with psutil.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            os.sched_setaffinity(0, others or {own})
            if not (address := re.search(r":(\d+)$", process.stdout.readline())):
                raise SystemExit("The service did not start.")
            yield Server(process, int(address[1]), token)
        finally:
            process.terminate()


def in_python(model: Model, cabs: int, rounds: int = 30) -> None:
    fleet, dispatcher, spent_s = Fleet(model, cabs), Dispatcher(model), []
    for _ in range(1 + rounds):  # The first loads the kernels.
        columns, began = fleet.drive(FIX_S), time.process_time()
        dispatcher.update(**columns)
        updated = time.process_time()
        dispatcher.advise(fleet.vehicles)
        spent_s.append((updated - began, time.process_time() - began))
    alone, advised = cabs / np.mean(spent_s[1:], axis=0)
    print(f"Python: {alone:,.0f} positions a CPU second, or {advised:,.0f} with every cab advised after each")


def flat_out(server: Server, fleet: Fleet, rows: int, requests: int) -> None:
    rounds = -(-rows * requests // len(fleet.vehicles))
    bodies, cpu_s = fleet.batches(FIX_S, rows, rounds)[:requests], server.cpu_s()
    positions, wall_s = sum(body.count(b"{") for body in bodies), sum(server.post(bodies)) / 1000
    print(
        f"HTTP, batches of {rows:,}: {positions / wall_s:,.0f} positions a second, "
        f"and {positions / (server.cpu_s() - cpu_s):,.0f} a CPU second of the server"
    )


def under_load(server: Server, fleet: Fleet, rows: int) -> None:
    """Advice for cabs of every status, while positions arrive at the aimed rate and an office looks on."""
    cabs = len(fleet.vehicles)
    bodies = fleet.batches(FIX_S, rows, -(-LOADED_S * POSITIONS_PER_S // cabs))
    asked = np.random.default_rng(0).choice(fleet.vehicles, LOADED_S * ADVICE_PER_S)
    began, cpu_s = time.perf_counter(), server.cpu_s()
    with ThreadPoolExecutor(2) as clients:
        feed = clients.submit(server.post, bodies, POSITIONS_PER_S / min(rows, cabs))
        office = clients.submit(server.send, [("/v1/fleet", None)] * (LOADED_S // OFFICE_S), 1 / OFFICE_S)
        advice_ms, _ = server.send([(f"/v1/advice/{vehicle}", None) for vehicle in asked], ADVICE_PER_S)
    feed.result()
    wall_s, (median, slow, worst) = time.perf_counter() - began, np.quantile(advice_ms, [0.5, 0.99, 1])
    positions = sum(body.count(b"{") for body in bodies)
    print(
        f"Advice beside {positions / wall_s:,.0f} positions a second in batches of {rows:,}: "
        f"median {median:.1f} ms, 99% {slow:.1f} ms, worst {worst:.1f} ms. "
        f"Server {(server.cpu_s() - cpu_s) / wall_s:.0%} busy. "
        f"The office's view: {np.median(office.result()[0]):.0f} ms"
    )


def through_a_day(server: Server, fleet: Fleet) -> None:
    memory_mb = []
    for _ in range(24):
        fleet.rename(NEW_IDS_AN_HOUR)
        for _ in range(2):
            server.post(fleet.batches(DAY_FIX_S, 1000, 1800 // DAY_FIX_S))
            server.route(fleet.vehicles)
        server.send(
            [("/v1/fleet", None), ("/metrics", None), *((f"/v1/advice/{one}", None) for one in fleet.vehicles[:20])]
        )
        memory_mb.append(server.memory_mb())
    hours = ", ".join(f"{memory_mb[hour - 1]:.0f} MB after {hour} h" for hour in (1, 3, 12, 24))
    print(f"A day, with a position every {DAY_FIX_S} s and {NEW_IDS_AN_HOUR:.0%} new ids an hour: {hours}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store")
    parser.add_argument("--cabs", type=int, default=5000)
    parser.add_argument("--no-day", action="store_true", help="leave out the simulated day, which takes longest")
    arguments = parser.parse_args()
    model = load_model(arguments.store, strategies=[None])
    print(f"{arguments.cabs:,} cabs on {len(model.advisor.network):,} roads")
    in_python(model, arguments.cabs)
    with serving(arguments.store) as server:
        fleet = Fleet(model, arguments.cabs)
        server.post(fleet.batches(FIX_S, 1000))
        server.route(fleet.vehicles)
        for rows, requests in ((5000, 20), (500, 200), (50, 600), (1, 1000)):
            flat_out(server, fleet, rows, requests)
        advice_ms, _ = server.send([(f"/v1/advice/{vehicle}", None) for vehicle in fleet.vehicles[:1000]])
        print(f"Advice alone: median {np.median(advice_ms):.1f} ms, 99% {np.quantile(advice_ms, 0.99):.1f} ms")
        for rows in (500, 5000):
            under_load(server, fleet, rows)
        if not arguments.no_day:
            through_a_day(server, fleet)
        peak_kb = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1])
        print(f"The server's peak memory: {peak_kb * 1024 / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
