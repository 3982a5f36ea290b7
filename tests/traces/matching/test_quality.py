from dataclasses import replace

import numpy as np
import pytest

from irl_dist.errors import InputError
from irl_dist.roads.reading.read import read_roads
from irl_dist.settings.logs import LogSettings
from irl_dist.traces.batches import vehicle_batches
from irl_dist.traces.logs import plan_logs
from irl_dist.traces.matching import build_matcher, check_match_rate, match_fixes, measure_fit
from irl_dist.traces.reading.china import to_wgs84
from tests.traces.matching.drives import along, fixes_of, town


def check(matcher, fixes):
    matched = match_fixes(matcher, fixes)
    check_match_rate(int((matched.fix_pass >= 0).sum()), len(fixes), measure_fit(matcher, fixes, matched))


def shifted(fixes, coordinates):
    """The fixes that the conversion from these coordinates would bring back."""
    lon, lat = fixes.lon, fixes.lat
    for _ in range(4):
        back = to_wgs84(lon, lat, coordinates)
        lon, lat = lon + fixes.lon - back[0], lat + fixes.lat - back[1]
    return replace(fixes, lon=lon, lat=lat)


def cruise(error_m, shift_m=0):
    rng = np.random.default_rng(0)
    corners = np.repeat(100 * rng.integers(10, 20, (500, 2)), 2, axis=0)
    track = along(np.column_stack([corners[1:, 0], corners[:-1, 1]]), 77)
    return fixes_of(track + rng.normal(shift_m, error_m, track.shape), every_s=10)


@pytest.fixture(scope="module")
def matcher():
    return build_matcher(town(30)[0])


@pytest.mark.parametrize("error_m", [3, 20])
def test_good_and_noisy_logs_pass_but_not_when_shifted_within_a_dense_grid(matcher, error_m):
    check(matcher, cruise(error_m))
    with pytest.raises(InputError, match=r"scattered at random.*--coordinates"):
        check(matcher, cruise(error_m, shift_m=340))


@pytest.mark.parametrize("coordinates", ["gcj02", "bd09"])
def test_shifted_coordinates_are_refused_with_the_flag_that_converts_them(matcher, coordinates):
    with pytest.raises(InputError, match=f"Give --coordinates {coordinates}"):
        check(matcher, shifted(cruise(8), coordinates))


def test_swapped_coordinates_are_refused_with_the_likely_causes(matcher):
    fixes = cruise(5)
    with pytest.raises(InputError, match=r"Only 0 of .*different cities.*swapped.*GCJ-02"):
        check(matcher, replace(fixes, lon=fixes.lat, lat=fixes.lon))


def test_a_long_stay_in_a_depot_off_the_map_is_no_poor_match(matcher):
    track = np.concatenate([along([(0, 0), (2900, 0), (2900, 2900), (0, 2900)], 35), np.full((2000, 2), -300)])
    fixes = fixes_of(track, every_s=10)
    check(matcher, fixes)
    matched = match_fixes(matcher, fixes)
    no_moves = 0 * measure_fit(matcher, fixes, matched)
    with pytest.raises(InputError, match="Only"):
        check_match_rate(int((matched.fix_pass >= 0).sum()), len(fixes), no_moves)


def test_san_francisco_passes_but_not_when_shifted(real_data):
    from benchmarks.data import san_francisco

    traces, roads = san_francisco()
    plan = plan_logs(min(traces.iterdir()), LogSettings(columns="lat,lon,occupied,time"))
    (fixes, _), matcher = next(vehicle_batches(plan)), build_matcher(read_roads(roads))
    check(matcher, fixes)
    with pytest.raises(InputError, match="--coordinates"):
        check(matcher, replace(fixes, lon=fixes.lon - 0.005, lat=fixes.lat - 0.002))
