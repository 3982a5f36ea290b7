from datetime import UTC, datetime

import numpy as np
import pytest

from irl_dist.errors import InputError
from irl_dist.fleet.scores import shift_scores
from irl_dist.fleet.vehicle_lists import read_vehicle_list
from irl_dist.settings.training import TrainSettings
from tests.fleet.toy import activity_of

VEHICLES = ["007", "7", "cab one", "Åsa"]


@pytest.fixture
def save(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "list.csv").write_bytes(text.encode(encoding))
        return str(tmp_path / "list.csv")

    return write


def read(path, with_scores=True):
    return read_vehicle_list(path, "--scores", VEHICLES, "Europe/Helsinki", with_scores)


@pytest.mark.parametrize(
    "text",
    [
        "007\ncab one\nÅsa",
        '\ufeffVehicle\r\n"007"\r\n\r\n cab one \r\nA\u030asa\r\n',
        "Pilot cabs, March;;\n;;\nDriver;Taxi ID;Note\n7;007;a, b\n7;cab one;\n7;Åsa;",
        "007,Ann\ncab one,Bob\nÅsa,Cy",
        "007, cab one, Åsa\n",
        "007, cab one,\nÅsa\n",
    ],
)
def test_a_list_of_vehicles_reads_the_same_however_it_was_saved(save, text):
    listed = read(save(text), with_scores=False)
    assert (listed.vehicle.tolist(), listed.unknown, listed.time_s) == ([0, 2, 3], [], None)


@pytest.mark.parametrize(
    "text",
    [
        "vehicle, score, time\n007, 1.5, 2024-03-14 21:00\n7,-2,2024-03-15T06:30:00",
        "\ufeffQ1;;\r\nSHIFT START;Cab;Score (€)\r\n14.03.2024 21:00;007;1,5\r\n;;\r\n15.03.2024 06:30;7;-2",
        'taxi_id,date,time,rating\n007,3/14/2024,9:00 PM,"1,5"\n7,3/15/2024,6:30 AM,−2\nÅsa,,,',
        "vehicle\tscore\ttime\n007\t1.5\t1710442800\n7\t-2\t2024-03-15T04:30:00Z",
    ],
)
def test_scores_and_times_read_the_same_however_they_were_saved(save, text):
    listed = read(save(text))
    assert (listed.vehicle.tolist(), listed.score.tolist()) == ([0, 1], [1.5, -2])
    moments = [datetime(2024, 3, 14, 19, tzinfo=UTC), datetime(2024, 3, 15, 4, 30, tzinfo=UTC)]
    assert listed.time_s.tolist() == [moment.timestamp() for moment in moments]


def test_a_vehicle_that_the_logs_lack_is_only_reported_if_it_can_be_none_of_theirs(save, caplog):
    assert read(save("vehicle,score\n" + "".join(f"{name},1\n" for name in ["07", *VEHICLES]))).unknown == ["07"]
    assert "'07'" in caplog.text


@pytest.mark.parametrize("title", ["Pilot of March 2024", "Wagen", "Taxi,\nvehicle,"])
def test_a_title_is_no_vehicle(save, title):
    listed = read_vehicle_list(save(f"{title}\nc2\nc1"), "--pilot", ["c1", "c2", "c3"], "UTC")
    assert listed.vehicle.tolist() == [1, 0]


@pytest.mark.parametrize("name", ["time (UTC+1)", "Shift start [CET]"])
def test_a_zone_in_the_header_holds_for_the_times_of_scores(save, name):
    listed = read(save(f"vehicle,score,{name}\n7,1,2024-03-14 21:00"))
    assert listed.time_s.tolist() == [datetime(2024, 3, 14, 20, tzinfo=UTC).timestamp()]


@pytest.mark.parametrize("header", ["", "vehicle,note\n"])
def test_an_open_quote_in_a_list_is_refused_by_its_line(save, header):
    with pytest.raises(InputError, match=f"Line {2 + bool(header)} .* quote open"):
        read(save(f'{header}7,a\n007,"new\nÅsa,b\n'), with_scores=False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("vehicle,score\n07,1", "no vehicle of the logs: it has '07'"),
        ("", "no header"),
        ("007,1\n7,2", "no header"),
        ("vehicle,score\n7,good", "'good'"),
        ("vehicle,score\n7,", "only blank"),
        ("vehicle,score\n7,1,5", "more cells than names"),
        ("vehicle;score\n7;1,050\n007;980", "thousands or decimals"),
        ("vehicle;score\n007;95\n7;1.050", "Line 3 .* thousands or decimals"),
        ("vehicle,score\n7,1\nCab-One,2", "Line 3 .* Write 'cab one'"),
        ("vehicle,score\n7,1\n8,2", "Line 3 .* '8', which the logs lack"),
        ("vehicle,score\n8.62345E+14,2", "Line 2 .* spreadsheet"),
        ("vehicle,score,time\n7,1,240314210000", "bare digits"),
        ("vehicle,score\n7,1\n,2", "Line 3 .* no vehicle"),
        ("vehicle,old score,new score\n7,1,2", "'old score' or 'new score'"),
        ("vehicle,score,time\n7,1,01/02/2024 10:00", "day from the month"),
        ("vehicle,score,date\n7,1,2024-03-14", "'2024-03-14'"),
        ("vehicle,score,date\n7,1,20240314", "'20240314'"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_name_and_the_value(save, text, message):
    with pytest.raises(InputError, match=message) as refusal:
        read(save(text))
    assert "list.csv" in str(refusal.value)


def test_a_missing_file_and_one_that_is_no_text_are_refused(save, tmp_path):
    with pytest.raises(InputError, match="Cannot read --scores"):
        read(str(tmp_path / "none.csv"))
    with pytest.raises(InputError, match="Save it as CSV UTF-8"):
        read(save("vehicle,score\n7,1", "utf-16"))


def scores_of(path):
    """Of three shifts: the first cab's at 08:00 and at 20:00, and the second's at 08:00."""
    starts = [(0, 480), (0, 500), (0, 1200), (1, 480)]
    activity = activity_of([{"vehicle": cab, "start_min": start, "minutes": 10} for cab, start in starts])
    return shift_scores(activity, TrainSettings(scores=path))


def test_a_vehicles_score_goes_to_all_its_shifts_and_higher_is_better(save):
    np.testing.assert_equal(scores_of(save("vehicle,score\ncab00,3")), [-3, -3, np.nan])


def test_a_timed_score_goes_to_the_shift_that_holds_or_soon_follows_the_time(save):
    rows = ["cab00,1,2024-03-04 08:15", "cab00,2,2024-03-04 19:00", "cab01,9,2024-03-04 20:05"]
    np.testing.assert_equal(scores_of(save("\n".join(["vehicle,score,time", *rows]))), [-1, -2, np.nan])


def test_two_scores_for_one_vehicle_and_times_outside_every_shift_are_refused(save):
    with pytest.raises(InputError, match="two scores, for 'cab00'"):
        scores_of(save("vehicle,score\ncab00,1\ncab00,2"))
    with pytest.raises(InputError, match="No time in --scores"):
        scores_of(save("vehicle,score,time\ncab00,1,2023-03-04 08:15"))
