"""Shanghai, which has no map: the share of fixes matched on traced roads, and of pickups that end a search.

No true routes are known. A search's route is called roundabout if it is over 1.5 times as long as the straight
lines between its fixes, plus a block. Its first and last roads are left out, since only a part of them is driven.
San Francisco on its real map shows how many such routes to expect.
"""

import argparse
import time
from datetime import date

import numpy as np

from benchmarks import data
from benchmarks.fixes import clean_fixes, select
from irl_dist import ragged
from irl_dist.cli.output import print_table
from irl_dist.fleet.activity import Activity, NamedRuns
from irl_dist.fleet.calendar import Calendar
from irl_dist.roads.network import Network
from irl_dist.roads.reading.read import read_roads
from irl_dist.settings.logs import LogSettings
from irl_dist.settings.training import TrainSettings
from irl_dist.traces.cab_faults import find_faults, of_cabs
from irl_dist.traces.fixes import OCCUPIED, VACANT, Fixes, offsets_m
from irl_dist.traces.matching import build_matcher, match_fixes
from irl_dist.traces.runs import cut_runs
from irl_dist.traces.traced_roads import trace_roads

SHANGHAI = LogSettings(columns="vehicle,time,lon,lat,speed,heading,occupied", timezone="Asia/Shanghai")
BLOCK_M = 400.0
COLUMNS = ("Fleet", "Cabs", "Fixes matched", "Pickups", "Searches", "Roundabout")


def figures(network: Network, fixes: Fixes) -> list[str]:
    matched = match_fixes(build_matcher(network), fixes)
    runs, _ = cut_runs(network, fixes, matched, -np.inf, np.inf)
    named = NamedRuns(date.min, runs, fixes.vehicles, [])
    is_search = Activity.of([named], Calendar.of("UTC", TrainSettings())).is_search
    same_cab = np.diff(ragged.owners(fixes.vehicle_start)) == 0
    pickups = (same_cab & (fixes.state[:-1] == VACANT) & (fixes.state[1:] == OCCUPIED)).sum()

    run = np.append(0, np.cumsum(~same_cab | (np.diff(fixes.state) != 0)))[:-1]
    step_m = np.hypot(*offsets_m(fixes.lon, fixes.lat, slice(None, -1), slice(1, None)))
    straight_m = np.bincount(run, step_m, len(is_search))[is_search]
    route_m = (runs.length_m - network.length_m[runs.first_road] - network.length_m[runs.last_road])[is_search]
    return [
        f"{len(fixes.vehicles):,}",
        f"{(matched.fix_pass >= 0).mean():.1%}",
        f"{pickups:,}",
        f"{is_search.sum() / pickups:.1%}",
        f"{(route_m > 1.5 * straight_m + BLOCK_M).mean():.1%}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, nargs="+", default=[2, 1], help="use every nth cab")
    samples, rows = parser.parse_args().every, []
    whole = clean_fixes(data.shanghai(), SHANGHAI)
    for every in samples:
        fixes = select(whole, ragged.owners(whole.vehicle_start) % every == 0)
        start = time.process_time()
        network = trace_roads(fixes)
        print(f"{len(fixes):,} fixes: {len(network):,} roads, {time.process_time() - start:.0f} s")
        sound = of_cabs(fixes, find_faults(fixes, np.ones(len(fixes), np.bool_), trusts_flag=False).reason == "")
        rows += [["Shanghai", *figures(network, fixes)], ["  sound cabs", *figures(network, sound)]]
    traces, roads = data.san_francisco()
    mapped = clean_fixes(traces, LogSettings(columns="lat,lon,occupied,time"))
    rows.append(["San Francisco", *figures(read_roads(roads), mapped)])
    print_table("Searches as a share of pickups; sound cabs are those that training keeps", COLUMNS, rows)


if __name__ == "__main__":
    main()
