import csv
import json
import shutil

import pytest

from irl_dist import pilot
from irl_dist.errors import InputError
from irl_dist.fleet.vehicle_lists import read_vehicle_list
from irl_dist.pipeline.pilot import write_pilot_list
from irl_dist.store.edition import Edition
from tests.store.released import exit_code, publish_again


def expecting(store, folder, gains):
    """A copy of the store whose trial found these gains, by share."""
    rows = [{"share": share, "followers": {"gain": gain}} for share, gain in gains.items()]
    markets = {"strategies": {Edition.open(store).strategies[0]: rows}}
    publish_again(copy := str(shutil.copytree(store, folder / "store")), trial={"markets": markets} if gains else None)
    return copy


def test_a_seed_repeats_its_draw_and_evaluate_reads_the_list(city, city_store, tmp_path, capsys):
    assert exit_code("pilot", city_store, "--cabs", 8, "--out", tmp_path / "pilot.csv", "--json") == 0
    drawn = json.loads(capsys.readouterr().out)["vehicles"]
    listed = read_vehicle_list(str(tmp_path / "pilot.csv"), "--pilot", city.vehicles, "UTC")
    assert [city.vehicles[cab] for cab in listed.vehicle] == drawn == pilot(city_store, 8)["vehicles"]
    assert pilot(city_store, 8, out=tmp_path / "pilot.csv", seed=1)["vehicles"] != drawn


@pytest.mark.parametrize("names", [["007", "7"], ["=1+1", "+1", "-1", "@SUM(A1)", "a;=b", 'c,"d"e', "沪A1"], ["-1"]])
def test_ids_stay_text_in_a_spreadsheet_and_are_read_back_as_they_were(names, tmp_path):
    write_pilot_list(path := tmp_path / "pilot.csv", names, 0)
    with path.open(encoding="utf-8-sig") as file:
        assert not any(row[0].startswith(tuple("=+-@")) for row in csv.reader(file))
    assert read_vehicle_list(str(path), "--pilot", [*names, "0"], "UTC").vehicle.tolist() == list(range(len(names)))


def test_the_cabs_and_days_that_are_said_to_be_needed_are_the_least_that_detect_the_gain(city_store, tmp_path, capsys):
    store = expecting(city_store, tmp_path, {0.1: 0.09, 0.5: 0.09, 1: 0.02})
    needed = pilot(store, 8)["needed"]["expected"]
    for less, is_enough in ((0, True), (1, False)):
        for plan in (pilot(store, needed["cabs"] - less), pilot(store, 8, needed["days"] - less)):
            assert (plan["detectable_gain"] <= plan["expected_gain"]) == is_enough
    assert exit_code("pilot", store, "--cabs", 2) == 0
    assert "too small" in capsys.readouterr().out


def test_a_version_without_a_trial_says_only_what_could_be_detected(city_store, tmp_path, capsys):
    assert exit_code("pilot", expecting(city_store, tmp_path, {}), "--cabs", 8) == 0
    printed = capsys.readouterr().out
    assert "would detect" in printed
    assert "no gain to expect" in printed


@pytest.mark.parametrize(("asked", "remedy"), [((1, 14), "at least 2"), ((29, 14), "at most 28"), ((8, 0), "2 to 365")])
def test_a_pilot_that_could_compare_nothing_is_refused(city_store, asked, remedy):
    with pytest.raises(InputError, match=remedy):
        pilot(city_store, *asked)


def test_a_users_own_list_is_not_replaced(city_store, tmp_path):
    (mine := tmp_path / "pilot.csv").write_text("vehicle\ncab-01\n")
    with pytest.raises(InputError, match="left as it is"):
        pilot(city_store, 8, out=mine)
