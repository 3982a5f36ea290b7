import hashlib
import json

import pyarrow as pa
import pyarrow.compute as pc
import pytest
import typer
from pyarrow import csv

from irl_dist import evaluate
from irl_dist.cli.commands.evaluate import command
from irl_dist.cli.evaluation import print_evaluation
from irl_dist.errors import InputError
from irl_dist.learning import demonstrators
from irl_dist.store.edition import Edition
from irl_dist.traces.days import ServiceDays
from irl_dist.training.later_logs import log_settings
from irl_dist.training.scoring import Unseen
from tests.conftest import logs_of

pytestmark = pytest.mark.usefixtures("local_ray")


def contents(folder):
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def result(city_store, late_logs):
    before = contents(city_store)
    result = evaluate(city_store, late_logs)
    assert contents(city_store) == before
    return result


@pytest.fixture
def without_paper(monkeypatch):
    """The preset then needs more cabs than the city has, which also spares its slow fit."""
    monkeypatch.setattr(demonstrators, "PAPER_RANK_SIZE", 11)


def test_advice_beats_the_fleet_and_every_baseline_on_later_days(city, result):
    minutes = {name: row["minutes"] for name, row in result["strategies"].items()}
    assert result["days"] == list(map(str, city.days[10:]))
    assert minutes["combined"] < min(minutes[name] for name in ("fleet", "hotspot", "random-walk", "paper"))
    assert minutes["hotspot"] < minutes["random-walk"] > minutes["fleet"]
    assert 0 < result["gain_interval"][0] < result["gain"] < result["gain_interval"][1]
    assert abs(result["calibration"]["error"]) < 0.15
    slots = result["strategies"]["combined"]["slots"].values()
    assert sum(slot["searches"] for slot in slots) == result["strategies"]["observed"]["searches"]


def test_the_reward_orders_unseen_shifts_and_a_constant_does_not(result):
    assert result["ordering"]["reward"]["share_in_order"] > 0.65
    assert result["ordering"]["constant"]["share_in_order"] == 0.5


def test_the_default_advice_loses_at_no_share_in_any_market(result):
    rows = result["markets"]["strategies"]["combined"]
    assert [row["cabs"] for row in rows] == [3, 15, 20, 30]
    assert all(row["followers"]["gain_range"][0] > 0 < row["followers"]["takings_gain_range"][0] for row in rows)
    assert result["markets"]["gain"] == rows[-1]["fleet"]["gain"]
    assert not result["notes"]


def test_learning_beats_its_controls_in_the_markets(result):
    gain = {name: rows[-1]["fleet"]["gain"] for name, rows in result["markets"]["strategies"].items()}
    assert gain["combined"] > max(gain[name] for name in ("sharpened", "nearby-demand", "hotspot", "random-walk"))
    assert gain["rank-irl"] > gain["flat-reward"]
    assert gain["live"] > gain["sharpened"]


def test_the_plain_replay_keeps_its_rows(result):
    few, half, everyone = result["competition"]
    assert [few["adoption"], half["adoption"], everyone["adoption"]] == [0.1, 0.5, 1]
    assert (everyone["fleet_gain"], everyone["others_gain"]) == (everyone["followers_gain"], None)
    assert everyone["fleet_minutes"] / (1 - everyone["fleet_gain"]) == pytest.approx(
        result["replay"]["replayed_minutes"]
    )


def test_forecasts_are_near_the_real_waits_of_later_days(result):
    assert result["forecasts"]["forecast_minutes"] == pytest.approx(result["forecasts"]["real_minutes"], rel=0.1)


def test_the_result_is_plain_json_and_prints(result, capsys):
    assert json.loads(json.dumps(result, allow_nan=False)) == result
    print_evaluation(result, by_slot=True)
    printed = capsys.readouterr().out
    assert all(text in printed for text in (f"{result['gain']:.1%}", "weekday 09-12", "Placebo", "The whole fleet"))


def test_trained_days_are_refused_with_the_flag_that_skips_them(city, city_store, tmp_path):
    with pytest.raises(InputError, match=f"trained on {city.days[9]}.*--since {city.days[10]}"):
        evaluate(city_store, logs_of(city, city.days[9:11], tmp_path))
    with pytest.raises(InputError, match=f"trained on {city.days[8]}, {city.days[9]}"):
        evaluate(city_store, city.traces, since=city.days[8])
    edition = Edition.open(city_store)
    with pytest.raises(InputError, match="trained on"):
        Unseen.of(edition, edition.days, edition.dates[-1:])


@pytest.mark.usefixtures("without_paper")
def test_a_pilot_that_advised_nobody_reads_zero_and_takes_its_before_from_the_store(
    city, city_store, result, tmp_path, capsys
):
    (listed := tmp_path / "pilot.csv").write_text("\n".join(city.vehicles[::2]))
    piloted = evaluate(city_store, city.traces, since=city.days[10], pilot=listed, live_days=0)
    pilot = piloted["pilot"]
    assert (pilot["days_before"], pilot["days_after"], pilot["not_in_logs"]) == (10, 3, [])
    assert pilot["gain_interval"][0] < 0 < pilot["gain_interval"][1]
    assert pilot["advised"]["after"]["turns_followed"] == pytest.approx(
        pilot["others"]["after"]["turns_followed"], abs=0.03
    )
    assert piloted["days"] == result["days"]
    assert piloted["gain"] == pytest.approx(result["gain"], abs=0.02)
    print_evaluation(piloted, by_slot=False)
    assert "10 days before and 3 after" in capsys.readouterr().out


@pytest.mark.usefixtures("without_paper")
def test_the_rest_of_a_service_day_on_which_training_stopped_is_left_out(city, city_store, tmp_path):
    rows = pa.concat_tables(csv.read_csv(city.traces / f"{day}.csv") for day in city.days[9:11])
    edition = Edition.open(city_store)
    last_start_s = edition.days.activity(edition.calendar).runs.start_s.max()
    assert last_start_s < ServiceDays(city.timezone, 3).bounds_ms(city.days[10])[0] / 1000
    csv.write_csv(rows.filter(pc.field("time") >= last_start_s), tmp_path / "later.csv")
    result = evaluate(city_store, tmp_path / "later.csv", shares=[0.2], cabs=[9], live_days=0)
    assert [row["cabs"] for row in result["markets"]["strategies"]["demand"]] == [6, 9, 30]
    assert result["days"] == [str(city.days[10])]
    assert result["gain_interval"] is None
    assert f"The rest of {city.days[9]} is left out" in result["notes"][0]
    assert "paper" not in result["strategies"]
    assert "preset is left out" in result["notes"][1]


def test_stored_columns_serve_files_without_a_header_and_flags_override_what_is_stored(city_store, tmp_path):
    edition = Edition.open(city_store)
    edition.details["settings"]["logs"] |= {"columns": "lat,lon,occupied,time", "log_date": "2024-03-04"}
    (bare := tmp_path / "bare.txt").write_text("37.75134 -122.39488 0 1213084687\n")
    (named := tmp_path / "named.csv").write_text("lon,lat,occupied,time\n-122.39488,37.75134,0,1213084687\n")
    assert log_settings(edition, str(bare), {}).columns == ("lat", "lon", "occupied", "time")
    settings = log_settings(edition, str(named), {"encoding": "cp1252"})
    assert (settings.columns, settings.log_date, settings.encoding) == ((), None, "cp1252")
    assert settings.timezone == edition.calendar.timezone


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"since": "14/3"}, "YYYY-MM-DD"),
        ({"since": "2030-01-01"}, "no usable row from --since 2030-01-01"),
        ({"pilot": "cabs.csv"}, "add --since"),
        ({"shares": "10,50"}, "--shares is .* at most 1"),
        ({"strategy": "best"}, "no strategy 'best'"),
    ],
)
def test_a_wrong_setting_is_refused(city_store, late_logs, settings, message):
    with pytest.raises(InputError, match=message):
        evaluate(city_store, late_logs, **settings)


def test_the_command_hands_on_only_the_flags_that_were_given(monkeypatch, capsys):
    monkeypatch.setattr("irl_dist.pipeline.evaluate.evaluate", lambda *_, **settings: settings)
    app = typer.Typer()
    app.command()(command)
    app(["store", "--traces", "logs", "--coordinates", "wgs84", "--json"], standalone_mode=False)
    handed = json.loads(capsys.readouterr().out)
    assert {name: value for name, value in handed.items() if value is not None} == {"coordinates": "wgs84"}
