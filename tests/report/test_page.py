import json
import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
from matplotlib.image import imread

from irl_dist.cli.app import main
from irl_dist.errors import InputError
from irl_dist.pipeline import report
from irl_dist.report import charts, crowd
from irl_dist.report.changes import find_changes
from irl_dist.report.crowd import Crowd, find_gaps
from irl_dist.report.layers import road_layers
from irl_dist.report.page import write_report
from irl_dist.report.stretches import street_lists
from irl_dist.roads.network import OSM_CREDIT
from irl_dist.store.edition import Edition

OLD_PAGE = '<meta name="generator" content="irl-dist report">'


@pytest.fixture(scope="module")
def edition(city_store):
    return Edition.open(city_store)


def words(path):
    """What a reader sees."""
    return " ".join(re.sub(r"<(script|style).*?</\1>|<[^>]*>", "", path.read_text("utf-8"), flags=re.S).split())


def words_of(store, tmp_path):
    write_report(store, tmp_path / "report.html")
    return words(tmp_path / "report.html")


def test_the_top_gives_the_trials_gain_and_says_that_the_model_was_refitted(city_page, edition):
    assert f"searches {edition.details['trial']['gain']:.0%} shorter" in words(city_page)
    assert "refitted on all days" in words(city_page)
    assert "OpenStreetMap" not in words(city_page)
    assert "default-src 'none'" in city_page.read_text("utf-8")


@pytest.mark.parametrize(
    ("gain", "interval", "headline"),
    [
        (-0.12, [-0.2, -0.1], "12% longer"),
        (0.05, [-0.1, 0.2], "no clear difference"),
        (0.3, None, "no interval"),
    ],
)
def test_a_poor_or_unsure_trial_is_told_as_it_is(republish, edition, tmp_path, gain, interval, headline):
    trial = edition.details["trial"] | {"gain": gain, "gain_interval": interval}
    assert headline in words_of(republish({"trial": trial}), tmp_path)


def test_a_version_with_no_trial_claims_no_gain_and_credits_its_roads(republish, edition, tmp_path):
    roads = edition.details["roads"] | {"credit": OSM_CREDIT}
    text = words_of(republish({"trial": None, "roads": roads}, keep=1), tmp_path)
    assert "not yet tested" in text
    assert "% shorter" not in text
    assert OSM_CREDIT in text
    assert "no longer in the store" in text


def test_no_vehicle_is_named_even_by_a_file(republish, edition, tmp_path):
    files = {
        "skipped_files": {"cab-of-ann.txt": "empty"},
        "skipped_file_count": 1,
        "assumptions": ["cab-of-ann"],
    }
    revised = [{"vehicle": "cab-of-ann"}]
    text = words_of(republish({"logs": edition.details["logs"] | files, "revised_ranks": revised}), tmp_path)
    assert "Files skipped" in text
    assert "cab-of-ann" not in (tmp_path / "report.html").read_text("utf-8")


def test_layers_are_blank_on_roads_that_few_cabs_searched(edition, monkeypatch):
    monkeypatch.setattr(crowd, "MIN_CABS", 20)
    activity, cabs = edition.days.activity(edition.calendar), [set() for _ in range(len(edition.network))]
    for passes in edition.days.passes():
        own = activity.is_search[passes.run]
        for road, vehicle in zip(passes.road[own], activity.runs.vehicle[passes.run[own]], strict=True):
            cabs[road].add(vehicle)
    few = np.array([len(own) < 20 for own in cabs])
    layers = road_layers(edition, Crowd.of(edition))
    assert 0 < few.mean() < 1
    for name in ("best", "worst", "contrast", "reward"):
        assert (np.isnan(layers[name].values[:, 0]) == few).all()
    assert np.isnan(layers["pickups"].values[few]).all()


def test_a_gap_needs_several_cabs_far_from_any_road_and_is_placed_coarsely(edition):
    network = edition.network
    shared, home, street = (20_123.0, 30_456.0), (-20_000.0, 0.0), (network.x[0], network.y[0])
    x, y = np.repeat([shared, home, street], [6, 50, 9], axis=0).T
    vehicle = np.array([*range(6), *[0] * 50, *range(9)])
    runs = SimpleNamespace(stop_x=x, stop_y=y, stop_road=np.full(len(x), -1), vehicle=vehicle)
    (gap,) = find_gaps(network, runs)
    assert (gap["x"], gap["y"], gap["stops"], gap["cabs"]) == (20_000, 30_500, 6, 6)


def test_the_lists_find_the_streets_with_the_shortest_and_longest_searches(republish, edition):
    names, passes = np.array(edition.network.attributes["name"].to_pylist()), edition.findings.passes
    quick, slow, *_ = dict.fromkeys(names[np.argsort(-passes[:, 6])])
    minutes = np.full(passes.shape, 5.0)
    minutes[names == quick, 6], minutes[names == slow, 6] = 1, 9
    arrays = {f"{edition.strategies[0]}-roads": {"value": -minutes, "expected_min": minutes}}
    changed = Edition.open(republish(arrays=arrays))
    evening = street_lists(changed, Crowd.of(changed))[6]
    firsts = [(evening[kind][0]["street"], evening[kind][0]["minutes"]) for kind in ("seek", "avoid")]
    assert firsts == [(quick, 1), (slow, 9)]
    assert len({row["street"] for row in evening["seek"]}) == len(evening["seek"]) > 1


def test_roads_without_names_are_listed_by_their_coordinates(republish, edition):
    table = edition.network.attributes
    table = table.set_column(table.column_names.index("name"), "name", pa.nulls(len(table), pa.string()))
    unnamed = Edition.open(republish(network=replace(edition.network, attributes=table)))
    rows = street_lists(unnamed, Crowd.of(unnamed))[6]["seek"]
    assert len({row["near"] for row in rows}) == len(rows) > 1
    assert all(re.fullmatch(r"-?\d+\.\d{4}, -?\d+\.\d{4}", row["near"]) for row in rows)


def test_changes_count_the_passes_whose_advised_turn_is_another(republish, edition, tmp_path):
    network, strategy, passes = edition.network, edition.strategy(), edition.findings.passes
    road = passes[:, 6].argmax()
    probability, turns = strategy.probability.copy(), slice(*network.turn_start[road : road + 2])
    probability[turns, 6] = 1 - probability[turns, 6]
    name = edition.strategies[0]
    slower = {"value": strategy.value, "expected_min": strategy.expected_min + 2}
    store = republish(arrays={f"{name}-turns": {"probability": probability}, f"{name}-roads": slower})
    changes = find_changes(Edition.open(store))
    assert changes.turned_share == pytest.approx(passes[road, 6] / passes.sum())
    assert changes.minutes == pytest.approx(2, abs=1e-4)
    assert f"Against the previous version, {edition.version.id}" in words_of(store, tmp_path)


def test_a_previous_version_with_other_slots_or_roads_is_compared_only_in_outline(republish, edition, tmp_path):
    settings = edition.details["settings"]
    settings = settings | {"training": settings["training"] | {"slots": "1,4,7,10,13,16,19,22"}}
    store = republish({"settings": settings})
    assert re.search("another set of slots.*--slots ?0,3,.*1,4,", words_of(store, tmp_path))
    moved = Edition.open(store)
    moved.details["fingerprints"]["network"] = "another"
    assert "another road network" in find_changes(moved).note


def test_bars_share_an_axis_that_holds_zero_and_the_intervals():
    loss, gain = charts.lay_out([charts.Bar("", -0.1), charts.Bar("", 0.2, (0.1, 0.3))], charts.percent)
    assert (loss["bar"], loss["text"]) == ("left:0.00%;width:25.00%", "−10.0%")
    assert (gain["bar"], gain["whisker"]) == ("left:25.00%;width:50.00%", "left:50.00%;width:50.00%")


@pytest.mark.parametrize(
    ("last", "label"),
    [
        ("2024-03-04", "4 March 2024"),
        ("2024-03-09", "4 to 9 March 2024"),
        ("2024-04-04", "4 March to 4 April 2024"),
        ("2025-03-04", "4 March 2024 to 4 March 2025"),
    ],
)
def test_a_span_of_days_repeats_nothing(last, label):
    assert charts.span_label(["2024-03-04", last]) == label


def test_the_command_adds_an_evaluation_an_explanation_and_a_picture(city_store, edition, tmp_path, capsys):
    evaluation = {
        "version": edition.version.id,
        "days": ["2024-04-01", "2024-04-02"],
        "strategy": edition.strategies[0],
        "strategies": edition.details["trial"]["strategies"],
        "competition": [{"adoption": 0.5, "followers_gain": -0.123, "fleet_gain": None}],
    }
    (saved := tmp_path / "evaluation.json").write_text(json.dumps(evaluation), "utf-16")  # as PowerShell saves it
    with pytest.raises(SystemExit, match="0"):
        main(
            [
                "report",
                str(city_store),
                f"--out={tmp_path}/a.html",
                f"--evaluation={saved}",
                "--png",
                "--json",
            ]
        )
    written, text = json.loads(capsys.readouterr().out), words(tmp_path / "a.html")
    assert written["bytes"] == (tmp_path / "a.html").stat().st_size
    for expected in ("1 to 2 April 2024", "−12.3%", "50% of the fleet following", "More passengers"):
        assert expected in text
    for half in np.split(imread(written["png"]), 2, axis=1):
        assert (np.ptp(half[..., :3], axis=2) > 0.1).mean() > 0.03


def test_too_few_decisions_are_told_on_the_page(city_store, tmp_path, monkeypatch):
    monkeypatch.setattr("irl_dist.pipeline.explain.FEWEST_DECISIONS", 10**9)
    report.write_report(city_store, tmp_path / "report.html")
    assert "Too few decisions" in words(tmp_path / "report.html")
    assert str(city_store) not in words(tmp_path / "report.html")


@pytest.mark.parametrize("content", ["", "[]", '{"strategies": {}}', None])
def test_a_wrong_evaluation_is_refused_and_the_old_page_stays(city_store, tmp_path, content):
    (out := tmp_path / "report.html").write_text(OLD_PAGE)
    if content is not None:
        (tmp_path / "saved.json").write_text(content)
    with pytest.raises(InputError, match=r"saved\.json.*evaluate --json"):
        report.write_report(city_store, out, evaluation=tmp_path / "saved.json")
    assert out.read_text() == OLD_PAGE


def test_a_page_cannot_overwrite_a_file_of_another_kind(city_store):
    with pytest.raises(InputError, match=r"ends in \.html"):
        write_report(city_store, city_store / "current.json")
