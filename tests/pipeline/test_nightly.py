import json
import re
import shutil
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow.parquet as pq
import pytest

from irl_dist import evaluate, load_model, nightly, rollback, train
from irl_dist.cli.app import main
from irl_dist.errors import InputError, StoreError
from irl_dist.pipeline.gate import GateError
from irl_dist.store.edition import Edition
from irl_dist.store.store import Store
from tests.fixtures import files_of, model_of
from tests.pipeline.nights import Fleet, changed, inverted


@pytest.fixture(scope="module")
def first_night(town, local_ray, tmp_path_factory):
    fleet = Fleet(town, tmp_path_factory.mktemp("first"), town.traces)
    return fleet, fleet.night(6)


@pytest.fixture
def fleet(town, first_night, tmp_path):
    """Its store holds the night of day 6."""
    return Fleet(town, tmp_path, town.traces, first_night[0].store)


def test_missed_nights_are_caught_up_and_equal_a_run_from_scratch(fleet, first_night, tmp_path):
    result = fleet.night(8, report=None)
    assert (result["outcome"], result["days"]) == ("published", fleet.days[2:])
    assert result["run"]["reused_days"] == fleet.days[2:7]
    assert fleet.night(8, out=tmp_path / "scratch")["logs"] == result["logs"]
    assert model_of(fleet.store) == model_of(tmp_path / "scratch") != model_of(first_night[0].store)
    assert result["version"] in (fleet.store / "report.html").read_text()

    record = Store(fleet.store).records()[-1]
    assert record.items() <= json.loads(json.dumps(result)).items()
    assert record["counts"]["by_day"][fleet.days[8]]["fixes"] == len(
        (fleet.logs / f"{fleet.days[8]}.csv").read_text().splitlines()[1:]
    )
    assert {"Matching", "Solving regions"} <= record["run"]["seconds"].keys()
    assert record["gate"]["passed"]
    assert "gain_against_current" in [check["name"] for check in record["gate"]["checks"]]
    assert record["outgoing"]["version"] == first_night[1]["version"]
    independent = evaluate(first_night[0].store, fleet.logs / f"{fleet.days[8]}.csv", live_days=0)["strategies"][
        "combined"
    ]
    assert record["outgoing"]["gain"] == pytest.approx(independent["gain"], abs=0.02)


def test_a_repeated_run_changes_nothing_and_does_not_undo_a_rollback(fleet, first_night):
    fleet.night(7)
    before = fleet.versions()
    repeated = fleet.night(7, force_publish=True)
    assert (repeated["outcome"], repeated["counts"]["files_unread"]) == ("unchanged", 9)
    fleet.rewrite(3, reversed)
    repeated = fleet.night(7)
    assert (repeated["outcome"], list(repeated["run"]["seconds"])[-1]) == ("unchanged", "Reading")
    assert fleet.versions() == before

    rollback(fleet.store)
    assert "rolled back" in fleet.night(7)["message"]
    assert Store(fleet.store).current_id() == first_night[1]["version"]
    assert [record["outcome"] for record in Store(fleet.store).records()][-3:] == ["unchanged"] * 3


def test_late_rows_redo_their_day_alone(fleet, first_night):
    header, *lines = (fleet.logs / f"{fleet.days[3]}.csv").read_text().splitlines(keepends=True)
    lines.sort(key=lambda line: line.split(",")[1])
    (fleet.logs / f"{fleet.days[3]}.csv").write_text("".join([header, *lines[:6000], *lines[7000:]]))
    assert fleet.night(6, keep=1)["run"]["reused_days"] == fleet.days[:3] + fleet.days[4:7]
    assert model_of(fleet.store) != model_of(first_night[0].store)

    (fleet.logs / "late.csv").write_text("".join([header, *lines[6000:7000]]))
    assert fleet.night(6)["run"]["reused_days"] == fleet.days[:3] + fleet.days[4:7]
    assert model_of(fleet.store) == model_of(first_night[0].store)


def test_changed_settings_and_lists_are_learned_again_but_not_matched_again(fleet, tmp_path):
    scores, avoid = tmp_path / "scores.csv", tmp_path / "avoid.csv"

    def night(sign, avoided):
        rows = [f"{cab},{sign * number}" for number, cab in enumerate(fleet.town.vehicles)]
        scores.write_text("\n".join(["vehicle,score", *rows]))
        avoid.write_text(f"edge_id\n{pq.read_table(fleet.town.roads)['edge_id'][avoided]}\n")
        return fleet.night(7, slots="0,12", scores=str(scores), avoid=str(avoid), force_publish=True)

    assert night(1, 50)["outgoing"]["gain"] > 0.1  # scored in its own sixteen slots
    models = [model_of(fleet.store)]
    assert night(1, 50)["outcome"] == "unchanged"
    for change in [(-1, 50), (-1, 90)]:
        assert night(*change)["run"]["reused_days"] == fleet.days[1:8]
        models.append(model_of(fleet.store))
    assert len({model["findings"] for model in models}) == 3


def test_a_changed_network_is_matched_anew_and_then_stays_without_roads(fleet, tmp_path):
    pq.write_table(pq.read_table(fleet.town.roads).slice(2), tmp_path / "fewer.parquet")
    (fleet.logs / f"{fleet.days[2]}.csv").unlink()
    changed = fleet.night(7, roads=tmp_path / "fewer.parquet")
    assert changed["run"]["reused_days"] == []
    assert (changed["days"], changed["days_without_logs"]) == (fleet.days[1:8], [fleet.days[2]])
    assert changed["outgoing"]["not_scored"] == "the road network has changed"
    pinned = fleet.night(8, roads=None, report=str(fleet.logs / f"{fleet.days[0]}.csv" / "report.html"))
    assert pinned["fingerprints"]["network"] == changed["fingerprints"]["network"]
    assert pinned["run"]["reused_days"] == fleet.days[2:8]
    assert (pinned["outcome"], pinned["report"]) == ("published", None)


def test_a_night_reads_only_the_files_that_its_new_days_need(fleet):
    def unread():
        """By a night that stops at the gate, since its day is cut short."""
        with pytest.raises(GateError) as refusal:
            fleet.night(8, window_days=4)
        return [refusal.value.record["counts"][key] for key in ("files_unread", "files_outside_the_window")]

    fleet.rewrite(8, lambda rows: rows[:2000])
    # Day 7 is new, and begins in day 6's file. Day 4's holds the minutes before the window.
    assert [unread(), unread()] == [[0, 0], [6, 4]]
    fleet.rewrite(0, list)
    assert unread() == [5, 3]
    ledger = fleet.store / "records/log-files.json"
    ledger.write_text(ledger.read_text().replace(" 17", " 16"))
    assert unread() == [0, 0]


def test_a_search_across_the_days_boundary_is_counted_once(town, town_store, local_ray, tmp_path):
    def searches(store):
        edition = Edition.open(store)
        activity = edition.days.activity(edition.calendar)
        runs, own = activity.runs, activity.is_search
        begins_s = activity.local_s[own] - 15 * 3600
        crossing = begins_s // 86400 != (begins_s + runs.seconds[own]) // 86400
        return sorted(zip(runs.vehicle[own], runs.start_s[own], runs.seconds[own], strict=True)), crossing.sum()

    train(town.traces, town.roads, tmp_path, timezone=town.timezone, day_start_hour=15)
    (cut_at_three, _), (cut_in_the_afternoon, crossing) = searches(town_store), searches(tmp_path)
    assert crossing > 10
    np.testing.assert_allclose(cut_in_the_afternoon, cut_at_three, rtol=0, atol=1)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda rows: [], "no fix of 2024-03-11"),
        (lambda rows: rows[: len(rows) // 2], "volume"),
        (lambda rows: changed(rows, "lat", lambda lat: float(lat) + 0.05, 0.3), "match rate"),
        (lambda rows: changed(rows, "occupied", lambda _: 0, 0.6), "occupied share"),
        (inverted, "wrong way round"),
    ],
)
def test_the_gate_refuses_a_bad_day_and_says_why(fleet, capsys, damage, words):
    fleet.rewrite(7, damage)
    before, town = fleet.versions(), fleet.town
    flags = {"traces": fleet.logs, "roads": town.roads, "timezone": town.timezone, "out": fleet.store}
    with pytest.raises(SystemExit) as ending:
        main(["nightly", "--json", "--date=2024-03-11", *(f"--{key}={value}" for key, value in flags.items())])
    printed, record = capsys.readouterr(), Store(fleet.store).records()[-1]
    assert ending.value.code == 3
    assert words in printed.err.splitlines()[-1]
    assert words in record["message"]
    assert json.loads(printed.out)["outcome"] == record["outcome"] == "refused"
    assert fleet.versions() == before


def test_a_refused_day_stays_out_until_it_is_mended_and_the_page_is_rewritten(fleet, town, tmp_path):
    fleet.rewrite(7, inverted)
    with pytest.raises(GateError) as refusal:
        fleet.night(7, report=None, metrics=tmp_path / "night.prom")
    assert refusal.value.record["newest_day"]["verdict"] == "abnormal"
    assert (fleet.store / "report.html").exists()
    assert re.search(r"^irl_dist_last_run_success\S* 0.0$", (tmp_path / "night.prom").read_text(), re.MULTILINE)

    result = fleet.night(8)
    assert result["days"] == [*fleet.days[2:7], fleet.days[8]]
    assert [one["day"] for one in result["left_out"]["days"]] == [fleet.days[7]]
    assert "wrong way round" in result["warnings"][0]
    repeated = fleet.night(8)
    assert (repeated["outcome"], repeated["counts"]["files_unread"]) == ("unchanged", 9)

    shutil.copy(town.traces / f"{fleet.days[7]}.csv", fleet.logs)
    assert fleet.night(8)["days"] == fleet.days[2:]


@pytest.mark.parametrize("lost_rows", [0, 4000])
def test_days_whose_logs_were_rotated_away_come_from_the_store(fleet, lost_rows):
    """Files that are cut at another hour than the service day's leave a part of a day behind."""
    for day in fleet.days[:4]:
        (fleet.logs / f"{day}.csv").unlink()
    fleet.rewrite(4, lambda rows: sorted(rows, key=lambda row: row["time"])[lost_rows:])
    result = fleet.night(6)
    assert (result["outcome"], result["days_without_logs"]) == ("unchanged", fleet.days[:5])
    assert "Matching" not in result["run"]["seconds"]


def test_a_correction_to_the_oldest_remaining_log_is_not_taken_for_rotation(fleet):
    for day in fleet.days[:4]:
        (fleet.logs / f"{day}.csv").unlink()
    fleet.rewrite(4, lambda rows: [row for row in rows if row["vehicle"] != fleet.town.vehicles[0]])
    result = fleet.night(6)
    assert (result["days"], result["days_without_logs"]) == (fleet.days[:7], fleet.days[:4])


def test_an_earlier_date_makes_no_older_model_current_unless_forced(fleet, first_night):
    with pytest.raises(GateError, match=f"has learned from days up to {fleet.days[6]}"):
        fleet.night(3)
    assert Store(fleet.store).current_id() == first_night[1]["version"]
    assert fleet.night(3, force_publish=True)["last_day"] == fleet.days[3]


def test_a_night_with_no_flags_keeps_the_stores_even_if_the_avoid_file_has_gone(fleet, tmp_path, capsys):
    (avoid := tmp_path / "avoid.csv").write_text("edge_id\n50\n")
    settings = {
        "avoid": avoid,
        "slots": "0,12",
        "columns": "vehicle,time,lon,lat,occupied",
        "window_days": 3,
        "keep": 40,
    }
    before = fleet.night(6, **settings, exclude_days=fleet.days[5])
    avoid.unlink()

    def night(day, *flags):
        with pytest.raises(SystemExit, match="0"):
            main(
                ["nightly", f"--traces={fleet.logs}", f"--out={fleet.store}", f"--date={day}", "--report=none", *flags]
            )
        return Edition.open(fleet.store), capsys.readouterr()

    kept, printed = night(fleet.days[7])
    assert (kept.details["settings"], kept.details["days"]) == (before["settings"], fleet.days[6:8])
    assert np.flatnonzero(kept.findings.avoided).tolist() == [50]
    assert f"Left out  {fleet.days[5]}: excluded" in printed.out
    opened, printed = night(fleet.days[7], "--unset=avoid,exclude-days", "--keep=14")
    assert (opened.findings.avoided.any(), opened.details["days"]) == (False, fleet.days[5:8])
    assert f"--avoid was {avoid}, and is now not set." in printed.err
    assert [one["name"] for one in Store(fleet.store).records()[-1]["changed_settings"]] == [
        "avoid",
        "exclude_days",
        "keep",
    ]


def test_poor_advice_is_published_only_by_force(fleet):
    with pytest.raises(GateError, match="clearly below the current version's"):
        fleet.night(7, temperature=100)
    forced = fleet.night(7, temperature=100, force_publish=True)
    assert (forced["outcome"], forced["gate"]["passed"]) == ("published", False)


def test_a_first_night_with_too_few_days_for_a_trial_publishes_the_last_whole_day(
    town, local_ray, tmp_path, monkeypatch
):
    fleet = Fleet(town, tmp_path, town.traces)
    night = datetime.combine(town.days[4], datetime.min.time(), ZoneInfo(town.timezone)) + timedelta(hours=2)
    monkeypatch.setattr("irl_dist.pipeline.records.now", lambda: night)
    result = nightly(fleet.logs, town.roads, fleet.store, timezone=town.timezone, report="none")
    assert (result["outcome"], result["trial"], result["last_day"]) == ("published", None, fleet.days[2])


def test_damaged_files_are_detected_and_the_next_run_mends_them(fleet, first_night):
    files = Store(fleet.store).current().files
    day = next(name for name in files if name.startswith(f"days/{fleet.days[4]}") and "searches" in name)
    for name in (day, "combined-turns"):
        with (fleet.store / files[name].path).open("r+b") as file:
            file.seek(files[name].bytes // 2)
            file.write(b"rot")
    lon, lat = fleet.town.stand
    with pytest.raises(StoreError, match=r"combined-turns.* is damaged"):
        load_model(fleet.store).advise(lat=lat, lon=lon, time="2024-03-12T09:00")
    assert fleet.night(6)["run"]["reused_days"] == fleet.days[:4] + fleet.days[5:7]
    assert model_of(fleet.store) == model_of(first_night[0].store)
    assert all(map(Store(fleet.store).is_intact, Store(fleet.store).current().files.values()))


def test_a_failure_is_recorded_but_never_in_a_missing_store_or_a_newer_one(fleet, tmp_path):
    for out in (fleet.store, tmp_path / "new"):
        with pytest.raises(InputError, match="--roads"):
            fleet.night(7, out=out, roads=tmp_path / "lost.parquet")
    record = Store(fleet.store).records()[-1]
    assert (record["outcome"], "lost.parquet" in record["message"]) == ("failed", True)
    assert not (tmp_path / "new").exists()

    pointer = fleet.store / "current.json"
    pointer.write_text(json.dumps(json.loads(pointer.read_text()) | {"format_version": 99}))
    before = files_of(fleet.store)
    with pytest.raises(StoreError, match="newer format version 99"):
        fleet.night(7)
    assert files_of(fleet.store) == before


@pytest.mark.parametrize(
    "setting", [{"date": "4 March"}, {"date": "0001-01-01"}, {"window_days": 0}, {"unset": "date"}]
)
def test_a_wrong_window_is_refused_by_its_flag(setting, tmp_path):
    with pytest.raises(InputError, match=f"--{next(iter(setting)).replace('_', '-')} is"):
        nightly("logs", out=tmp_path, timezone="UTC", **setting)
