"""Forecast waits against real ones, and routes and directions, from the drop-offs of days that a store has not seen.

The real waits come straight from the logs' flags, with no cleaning or matching, so gaps are included.
"""

import argparse

import numpy as np
import pandas as pd

from benchmarks.advice import split_logs
from benchmarks.process import SAN_FRANCISCO
from irl_dist import load_model
from irl_dist.cli.output import print_table

AIRPORT_LAT_LON, AIRPORT_DEGREES = (37.6163, -122.3863), 0.012
LONGEST_WAIT_MIN = 180
ROUTES = 3000


def drop_offs() -> pd.DataFrame:
    found = []
    for log in sorted(split_logs()[1].iterdir()):
        fixes = pd.read_csv(log, sep=" ", names=SAN_FRANCISCO[1].split(",")).sort_values("time")
        changes = fixes[fixes.occupied.diff().fillna(0) != 0]
        found.append(changes.assign(wait_min=-changes.time.diff(-1) / 60).query("occupied == 0"))
    return pd.concat(found).query(f"wait_min <= {LONGEST_WAIT_MIN}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", help="as benchmarks.advice trains it")
    model, real = load_model(parser.parse_args().store), drop_offs()
    lat, lon, time_s, wait_min = (real[name].to_numpy() for name in ("lat", "lon", "time", "wait_min"))
    forecast_min = model.advise_batch(lat, lon, time_s, strategy="fleet").expected_minutes
    local = pd.DatetimeIndex(pd.to_datetime(time_s, unit="s", utc=True)).tz_convert(SAN_FRANCISCO[3])
    at_airport = np.hypot(lat - AIRPORT_LAT_LON[0], lon - AIRPORT_LAT_LON[1]) < AIRPORT_DEGREES
    groups = {"All": np.ones(len(lat), bool), "The airport, 06:00 to 18:00": at_airport & (local.hour // 6 % 3 > 0)}
    for day in ("Monday", "Friday", "Saturday", "Sunday"):
        groups[f"{day} after 21:00"] = (local.day_name() == day) & (local.hour >= 21)
    rows = []
    for name, chosen in groups.items():
        known = chosen & ~np.isnan(forecast_min)
        forecast, waited = forecast_min[known].mean(), wait_min[known].mean()
        rows.append((name, f"{known.sum():,}", f"{forecast:.1f}", f"{waited:.1f}", f"{forecast / waited:.2f}"))
    print_table("Minutes from drop-off to pickup", ["", "Drop-offs", "Forecast", "Real", "Ratio"], rows)

    drawn = np.random.default_rng(0).choice(np.flatnonzero(~np.isnan(forecast_min)), ROUTES)
    routes = [model.advise(lat[row], lon[row], int(time_s[row]), vehicle=str(row)) for row in drawn]
    ends = [
        [(road.geometry["coordinates"][0], road.geometry["coordinates"][-1]) for road in one.route] for one in routes
    ]
    turns_back = [any(own[at] == own[at + 1][::-1] for at in range(len(own) - 1)) for own in ends]
    print(f"Of {ROUTES:,} routes, {np.mean(turns_back):.1%} hold a U-turn,")
    print(f"and {np.mean([bool(one.steps) for one in routes]):.1%} have directions.")


if __name__ == "__main__":
    main()
