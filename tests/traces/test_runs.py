from datetime import date

import numpy as np
import pyarrow as pa
import pytest

from irl_dist.traces.days import ServiceDays
from irl_dist.traces.fixes import Fixes
from irl_dist.traces.matching import build_matcher, match_fixes
from irl_dist.traces.runs import Flaw, cut_runs
from tests.fleet.toy import network_of

STREET = network_of([(400 * node, 0) for node in range(13)], [(node, node + 1) for node in range(12)])


def runs_of(states, time_s=None, north_m=0.0, window=(0, 1e9), **columns):
    """One fix in the middle of each road, by default a minute apart."""
    count = len(states)
    lon, lat = 10 + (200 + 400 * np.arange(count)) / 111_000, np.zeros(count) + north_m / 111_000
    time_s = 60.0 * np.arange(count) if time_s is None else np.array(time_s, float)
    fixes = Fixes(["a"], np.array([0, count]), time_s, lon, lat, np.array(states, np.int8), **columns)
    return cut_runs(STREET, fixes, match_fixes(build_matcher(STREET), fixes), *window)


def test_a_search_runs_from_the_drop_off_to_the_pickup_and_its_passes_share_its_time():
    runs, passes = runs_of([1, 1, 0, 0, 0, 1, 1])
    assert runs.flaw.tolist() == [Flaw.OPEN_ENDED, Flaw.NONE, Flaw.OPEN_ENDED]
    assert (runs.first_road[1], runs.last_road[1], runs.seconds[1]) == (2, 5, 180)
    assert passes.road.tolist() == [2, 3, 4, 5]
    assert passes.seconds == pytest.approx([30, 60, 60, 30], abs=1)
    assert STREET.turn_to[passes.turn[:-1]].tolist() == [3, 4, 5]
    assert passes.turn[-1] == -1


@pytest.mark.parametrize(
    ("changes", "flaw"),
    [
        ({"time_s": [0, 60, 120, 180, 600, 660, 720]}, Flaw.GAP),
        ({"time_s": [0, 60, 500, 560, 620, 680, 740]}, Flaw.GAP),
        ({"north_m": np.array([0, 0, 0, 0, 0, 900, 900])}, Flaw.OFF_THE_MAP),
        ({"booked": np.array([0, 0, 0, 0, 0, 1, 1], bool)}, Flaw.BOOKED),
        ({"booked": np.array([1, 1, 1, 0, 0, 0, 0], bool)}, Flaw.NONE),
        ({"states": [1, 1, 0, 0, 2, 1, 1]}, Flaw.OPEN_ENDED),
    ],
)
def test_gaps_unmapped_pickups_bookings_and_other_states_are_no_searches(changes, flaw):
    runs, passes = runs_of(**{"states": [1, 1, 0, 0, 0, 1, 1]} | changes)
    assert runs.flaw[1] == flaw
    assert (1 in passes.run) == (flaw == Flaw.NONE)


@pytest.mark.parametrize(("lane_m", "flaw"), [(200, Flaw.NONE), (400, Flaw.OFF_THE_MAP)])
def test_a_search_that_ends_up_a_short_lane_off_the_map_is_kept_with_all_its_time(lane_m, flaw):
    east_m, north_m = np.array([[200, 600, 1000, 1400, 1400, 1400], [0, 0, 0, 0, lane_m, 900]])
    lon, lat, state = 10 + east_m / 111_000, north_m / 111_000, np.int8([1, 0, 0, 0, 1, 1])
    fixes = Fixes(["a"], np.array([0, 6]), 50.0 * np.arange(6), lon, lat, state)
    runs, passes = cut_runs(STREET, fixes, match_fixes(build_matcher(STREET), fixes), 0, 1e9)
    assert runs.flaw[1] == flaw
    assert passes.road.tolist() == ([1, 2, 3] if flaw == Flaw.NONE else [])
    assert passes.seconds.sum() == pytest.approx(150 if flaw == Flaw.NONE else 0)
    assert runs.start_y[2] - runs.start_y[1] == pytest.approx(lane_m, abs=3)


def test_a_search_across_the_boundary_belongs_whole_to_the_day_on_which_it_began():
    states = [1, 1, 0, 0, 0, 1, 1]
    assert runs_of(states, window=(0, 200))[0].seconds.tolist() == [120, 180]
    assert runs_of(states, window=(200, 999))[0].state.tolist() == [1]


def test_a_trips_fare_is_its_meters_last_reading():
    runs, _ = runs_of([0, 1, 1, 0, 1, 1, 0], fare=np.array([0, 3, 5, 7, 3, 4, np.nan], np.float32))
    assert runs.fare[runs.state == 1].tolist() == [7, 4]


def test_every_row_belongs_to_one_service_day_also_when_clocks_change():
    days = ServiceDays("Europe/Helsinki", 3)
    begins, _ = days.bounds_ms(date(2024, 10, 25))
    minutes = begins + 60_000 * np.arange(73 * 60)
    split = {day.day: (own, len(rows)) for day, own, rows in days.split(pa.table({"time_ms": minutes[::-1]}))}
    assert [split[day][0] for day in (25, 26, 27)] == [24 * 60, 24 * 60, 25 * 60]
    assert split[26][1] == 24 * 60 + 20 + 70
