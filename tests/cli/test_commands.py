import json
import pkgutil
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from irl_dist.cli import commands

HEAVY = "{'ray', 'cvxpy', 'geopandas', 'pandas'}"


def run(*arguments, lines=None):
    command = [sys.executable, "-m", "irl_dist", *map(str, arguments)]
    return subprocess.run(command, input=lines, capture_output=True, text=True)


def test_the_demo_trains_advises_evaluates_and_reports(tmp_path):
    done = run("demo", "--out", tmp_path / "demo")
    assert done.returncode == 0, done.stderr
    assert all(text in done.stdout for text in ("Matched", "On three later days", "Expected search"))
    assert "<html" in (tmp_path / "demo" / "report.html").read_text()
    store, later = (tmp_path.resolve() / "demo" / name for name in ("store", "later"))
    assert done.stdout.splitlines()[-1] == f"irl-dist serve {store} --replay {later}"
    assert any(later.iterdir())


def test_the_demo_refuses_a_folder_with_someone_elses_files(tmp_path):
    (tmp_path / "traces").mkdir()
    (tmp_path / "traces" / "mine.csv").write_text("kept")
    assert run("demo", "--out", tmp_path).returncode == 2
    assert (tmp_path / "traces" / "mine.csv").read_text() == "kept"


def test_flags_may_stand_in_a_config_file_and_the_command_line_wins(city, city_store, tmp_path):
    lon, lat = city.depots[0]
    config = tmp_path / "fleet.toml"
    config.write_text(
        f'lat = {lat}\nlon = {lon}\ntime = 2024-03-23T10:00:00\nstrategy = "fleet"\njson = true\nslots = [0, 12]'
    )
    advice = json.loads(run("advise", city_store, "--config", config, "--strategy", "demand").stdout)
    assert (advice["slot"], advice["strategy"], advice["last_day"]) == (
        "weekend 09-12",
        "demand",
        str(city.days[9]),
    )
    assert isinstance(advice["route"][0]["edge_id"], int)


def test_export_does_not_overwrite_the_road_file_that_a_trainings_config_names(city, city_store, tmp_path):
    roads, config, time = shutil.copy(city.roads, tmp_path), tmp_path / "fleet.toml", "2024-03-20T18:00"
    config.write_text(f'roads = "{roads}"\ntimezone = "{city.timezone}"')
    done = run("export", city_store, "--config", config, "--turns", tmp_path / "turns.parquet", "--time", time)
    assert done.returncode == 0, done.stderr
    assert Path(roads).read_bytes() == city.roads.read_bytes()
    config.write_text(f'roads = "{roads}"\nroads-out = "{tmp_path}/map.parquet"\ntime = {time}:00')
    run("export", city_store, "--config", config)
    assert (tmp_path / "map.parquet").exists()


def test_export_refuses_an_unknown_strategy_before_it_writes(city_store, tmp_path):
    done = run("export", city_store, "--features", tmp_path / "features", "--strategy", "best")
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert "no strategy 'best'" in done.stderr


def test_help_lists_every_command_whole_and_the_release_is_told():
    listed = run("--help").stdout
    assert all(f"\n  {module.name} " in listed for module in pkgutil.iter_modules(commands.__path__))
    assert "...\n" not in listed.partition("Commands:")[2]
    assert run("--version").stdout == f"irl-dist {version('irl-dist')}\n"


def test_a_stream_answers_every_line_and_goes_on_after_a_bad_one(city, city_store):
    lon, lat = city.depots[0]
    good = json.dumps({"id": "007", "lat": lat, "lon": lon})
    bad = [
        "{",
        "[1]",
        '{"lat": 0, "lon": 0}',
        json.dumps({"lat": lat, "lon": lon, "heading": [1, 2], "time": 5}),
        json.dumps({"lat": lat, "lon": lon, "time": 5}),
        json.dumps({"lat": lat, "lon": lon, "heading": []}),
        json.dumps({"lat": lat, "lon": lon, "time": "9999-12-31T23:59:59Z"}),
        json.dumps({"lat": 10**400, "lon": lon}),
        "[" * 100_000,
    ]
    done = run(
        "advise",
        city_store,
        "--positions",
        "-",
        "--time",
        "2024-03-20T18:00",
        lines="\n".join([good, "", *bad, good]),
    )
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    assert [answer.get("line") for answer in answers] == [None, *range(3, 12), None]
    assert answers[0] == answers[-1]
    assert answers[0]["id"] == "007"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["advise", "absent", "--lat", "1", "--lon", "1"], "There is no store at"),
        (["export", "absent", "--turns", "turns.parquet"], "--turns needs --time"),
        (["export", "absent", "--all-slots", "s3://fleet/turns"], "give a local folder"),
        (["train", "--traces", "absent", "--out", "{}/store"], "needs --timezone"),
        (["train", "--traces", "absent", "--out", "{}/store", "--adoption", "2"], "--adoption is 2.0"),
        (["inspect", "--config", "{}/typo.toml"], "sets 'trases', which is no flag"),
    ],
)
def test_a_users_mistake_exits_2_with_one_message(tmp_path, arguments, message):
    (tmp_path / "typo.toml").write_text('trases = "logs"')
    done = run(*(argument.format(tmp_path) for argument in arguments))
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert message in done.stderr
    assert not (tmp_path / "store").exists()


def test_importing_the_package_and_advising_load_no_heavy_library(city, city_store):
    lon, lat = city.depots[0]
    script = (
        f"import sys, irl_dist; irl_dist.load_model({str(city_store)!r}).advise({lat}, {lon}, '2024-03-20T18:00');"
        f"print(sorted({HEAVY} & sys.modules.keys()))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"
