import datetime as dt
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

from irl_dist.errors import InputError
from irl_dist.settings.logs import LogSettings
from irl_dist.traces.batches import vehicle_batches
from irl_dist.traces.logs import plan_logs
from irl_dist.traces.reading.times import to_instants
from tests.traces.sample_logs import (
    HEADER,
    START_S,
    ZONE,
    as_rows,
    as_text,
    fleet,
    local,
    read,
    respelled,
    write,
)

ROWS = fleet()


def written(pattern):
    return lambda time_s: local(time_s).strftime(pattern)


SPELLINGS = {
    "seconds with a fraction": lambda t: f"{t}.000",
    "milliseconds": lambda t: t * 10**3,
    "microseconds": lambda t: t * 10**6,
    "nanoseconds": lambda t: t * 10**9,
    "ISO with an offset": lambda t: local(t, "Asia/Kathmandu").isoformat(),
    "ISO with Z": lambda t: local(t, "UTC").strftime("%Y-%m-%dT%H:%M:%S.000000000Z"),
    "PostgreSQL": lambda t: local(t, "America/Denver").strftime("%Y-%m-%d %H:%M:%S-06"),
    "offsets and none, mixed": lambda t: local(t).isoformat()[: 19 if t % 7 else None],
    "slashes and an offset": lambda t: local(t, "America/St_Johns").strftime("%Y/%m/%d %H:%M:%S %z"),
} | {
    pattern: written(pattern)
    for pattern in [
        "%Y-%m-%d %H:%M:%S",
        " %Y/%m/%d %H:%M:%S",
        "%Y%m%d%H%M%S",
        "%d/%m/%Y %H:%M:%S",
        "%m/%d/%Y %I:%M:%S %p",
        "%d.%m.%Y %H:%M:%S,0",
        "%d-%b-%Y %H:%M:%S",
    ]
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_of_a_time_gives_the_same_instant(tmp_path, spelling):
    path = write(tmp_path / "log.csv", respelled(ROWS, time=SPELLINGS[spelling]))
    assert read(path, timezone=ZONE)[0] == ROWS


@pytest.mark.parametrize("kind", [pa.timestamp("ns", "Europe/Rome"), pa.timestamp("ms")])
def test_parquet_timestamps_are_instants_if_zoned_and_else_local(tmp_path, kind):
    table = pa.table(list(zip(*ROWS, strict=True)), names=HEADER)
    times = [local(row[1]) if kind.tz else local(row[1]).replace(tzinfo=None) for row in ROWS]
    table = table.set_column(1, "time", pa.array(times, kind)).set_column(4, "hired", table[4].cast("bool"))
    parquet.write_table(table.set_column(0, "cab", table[0].dictionary_encode()), tmp_path / "log")
    assert read(tmp_path / "log", timezone=ZONE)[0] == ROWS


def test_parquet_text_may_be_of_any_type_but_other_bytes_are_refused(tmp_path):
    table = pa.table(list(zip(*respelled(ROWS, time=lambda t: local(t).isoformat()), strict=True)), names=HEADER)
    table = table.set_column(1, "time", table[1].cast(pa.large_string()))
    parquet.write_table(table.set_column(0, "cab", table[0].cast(pa.binary())), tmp_path / "log")
    assert read(tmp_path / "log")[0] == ROWS
    for cab in (b"\xfa" * 16, [7]):
        parquet.write_table(table.set_column(0, "cab", pa.array([cab] * len(ROWS))), tmp_path / "log")
        with pytest.raises(InputError, match=r"'cab' holds (binary|list)"):
            read(tmp_path / "log")


def test_a_given_format_overrules_iso_8601(tmp_path):
    truth, pattern = fleet(start_s=START_S - 13 * 86400), "%Y-%d-%m %H:%M:%S"
    path = write(tmp_path / "log.csv", respelled(truth, time=written(pattern)))
    assert read(path, timezone=ZONE, time_format=pattern)[0] == truth


@pytest.mark.parametrize("zone", ["America/Sao_Paulo", "America/Havana", "Australia/Lord_Howe", "US/Pacific"])
def test_a_year_of_clock_readings_gives_back_its_instants(zone):
    truth_s = np.arange(START_S - 200 * 86400, START_S + 200 * 86400, 290)
    local_s = truth_s + [local(time_s, zone).utcoffset().total_seconds() for time_s in truth_s.tolist()]
    assert (to_instants(local_s * 1000, ZoneInfo(zone), np.zeros(len(truth_s), int)) == truth_s * 1000).all()


@pytest.mark.parametrize("columns", [None, ",".join(HEADER)])
@pytest.mark.parametrize(
    ("name", "zone"),
    [
        ("Time (UTC+10)", "Etc/GMT-10"),
        ("time_gmt", "UTC"),
        ("Timestamp GMT−03:00", "Etc/GMT+3"),
        ("time [+0545]", "Asia/Kathmandu"),
        ("time (UTC+5.5)", "Asia/Kolkata"),
        ("time_utc_plus_2", "Etc/GMT-2"),
        ("time_utc8", ZONE),
        ("Date/Time (America/New_York)", "America/New_York"),
        ("time (Etc/GMT+8)", "Etc/GMT+8"),
        ("timestampJST", "Asia/Tokyo"),
        ("Time (CST)", ZONE),
        ("Time (Z)", "UTC"),
        ("Time (local)", ZONE),
    ],
)
def test_a_zone_in_the_header_holds_however_it_is_spelt(tmp_path, name, zone, columns):
    for file, header, rows, clock in (("a", name, ROWS[:90], zone), ("b", "time", ROWS[90:], ZONE)):
        rows = respelled(rows, time=lambda t, clock=clock: f"{local(t, clock):%F %T}")
        write(tmp_path / file, as_text(rows, ("vehicle", header, *HEADER[2:])))
    assert read(tmp_path, timezone=ZONE, columns=columns)[0] == ROWS


@pytest.mark.parametrize("name", ["Time (PST)", "time_ist", "Local time (UTC-8)", "time (XYT)"])
def test_a_zone_that_could_mean_two_things_is_asked_about(tmp_path, name):
    rows = respelled(ROWS, time=lambda t: f"{local(t, 'Asia/Kolkata'):%F %T}")
    path = write(tmp_path / "log.csv", as_text(rows, ("vehicle", name, *HEADER[2:])))
    with pytest.raises(InputError, match=r"log\.csv names its times.*--log-timezone"):
        read(path, timezone="America/Los_Angeles")
    assert read(path, timezone="America/Los_Angeles", log_timezone="Asia/Kolkata")[0] == ROWS


def test_sparks_timestamps_are_instants(tmp_path):
    table = pa.table(list(zip(*ROWS, strict=True)), names=HEADER)
    table = table.set_column(1, "time", table[1].cast(pa.timestamp("s")))
    parquet.write_table(table, tmp_path / "log", use_deprecated_int96_timestamps=True, store_schema=False)
    assert read(tmp_path, timezone=ZONE)[0] == ROWS


@pytest.mark.parametrize("fixes", [3, 60])
@pytest.mark.parametrize("pattern", ["%y%m%d%H%M%S", "%d%m%Y%H%M%S", "%Y%m%d%H%M", "%Y%m%d%H%M%S%f", "%H%M%S"])
def test_a_clocks_digits_are_refused_with_the_format_that_reads_them(tmp_path, pattern, fixes):
    truth = fleet(["a"], fixes, START_S - 3 * 3600)
    path = write(tmp_path / "log.csv", respelled(truth, time=lambda t: int(written(pattern.replace("%f", "000"))(t))))
    settings = {"timezone": ZONE, "log_date": "2018-05-17" if pattern == "%H%M%S" else None, "needs_flag": False}
    with pytest.raises(InputError, match=f"clock's digits.*--time-format '{pattern}'"):
        read(path, **settings)
    assert read(path, time_format=pattern, **settings)[0] == truth


def test_digits_that_also_make_a_recent_unix_time_are_known_by_their_minutes(tmp_path):
    path = write(tmp_path / "log.csv", respelled(fleet(["a"], 200), time=written("17%m%d%H%M")))
    with pytest.raises(InputError, match="--time-format '%y%m%d%H%M'"):
        read(path, timezone=ZONE)


@pytest.mark.parametrize("step_s", [1, 20, 100, 300])
def test_unix_times_that_begin_like_a_date_are_not_refused(tmp_path, step_s):
    truth = fleet(["a"], 120, 1_503_150_800, step_s)
    assert read(write(tmp_path / "log.csv", truth))[0] == truth


@pytest.mark.parametrize("needs_flag", [True, False])
def test_seconds_since_midnight_need_their_date(tmp_path, needs_flag):
    path = write(tmp_path / "log.csv", respelled(ROWS, time=lambda t: t - START_S + 12 * 3600))
    with pytest.raises(InputError, match=r"1970.*--log-date"):
        read(path, timezone=ZONE, needs_flag=needs_flag)
    assert read(path, timezone=ZONE, log_date="2018-05-17", needs_flag=needs_flag)[0] == ROWS


@pytest.mark.parametrize("pattern", ["%Y%m%d%H%M%S.%f", "%y%m%d%H%M%S%f", "%H:%M:%S,%f %d/%m/%Y", "%d%b%Y:%H:%M:%S:%f"])
def test_a_format_may_hold_fractions_of_a_second(tmp_path, pattern):
    truth = respelled(ROWS, time=lambda t: t + t % 8 / 8)
    path = write(tmp_path / "log.csv", respelled(truth, time=written(pattern)))
    assert read(path, timezone=ZONE, time_format=pattern)[0] == truth


@pytest.mark.parametrize("name", ["{day:02}.csv", "2018-05-{day:02}.csv"])
def test_a_file_with_day_and_month_the_other_way_round_is_named(tmp_path, name):
    def save(day, pattern):
        rows = fleet(["a"], 3, START_S + (day - 17) * 86400)
        write(tmp_path / name.format(day=day), respelled(rows, time=written(f"{pattern} %H:%M:%S")))
        return rows

    truth = [row for day in range(1, 18) for row in save(day, "%d/%m/%Y")]
    assert read(tmp_path, timezone=ZONE)[0] == truth
    save(9, "%m/%d/%Y")
    with pytest.raises(InputError, match=r"09\.csv holds 05/09/2018, which seems to mean 2018-05-09.*13\.csv"):
        read(tmp_path, timezone=ZONE)


def test_a_year_of_daily_files_in_one_order_is_believed(tmp_path):
    truth = []
    for day in range(0, 345, 3):
        truth += (rows := fleet(["a"], 2, START_S + (day - 136) * 86400))
        write(tmp_path / f"{day}.csv", respelled(rows, time=written("%m/%d/%Y %H:%M:%S")))
    assert read(tmp_path, timezone=ZONE)[0] == truth


def test_local_times_are_kept_as_they_are_where_no_zone_is_needed(tmp_path):
    path = write(tmp_path / "log.csv", respelled(ROWS, time=written("%Y-%m-%d %H:%M:%S")))
    plan = plan_logs(path, LogSettings(), needs_zone=False)
    ((fixes, _),) = vehicle_batches(plan)
    assert (plan.has_zone, as_rows(fixes)) == (False, respelled(ROWS, time=lambda t: t + 8 * 3600))


def test_a_column_named_utc_is_not_local(tmp_path):
    rows = respelled(ROWS, time=lambda t: local(t, "UTC").strftime("%Y-%m-%d %H:%M:%S"))
    path = write(tmp_path / "log.csv", as_text(rows, ("vehicle", "Time (UTC)", *HEADER[2:])))
    assert read(path, timezone=ZONE)[0] == ROWS


@pytest.mark.parametrize(
    ("date", "clock", "settings"),
    [("%d/%m/%Y", "%H:%M:%S", {}), ("%Y%m%d", "%H%M%S", {"time_format": "%H%M%S"})],
)
def test_date_and_time_may_be_two_columns(tmp_path, date, clock, settings):
    truth = fleet(start_s=START_S + 11 * 3600 + 1800)
    rows = [(written(date)(t), v, written(clock)(t).removeprefix("0"), *rest) for v, t, *rest in truth]
    path = write(tmp_path / "log.csv", as_text(rows, ("date", *HEADER)))
    assert read(path, timezone=ZONE, **settings)[0] == truth


def test_day_and_month_are_never_guessed(tmp_path):
    truth = fleet(start_s=1_515_041_919)
    path = write(tmp_path / "a.csv", respelled(truth, time=written("4/1/2018 %H:%M:%S")))
    with pytest.raises(InputError, match=r"a\.csv holds '4/1/2018 12:58:39'.*--time-format '%d/%m/%Y %H"):
        read(path, timezone=ZONE)
    assert read(path, timezone=ZONE, time_format="%d/%m/%Y %H:%M:%S")[0] == truth


def test_one_file_outside_the_sample_settles_day_and_month(tmp_path):
    truth = []
    for cab in range(200):
        truth += (rows := fleet([f"{cab:03}"], 3, START_S - (0 if cab == 1 else 13 * 86400)))
        write(tmp_path / f"{cab:03}.csv", respelled(rows, time=written("%d/%m/%Y %H:%M:%S")))
    assert read(tmp_path, timezone=ZONE)[0] == truth


def test_both_orders_in_one_log_are_refused(tmp_path):
    write(tmp_path / "a.csv", respelled(ROWS, time=written("%d/%m/%Y %H:%M:%S")))
    write(tmp_path / "b.csv", respelled(ROWS, time=written("%m/%d/%Y %H:%M:%S")))
    with pytest.raises(InputError, match=r"a\.csv.*b\.csv.*another order|b\.csv.*a\.csv.*another order"):
        read(tmp_path, timezone=ZONE)


def test_a_time_of_day_needs_its_date(tmp_path):
    path = write(tmp_path / "gps_20180517.csv", respelled(ROWS, time=written("%H:%M:%S")))
    with pytest.raises(InputError, match=r"'12:\d\d:\d\d'.*--log-date"):
        read(path, timezone=ZONE)
    assert read(path, timezone=ZONE, log_date="2018-05-17")[0] == ROWS
    assert read(path, timezone=ZONE, log_date="from-name")[0] == ROWS


def test_an_unusual_format_can_be_given(tmp_path):
    path = write(tmp_path / "log.csv", respelled(ROWS, time=written("%Hh%M.%S %d|%m|%y")))
    with pytest.raises(InputError, match="--time-format"):
        read(path, timezone=ZONE)
    assert read(path, timezone=ZONE, time_format="%Hh%M.%S %d|%m|%y")[0] == ROWS


def test_local_times_need_a_zone(tmp_path):
    with pytest.raises(InputError, match=r"2018-05-17 12:00:00.*--timezone"):
        read(write(tmp_path / "log.csv", respelled(ROWS, time=written("%Y-%m-%d %H:%M:%S"))))


@pytest.mark.parametrize("needs_flag", [True, False])
def test_a_spreadsheets_day_numbers_are_not_unix_time(tmp_path, needs_flag):
    with pytest.raises(InputError, match="1970"):
        read(
            write(tmp_path / "log.csv", respelled(ROWS, time=lambda t: t / 86400 + 25569)),
            needs_flag=needs_flag,
        )


def night(date, **shape):
    start_s = int(dt.datetime.fromisoformat(f"{date}T07:00Z").timestamp())
    truth = fleet(**{"fixes": 240, "start_s": start_s} | shape)
    return truth, respelled(truth, time=lambda t: local(t, "America/Los_Angeles").isoformat()[:19])


@pytest.mark.parametrize("date", ["2018-03-11", "2018-11-04"])
@pytest.mark.parametrize("fixes", [100, 240])
@pytest.mark.parametrize("order", ["by cab", "newest first", "interleaved"])
def test_local_times_cross_a_clock_change(tmp_path, date, fixes, order):
    truth, rows = night(date, fixes=fixes)
    if order != "by cab":
        by_time = sorted(range(len(rows)), key=lambda at: truth[at][1], reverse=order == "newest first")
        rows = [rows[at] for at in by_time]
    assert read(write(tmp_path / "log.csv", rows), timezone="America/Los_Angeles")[0] == truth


def test_a_repeated_hour_sorted_by_its_text_is_dropped_and_not_guessed(tmp_path):
    truth, rows = night("2018-11-04")
    found, tally = read(write(tmp_path / "log.csv", sorted(rows)), timezone="America/Los_Angeles")
    assert found == [row for row, text in zip(truth, rows, strict=True) if "T01:" not in text[1]]
    assert tally.dropped == {"local time skipped or repeated by a clock change": 360}


def test_a_time_that_the_clocks_skipped_is_dropped(tmp_path):
    truth, rows = night("2018-03-11")
    rows.append(("7", "2018-03-11T02:30:30", 121.4, 31.2, 0))
    assert read(write(tmp_path / "log.csv", rows), timezone="America/Los_Angeles")[0] == truth
