"""What heading, speed and road class add to matching, on simulated and on real San Francisco traces.

Simulated cabs follow real routes (those matched to the first cabs' logs) with known GPS error.
As such routes owe something to road class, class is also judged on the logs alone: every other
fix is withheld, and should lie on the route matched to the rest.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import shapely

from benchmarks import data
from benchmarks.matching_accuracy import mismatch
from irl_dist.arrays import Ints
from irl_dist.cli.output import print_table
from irl_dist.pipeline.roads import road_shapes
from irl_dist.roads.network import Network
from irl_dist.roads.reading.read import read_roads
from irl_dist.settings.logs import LogSettings
from irl_dist.traces.batches import vehicle_batches
from irl_dist.traces.fixes import Fixes
from irl_dist.traces.logs import plan_logs
from irl_dist.traces.matching import Matched, Matcher, build_matcher, match_fixes

DRIVES, DRIVE_ROADS = 400, 50
SPEED_M_S, STANDING_SHARE = 10.0, 0.25
GPS_ERROR_M, HEADING_ERROR_DEGREES = 15.0, 15.0
ON_ROUTE_DEGREES = 2.5e-4  # about 25 m


def true_routes(matched: Matched) -> list[Ints]:
    routes = matched.road[: len(matched.road) // DRIVE_ROADS * DRIVE_ROADS].reshape(-1, DRIVE_ROADS)
    joined = (matched.turn[: routes.size].reshape(routes.shape) >= 0).all(axis=1)
    return list(np.random.default_rng(0).permutation(routes[joined])[:DRIVES])


def simulate(network: Network, routes: list[Ints], every_s: float) -> Fixes:
    """A vehicle for each route. A standing cab reports no speed and a random heading."""
    rng, drives = np.random.default_rng(0), []
    for route in routes:
        points = np.concatenate([np.arange(*network.point_start[road : road + 2]) for road in route])
        place = network.x[points] + 1j * network.y[points]
        along_m = np.append(0, np.abs(np.diff(place)).cumsum())
        first_m, last_m = network.length_m[route[0]] / 2, along_m[-1] - network.length_m[route[-1]] / 2
        at_m = np.linspace(first_m, last_m, 2 + int((last_m - first_m) / SPEED_M_S / every_s))
        here, ahead = np.interp(at_m, along_m, place), np.interp(at_m + 1, along_m, place)
        standing = rng.random(len(here)) < STANDING_SHARE
        heading = 90 - np.angle(ahead - here, deg=True)
        heading += rng.normal(0, np.where(standing, 1000, HEADING_ERROR_DEGREES))
        x, y = rng.normal([here.real, here.imag], GPS_ERROR_M)
        lon, lat = network.projection.to_degrees(x, y)
        drives.append([every_s * np.arange(len(x)), lon, lat, SPEED_M_S * ~standing, heading % 360])
    time_s, lon, lat, speed, heading = np.concatenate(drives, axis=1)
    start = np.cumsum([0, *(len(drive[0]) for drive in drives)])
    names, state = [f"{index:04}" for index in range(len(drives))], np.zeros(len(lon), np.int8)
    return Fixes(names, start, time_s, lon, lat, state, speed=speed, heading=heading)


def mean_mismatch(network: Network, matcher: Matcher, fixes: Fixes, routes: list[Ints]) -> float:
    matched = match_fixes(matcher, fixes)
    found = np.split(matched.road, matched.pass_start[1:-1])
    return float(np.mean([mismatch(network, *pair) for pair in zip(found, routes, strict=True)]))


def withheld_on_route(network: Network, matcher: Matcher, fixes: Fixes) -> float:
    """Among withheld fixes whose two neighbours were matched, some roads apart."""
    columns = (column[::2] for column in (fixes.time_s, fixes.lon, fixes.lat, fixes.state))
    matched = match_fixes(matcher, Fixes(fixes.vehicles, (fixes.vehicle_start + 1) // 2, *columns))
    before, after = matched.fix_pass[:-1], matched.fix_pass[1:]
    steps = np.flatnonzero((before >= 0) & (after > before + 2))[::4]
    points, shapes = shapely.points(fixes.lon[2 * steps + 1], fixes.lat[2 * steps + 1]), road_shapes(network)
    counts = after[steps] - before[steps] + 1
    step = np.repeat(np.arange(len(steps)), counts)
    passes = before[steps][step] + np.arange(len(step)) - (counts.cumsum() - counts)[step]
    near = shapely.distance(points[step], shapes[matched.road[passes]]) < ON_ROUTE_DEGREES
    return float((np.bincount(step, near) > 0).mean())


def main() -> None:
    traces, roads = data.san_francisco()
    network = read_roads(roads)
    logged, _ = next(vehicle_batches(plan_logs(traces, LogSettings(columns="lat,lon,occupied,time"))))
    blank = pa.table({"highway": pa.nulls(len(network), pa.string())})
    classless, classed = build_matcher(replace(network, attributes=blank)), build_matcher(network)
    routes, rows = true_routes(match_fixes(classed, logged)), []
    for every_s in (5, 15, 60):
        full = simulate(network, routes, every_s)
        bare = replace(full, speed=None, heading=None)
        cases = [(classless, bare), (classed, bare), (classed, replace(full, speed=None)), (classed, full)]
        rows.append([f"{every_s} s", *(f"{mean_mismatch(network, *case, routes):.1%}" for case in cases)])
    print_table("Simulated route mismatch", ("A fix every", "Places", "+ class", "+ heading", "+ speed"), rows)
    shares = [f"{withheld_on_route(network, matcher, logged):.1%}" for matcher in (classless, classed)]
    print_table("Withheld real fixes on the route", ("Places", "+ class"), [shares])


if __name__ == "__main__":
    main()
