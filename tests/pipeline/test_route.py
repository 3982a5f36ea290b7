import json
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pyarrow.parquet as pq
import pytest
from pyproj import Geod

from irl_dist import route
from irl_dist.cli.app import main
from irl_dist.errors import InputError
from irl_dist.store.edition import Edition
from irl_dist.traces.runs import Passes


@pytest.fixture(scope="module")
def ends(city_store):
    """The middles of two roads in opposite corners, as (latitude, longitude)."""
    network = Edition.open(city_store).network
    diagonal = network.mid_lat + network.mid_lon
    return [(network.mid_lat[road], network.mid_lon[road]) for road in (diagonal.argmin(), diagonal.argmax())]


def flags(store, origin, destination):
    return ["route", str(store), "--from", "{},{}".format(*origin), "--to", "{}, {}".format(*destination)]


def test_a_route_joins_the_two_points_by_roads_of_the_file(city, city_store, ends):
    found = route(city_store, *ends)
    nodes = {road["edge_id"]: road for road in pq.read_table(city.roads, columns=["edge_id", "u", "v"]).to_pylist()}
    roads = found["route"]
    assert all(nodes[a["edge_id"]]["v"] == nodes[b["edge_id"]]["u"] for a, b in pairwise(roads))
    lines = [np.array(road["geometry"]["coordinates"]) for road in roads]
    assert np.allclose([lines[0].mean(axis=0), lines[-1].mean(axis=0)], np.fliplr(ends), rtol=0, atol=1e-5)
    metres = [Geod(ellps="WGS84").line_length(*line.T) for line in lines]
    assert found["length_m"] == pytest.approx(sum(metres) - (metres[0] + metres[-1]) / 2, rel=1e-3)
    assert found["expected_minutes"] == pytest.approx(sum(road["minutes"] for road in roads), rel=0.02)
    assert (found["costs"], found["slot"]) == ("rank-irl", None)


@pytest.mark.parametrize("time", ["2024-03-05T08:00", "2024-03-05T23:00"])
def test_minutes_are_what_trips_took_on_those_roads_at_that_hour(city_store, ends, time):
    edition = Edition.open(city_store)
    slot, ids = edition.calendar.locate(time)[0], edition.network.attributes["edge_id"].to_numpy()
    passes = Passes(*map(np.concatenate, zip(*edition.days.passes("trips"), strict=True)))
    own = (edition.days.activity(edition.calendar).slot[passes.run] == slot) & (passes.step > 0) & (passes.turn >= 0)
    found = route(city_store, *ends, time)
    minutes = {road["edge_id"]: road["minutes"] for road in found["route"][1:-1]}
    own &= np.isin(ids[passes.road], list(minutes))
    assert found["slot"] == edition.calendar.names[slot]
    assert own.sum() > 100
    assert 60 * sum(map(minutes.get, ids[passes.road[own]])) == pytest.approx(passes.seconds[own].sum(), rel=0.06)


def test_a_route_to_its_own_origin_has_no_length(city_store, ends):
    found = route(city_store, ends[0], ends[0])
    assert (len(found["route"]), found["length_m"], found["expected_minutes"]) == (1, 0, 0)


def test_the_command_prints_the_same_route_without_ray(city_store, ends):
    script = "import sys; from irl_dist.cli.app import main; sys.modules['ray'] = None; main()"
    command = [sys.executable, "-c", script, *flags(city_store, *ends), "--json"]
    assert json.loads(subprocess.check_output(command)) == route(city_store, *ends)


def test_the_command_prints_the_directions_that_the_function_returns(city_store, ends, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(flags(city_store, *ends))
    printed = capsys.readouterr().out
    found = route(city_store, *ends)
    assert all(map(str.startswith, printed.splitlines(), [step.instruction for step in found["steps"]]))
    assert all(road["name"] in printed for road in found["route"])
    assert sum(step.distance_m for step in found["steps"]) == pytest.approx(found["length_m"], abs=1)


def test_an_origin_off_the_map_is_led_back_first(city_store, ends):
    on_map, off_map = (route(city_store, origin, ends[1]) for origin in (ends[0], (ends[0][0] - 0.02, ends[0][1])))
    assert (on_map["off_map"], off_map["off_map"].direction) == (None, "north")
    assert off_map["length_m"] == pytest.approx(on_map["length_m"] + 2200, abs=300)


@pytest.mark.parametrize(
    ("point", "message"),
    [
        *((text, "--to .* is not LAT,LON") for text in ("", "-25", "-25 144", "-25,1,144,2", "a,b", None)),
        *((text, "--to .* latitude .* first") for text in ("144,-25", "nan,0", (0, np.inf))),
        ("-26,144", "No road .* within 80 km of latitude -26.0, longitude 144.0"),
        ("-25.1,144", "--to .* is off the map. Its nearest road lies .* km to the north"),
    ],
)
def test_a_bad_point_is_named(city_store, ends, point, message):
    with pytest.raises(InputError, match=message):
        route(city_store, ends[0], point)


def test_a_route_goes_round_an_avoided_road(city_store, ends, monkeypatch):
    edition, before = (
        Edition.open(city_store),
        [road["edge_id"] for road in route(city_store, *ends)["route"]],
    )
    avoided = before[len(before) // 2]
    core = edition.network.strong_core(edition.network.attributes["edge_id"].to_numpy() != avoided)
    monkeypatch.setattr(Edition, "forecast", edition.forecast._replace(core=core))
    assert avoided not in [road["edge_id"] for road in route(city_store, *ends)["route"]]
