import pytest

from irl_dist.errors import InputError
from irl_dist.traces.clean import check_flag
from irl_dist.traces.fixes import OTHER
from tests.traces.sample_logs import (
    HEADER,
    START_S,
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


def with_flags(flags, vehicles=("a", "b"), **shape):
    """Cabs that drive, and show these flags in turn, each for five fixes."""
    return [(*row[:4], flags[at // 5 % len(flags)]) for at, row in enumerate(fleet(vehicles, 120, **shape))]


@pytest.mark.parametrize("name", ["occupancy", "passenger_count"])
@pytest.mark.parametrize("counts", [(0, 1, 0, 2), (0, 1, 0, 1, 0, 1, 0, 2), (0, 1, 0, 3, 0, 4), (0, 1, 2, 1)])
def test_a_count_of_passengers_is_occupied_from_one_on(tmp_path, name, counts):
    rows, tally = read(write(tmp_path / "log.csv", as_text(with_flags(counts), (*HEADER[:4], name))))
    assert (rows, tally.other_flags) == (with_flags([min(count, 1) for count in counts]), {})


def test_values_under_which_positions_freeze_are_no_passengers_however_many(tmp_path):
    frozen = with_flags((2, 3), "xyz", stand=120)
    rows, tally = read(write(tmp_path / "log.csv", with_flags((0, 1)) + frozen))
    assert rows == with_flags((0, 1)) + respelled(frozen, occupied=lambda _: OTHER)
    assert tally.other_flags == {"2": 180, "3": 180}


def test_a_value_that_always_leads_to_a_pickup_is_no_passenger(tmp_path):
    assert read(write(tmp_path / "log.csv", with_flags((0, 0, 2, 1))))[0] == with_flags((0, 0, OTHER, 1))


@pytest.mark.parametrize("name", ["status", "occupied"])
def test_a_minority_of_inverted_days_neither_flips_nor_refuses_the_log(tmp_path, name):
    """Their cabs come first, and stand longer than all the others together."""
    truth = []
    for day in range(10):
        rows = fleet(start_s=START_S + day * 86400, fixes=400, stand=380 if day < 3 else 25)
        truth += (rows := spelled(rows, 1, 0) if day < 3 else rows)
        write(tmp_path / f"{day}.csv", as_text(rows, (*HEADER[:4], name)))
    rows, tally = read(tmp_path)
    check_flag(tally)
    assert rows == sorted(truth)


def test_one_files_codes_do_not_change_what_anothers_header_says(tmp_path):
    write(tmp_path / "a.csv", as_text(STANDING, (*HEADER[:4], "status")))
    write(tmp_path / "b.csv", as_text(spelled(fleet(["别"]), 1, 0), (*HEADER[:4], "vacant")))
    assert read(tmp_path)[0] == sorted(STANDING + fleet(["别"]))


@pytest.mark.parametrize(
    ("name", "good", "bad", "columns"),
    [
        ("GPS valid", 1, 0, None),
        ("gps_status", "A", "V", None),
        ("fix_quality", 2, 0, None),
        ("is_stale", "false", "true", None),
        ("gut", 1, 0, ",".join([*HEADER, "valid"])),
    ],
)
def test_fixes_that_are_marked_as_stale_are_dropped_and_counted(tmp_path, name, good, bad, columns):
    marked = [(*row, bad if 10 <= at < 15 else good) for at, row in enumerate(ROWS)]
    rows, tally = read(write(tmp_path / "log.csv", as_text(marked, (*HEADER, name))), columns=columns)
    assert (rows, tally.dropped) == (ROWS[:10] + ROWS[15:], {"marked as stale or invalid": 5})


def test_a_column_that_marks_all_fixes_is_ignored_and_one_that_marks_most_is_asked_about(tmp_path):
    header = (*HEADER, "gps_status")
    assert read(write(tmp_path / "log.csv", as_text([(*row, 0) for row in ROWS], header)))[0] == ROWS
    with pytest.raises(InputError, match=r"marks 90%.*stale if 1"):
        read(write(tmp_path / "log.csv", as_text([(*r, int(at < 18)) for at, r in enumerate(ROWS)], header)))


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
