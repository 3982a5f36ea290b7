import copy
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import spearmanr

from irl_dist import drivers, train
from irl_dist.coaching.cards import card_paths, write_cards
from irl_dist.errors import InputError
from irl_dist.experiments.city import M_PER_DEGREE, simulate_city
from irl_dist.store.edition import Edition
from tests.report.browser import chromium
from tests.store.released import exit_code


@pytest.fixture(scope="module")
def demo(tmp_path_factory, local_ray):
    """The demo's city, its store and its league table."""
    folder = tmp_path_factory.mktemp("habits")
    city = simulate_city(folder, airport=True, habits=True)
    train(city.traces, city.roads, folder / "store", timezone=city.timezone)
    return city, folder / "store", drivers(folder / "store", folder / "cards")


def is_about(told, habit):
    apart_m = np.linalg.norm((habit.place - [told["lon"], told["lat"]]) * M_PER_DEGREE)
    return told["kind"] == habit.kind and apart_m < 600


def test_the_table_follows_the_drivers_true_skill(demo):
    city, _, league = demo
    skill = [city.skill[city.vehicles.index(row["vehicle"])].mean() for row in league["drivers"]]
    assert spearmanr(skill, [row["extra_search_min"] for row in league["drivers"]])[0] < -0.85
    assert league["checks"]["ranking"]["holds"]


def test_the_cards_lead_with_the_habits_that_were_given_and_pin_them_on_nobody_else(demo):
    city, _, league = demo
    assert sorted(habit.kind for habit in city.habits.values()) == sorted(["search", "queue", "start"] * 3)
    for row in league["drivers"]:
        own = city.habits.get(row["vehicle"])
        if own:
            assert is_about(row["habits"][0], own)
            assert row["habits"][0]["title"] in Path(row["card"]).read_text()
        others = [habit for habit in city.habits.values() if not own or habit.kind != own.kind]
        assert not any(is_about(told, habit) for told in row["habits"] for habit in others)


def test_cards_are_closed_to_other_users_and_replace_only_cards(demo, tmp_path):
    _, store, league = demo
    assert {Path(row["card"]).stat().st_mode & 0o777 for row in league["drivers"]} == {0o600}
    (mine := tmp_path / "card-cab-07.html").write_text("mine")
    with pytest.raises(InputError, match="left as it is"):
        drivers(store, tmp_path)
    assert list(tmp_path.iterdir()) == [mine]


def test_any_names_get_distinct_files_inside_the_folder(tmp_path):
    names = ["../up", "/root", "a/b", "a_b", "A_B", "..", "CON", "沪A1", "x" * 300, "x" * 301, "7", "7", "\0"]
    paths = card_paths(tmp_path, names)
    for path in paths:
        path.touch()
    assert {path.parent for path in paths} == {tmp_path.resolve()}
    assert len({path.name.casefold() for path in paths}) == len(names)


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not on PATH")
def test_the_fullest_card_prints_on_one_page_and_shows_names_as_text(demo, tmp_path):
    _, store, league = copy.deepcopy(demo)
    name, row = "<img src=x><b>{{ 7 * 7 }}", league["drivers"][-1]
    habit = row["habits"][0] | {"title": name + " Long Street" * 30, "text": name + " Long Street" * 60}
    row |= {"driver": name, "habits": [habit] * 3, "card": tmp_path / "card.html"}
    edition = Edition.open(store)
    write_cards(league | {"drivers": [row]}, edition.network, edition.findings.passes.sum(axis=1))
    with chromium() as browser:
        page = browser.new_page()
        page.goto(row["card"].as_uri())
        assert page.inner_text("body").count(name) == 7
        assert [page.pdf(format=paper).count(b"/Type /Page\n") for paper in ("A4", "Letter")] == [1, 1]


def test_two_days_of_two_cabs_from_an_earlier_release_give_a_table_and_no_claims(tmp_path, capsys):
    with zipfile.ZipFile(Path(__file__).parents[1] / "store/format-1.zip") as archive:
        archive.extractall(tmp_path)
    store = next(tmp_path.rglob("current.json")).parent
    assert exit_code("drivers", store, "--json", "--out", tmp_path / "cards") == 0
    league = json.loads(capsys.readouterr().out)
    assert {row["vehicle"] for row in league["drivers"]} == {"cab-1", "cab-2"}
    assert not any(check["holds"] for check in league["checks"].values())
    assert "cannot yet tell skill from luck" in Path(league["drivers"][0]["card"]).read_text()
    assert exit_code("drivers", store) == 0
    assert "it may be luck" in capsys.readouterr().out
