from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from pyproj import Geod

from irl_dist import load_model
from irl_dist.advice.routes import turning_back
from irl_dist.cli.commands.advise import print_advice
from irl_dist.errors import InputError
from irl_dist.roads.streets import Streets
from tests.roads.maps import both_ways, grid, network_of

HERE, TIME = (-25.0, 144.0077), "2024-03-06T18:00"


@pytest.fixture(scope="module")
def model(old_store):
    return load_model(old_store)


@pytest.mark.parametrize("strategy", ["combined", "fleet"])
@pytest.mark.parametrize("seed", [None, 1])
def test_even_an_old_versions_routes_hold_no_u_turn(model, old_network, strategy, seed):
    row = {edge: road for road, edge in enumerate(old_network.attributes["edge_id"].to_pylist())}
    advice = model.advise_batch(old_network.mid_lat, old_network.mid_lon, TIME, strategy=strategy, seed=seed)
    for route in advice.routes.to_pylist():
        roads = np.array([row[edge] for edge in route])
        assert (old_network.head[roads[1:]] != old_network.tail[roads[:-1]]).all()


def test_only_the_roads_into_a_dead_end_must_turn_back():
    places, streets = grid(3)
    paths = both_ways([*streets, (2, 9), (9, 10)])
    network = network_of(places | {9: (300, 0), 10: (400, 0)}, paths)
    must = turning_back(Streets.of(network, np.zeros(len(paths), np.uint64)))
    assert [paths[road] for road in np.flatnonzero(must)] == [(2, 9), (9, 10)]


def test_a_position_off_the_map_gets_the_way_back_and_the_route_from_there(model, old_network, capsys):
    lat, lon = old_network.lat.max() + 0.03, old_network.lon.mean()
    advice = model.advise(lat, lon, TIME)
    way = advice.off_map
    bearing, _, metres = Geod(ellps="WGS84").inv(lon, lat, way.lon, way.lat)
    nearest_m = Geod(ellps="WGS84").inv(*np.broadcast_arrays(lon, lat, old_network.lon, old_network.lat))[2].min()
    assert (way.distance_m, way.bearing) == pytest.approx((metres, bearing % 360), abs=1)
    assert nearest_m - 50 < metres <= nearest_m + 1
    there = model.advise(way.lat, way.lon, TIME)
    assert there.off_map is None
    assert advice.expected_minutes > there.expected_minutes + 3
    print_advice(advice)
    assert capsys.readouterr().out.startswith("Drive 3.3 km south to rejoin the map on ")


def test_a_time_may_be_unix_seconds_as_a_number_or_as_text(model):
    unix_s = datetime(2024, 3, 9, 0, 30, tzinfo=ZoneInfo(model.details["timezone"])).timestamp()
    expected = model.advise(*HERE, "2024-03-09T00:30", vehicle="a")
    for time in (unix_s, np.int64(unix_s), f"{unix_s:.0f}", f"{unix_s}"):
        assert model.advise(*HERE, time, vehicle="a") == expected
    batch = model.advise_batch([HERE[0]] * 2, HERE[1], np.array([unix_s, unix_s - 3600]))
    assert batch.expected_minutes[0] == pytest.approx(expected.expected_minutes, abs=0.006) != batch.expected_minutes[1]
    for time in (1000 * unix_s, np.nan, True, 10**400, -(10**400)):
        with pytest.raises(InputError, match="neither ISO 8601 nor Unix seconds"):
            model.advise(*HERE, time)


@pytest.mark.parametrize(("time", "age_days", "stale"), [("2024-03-12T18:00", 7, False), ("2024-03-13T18:00", 8, True)])
def test_advice_says_when_its_model_is_over_a_week_old(model, time, age_days, stale, capsys):
    print_advice(advice := model.advise(*HERE, time))
    assert (advice.age_days, advice.stale, "stale" in capsys.readouterr().out) == (age_days, stale, stale)
