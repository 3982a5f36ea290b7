import json
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

from irl_dist import explain
from irl_dist.cli.commands.explain import command as print_result
from irl_dist.errors import InputError
from irl_dist.roads.network import Network
from irl_dist.store.days import Days
from irl_dist.store.edition import Edition

THESIS = "distance,time_stopped,passengers"
QUICK = {"decisions": 300, "horizon_min": 5, "rank": 1}


@pytest.fixture(scope="module")
def fleet(city_store, tmp_path_factory):
    layer = tmp_path_factory.mktemp("explained") / "unexplained.geojson"
    return explain(city_store, unexplained=layer), json.loads(layer.read_text())


@pytest.fixture
def road_columns(monkeypatch):
    """As if the road file had had more columns."""
    from_table = Network.from_table

    def with_columns(table):
        avenue = np.array(table["highway"].to_pylist()) == "primary"
        columns = {"Avenue": avenue, "flat": np.full(len(table), 7), "holes": np.where(avenue, np.nan, 1)}
        columns["[red]{x}\x1bc"] = columns["flat"]
        for name, values in columns.items():
            table = table.append_column(name, pa.array(values))
        return from_table(table)

    monkeypatch.setattr(Network, "from_table", with_columns)


def test_the_fleet_is_explained_from_many_shifts_and_above_chance(fleet):
    found, decisions = fleet[0], fleet[0]["decisions"]
    assert json.loads(json.dumps(found, allow_nan=False)) == found
    assert decisions["strict"] + decisions["tied"] + decisions["violated"] == decisions["total"] >= 2000
    assert found["sample"]["shifts"] > 300
    assert sum(found["weights"].values()) == pytest.approx(1)
    assert found["held_out"]["explained"] > found["held_out"]["chance"] + 0.1
    assert 1 / 3 < found["held_out"]["chance"] < 1 / 2  # Junctions have two or three ways on.
    assert max(found["weights"], key=found["weights"].get) == "straight_on"  # Every simulated driver's habit.


def test_the_best_rank_leans_more_towards_passengers(fleet):
    leaning = fleet[0]["comparison"]["leanings"]["passengers"]
    assert leaning["clear"]
    assert leaning["value"] > 0


def test_the_skilled_drivers_pull_towards_passengers_is_found_on_the_latest_days(city_store, city):
    found = explain(city_store, rank=1, horizon_min=5)
    assert found["habits"][0] == "busy_districts"
    assert found["held_out_days"] == [str(day) for day in city.days[10 - len(found["held_out_days"]) : 10]]
    assert found["held_out"]["explained"] > found["held_out"]["straightest"] + found["gain"]["noise"]


def test_the_counts_behind_the_fit_leave_out_the_held_out_days(city_store, monkeypatch):
    before, passes = explain(city_store, **QUICK), Days.passes
    activity = Edition.open(city_store).activity
    unseen = np.isin([day.isoformat() for day in activity.days], before["held_out_days"])[activity.day]

    def with_other_times(days):
        for batch in passes(days):
            yield batch._replace(seconds=batch.seconds * np.where(unseen[batch.run], np.float32(0.9), np.float32(1)))

    monkeypatch.setattr(Days, "passes", with_other_times)
    assert explain(city_store, **QUICK)["weights"] == before["weights"]


def test_a_rewards_name_cannot_command_the_terminal(city_store, road_columns, capsys):
    print_result(city_store, reward="[red]{x}\x1bc", **QUICK)
    text = capsys.readouterr().out
    assert "[red]{x}\\u001bc affects no decision" in text
    assert "\x1b" not in text


def test_the_layer_holds_each_violated_decision_and_no_vehicle(fleet, city_store):
    found, layer = fleet
    assert len(layer["features"]) == found["decisions"]["violated"]
    roads = {road["edge_id"]: road for road in Edition.open(city_store).network.attributes.to_pylist()}
    for feature in layer["features"]:
        facts = feature["properties"]
        assert "vehicle" not in facts
        assert facts["shortfall"] > 0
        assert facts["move"] == "stop" or roads[facts["edge_id"]]["v"] == roads[facts["next_edge_id"]]["u"]


def test_one_cab_is_explained_alike_each_time_and_named_in_its_layer(city_store, tmp_path):
    edition, layer = Edition.open(city_store), tmp_path / "cab.geojson"
    cab = edition.days.activity(edition.calendar).vehicles[0]
    found = explain(city_store, cab, only=THESIS, decisions=300, unexplained=layer)
    assert found == explain(city_store, cab, only=THESIS, decisions=300)
    assert list(found["weights"]) == THESIS.split(",")
    assert found["comparison"] is None
    assert found["sample"]["shifts"] <= 25  # Two a day.
    assert {one["properties"]["vehicle"] for one in json.loads(layer.read_text())["features"]} == {cab}


def test_a_column_and_a_function_give_the_same_reward(city_store, road_columns):
    def avenues(moves):
        return -moves.driven(moves.network.attributes["Avenue"].to_numpy())

    by_column = explain(city_store, reward="Avenue:less", **QUICK)
    by_function = explain(city_store, rewards={"Avenue": avenues}, **QUICK)
    assert by_column["weights"] == by_function["weights"]
    assert by_column["rewards"]["Avenue"] == "less Avenue"
    assert by_column["alone"]["Avenue"] != explain(city_store, reward="Avenue", **QUICK)["alone"]["Avenue"]


def test_a_constant_column_affects_no_decision(city_store, road_columns):
    assert ["flat"] in explain(city_store, reward="flat", **QUICK)["indistinct"]


def test_a_cab_with_too_few_decisions_is_refused(city_store):
    edition = Edition.open(city_store)
    cab = edition.days.activity(edition.calendar).vehicles[0]
    with pytest.raises(InputError, match=f"Too few decisions to explain .*cab {cab}, weekend 03-06"):
        explain(city_store, cab, rank=1, time="2024-03-09T04:00")


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"vehicle": "nobody"}, "'nobody'.*no such cab"),
        ({"rank": 3}, r"1 \(best\) to 2"),
        ({"reward": "holes"}, "'holes' is NaN.*edge_id"),
        ({"reward": "name"}, "no column of numbers named 'name'.*Avenue"),
        ({"reward": "flat:often"}, "COLUMN:more"),
        ({"only": "fame"}, "list some of distance"),
        ({"rewards": {"odd": lambda moves: moves.seconds * np.nan}}, "'odd' is NaN"),
        ({"rewards": {"odd": lambda moves: [1, 2]}}, "a number for each"),
        ({"rewards": {"distance": lambda moves: moves.seconds}}, "Two rewards"),
        ({"unexplained": "map.shp"}, ".geojson"),
    ],
)
def test_mistakes_are_named(city_store, road_columns, keywords, message):
    with pytest.raises(InputError, match=message):
        explain(city_store, **keywords)


def test_the_command_prints_tables_or_json_and_imports_no_ray(city_store, capsys):
    script = (
        "import sys; sys.modules['ray'] = None; from runpy import run_module; "
        "run_module('irl_dist', run_name='__main__')"
    )
    command = [
        sys.executable,
        "-c",
        script,
        "explain",
        city_store,
        "--decisions",
        "200",
        "--horizon-min",
        "5",
    ]
    found = json.loads(subprocess.check_output([*command, "--json"]))
    print_result(city_store, decisions=200, horizon_min=5)
    text = capsys.readouterr().out
    assert f"{found['held_out']['explained']:.1%} of the {found['held_out']['total']}" in text
    assert text.startswith(found["conclusion"])
    assert "Best rank against worst" in text
