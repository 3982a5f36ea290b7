import geopandas
import h3
import numpy as np
import pandas as pd
import pytest
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from irl_dist.errors import InputError
from irl_dist.experiments import city as city_module
from irl_dist.experiments.city import simulate_city

METRIC = "EPSG:32755"


def read_log(city):
    log = pd.concat(pd.read_csv(path).assign(file=path.stem) for path in sorted(city.traces.iterdir()))
    return log.sort_values("vehicle", kind="stable", ignore_index=True)


def in_metres(lon, lat):
    return geopandas.points_from_xy(lon, lat, crs="EPSG:4326").to_crs(METRIC)


@pytest.fixture(scope="module")
def city(tmp_path_factory):
    return simulate_city(tmp_path_factory.mktemp("city"), days=4, fares=True, bookings=True)


@pytest.fixture(scope="module")
def log(city):
    return read_log(city)


@pytest.fixture(scope="module")
def roads(city):
    return geopandas.read_parquet(city.roads)


@pytest.fixture(scope="module")
def changes(log):
    changes = log[log.groupby("vehicle").occupied.diff().abs() == 1]
    return changes.assign(minutes=-changes.groupby("vehicle").time.diff(-1) / 60)


def test_streets_are_connected_partly_one_way_and_span_several_regions(roads):
    graph = coo_array((np.ones(len(roads)), (roads.u, roads.v))).tocsr()
    assert connected_components(graph, connection="strong")[0] == 1
    assert 0.05 < 1 - graph.multiply(graph.T).nnz / len(roads) < 0.3
    starts = shapely.get_coordinates(roads.geometry)[::2]
    assert len({h3.latlng_to_cell(lat, lon, 7) for lon, lat in starts}) >= 6


def test_each_file_holds_one_service_day_of_about_a_fix_a_minute(city, log):
    local = pd.to_datetime(log.time, unit="s", utc=True).dt.tz_convert(city.timezone)
    assert ((local - pd.Timedelta(hours=3)).dt.date == pd.to_datetime(log.file).dt.date).all()
    assert list(log.file.unique()) == [str(day) for day in city.days]
    assert log.groupby("vehicle").time.diff().dropna().between(1, 70).all()


def test_fixes_lie_by_the_roads(log, roads):
    sample = log.sample(2000, random_state=0)
    _, distance_m = roads.to_crs(METRIC).sindex.nearest(in_metres(sample.lon, sample.lat), return_distance=True)
    assert 2 < distance_m.mean() < 8
    assert distance_m.max() < 40


def test_skilled_drivers_search_for_less_time(city, changes):
    searches = changes[(changes.occupied == 0) & (changes.minutes < 60)]
    skill = city.skill_at(np.searchsorted(city.vehicles, searches.vehicle), searches.time.to_numpy())
    assert 7 < searches.minutes.mean() < 10
    assert searches.minutes[skill > 2 / 3].mean() < 0.75 * searches.minutes[skill < 1 / 3].mean()


def test_hails_follow_the_hidden_demand_and_bookings_less_so(city, changes, roads):
    pickups = changes[changes.occupied == 1]
    _, road = roads.to_crs(METRIC).sindex.nearest(in_metres(pickups.lon, pickups.lat), return_all=False)
    booked = pickups.booked.to_numpy() == 1
    assert city.demand[road[~booked]].mean() > 2 * city.demand.mean()
    assert city.demand[road[~booked]].mean() > 1.3 * city.demand[road[booked]].mean()


def test_drivers_change_at_the_depot(city, log):
    cab = np.searchsorted(city.vehicles, log.vehicle)
    into_shift_s = (log.time + 10 * 3600 - city.first_shift_s[cab]) % (12 * 3600)
    ending = log[into_shift_s > 12 * 3600 - 900]
    assert not ending.occupied.any()
    assert in_metres(ending.lon, ending.lat).distance(in_metres(*city.depots.T)[0]).max() < 50


def test_cabs_wait_at_the_stand(city, log):
    at_stand = in_metres(log.lon, log.lat).distance(in_metres(*city.stand[:, None])[0]) < 30
    waited = at_stand & np.roll(at_stand, 1) & np.roll(at_stand, 3)
    assert (waited & (log.occupied.diff() == 1)).sum() > 50


def test_the_fix_that_ends_a_trip_shows_a_fare_that_grows_with_its_length(changes):
    trips = changes.assign(total=changes.groupby("vehicle").fare.shift(-1))[changes.occupied == 1]
    assert trips.total.corr(trips.minutes) > 0.999


def test_a_seed_repeats_whatever_the_batches_and_days(tmp_path, monkeypatch):
    def first_days(name, **options):
        log = read_log(simulate_city(tmp_path / name, blocks=8, cabs=3, **options))
        return log[log.file < "2024-03-06"].reset_index(drop=True)

    whole = first_days("whole", days=2)
    assert list(whole.columns) == ["vehicle", "time", "lon", "lat", "occupied", "file"]
    assert not whole.equals(first_days("other", days=2, seed=1))
    monkeypatch.setattr(city_module, "CABS_PER_BATCH", 2)
    assert whole.equals(first_days("batched", days=3))


def test_weekends_can_be_left_out(tmp_path):
    city = simulate_city(tmp_path, blocks=8, cabs=2, days=6, weekdays_only=True)
    assert [day.weekday() for day in city.days] == [0, 1, 2, 3, 4, 0]


def test_a_city_without_cabs_is_refused(tmp_path):
    with pytest.raises(InputError, match="0 cabs"):
        simulate_city(tmp_path, cabs=0)


def test_cabs_queue_for_the_true_wait_in_a_lot_off_the_map_most_of_them_silent(tmp_path):
    city = simulate_city(tmp_path, blocks=14, days=4, airport=True)
    log, roads = read_log(city), geopandas.read_parquet(city.roads).to_crs(METRIC)
    terminal, lot = in_metres(*np.transpose([city.airport.terminal, city.airport.lot]))
    assert roads.distance(terminal).min() < 1
    assert roads.distance(lot).min() > 550
    graph = coo_array((np.ones(len(roads)), (roads.u, roads.v)))
    assert connected_components(graph, connection="strong")[0] == 1

    place = in_metres(log.lon, log.lat)
    log = log.assign(in_lot=place.distance(lot) < 40, at_terminal=place.distance(terminal) < 40)
    visit = (log.in_lot & ~log.in_lot.shift(fill_value=False)).cumsum()[log.in_lot]
    stays = log[log.in_lot].groupby(visit).time.agg(["min", "max", "size"])
    next_pickup = log.at_terminal.where(log.occupied == 1).bfill()
    served = next_pickup[log.in_lot].groupby(visit).last().astype(bool)
    minutes = (stays["max"] - stays["min"]) / 60 + 1
    assert minutes[served].mean() == pytest.approx(city.airport.wait_min, rel=0.08)
    assert 0.6 < (stays["size"] < 6).mean() < 0.9
    assert 0.8 < served.mean() < 0.98
    assert 0.35 < len(stays) / (log.at_terminal & (log.occupied.diff() == -1)).sum() < 0.65
