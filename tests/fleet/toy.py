"""Small networks and hand-written runs."""

from datetime import date

import numpy as np
import pyarrow as pa

from irl_dist.fleet.activity import Activity, NamedRuns
from irl_dist.fleet.calendar import Calendar
from irl_dist.roads.network import Network
from irl_dist.settings.training import TrainSettings
from irl_dist.traces.runs import Runs

MONDAY_S = 1_709_510_400  # 2024-03-04 00:00 UTC


def network_of(points_m, pairs):
    """Straight one-way roads between numbered points, near the equator."""
    u, v = np.array(pairs).T
    lon, lat = (np.array(points_m, float)[np.ravel(pairs)] / 111_000).T
    attributes = pa.table({"edge_id": np.arange(len(u)), "u": u, "v": v})
    return Network.from_lines(attributes, lon + 10, lat, np.arange(0, 2 * len(u) + 1, 2))


def ring(roads):
    angles = np.arange(roads) * 2 * np.pi / roads
    points = 40 * roads * np.column_stack([np.cos(angles), np.sin(angles)])
    return network_of(points, [(one, (one + 1) % roads) for one in range(roads)])


def activity_of(rows, **settings):
    """Runs from dicts of their fields, with `start_min` counted from Monday's midnight and `minutes`."""
    plain = dict.fromkeys(Runs._fields, 0) | {
        "driver": -1,
        "fare": np.nan,
        "after_stop_m": 5000.0,
        "passes": 3,
    }
    rows = [
        plain | row | {"start_s": MONDAY_S + 60.0 * row["start_min"], "seconds": 60.0 * row["minutes"]} for row in rows
    ]
    runs = Runs(*(np.array([row[name] for row in rows]) for name in Runs._fields))
    vehicles = [f"cab{number:02}" for number in range(runs.vehicle.max() + 1)]
    named = NamedRuns(date(2024, 3, 4), runs, vehicles, ["ann", "bob"])
    return Activity.of([named], Calendar.of("UTC", TrainSettings(**settings)))
