import numpy as np
import pytest

from irl_dist.errors import InputError
from irl_dist.settings.logs import LogSettings
from irl_dist.traces.logs import plan_logs
from tests.traces.sample_logs import (
    START_S,
    ZONE,
    fleet,
    read,
    respelled,
    write,
)

ROWS = fleet()
YEAR_S = 365 * 86400


@pytest.mark.parametrize(
    ("time_s", "lon", "lat", "reason"),
    [
        (0, 121.4, 31.2, "stray date"),
        (START_S + 2 * YEAR_S, 121.4, 31.2, "stray date"),
        (4_102_444_800, 121.4, 31.2, "stray date"),
        ("9999-12-31 23:59:59", 121.4, 31.2, "stray date"),
        ("1e300", 121.4, 31.2, "stray date"),
        (START_S + 30, 0, 0, "position (0, 0)"),
        (START_S + 30, 121.4, 0, "far from the city"),
        (START_S + 30, -74.0, 40.7, "far from the city"),
        (START_S + 30, "inf", 91, "position out of range"),
    ],
)
def test_one_stray_is_counted_and_widens_nothing(tmp_path, time_s, lon, lat, reason):
    path = write(tmp_path / "log.csv", [("7", time_s, lon, lat, 0), *ROWS])
    rows, tally = read(path, timezone=ZONE)
    assert (rows, tally.dropped) == (ROWS, {reason: 1})
    assert plan_logs(path, LogSettings(timezone=ZONE)).area == (121.4, 31.2001, 121.6124, 31.2041)


def test_a_real_day_that_the_sample_missed_is_kept(tmp_path):
    truth = []
    for cab in range(200):
        truth += (rows := fleet([f"{cab:03}"], 12, START_S - (YEAR_S if cab == 1 else 0)))
        write(tmp_path / f"{cab:03}.csv", rows)
    assert plan_logs(tmp_path, LogSettings()).chunks[0].reading.usual_ms[0] > (START_S - YEAR_S / 2) * 1000
    assert read(tmp_path)[0] == truth


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([(v, t, y, x, o) for v, t, x, y, o in ROWS], "swapped"),
        (respelled(ROWS, lon=lambda x: x * 3e3, lat=lambda y: y * 1e5), "not degrees: perhaps metres"),
        (respelled(ROWS, lat=lambda y: f"{y}N"), "no numbers"),
        (ROWS + respelled(fleet(["b", "c"]), lat=lambda y: y + 9), "too large an area.*500 km"),
        (ROWS + fleet(["b", "c"], start_s=START_S - 9 * YEAR_S), "spans too long.*5 years"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_log_past_a_limit_is_refused_with_its_cause(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path / "log.csv", rows))


# Computed with eviltransform 0.1.1.
@pytest.mark.parametrize(
    ("coordinates", "shifted", "true"),
    [
        ("gcj02", (104.0682074, 30.6570791), (104.0657, 30.6595)),
        ("gcj02", (121.4782231, 31.2284577), (121.4737, 31.2304)),
        ("bd09", (104.0747017, 30.6631092), (104.0657, 30.6595)),
        ("bd09", (121.4847815, 31.2343106), (121.4737, 31.2304)),
    ],
)
def test_chinas_coordinates_are_converted_to_within_a_decimetre(tmp_path, coordinates, shifted, true):
    path = write(tmp_path / "log.csv", [("a", START_S + step, *shifted, 0) for step in (0, 60)])
    np.testing.assert_allclose(read(path, coordinates=coordinates)[0][0][2:4], true, atol=1e-6, rtol=0)
