import pytest

from irl_dist.errors import InputError
from irl_dist.traces.clean import check_flag
from irl_dist.traces.fixes import OTHER
from tests.traces.sample_logs import (
    HEADER,
    ZONE,
    as_text,
    fleet,
    local,
    read,
    respelled,
    write,
)

ROWS = fleet()
STANDING = fleet(fixes=150, stand=90)


def spelled(rows, vacant, occupied):
    return respelled(rows, occupied=lambda flag: occupied if flag else vacant)


@pytest.mark.parametrize(
    ("name", "vacant", "occupied"),
    [
        ("occupied", "False", "TRUE"),
        ("occupied", "0.0", "1.0"),
        ("occupied", "n", "y"),
        ("vacant", "1", "0"),
        ("status", "Free", "Hired"),
        ("status", "空车", "重车"),
    ],
)
def test_two_plain_values_need_no_setting(tmp_path, name, vacant, occupied):
    path = write(tmp_path / "log.csv", as_text(spelled(ROWS, vacant, occupied), (*HEADER[:4], name)))
    assert read(path)[0] == ROWS


@pytest.mark.parametrize(("vacant", "occupied"), [("0", "1"), ("1", "0"), ("a", "b")])
def test_a_status_is_inferred_from_standing_cabs_and_said(tmp_path, caplog, vacant, occupied):
    caplog.set_level("INFO", "irl_dist")
    rows = [(v, x, y, f"{local(t):%F %T}", o) for v, t, x, y, o in spelled(STANDING, vacant, occupied)]
    rows.sort(key=lambda row: row[3])
    for day, part in enumerate([rows[:200], rows[200:]]):
        write(tmp_path / f"{day}.csv", as_text(part, ("plate", "longitude", "latitude", "time", "status")))
    assert read(tmp_path, timezone=ZONE)[0] == STANDING
    assert f"'{occupied}' is read as occupied" in caplog.text


def test_a_status_that_the_data_does_not_explain_is_asked_about(tmp_path):
    path = write(tmp_path / "log.csv", as_text(ROWS, (*HEADER[:4], "status")))
    with pytest.raises(InputError, match=r"log\.csv.*'0'.*'1'.*--occupied-values"):
        read(path)
    assert read(path, occupied_values="1")[0] == ROWS
    assert read(path, vacant_values="0")[0] == ROWS
    with pytest.raises(InputError, match="none is among those given"):
        read(path, occupied_values="hired")


def test_a_flag_the_wrong_way_round_is_refused_unless_trusted(tmp_path):
    path = write(tmp_path / "log.csv", spelled(STANDING, 1, 0))
    with pytest.raises(InputError, match=r"wrong way round.*--columns.*--trust-flag"):
        check_flag(read(path)[1])
    check_flag(read(path, trust_flag=True)[1])
    rows, tally = read(path, columns="vehicle,time,lon,lat,vacant")
    check_flag(tally)
    assert rows == STANDING


@pytest.mark.parametrize("settings", [{}, {"occupied_values": "1,2", "vacant_values": "0"}])
def test_a_third_value_is_counted_and_is_neither_state(tmp_path, settings):
    def with_third(value):
        return [(*row[:4], value) if 20 <= at < 30 else row for at, row in enumerate(ROWS)]

    rows, tally = read(write(tmp_path / "log.csv", with_third(3)), **settings)
    assert (rows, tally.other_flags) == (with_third(OTHER), {"3": 10})


def test_a_head_count_is_asked_about(tmp_path):
    path = write(tmp_path / "log.csv", [(*row[:4], row[4] * (1 + at % 9)) for at, row in enumerate(ROWS)])
    with pytest.raises(InputError, match="--occupied-values"):
        read(path)
    assert read(path, occupied_values="1,2,3,4,5,6,7,8,9")[0] == ROWS


def test_a_blank_may_be_listed_as_a_state(tmp_path):
    path = write(tmp_path / "log.csv", spelled(ROWS, "", "x"))
    assert read(path, occupied_values="x", vacant_values="blank")[0] == ROWS


def test_a_booked_column_of_unknown_codes_is_refused(tmp_path):
    path = write(tmp_path / "log.csv", as_text([(*row, "C") for row in ROWS], (*HEADER, "booked")))
    with pytest.raises(InputError, match="booked column holds 'c'"):
        read(path)


def test_a_lone_track_with_no_flag_is_vacant_where_the_caller_allows(tmp_path):
    path = write(tmp_path / "00000008.track", "".join(f"5.1{t:02}\t52.0\t{t * 15}\n" for t in range(9)))
    rows, _ = read(path, columns="lon,lat,time", needs_flag=False)
    assert rows == [("00000008", t * 15, float(f"5.1{t:02}"), 52, 0) for t in range(9)]
