import numpy as np
import pytest

from irl_dist import load_model
from irl_dist.errors import InputError, StoreError
from irl_dist.judging.simulation import Starts, World, simulate
from irl_dist.store.edition import Edition

TIME = "2024-03-20T18:00"


@pytest.fixture(scope="module")
def model(city_store):
    return load_model(city_store)


@pytest.fixture(scope="module")
def network(city_store):
    return Edition.open(city_store).network


def ids(advice):
    return [road["edge_id"] for road in advice["route"]]


@pytest.mark.parametrize("strategy", ["combined", "rank-irl", "demand", "fleet"])
def test_routes_are_joined_never_circle_and_end_at_an_even_chance(model, network, strategy):
    for road in range(0, len(network), 23):
        for seed in (None, road):
            advice = model.advise(network.mid_lat[road], network.mid_lon[road], TIME, strategy=strategy, seed=seed)
            lines = [one.geometry["coordinates"] for one in advice.route]
            assert len(set(ids(advice))) == len(lines) >= 3
            assert [line[-1] for line in lines[:-1]] == [line[0] for line in lines[1:]]
            unlucky = np.cumprod([1 - one.pickup_chance for one in advice.route])
            assert unlucky[-1] <= 0.502
            assert len(lines) == 3 or unlucky[-2] > 0.498


def test_the_heading_picks_the_side_of_the_street(model, network):
    road = int(np.flatnonzero(network.reverse >= 0)[40])
    first, last = network.point_start[road], network.point_start[road + 1] - 1
    heading = np.degrees(np.arctan2(network.x[last] - network.x[first], network.y[last] - network.y[first]))
    found = [
        ids(model.advise(network.mid_lat[road], network.mid_lon[road], TIME, heading + turn))[0] for turn in (0, 180)
    ]
    assert found == network.attributes["edge_id"].take([road, network.reverse[road]]).to_pylist()


def test_a_vehicle_id_samples_a_repeatable_route_and_cabs_spread_out(model, network):
    ways = []
    for lat, lon in zip(network.mid_lat[::200], network.mid_lon[::200], strict=True):
        routes = [tuple(ids(model.advise(lat, lon, TIME, vehicle=f"cab{cab}"))) for cab in [*range(30), 0]]
        assert routes[0] == routes[-1]
        ways.append(len(set(routes)))
    assert np.median(ways) >= 3


def test_the_batch_form_agrees_with_single_calls_and_marks_far_points(model, network):
    lat, lon = np.append(network.mid_lat[::40], [0, np.nan]), np.append(network.mid_lon[::40], [0, 500])
    times, cabs = (
        [f"2024-03-20T{hour % 24:02}:00" for hour in range(len(lat))],
        list(map(str, range(len(lat)))),
    )
    batch = model.advise_batch(lat, lon, times, vehicle=cabs)
    single = [model.advise(lat[at], lon[at], times[at], vehicle=cabs[at]) for at in range(len(lat) - 2)]
    assert batch.routes.to_pylist() == [*map(ids, single), [], []]
    expected = [*(advice.expected_minutes for advice in single), np.nan, np.nan]
    assert batch.expected_minutes == pytest.approx(expected, abs=0.006, nan_ok=True)


def test_expected_minutes_agree_with_simulated_searches(city_store):
    edition = Edition.open(city_store)
    starts = Starts(roads := np.arange(0, len(edition.network), 9), *np.full((2, len(roads)), 5))
    forecast, beyond_cruising = edition.forecast, []
    for strategy in map(edition.strategy, ("combined", "fleet")):
        world = World.of(edition.network, forecast.minutes, forecast.chance, strategy.probability)
        beyond_cruising.append(strategy.expected_min[roads, 5] - simulate(world, starts, 600_000).minutes)
    # Breaks and queues add the same to every strategy.
    assert beyond_cruising[0] == pytest.approx(beyond_cruising[1], abs=0.6)
    assert 0 < beyond_cruising[1].mean() < 1.5


def test_advice_at_the_citys_stand_is_to_wait(model, city):
    lon, lat = city.stand
    stands = [
        model.advise(lat, lon, f"2024-03-20T{hour:02}:00", heading, strategy="fleet").stand
        for hour in range(0, 24, 3)
        for heading in range(0, 360, 90)
    ]
    assert any(stands)
    assert all(0 < stand.wait_minutes <= stand.cruising_minutes for stand in stands if stand)


def test_a_far_point_an_unknown_strategy_and_a_missing_store_are_named(model, city, tmp_path):
    lon, lat = city.depots[0]
    with pytest.raises(InputError, match=r"No road of the model lies within 80 km .* swapped"):
        model.advise(lon, lat, TIME)
    with pytest.raises(InputError, match="no strategy 'best'"):
        model.advise(lat, lon, TIME, strategy="best")
    with pytest.raises(InputError, match="The time '9999"):
        model.advise(lat, lon, "9999-12-31T23:59:59Z")
    with pytest.raises(StoreError, match="no store at"):
        load_model(tmp_path / "absent")
