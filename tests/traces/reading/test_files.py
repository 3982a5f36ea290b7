import bz2
import gzip
import json
import lzma
import pickle
import tempfile
import zipfile
from functools import partial

import pyarrow as pa
import pytest
from obstore.store import MemoryStore
from pyarrow import parquet

from irl_dist.buckets import bucket_store
from irl_dist.errors import InputError
from irl_dist.settings.logs import LogSettings
from irl_dist.store import layout
from irl_dist.traces import batches, logs
from irl_dist.traces.reading import files
from tests.traces.sample_logs import (
    HEADER,
    START_S,
    as_text,
    fleet,
    read,
    read_batches,
    respelled,
    write,
)

ROWS = fleet()
STORE_FILES = (
    layout.POINTER,
    layout.LOCK,
    layout.PROBE,
    layout.REPORT,
    layout.LEDGER,
    layout.FORGOTTEN,
    layout.LAST_RUN,
)


def without_vehicle(rows):
    return as_text([row[1:] for row in rows], HEADER[1:])


@pytest.mark.parametrize(
    "compress",
    [
        gzip.compress,
        bz2.compress,
        partial(bz2.compress, compresslevel=1),
        lzma.compress,
        partial(pa.compress, codec="zstd", asbytes=True),
        partial(pa.compress, codec="lz4", asbytes=True),
    ],
)
def test_compression_is_known_by_content(tmp_path, compress):
    assert read(write(tmp_path / "log", compress(as_text(ROWS).encode())))[0] == ROWS


def test_a_cut_off_gzip_is_read_up_to_the_cut_and_named(tmp_path):
    truth = fleet(["a"], 390)
    rows, tally = read(write(tmp_path / "log.gz", gzip.compress(as_text(truth).encode())[:-100]))
    assert len(rows) > 300
    assert rows == truth[: len(rows)]
    assert "cut off" in tally.skipped_files["log.gz"]


def test_a_number_that_the_cut_shortened_is_no_position(tmp_path):
    text = as_text([(v, t, o, x, y) for v, t, x, y, o in ROWS], ("cab", "time", "occupied", "lon", "lat"))
    rows, tally = read(write(tmp_path / "log.gz", gzip.compress(text.encode(), 0)[:-11]))
    assert (rows, tally.dropped) == (ROWS[:-1], {"cut-off or malformed line": 1})


def test_other_files_in_the_folder_are_skipped_by_name(tmp_path):
    write(tmp_path / "deep/er/log.csv", ROWS)
    others = {
        "README.md": as_text(ROWS[:2]),
        ".DS_Store": b"\0\0\0\1Bud1",
        ".old/log.csv": ROWS,
        "empty.csv": "",
        "notes.txt": "Exported on 17 May, by hand.\n",
        "depots.csv": "name,lon,lat\nNorth,121.4123,31.2123\n",
        "map.png": b"\x89PNG\r\n\x1a\n\0\0\0\r",
    }
    for name, content in others.items():
        write(tmp_path / name, content)
    (tmp_path / "deep/loop").symlink_to(tmp_path)
    rows, tally = read(tmp_path)
    assert (rows, tally.rows_read, tally.skipped_files.keys()) == (ROWS, len(ROWS), others.keys())


def test_a_log_of_another_layout_is_refused_and_not_skipped(tmp_path):
    write(tmp_path / "a.csv", ROWS)
    write(tmp_path / "b.csv", as_text(ROWS, None))
    with pytest.raises(InputError, match=r"b\.csv has no header"):
        read(tmp_path)


def test_a_glob_selects_and_a_name_with_brackets_is_no_glob(tmp_path):
    write(tmp_path / "x/[a].csv", ROWS)
    write(tmp_path / "x/other.txt", fleet(["other"]))
    assert read(tmp_path / "**/*.csv")[0] == read(tmp_path / "x/[a].csv")[0] == ROWS
    with pytest.raises(InputError, match="names no file"):
        read(tmp_path / "*.parquet")


@pytest.mark.parametrize(
    "name",
    [
        "2018-05-{day}/{cab}.csv.gz",
        "{cab}/2018-05-{day}.txt",
        "taxi_id={cab}/part-{day}.csv",
        "{cab}/Trajectory/201805{day}120000.plt",
        "{cab}_2018-05-{day}.csv",
        "{cab}/2018-05-{day}/gps_201805{day}.csv",
    ],
)
def test_with_no_vehicle_column_the_path_names_the_vehicle_across_days(tmp_path, name):
    truth = []
    for day in (17, 18):
        for cab in ("007", "7", "fleet.1"):
            truth += (rows := fleet([cab], start_s=START_S + (day - 17) * 86400))
            write(tmp_path / name.format(day=day, cab=cab), without_vehicle(rows))
    write(tmp_path / "report-2018-05-19.html", "<html>")
    assert read(tmp_path)[0] == sorted(truth)


def test_namesakes_that_are_different_cabs_are_refused(tmp_path):
    write(tmp_path / "red/1.csv", without_vehicle(fleet(["1"])))
    write(
        tmp_path / "blue/1.csv",
        without_vehicle(respelled(fleet(["1"], start_s=START_S + 9), lat=lambda _: 31.3)),
    )
    with pytest.raises(InputError, match=r"two places at once.*rename"):
        read(tmp_path)


def test_an_unrecognised_vehicle_column_does_not_merge_the_fleet(tmp_path):
    with pytest.raises(
        InputError, match=r"'wagen' seems to tell several apart.*--columns vehicle,time,lon,lat,occupied"
    ):
        read(write(tmp_path / "log.csv", as_text(ROWS, ("wagen", *HEADER[1:]))))


def test_tracks_that_follow_each_other_in_one_file_are_asked_about(tmp_path):
    rows = [row for track in range(3) for row in fleet([str(track)], 20, START_S + 1200 * track)]
    path = write(tmp_path / "log.csv", as_text(rows, ("traj_id", *HEADER[1:])))
    with pytest.raises(InputError, match="'traj_id' seems to tell several apart"):
        read(path)
    assert {row[0] for row in read(path, columns="_,time,lon,lat,occupied")[0]} == {"log"}


def test_a_cabs_other_columns_are_not_taken_for_vehicles(tmp_path):
    truth = fleet(["cab"], 300)
    rows = [(*row[1:], at * at % 7, at // 9, "AB"[at % 2]) for at, row in enumerate(truth)]
    assert read(write(tmp_path / "cab.csv", as_text(rows, (*HEADER[1:], "satellites", "trip", "sim"))))[0] == truth


def test_long_ids_that_are_stored_as_floats_keep_their_digits(tmp_path):
    truth = fleet(["862345012345671", "862345012345672"])
    parquet.write_table(
        pa.table(list(zip(*respelled(truth, vehicle=float), strict=True)), names=HEADER), tmp_path / "a"
    )
    assert read(tmp_path)[0] == truth


def test_a_zip_is_read_like_a_folder_and_a_workbook_is_skipped(tmp_path):
    with zipfile.ZipFile(tmp_path / "logs.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__MACOSX/._a.csv", "")
        for cab in ("007", "7", "沪A12345"):
            text = without_vehicle([row for row in ROWS if row[0] == cab])
            archive.writestr(f"Data/{cab}/gps/20180517.csv.gz", gzip.compress(text.encode()))
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w") as archive:
        archive.writestr("[Content_Types].xml", "")
    rows, tally = read(tmp_path)
    assert (rows, tally.skipped_files.keys()) == (ROWS, {"logs.zip/__MACOSX/._a.csv", "book.xlsx"})


@pytest.mark.parametrize("chunk_bytes", [3000, 1 << 20])
def test_json_lines_are_read_whatever_their_keys_order_and_a_cut_line_is_counted(tmp_path, monkeypatch, chunk_bytes):
    monkeypatch.setattr(logs, "CHUNK_BYTES", chunk_bytes)
    records = [dict(zip(HEADER, (*row[:4], bool(row[4])), strict=True)) for row in ROWS]
    records[5] = {"extra": {"a": [1]}} | dict(reversed(records[5].items())) | {"lon": str(ROWS[5][2])}
    lines = list(map(json.dumps, records))
    rows, tally = read(write(tmp_path / "log.jsonl", "\n".join([*lines[:9], lines[9][:30], "", *lines[9:]])))
    assert (rows, tally.dropped) == (ROWS, {"cut-off or malformed line": 1})


@pytest.mark.parametrize("columns", [None, ",".join(HEADER)])
@pytest.mark.parametrize("source", [".", "**/*.*"])
def test_a_store_and_other_outputs_among_the_logs_are_never_read(tmp_path, columns, source):
    write(tmp_path / "log.csv", ROWS)
    other = pa.table(list(zip(*fleet(["other"]), strict=True)), names=HEADER)
    (version := tmp_path / "store/data/20180518-030000-0a1b2c3d").mkdir(parents=True)
    parquet.write_table(other, version / "runs.0123456789abcdef.parquet")
    for name in (*STORE_FILES, "records/20180518-030000-000001.json"):
        write(tmp_path / "store" / name, "{}")
    parquet.write_table(
        other.rename_columns(["vehicle", "edge_id", "entered", "seconds", "occupied"]), tmp_path / "p.parquet"
    )
    write(tmp_path / "page.html", "<!doctype html>\n0 0 1 1 0\n")
    rows, tally = read(tmp_path / source, columns=columns)
    assert (rows, tally.skipped_files.keys()) == (ROWS, {"p.parquet", "page.html"})


@pytest.mark.parametrize("part", [slice(None), slice(20, 30), slice(None, None, 9)])
@pytest.mark.parametrize("change", [{"occupied": lambda flag: 1 - flag}, {"lat": lambda lat: lat + 0.01}])
def test_a_copy_that_disagrees_is_refused_with_both_names(tmp_path, part, change):
    write(tmp_path / "log.csv", ROWS)
    write(tmp_path / "mended.csv", ROWS[part][:4] + respelled(ROWS[part][4:], **change))
    with pytest.raises(InputError, match=r"log\.csv and .*mended\.csv hold the same fixes, but disagree"):
        read(tmp_path)


def test_a_cab_that_reports_twice_in_a_second_makes_no_copies_disagree(tmp_path):
    twice = sorted(ROWS + respelled(ROWS[::7], occupied=lambda flag: 1 - flag))
    truth = read(write(tmp_path / "whole.csv", twice))[0]
    for part in range(2):
        write(tmp_path / f"copies/{part}.csv", twice)
        write(tmp_path / f"parts/{part}.csv", twice[part::2])
    assert read(tmp_path / "copies")[0] == read(tmp_path / "parts")[0] == truth


def test_a_line_of_gigabytes_is_refused_from_its_first_megabytes(tmp_path):
    with write(tmp_path / "log.csv", ROWS).open("ab") as file:
        file.truncate(1_500_000_000)  # takes no room on the disk
    with pytest.raises(InputError, match=r"log\.csv has a line of over 1,048,576"):
        logs.plan_logs(tmp_path, LogSettings())


def test_a_glob_on_s3_stops_at_a_slash_and_a_folder_marker_is_no_file(s3_url):
    store = bucket_store(s3_url.removeprefix("s3://"))
    for key in ("logs/a.csv", "logs/old.csv.d/b.csv", "logs/old/c.csv"):
        store.put(key, b"text")
    for marker in ("logs/old_$folder$", "empty/new"):
        store.put(marker, b"")

    def listed(pattern):
        return [file.path.removeprefix(f"{s3_url}/logs/") for file in files.list_files(f"{s3_url}/{pattern}")]

    assert listed("logs/*.csv") == ["a.csv"]
    assert listed("logs/**/*.csv") == listed("logs") == listed("l*") == ["a.csv", "old.csv.d/b.csv", "old/c.csv"]
    with pytest.raises(InputError, match="names no file"):
        listed("empty")


def test_row_numbers_are_not_taken_for_vehicles(tmp_path):
    rows = [(at, *row[1:]) for at, row in enumerate(fleet(["a"], 300))]
    with pytest.raises(InputError, match="numbers the rows"):
        read(write(tmp_path / "log.csv", as_text(rows, ("id", *HEADER[1:]))))


@pytest.mark.parametrize("chunk_bytes", [500, 501, 1777])
@pytest.mark.parametrize("kind", ["text", "parquet"])
def test_a_huge_file_is_split_with_no_row_lost_or_doubled(tmp_path, monkeypatch, chunk_bytes, kind):
    monkeypatch.setattr(logs, "CHUNK_BYTES", chunk_bytes)
    monkeypatch.setattr(batches, "BATCH_ROWS", 50)
    path, rows = tmp_path / "log", sorted(ROWS, key=lambda row: row[1])
    if kind == "text":
        write(path, "A title\r\n" + as_text(rows, lineterminator="\r\n"))
    else:
        parquet.write_table(pa.table(list(zip(*rows, strict=True)), names=HEADER), path, row_group_size=20)
    chunks = pickle.loads(pickle.dumps(logs.plan_logs(path, LogSettings()).chunks))
    assert len(chunks) > 3
    assert sum(tally.rows_read for chunk in chunks for _, tally in logs.read_chunk(chunk)) == len(ROWS)
    assert read(path)[0] == ROWS
    assert [fixes.vehicles for fixes, _ in read_batches(path)] == [["007"], ["7"], ["沪A12345"]]


def test_a_file_that_fails_while_others_are_read_is_named_and_leaves_no_temporary_files(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "CHUNK_BYTES", 40_000)  # a chunk for each file
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    paths = [write(tmp_path / f"logs/{cab}.csv", fleet([cab])) for cab in "abcdef"]
    plan = logs.plan_logs(tmp_path / "logs", LogSettings())
    paths[3].unlink()
    with pytest.raises(InputError, match=r"Cannot read .*d\.csv"):
        list(batches.map_batches(plan, lambda fixes, _: len(fixes)))
    assert [path.name for path in tmp_path.iterdir()] == ["logs"]


def test_a_huge_gzip_comes_in_bounded_tables(tmp_path):
    block = as_text(ROWS, None).encode()
    path = write(tmp_path / "log.gz", gzip.compress(as_text([]).encode() + block * 4000, 1))
    (chunk,) = logs.plan_logs(path, LogSettings(), needs_flag=False).chunks
    sizes = [len(rows) for rows, _ in logs.read_chunk(chunk)]
    assert sum(sizes) == 4000 * len(ROWS)
    assert max(sizes) < 300_000


@pytest.mark.parametrize("source", ["s3://fleet/logs", "s3://fleet/logs/", "s3://fleet/logs/**/part*"])
def test_a_bucket_is_read_like_a_folder(monkeypatch, source):
    store, table = MemoryStore(), pa.BufferOutputStream()
    monkeypatch.setattr(files, "bucket_store", {"fleet": store}.get)
    monkeypatch.setattr(logs, "CHUNK_BYTES", 1000)
    parquet.write_table(pa.table(list(zip(*ROWS[120:], strict=True)), names=HEADER), table)
    store.put("logs/part1.csv", as_text(ROWS[:60]).encode())
    store.put("logs/day/part2.gz", gzip.compress(as_text(ROWS[60:120]).encode()))
    store.put("logs/day/part3.parquet", table.getvalue().to_pybytes())
    store.put("logs-old/part4.csv", as_text(fleet(["old"])).encode())
    assert read(source)[0] == ROWS
    assert read("s3://fleet/logs/part1.csv")[0] == ROWS[:60]
    with pytest.raises(InputError, match="names no file"):
        read("s3://fleet/nothing")
