import json
import subprocess
import sys

import pytest

from benchmarks import data
from irl_dist.cli.app import main
from irl_dist.errors import InputError
from irl_dist.pipeline.inspect import inspect_logs
from tests.traces.sample_logs import START_S, ZONE, fleet, local, respelled, write

ROWS = fleet(start_s=START_S + 11 * 3600 + 1800)  # half an hour each side of midnight


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["inspect", *map(str, arguments)])
    return stop.value.code, *capsys.readouterr()


def test_inspect_counts_what_was_read_and_what_was_kept(tmp_path, capsys):
    path = write(tmp_path / "log.csv", [*ROWS, ROWS[0], *fleet(["[b]x"], 1)])
    code, out, _ = run(capsys, "--traces", path, "--timezone", ZONE, "--json")
    found = json.loads(out)
    assert (code, found["vehicles"], found["rows"], found["rows_kept"]) == (0, 4, 182, 180)
    assert found["dropped"] == {"duplicate": 1, "lone fix": 1}
    assert found["fixes_by_day"] == {"2018-05-17": 90, "2018-05-18": 90}
    assert (found["days"], found["median_step_s"], found["pickups"]) == (2, 60, 12)
    assert found["occupied_share"] == pytest.approx(28 / 60)
    assert found["area"] == {"west": 121.4, "south": 31.2001, "east": 121.6124, "north": 31.2041}
    assert "182 read, 180 kept" in run(capsys, "--traces", path)[1]


def test_a_log_that_cleaning_empties_is_still_described(tmp_path, capsys):
    code, out, _ = run(capsys, "--traces", write(tmp_path / "log.csv", fleet(fixes=1)))
    assert code == 0
    assert "3 read, 0 kept" in out


def test_an_inverted_flag_exits_2_with_one_message(tmp_path, capsys):
    path = write(tmp_path / "log.csv", respelled(fleet(fixes=150, stand=90), occupied=lambda flag: 1 - flag))
    code, out, error = run(capsys, "--traces", path, "--json")
    assert (code, out, error.count("\n")) == (2, "", 1)


@pytest.mark.parametrize(
    "settings",
    [
        {"columns": "lat,lon,when"},
        {"columns": "lat,lat,lon,time"},
        {"timezone": "Mars/Olympus"},
        {"encoding": "gzip"},
        {"log_date": "4/1/2018"},
        {"time_format": "%d/%M/%Y %H:%M:%S"},
        {"coordinates": "utm"},
    ],
)
def test_a_bad_setting_is_refused_by_its_flag(settings):
    with pytest.raises(InputError, match="--" + next(iter(settings)).replace("_", "-")):
        inspect_logs("unread", **settings)


def test_reading_and_cleaning_import_no_pandas(tmp_path):
    write(tmp_path / "a.csv", respelled(ROWS, time=lambda t: f"{local(t):%d/%m/%Y %T}", lat=lambda y: f" {y}"))
    write(tmp_path / "empty.csv", "")
    script = (
        "import sys; from irl_dist.pipeline.inspect import inspect_logs;"
        f"inspect_logs(sys.argv[1], timezone='{ZONE}'); sys.exit('pandas' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path], check=False).returncode == 0


@pytest.mark.usefixtures("real_data")
def test_real_cabs_lose_few_rows_and_show_the_flags_sense():
    cabs = data.san_francisco()[0] / "new_a*"
    lines = sum(path.read_bytes().count(b"\n") for path in cabs.parent.glob(cabs.name))
    found = inspect_logs(cabs, columns="lat,lon,occupied,time")
    assert found["rows"] == lines
    assert found["rows_kept"] > 0.999 * lines
    with pytest.raises(InputError, match="wrong way round"):
        inspect_logs(cabs, columns="lat,lon,vacant,time")
