import csv

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from irl_dist.errors import InputError
from tests.traces.sample_logs import (
    HEADER,
    START_S,
    ZONE,
    as_text,
    fleet,
    local,
    read,
    read_batches,
    respelled,
    write,
)

ROWS = fleet()
CLEAN = as_text(ROWS)
DECIMAL_COMMAS = respelled(ROWS, **dict.fromkeys(("lon", "lat"), lambda x: str(x).replace(".", ",")))
DIALECTS = {
    "semicolons and decimal commas": as_text(DECIMAL_COMMAS, delimiter=";"),
    "quoted decimal commas": as_text(DECIMAL_COMMAS),
    "tabs": as_text(ROWS, delimiter="\t"),
    "bars": as_text(ROWS, delimiter="|"),
    "aligned columns": "".join("".join(f"{cell:>12}" for cell in row) + "\n" for row in [HEADER, *ROWS]),
    "padding": CLEAN.replace(",", " , "),
    "ids padded with NUL": CLEAN.replace("7,", "7\0\0,"),
    "a needless, ambiguous date": as_text([("4/1/2018", *row) for row in ROWS], ("date", *HEADER)),
    "BOM": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "title ending in commas": "Fleet export,,,,\nvehicle time lon lat by day,,,,\n,,,,\n" + CLEAN,
    "separator hint": "sep=,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n7,", "\n\n,,,,\n  \n7,"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": as_text([(*row, "") for row in ROWS]),
    "commented header": "# " + as_text(ROWS, delimiter=" "),
    "header with case and units": as_text(ROWS, ("Taxi ID", "GPS_Time", "Longitude (°)", "LAT", "Hired?")),
    "Chinese header": as_text(ROWS, ("车牌号", "时间", "经度", "纬度", "载客")),
    "row numbers called id": as_text([(at, *row) for at, row in enumerate(ROWS)], ("id", *HEADER)),
    "notes of several lines": as_text([(*row, 'a,\n"b"') for row in ROWS], (*HEADER, "note")),
    "no last line end": CLEAN.rstrip(),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_dialect_gives_the_clean_files_fixes(tmp_path, dialect):
    rows, tally = read(write(tmp_path / "log.csv", DIALECTS[dialect]))
    assert rows == ROWS
    assert tally.rows_read == len(ROWS)


def test_a_padded_file_with_no_header_or_suffix_is_read_by_columns(tmp_path):
    text = "".join(f"{v},{local(t):%Y-%m-%d %H:%M:%S},{x},{y}, 22, 90,{o}\n" for v, t, x, y, o in ROWS)
    settings = {"columns": "vehicle,time,lon,lat,speed,heading,occupied", "timezone": ZONE}
    path = write(tmp_path / "Taxi_7", text)
    assert read(path, **settings)[0] == ROWS
    ((fixes, _),) = read_batches(path, **settings)
    assert (set(fixes.speed), set(fixes.heading)) == ({22}, {90})


def test_a_header_of_unknown_names_is_no_row(tmp_path):
    path = write(tmp_path / "log.csv", as_text(ROWS, ("c1", "c2", "c3", "c4", "c5")))
    rows, tally = read(path, columns=",".join(HEADER))
    assert (rows, tally.rows_read) == (ROWS, len(ROWS))


def test_a_first_row_with_no_position_is_no_header(tmp_path):
    path = write(tmp_path / "log.csv", as_text([("7", START_S, "", "", 0), *ROWS], None))
    assert read(path, columns=",".join(HEADER))[1].dropped == {"unreadable position": 1}


def test_files_of_one_log_may_differ_in_layout_and_format(tmp_path):
    write(tmp_path / "a.csv", ROWS[:50])
    write(tmp_path / "b.csv", as_text([row[::-1] for row in ROWS[50:90]], HEADER[::-1], delimiter=";"))
    write(tmp_path / "c.csv", respelled(ROWS[90:120], time=lambda t: local(t).isoformat()))
    parquet.write_table(pa.table(list(zip(*ROWS[120:], strict=True)), names=HEADER), tmp_path / "d.parquet")
    assert read(tmp_path)[0] == ROWS


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (as_text(ROWS, None), {}, "log.csv has no header.*007,1526529600.*--columns"),
        (as_text(ROWS, None), {"columns": "time,lon,lat"}, "does not fit.*log.csv"),
        (as_text([(*r, r[1]) for r in ROWS], (*HEADER, "Time")), {}, "'time' or 'Time'.*--columns"),
        (as_text(ROWS, (*HEADER[:4], "x7")), {}, "log.csv has no column.*occupied.*--columns"),
        (as_text([(*r, 1) for r in ROWS]), {}, "more or fewer cells"),
        (CLEAN.encode("gb18030"), {}, "log.csv.*not utf-8.*--encoding"),
        (CLEAN.encode("utf-16"), {}, "log.csv.*--encoding utf-16"),
        (CLEAN, {"encoding": "utf-16"}, "log.csv.*--encoding"),
        (CLEAN + "7" * 3_000_000, {}, "log.csv has a line of over 1,048,576"),
        (as_text([]), {}, "holds no fixes"),
        ("", {}, "log.csv: empty"),
        (b"PK\x03\x04\0\0", {}, "log.csv: an archive"),
        ('[{"time": 1526529600, "lon": 121.4001, "lat": 31.2001}]', {}, "not one object a line"),
        ('{"time": 1526529600, "at": {"lon": 121.4001, "lat": 31.2001}}', {}, "not nested"),
        ('<?xml version="1.0"?>\n<gpx>', {}, "log.csv: XML"),
        ('cab,time,path\n7,1526529600,"[[121.4001,31.2001],[121.4002,31.2002]]"', {}, "a row is a whole trip"),
        (as_text([("8.62345E+14", *r[1:]) for r in ROWS]), {}, "log.csv holds '8.62345E.14'.*spreadsheet"),
        (b"\x89PNG\0\0", {}, "log.csv: not text"),
        (b"PAR1 and no more", {}, "log.csv is damaged"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_an_unreadable_file_is_refused_with_its_remedy(tmp_path, text, settings, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path / "log.csv", text), **settings)


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16"])
def test_a_named_encoding_keeps_plates_as_text(tmp_path, encoding):
    assert read(write(tmp_path / "log.csv", CLEAN.encode(encoding)), encoding=encoding)[0] == ROWS


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b"7,15265", "cut-off or malformed line"),
        (b'7,"15265', "cut-off or malformed line"),
        ("沪".encode()[:2], "cut-off or malformed line"),
        (b"7,1526529630,121.4,31.2,", "no flag"),
        (b"7,noon,121.4,31.2,0", "unreadable time"),
        (b"7,1526529630,12\xff1.4,NULL,0", "unreadable position"),
        (b",1526529630,121.4,31.2,0", "no or unreadable vehicle"),
        (",".join(HEADER).encode(), "unreadable time"),
    ],
)
def test_a_damaged_line_costs_one_row_and_names_its_file(tmp_path, line, reason):
    text = as_text(ROWS[:90]).encode() + line + b"\n" + as_text(ROWS[90:], None).encode()
    rows, tally = read(write(tmp_path / "log.csv", text))
    assert (rows, tally.dropped, tally.damaged_files) == (ROWS, {reason: 1}, {"log.csv": 1})


@settings(max_examples=30)
@given(st.sets(st.integers(0, 29), max_size=4), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), st.booleans())
def test_each_open_quote_costs_its_own_line_and_no_other(tmp_path_factory, cut, quoting, with_long_note):
    truth = fleet(["a"], 40)
    notes = ["two\nlines" if with_long_note and at == 35 else "x" for at in range(40)]
    lines = [as_text([(*row, note)], None, quoting=quoting) for row, note in zip(truth, notes, strict=True)]
    for at in cut:
        lines[at] = lines[at].rpartition(",")[0] + ',"cut\n'
    path = write(tmp_path_factory.mktemp("quotes") / "log.csv", as_text([], (*HEADER, "note")) + "".join(lines))
    rows, tally = read(path)
    assert (rows, tally.rows_read) == ([row for at, row in enumerate(truth) if at not in cut], 40)


@pytest.mark.parametrize("damage", ["", "\n\n", "15265\n", '"15265\n'])
def test_small_files_that_are_parsed_together_keep_their_own_rows_and_damage(tmp_path, damage):
    cabs = [f"cab{number:02}" for number in range(40)]
    truth = [row for fixes, cab in enumerate(cabs, 2) for row in fleet([cab], fixes)]
    for cab in cabs:
        text = as_text([row[1:] for row in truth if row[0] == cab], HEADER[1:])
        write(tmp_path / f"{cab}.csv", text + damage if cab in ("cab03", "cab05") else text.rstrip())
    rows, tally = read(tmp_path)
    assert rows == truth
    assert tally.damaged_files == ({"cab03.csv": 1, "cab05.csv": 1} if damage.strip() else {})


def test_optional_columns_are_kept_with_their_blanks(tmp_path):
    extras = [("Ann", "true", "12,5", 30, 90), ("", "0", "", -1, 511), ("007", "", "$7", 0, 90)]
    rows = [row + extra for row, extra in zip(fleet(["a"], 3), extras, strict=True)]
    header = (*HEADER, "driver_id", "booked", "fare", "speed", "bearing")
    ((fixes, _),) = read_batches(write(tmp_path / "log.csv", as_text(rows, header)))
    assert (fixes.drivers, fixes.driver.tolist()) == (["007", "Ann"], [1, -1, 0])
    assert fixes.booked.tolist() == [True, False, False]
    nan = float("nan")
    assert [*fixes.fare, *fixes.speed, *fixes.heading] == pytest.approx(
        [12.5, nan, 7, 30, nan, 0, 90, nan, 90], nan_ok=True
    )


def test_a_mark_for_thousands_in_fares_is_read_or_asked_about(tmp_path):
    def fares(*texts):
        rows = [(*row, fare) for row, fare in zip(fleet(["a"], len(texts)), texts, strict=True)]
        return read_batches(write(tmp_path / "log.csv", as_text(rows, (*HEADER, "fare"))))[0][0].fare.tolist()

    assert fares("¥1,234.50", "1.234,5", "1 234", "1,000,000", "980") == [1234.5, 1234.5, 1234, 1e6, 980]
    assert fares("1.125", "2.5", "3") == [1.125, 2.5, 3]
    with pytest.raises(InputError, match=r"log\.csv holds '1,050' as a fare"):
        fares("980", "1,050")


def test_a_heading_in_units_of_two_degrees_is_known_by_the_motion(tmp_path):
    path = write(tmp_path / "log.csv", as_text([(*row, 45) for row in ROWS], (*HEADER, "heading")))
    ((fixes, _),) = read_batches(path)
    assert set(fixes.heading) == {90}


def test_a_heading_that_is_a_compass_point_is_ignored(tmp_path):
    path = write(tmp_path / "log.csv", as_text([(*row, 2) for row in ROWS], (*HEADER, "direction")))
    ((fixes, tally),) = read_batches(path)
    assert fixes.heading is None
    assert "heading is ignored" in str(tally.assumptions)
