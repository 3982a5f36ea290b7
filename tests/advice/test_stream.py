import io
import json
import shutil
import subprocess
import sys

import pytest

from irl_dist import load_model
from irl_dist.advice.stream import advise_stream

HERE = {"lat": -25.0, "lon": 144.0077, "time": "2024-03-06T18:00"}


@pytest.fixture(scope="module")
def model(old_store):
    return load_model(old_store)


def answers(model, text):
    return [json.loads(line) for line in b"".join(advise_stream(model, io.BytesIO(text), "f")).splitlines()]


def test_lines_get_the_answers_of_single_calls_in_their_order(model):
    asked = [
        HERE | {"lat": -25 + cab / 1e5, "vehicle": f"é{cab}", "strategy": ("fleet", None, "demand")[cab % 3]}
        for cab in range(700)
    ]
    found = answers(model, "\r\n\r\n".join(map(json.dumps, asked)).encode("utf-8-sig"))
    assert [one["vehicle"] for one in found] == [one["vehicle"] for one in asked]
    assert found[::50] == [model.advise(**one) | {"vehicle": one["vehicle"]} for one in asked[::50]]


def test_a_bad_line_is_answered_with_its_number_and_the_stream_goes_on(model):
    faults = [{"lat": None}, {"lat": 0}, {"time": "noon"}, {"time": [1]}, {"heading": [1]}, {"strategy": ["x"]}]
    lines = [*(json.dumps(HERE | fault) for fault in faults), "[" * 5000, "3", json.dumps(HERE | {"id": "\ud800"})]
    *bad, good = answers(model, "\n".join(lines).encode())
    assert [(one["line"], bool(one["error"])) for one in bad] == [(line, True) for line in range(1, 9)]
    assert (good["id"], bool(good["steps"])) == ("\ud800", True)


def test_an_endless_line_is_refused_once_it_passes_the_limit(model):
    class Endless(io.RawIOBase):
        given = 0

        def read1(self, size):
            self.given += size
            return b"x" * size

    first = json.loads(next(filter(None, advise_stream(model, source := Endless(), "f"))))
    assert (first["line"], "limit of 65,536 bytes" in first["error"]) == (1, True)
    assert source.given < 200_000


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("size", [65_537, 131_071, 131_072, 500_000])
def test_the_stream_goes_on_after_an_overlong_line(model, size, end):
    found = answers(model, end.join(["x" * size, json.dumps(HERE), "y" * size]).encode())
    assert [one.get("line") for one in found] == [1, None, 3]


def test_a_pipe_is_answered_line_by_line_even_after_the_versions_files_are_gone(old_store, tmp_path):
    store = shutil.copytree(old_store, tmp_path / "store")
    command = [sys.executable, "-m", "irl_dist", "advise", store, "--positions", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as stream:
        for strategy in ("combined", "fleet"):
            print(json.dumps(HERE | {"strategy": strategy}), file=stream.stdin)
            assert json.loads(stream.stdout.readline())["strategy"] == strategy
            shutil.rmtree(store, ignore_errors=True)
    assert stream.returncode == 0
