"""A small fleet whose true fixes are known, and ways to write it down."""

import csv
import datetime as dt
import io
from zoneinfo import ZoneInfo

import numpy as np

from irl_dist.settings.logs import LogSettings
from irl_dist.traces.batches import vehicle_batches
from irl_dist.traces.logs import plan_logs
from irl_dist.traces.tally import Tally

HEADER = ("vehicle", "time", "lon", "lat", "occupied")
ZONE = "Asia/Shanghai"
START_S = 1_526_529_600  # 17 May 2018, noon in Shanghai


def fleet(vehicles=("007", "7", "沪A12345"), fixes=60, start_s=START_S, step_s=60, stand=0):
    """Rows of HEADER, sorted. Cabs drive east at 20 km/h, after standing vacant for `stand` fixes."""
    return [
        (
            vehicle,
            start_s + cab + step_s * fix,
            round(121.4 + max(fix - stand, 0) % 400 * min(step_s, 60) * 6e-5, 6),
            round(31.2001 + cab * 0.002, 6),
            int(fix > stand and fix // 7 % 2 == 1),
        )
        for cab, vehicle in enumerate(sorted(vehicles))
        for fix in range(fixes)
    ]


def local(time_s, zone=ZONE):
    return dt.datetime.fromtimestamp(time_s, ZoneInfo(zone))


def respelled(rows, **spellings):
    """Rows with a function applied to the named columns."""
    return [
        tuple(spellings.get(name, lambda same: same)(cell) for name, cell in zip(HEADER, row, strict=True))
        for row in rows
    ]


def as_text(rows, header=HEADER, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows([header, *rows] if header else rows)
    return text.getvalue()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    content = as_text(content) if isinstance(content, list) else content
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def as_rows(fixes):
    vehicles = np.repeat(fixes.vehicles, np.diff(fixes.vehicle_start))
    columns = (vehicles, fixes.time_s, fixes.lon, fixes.lat, fixes.state)
    return list(zip(*(column.tolist() for column in columns), strict=True))


def read_batches(source, needs_flag=True, **settings):
    return list(vehicle_batches(plan_logs(source, LogSettings(**settings), needs_flag=needs_flag)))


def read(source, **settings):
    """A log's clean rows and its tally, which must account for every row."""
    batches = read_batches(source, **settings)
    tally = sum((tally for _, tally in batches), Tally())
    rows = [row for fixes, _ in batches for row in as_rows(fixes)]
    assert tally.rows_read == len(rows) + tally.dropped.total()
    assert tally.rows_kept == len(rows)
    return rows, tally
