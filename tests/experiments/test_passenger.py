import csv

import pytest

from irl_dist.experiments.passenger import PLACES, TRUE_WEIGHTS, Leg, build_town, reproduce_passenger


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    out = tmp_path_factory.mktemp("passenger")
    return out, reproduce_passenger(out)


def default_rows(path):
    return [row for row in csv.DictReader(path.read_text().splitlines()) if row["method"] == "milp"]


def test_the_passenger_walks_from_f_to_j_though_a_taxi_goes_to_k():
    town = build_town()
    f, j, k = map(PLACES.index, "FJK")
    assert Leg("taxi", f, k) in town.legs
    assert town.legs[town.behaviour(TRUE_WEIGHTS)[f]] == Leg("walk", f, j)


def test_cost_and_then_safety_explain_what_time_and_distance_cannot(study):
    first, second, third = default_rows(study[0] / "passenger-steps.csv")
    assert int(first["violated"]) > int(second["violated"]) > int(third["violated"]) == 0
    assert "F" in first["at"]


def test_adding_and_dropping_ends_with_the_true_rewards(study):
    *_, last = csv.DictReader((study[0] / "passenger-automatic.csv").read_text().splitlines())
    assert (last["time"], last["distance"], last["violated"]) == ("", "", "0")
    assert float(last["cost"]) == pytest.approx(TRUE_WEIGHTS["cost"], abs=0.1)


def test_a_passenger_who_heeds_one_reward_is_recognised(study):
    hurried, *others = default_rows(study[0] / "passenger-single-rewards.csv")
    assert [float(row[row["heeds"]]) > 0.95 for row in others] == [True] * 3
    # The quickest way is also a shortest one, so distance with a little time explains it as well.
    assert (hurried["violated"], hurried["cost"], hurried["safety"]) == ("0", "0.00", "0.00")


def test_the_account_says_that_the_network_is_made_up_and_figures_are_written(study):
    out, text = study
    assert "made to fit its text" in text
    assert [path.read_bytes()[:4] for path in out.glob("*.png")] == [b"\x89PNG"] * 2
