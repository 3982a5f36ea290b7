"""The speed and memory of the Dispatcher, and the speed of `advise --positions`, in CPU time on one core."""

import argparse
import io
import json
import time
from pathlib import Path

import numpy as np
import psutil

from irl_dist import Dispatcher, load_model
from irl_dist.advice.model import Model
from irl_dist.advice.stream import advise_stream
from irl_dist.roads.bearings import end_bearings

BEGINS_S, TICK_S = 1_212_638_400, 20
NOISE_DEGREES = 5e-5  # about 5 m
MOVES, STRAYS, CHANGES = 0.8, 0.1, 0.03  # the chances, in a tick, of a new road, of a jump elsewhere and of a fare
LINES, ANSWERS = 30_000, 2_000


def busy_roads(model: Model, count: int, rng: np.random.Generator) -> np.ndarray:
    """Drawn as the fleet's pickups are, so that cabs crowd where they really do."""
    pickups = model.advisor.edition.findings.pickups.sum(axis=1, dtype=np.float64) * model.advisor.forecast.core
    return rng.choice(len(pickups), count, p=pickups / pickups.sum())


def time_dispatcher(model: Model, cabs: int, hours: float) -> None:
    network, rng, dispatcher = model.advisor.network, np.random.default_rng(0), Dispatcher(model)
    names, heading = np.array([f"cab-{cab}" for cab in range(cabs)], object), end_bearings(network)[0]
    busy = busy_roads(model, 100_000, rng)
    road, occupied, spent_s, ticks = busy[:cabs].copy(), rng.random(cabs) < 0.5, np.zeros(2), round(hours * 180)
    for tick in range(-1, ticks):
        lat, lon = np.array([network.mid_lat[road], network.mid_lon[road]]) + rng.normal(0, NOISE_DEGREES, (2, cabs))
        vacant, began_s = np.flatnonzero(~occupied), time.process_time()
        dispatcher.update(names, BEGINS_S + TICK_S * tick, lat, lon, occupied, heading[road])
        updated_s = time.process_time()
        advice = dispatcher.advise(names[vacant])
        lengths = np.diff(advice.routes.offsets)
        if tick >= 0:  # The first loads the kernels.
            spent_s += updated_s - began_s, time.process_time() - updated_s
        moves = (lengths > 1) & (rng.random(len(vacant)) < MOVES)
        road[vacant[moves]] = advice.roads[advice.start[:-1][moves] + 1]
        strays = rng.random(cabs) < np.where(occupied, 1, STRAYS)
        road[strays] = rng.choice(busy, strays.sum())
        occupied ^= rng.random(cabs) < CHANGES
        if (tick + 1) % max(ticks // 4, 1) == 0:
            print(f"after {(tick + 1) / 180:.1f} h: {psutil.Process().memory_info().rss / 1e6:.0f} MB", flush=True)
    print(f"{cabs:,} cabs, half of them vacant: update takes {cabs * ticks / spent_s[0]:,.0f} positions a second,")
    print(f"or {cabs * ticks / spent_s.sum():,.0f} if every vacant cab is advised after each of its positions")
    taken_s = []
    for name in rng.choice(names[vacant], ANSWERS):
        began_s = time.process_time()
        dispatcher.answer(name)
        taken_s.append(time.process_time() - began_s)
    print(
        "answer: {:.2f} ms at the median, {:.2f} at the 99th percentile".format(*np.percentile(taken_s, [50, 99]) * 1e3)
    )


def time_stream(model: Model) -> None:
    network, roads = model.advisor.network, busy_roads(model, LINES, np.random.default_rng(1))
    asked = (
        {
            "vehicle": f"cab-{line}",
            "lat": network.mid_lat[road],
            "lon": network.mid_lon[road],
            "time": BEGINS_S + 20 * line,
        }
        for line, road in enumerate(roads)
    )
    lines = "\n".join(map(json.dumps, asked)).encode()
    for source in (lines[:1000], lines):
        began_s = time.process_time()
        written = sum(map(len, advise_stream(model, io.BytesIO(source), "the benchmark")))
    rate = LINES / (time.process_time() - began_s)
    print(f"advise --positions, once loaded: {rate:,.0f} lines a second, of {written / LINES:,.0f} bytes each")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("--cabs", type=int, default=5000)
    parser.add_argument("--hours", type=float, default=24)
    given = parser.parse_args()
    model = load_model(given.store)
    time_stream(model)
    time_dispatcher(model, given.cabs, given.hours)


if __name__ == "__main__":
    main()
