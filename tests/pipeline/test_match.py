import json
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from irl_dist.errors import InputError
from irl_dist.pipeline.match import match
from irl_dist.traces import batches
from tests.roads.maps import degrees, frame, line, save
from tests.traces.matching.drives import along

START_S = 1_700_000_000
EAST = along([(50, 0), (950, 0)], 100)


@pytest.fixture
def roads(tmp_path):
    ends = [(node, node + 1) for node in range(5)] + [(node + 1, node) for node in range(5)]
    shapes = [line((200 * u, 0), (200 * v, 0)) for u, v in ends]
    u, v = zip(*ends, strict=True)
    return save(frame(shapes, edge_id=[f"{a}>{b}" for a, b in ends], u=u, v=v), tmp_path / "roads.parquet")


def write_log(path, tracks, occupied_from=99):
    rows = [
        f"{vehicle},{START_S + 10 * index},{lon:.7f},{lat:.7f},{int(index >= occupied_from)}"
        for vehicle, track in tracks.items()
        for index, (lon, lat) in enumerate(zip(*degrees(*track.T), strict=True))
    ]
    path.write_text("\n".join(["vehicle,time,lon,lat,occupied", *rows, ""]))
    return path


def test_each_road_driven_is_a_row_with_its_id_time_and_flag(tmp_path, roads):
    log = write_log(tmp_path / "log.csv", {"007": EAST, "7": EAST[::-1]}, occupied_from=5)
    summary = match(log, roads, tmp_path / "out.parquet")
    table = pq.read_table(tmp_path / "out.parquet")
    assert table.column_names == ["vehicle", "edge_id", "entered", "seconds", "occupied"]
    assert table["vehicle"].to_pylist() == ["007"] * 5 + ["7"] * 5
    assert " ".join(table["edge_id"].to_pylist()) == "0>1 1>2 2>3 3>4 4>5 5>4 4>3 3>2 2>1 1>0"
    entered_s = table["entered"].cast(pa.int64()).to_numpy() / 1000 - START_S
    assert entered_s == pytest.approx([0, 15, 35, 55, 75] * 2, abs=0.05)
    assert table["seconds"].to_pylist() == pytest.approx([15, 20, 20, 20, 15] * 2, abs=0.05)
    assert table["occupied"].to_pylist() == [False, False, False, True, True] * 2
    assert [summary[key] for key in ("vehicles", "fixes", "matched_fixes", "passes")] == [2, 20, 20, 10]


def test_many_batches_give_the_same_file_as_one(tmp_path, roads, monkeypatch):
    log = write_log(tmp_path / "log.csv", {f"cab{n}": EAST[n % 4 :] for n in range(12)})
    match(log, roads, tmp_path / "one.parquet")
    monkeypatch.setattr(batches, "BATCH_ROWS", 5)
    match(log, roads, tmp_path / "many.parquet")
    assert pq.read_table(tmp_path / "many.parquet").equals(pq.read_table(tmp_path / "one.parquet"))


def test_a_poor_match_leaves_the_old_file_and_nothing_else(tmp_path, roads):
    match(write_log(tmp_path / "log.csv", {"a": EAST}), roads, out := tmp_path / "out.parquet")
    log, old = write_log(tmp_path / "log.csv", {"a": EAST + np.array([0, 700])}), out.read_bytes()
    with pytest.raises(InputError, match="Only 0 of 10 fixes"):
        match(log, roads, out)
    assert out.read_bytes() == old
    assert sorted(path.name for path in tmp_path.iterdir()) == ["log.csv", "out.parquet", "roads.parquet"]


@pytest.mark.parametrize("name", ["out.csv", "roads.parquet", "log.csv/out.parquet"])
def test_an_unusable_output_is_refused_by_name(tmp_path, roads, name):
    with pytest.raises(InputError, match=r"--out|roads\.parquet is the file being read|Cannot write .*out\.parquet"):
        match(write_log(tmp_path / "log.csv", {"a": EAST}), roads, tmp_path / name)


def test_the_command_takes_a_bare_track_timed_from_zero(tmp_path, roads):
    track = tmp_path / "drive.track"
    np.savetxt(track, np.column_stack([*degrees(*EAST.T), 10 * np.arange(10)]), "%.7f", "\t")
    flags = [
        "--traces",
        track,
        "--columns",
        "lon,lat,time",
        "--roads",
        roads,
        "--out",
        tmp_path / "o.parquet",
    ]
    run = subprocess.run([sys.executable, "-m", "irl_dist", "match", *flags, "--json"], capture_output=True)
    assert run.returncode == 0, run.stderr
    assert json.loads(run.stdout)["passes"] == 5
    assert pq.read_table(tmp_path / "o.parquet")["occupied"].to_pylist() == [False] * 5
