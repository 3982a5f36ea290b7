import json
import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
from matplotlib.image import imread
from scipy.spatial.distance import pdist

from irl_dist.advice.directions import Directions
from irl_dist.cli.app import main
from irl_dist.errors import InputError
from irl_dist.pipeline import report
from irl_dist.report import charts, disclosure, wording
from irl_dist.report.areas import area_lists
from irl_dist.report.atlas import PageRoads
from irl_dist.report.changes import find_changes
from irl_dist.report.disclosure import Disclosable, find_gaps
from irl_dist.report.layers import road_layers
from irl_dist.report.page import write_report
from irl_dist.report.week import Week
from irl_dist.roads.network import OSM_CREDIT
from irl_dist.store.edition import Edition
from tests.report.scores import markets_with

OLD_PAGE = '<meta name="generator" content="irl-dist report">'


def words(path):
    """What a reader sees."""
    return " ".join(re.sub(r"<(script|style).*?</\1>|<[^>]*>", "", path.read_text("utf-8"), flags=re.S).split())


def words_of(store, tmp_path):
    write_report(store, tmp_path / "report.html")
    return words(tmp_path / "report.html")


def test_a_version_with_no_trial_claims_no_gain_and_credits_its_roads(republish, edition, tmp_path):
    roads = edition.details["roads"] | {"credit": OSM_CREDIT}
    text = words_of(republish({"trial": None, "roads": roads}, keep=1), tmp_path)
    assert "not tested" in text
    assert "% shorter" not in text
    assert "default-src 'none'" in (tmp_path / "report.html").read_text("utf-8")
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
    monkeypatch.setattr(disclosure, "MIN_CABS", 20)
    activity, cabs = edition.days.activity(edition.calendar), [set() for _ in range(len(edition.network))]
    for passes in edition.days.passes():
        own = activity.is_search[passes.run]
        for road, vehicle in zip(passes.road[own], activity.runs.vehicle[passes.run[own]], strict=True):
            cabs[road].add(vehicle)
    few = np.array([len(own) < 20 for own in cabs])
    layers = road_layers(edition, Week.of(edition), Disclosable.of(edition))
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


def lists_of(edition, day=0, part=6):
    week = Week.of(edition)
    lists = area_lists(edition, week, PageRoads.of(edition, week), Directions(edition.network), Disclosable.of(edition))
    return lists[week.slots[day, part]]


def test_the_lists_seek_where_searches_are_short_and_avoid_where_they_are_long(republish, edition):
    x = edition.network.project(edition.network.mid_lon, edition.network.mid_lat)[0]
    middle = np.quantile(x, 0.5, weights=edition.findings.passes[:, 6], method="inverted_cdf")
    minutes = np.where(x[:, None] < middle, 2.0, 9.0) + 0 * edition.strategy().expected_min
    arrays = {f"{edition.strategies[0]}-roads": {"value": -minutes, "expected_min": minutes}}
    lists = lists_of(Edition.open(republish(arrays=arrays)))
    assert len(lists["seek"]) > 1 < len(lists["avoid"])
    assert all(x[area.road] < middle and area.minutes == 2 for area in lists["seek"])
    assert all(x[area.road] >= middle and area.minutes == 9 for area in lists["avoid"])


def test_listed_areas_lie_apart_and_get_no_more_of_the_cabs_than_they_have_of_the_pickups(edition):
    lists, network, pickups = lists_of(edition), edition.network, edition.findings.pickups[:, 6]
    x, y = network.project(network.mid_lon, network.mid_lat)
    assert pdist([(x[area.road], y[area.road]) for area in lists["seek"] + lists["avoid"]]).min() >= 700
    for area in lists["seek"]:
        inside = (x // 900 == x[area.road] // 900) & (y // 900 == y[area.road] // 900)
        assert pickups[area.road] > 0
        assert 1 <= len(area.seconds) <= max(60 * pickups[inside].sum() / pickups.sum(), 1)
    dealt = [second for area in lists["seek"] for second in area.seconds]
    assert dealt == list(range(len(dealt)))


def test_roads_without_names_are_listed_by_their_coordinates(republish, edition):
    table = edition.network.attributes
    table = table.set_column(table.column_names.index("name"), "name", pa.nulls(len(table), pa.string()))
    rows = lists_of(Edition.open(republish(network=replace(edition.network, attributes=table))))["seek"]
    assert len({row.crossing for row in rows}) == len(rows) > 1
    assert all(re.fullmatch(r"-?\d+\.\d{4}, -?\d+\.\d{4}", row.crossing) for row in rows)


def test_changes_count_the_passes_whose_advised_turn_is_another(republish, edition):
    network, strategy, passes = edition.network, edition.strategy(), edition.findings.passes
    road = passes[:, 6].argmax()
    probability, turns = strategy.probability.copy(), slice(*network.turn_start[road : road + 2])
    evening = edition.fine_calendar.coarse == 6
    probability[turns, evening] = 1 - probability[turns, evening]
    name = edition.strategies[0]
    slower = {"value": strategy.value, "expected_min": strategy.expected_min + 2}
    store = republish(arrays={f"{name}-turns": {"probability": probability}, f"{name}-roads": slower})
    changes = find_changes(Edition.open(store), Week.of(edition))
    assert changes.turned_share == pytest.approx(passes[road, 6] / passes.sum())
    assert changes.minutes == pytest.approx(2, abs=1e-4)


def test_a_previous_version_with_other_slots_or_roads_is_compared_only_in_outline(republish, edition, tmp_path):
    settings = edition.details["settings"]
    settings = settings | {"training": settings["training"] | {"slots": "1,4,7,10,13,16,19,22"}}
    store = republish({"settings": settings})
    assert re.search("another set of slots.*--slots ?0,3,.*1,4,", words_of(store, tmp_path))
    moved = Edition.open(store)
    moved.details["fingerprints"]["network"] = "another"
    assert "another road network" in find_changes(moved, Week.of(moved)).note


def test_bars_share_an_axis_that_holds_zero_and_the_intervals():
    loss, gain = charts.lay_out([charts.Bar("", -0.1), charts.Bar("", 0.2, (0.1, 0.3))], wording.percent)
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
    assert wording.span_label(["2024-03-04", last]) == label


def test_the_command_adds_an_evaluation_an_explanation_and_a_picture(city_store, edition, tmp_path, capsys):
    evaluation = {
        "version": edition.version.id,
        "days": ["2024-04-01", "2024-04-02"],
        "strategy": edition.strategies[0],
        "strategies": edition.details["trial"]["strategies"],
        "markets": markets_with(edition, {0.1: 0.17, 1.0: 0.08}, live={0.1: 0.31, 1.0: 0.14}),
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
    for expected in ("1 to 2 April 2024", "17% shorter if a tenth", "7% higher with the live service", "31% shorter"):
        assert expected in text
    assert "Not measured yet" not in text
    assert "Always go straight" in text
    for half in np.split(imread(written["png"]), 2, axis=1):
        assert (np.ptp(half[..., :3], axis=2) > 0.1).mean() > 0.03


@pytest.mark.parametrize(("gain", "headline"), [(0.15, "Widen it in steps"), (-0.15, "Stop the pilot")])
def test_a_pilots_result_leads_the_page_and_its_cabs_are_not_named(city_store, edition, tmp_path, gain, headline):
    pilot = {"advised": {"after": {"cabs": 12}}, "days_before": 7, "days_after": 14, "not_in_logs": ["cab-of-ann"]}
    pilot |= {"gain": gain, "gain_interval": [gain - 0.05, gain + 0.05]}
    evaluation = {"version": "earlier", "days": ["2024-04-01"], "strategies": {}, "pilot": pilot}
    write_report(city_store, tmp_path / "report.html", evaluation=evaluation)
    assert re.search(f"{headline}.* 15% .*12 cabs had the advice for 14 days", words(tmp_path / "report.html"))
    assert "cab-of-ann" not in (tmp_path / "report.html").read_text("utf-8")


def test_later_logs_are_evaluated_from_the_day_after_the_versions_last(city_store, edition, tmp_path, monkeypatch):
    def evaluate(store, traces, version, since):
        assert (store, traces, version, str(since)) == (city_store, "logs", edition.version.id, "2024-03-14")
        return {
            "version": version,
            "days": [str(since)],
            "strategies": {},
            "markets": markets_with(edition, {1.0: 0.09}),
        }

    monkeypatch.setattr("irl_dist.pipeline.evaluate.evaluate", evaluate)
    report.write_report(city_store, tmp_path / "report.html", later_logs="logs", explain=False)
    assert "9% shorter if all cabs follow" in words(tmp_path / "report.html")
    with pytest.raises(InputError, match="not both"):
        report.write_report(city_store, tmp_path / "report.html", later_logs="logs", evaluation={})


@pytest.mark.parametrize("is_clear", [True, False])
def test_drivers_motives_are_shown_only_if_they_beat_going_straight(city_store, tmp_path, is_clear):
    tested = {"value": 0.02, "noise": 0.01, "clear": is_clear}
    explanation = {
        "conclusion": "The one sentence.",
        "gain": tested,
        "needed": {"turns": tested},
        "rewards": {"turns": "fewer turns"},
        "weights": {"turns": 1.0},
        "intervals": {"turns": [1.0, 1.0]},
        "held_out": {"explained": 0.7, "straightest": 0.68, "chance": 0.4},
        "decisions": {"total": 900},
        "subject": "the fleet",
        "comparison": None,
    }
    write_report(city_store, tmp_path / "report.html", explanation=explanation)
    text = words(tmp_path / "report.html")
    assert "What drivers go by The one sentence." in text
    assert ("Fewer turns" in text, "no better than “always go straight”" in text) == (is_clear, not is_clear)


def test_too_few_decisions_are_told_on_the_page(city_store, tmp_path, monkeypatch):
    monkeypatch.setattr("irl_dist.pipeline.explain.FEWEST_DECISIONS", 10**9)
    report.write_report(city_store, tmp_path / "report.html")
    assert "Too few decisions" in words(tmp_path / "report.html")
    assert str(city_store) not in words(tmp_path / "report.html")


@pytest.mark.parametrize(
    "content", ["", "[]", '{"strategies": {}}', '{"days": ["2024-04-01"], "markets": {"strategies": {"a": [1]}}}', None]
)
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
