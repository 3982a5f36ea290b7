"""Users' text, on its way in through a config and out to the terminal."""

import json
import logging
import sys

import pytest

from irl_dist.cli.output import print_json, print_table
from irl_dist.terminal import filtered_streams
from tests.store.released import TIME, exit_code, unpack

HOSTILE = "Main\x1b]0;title\x07\x9b2J\r\u202e\udc9b Straße"


def test_no_way_of_printing_lets_an_escape_code_through(capsys):
    with filtered_streams():
        print(HOSTILE)
        print_table(HOSTILE, [HOSTILE], [[HOSTILE]])
        logging.StreamHandler(sys.stderr).handle(logging.makeLogRecord({"msg": HOSTILE}))
    shown = "".join(capsys.readouterr())
    assert shown.replace("\n", "").isprintable()
    assert shown.count("Straße") == 5


def test_json_keeps_the_text_exactly(capsys):
    with filtered_streams():
        print_json(HOSTILE)
    assert json.loads(capsys.readouterr().out) == HOSTILE


def test_a_file_name_in_an_error_or_a_result_is_spelled_out(tmp_path, capsys):
    store = unpack(tmp_path / "a\x1b[2J")
    assert (exit_code("versions", store), exit_code("versions", store / "absent")) == (0, 2)
    assert exit_code("export", store, "--all-slots", store / "turns") == 0
    assert "\x1b" not in "".join(capsys.readouterr())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("slots = " + "[" * 5000 + "]" * 5000, "nested too deeply"),
        ("slots = " + "{a=" * 5000 + "1" + "}" * 5000, "nested too deeply"),
        ("slots" + ".a" * 50_000 + " = 1", "over 200 dots"),
        ("slots = [[0, 12]]", "nests a table or a list"),
        ("#" * 300_000, "limit of 256 KiB"),
    ],
    ids=["lists", "tables", "keys", "value", "size"],
)
def test_a_config_past_a_limit_is_refused_by_name(tmp_path, capsys, text, message):
    (config := tmp_path / "fleet.toml").write_text(text)
    assert exit_code("train", "--config", config) == 2
    assert message in (error := capsys.readouterr().err)
    assert str(config) in error


def test_roads_in_a_config_is_never_an_output(tmp_path, capsys):
    (config := tmp_path / "fleet.toml").write_text(f'roads = "{tmp_path}/roads.parquet"\ntime = "{TIME}"')
    assert exit_code("export", unpack(tmp_path / "store"), "--config", config) == 2
    assert "roads-out" in capsys.readouterr().err
    assert not (tmp_path / "roads.parquet").exists()
