import numpy as np
import pytest

from irl_dist.fleet.queues import describe_queues
from irl_dist.fleet.waits import Waits
from irl_dist.fleet.week import FineCalendar
from irl_dist.judging.forecasts import check_forecasts
from irl_dist.learning.long_waits import extra_minutes
from irl_dist.roads.streets import Streets
from irl_dist.traces.fixes import OCCUPIED, VACANT
from irl_dist.traces.runs import Flaw
from tests.fleet.toy import activity_of, ring

NETWORK = ring(200)  # 16 km across
STREETS = Streets.of(NETWORK, np.zeros(200, int))
X, Y = NETWORK.project(NETWORK.mid_lon, NETWORK.mid_lat)
AIRPORT, TOWN = 0, range(80, 120)


def at(road, prefix="start"):
    return {f"{prefix}_x": X[road], f"{prefix}_y": Y[road]}


def cab(vehicle, start_min, drop_off, minutes, pickup, fare=10.0, **wait):
    """A ride, a wait and, unless `pickup` is None, the next ride."""
    common = {"vehicle": vehicle, "minutes": 10, "state": OCCUPIED, "fare": 10.0}
    vacant = {
        "state": VACANT,
        "start_min": start_min,
        "minutes": minutes,
        "first_road": drop_off,
        "last_road": pickup or 0,
    }
    rows = [common | {"start_min": start_min - 10}, common | vacant | at(drop_off) | at(drop_off, "stop") | wait]
    return rows if pickup is None else [*rows, common | {"start_min": start_min + minutes, "fare": fare} | at(pickup)]


def test_the_true_mean_counts_gaps_and_waits_in_vain_but_no_depot_and_no_night_at_home():
    rows = [
        *cab(0, 600, 90, 5, 91),
        *cab(1, 600, 90, 45, 91, flaw=Flaw.GAP),
        *cab(2, 600, 90, 30, None, flaw=Flaw.OPEN_ENDED),
        *cab(3, 600, 90, 50, 91, flaw=Flaw.DEPOT),
        *cab(4, 600, 90, 500, 91, flaw=Flaw.GAP),
    ]
    assert Waits.of(activity_of(rows), STREETS).mean_min == pytest.approx((5 + 45 + 30) / 2)


def test_a_drop_off_beside_the_map_counts_for_the_nearest_road():
    off_map = {"first_road": -1, "start_x": 1.05 * X[50], "start_y": 1.05 * Y[50], "flaw": Flaw.OFF_THE_MAP}
    assert abs(Waits.of(activity_of(cab(0, 600, 50, 20, 91, **off_map)), STREETS).road[0] - 50) <= 1


def day_with_an_airport(stay_min, airport_fare=40.0):
    """Forty cabs queue in silence, forty go back, and forty take lunch in one place in town."""
    rng, rows = np.random.default_rng(0), []
    for number in range(40):
        start_min, lunch = 560 + number, at(100, "stop") | {"stop_s": 1500}
        rows += cab(number, start_min, AIRPORT, stay_min, AIRPORT + 1, airport_fare, flaw=Flaw.GAP)
        rows += cab(40 + number, start_min, AIRPORT, 30, rng.choice(TOWN))
        rows += cab(80 + number, start_min, 100, 32, rng.integers(98, 103), **lunch)
    for number in range(1600):
        rows += cab(120 + number, 560 + number % 40, rng.choice(TOWN), 10, rng.choice(TOWN))
    activity = activity_of(rows)
    return activity, Waits.of(activity, STREETS)


@pytest.mark.parametrize(("stay_min", "better"), [(40, "stay"), (150, "go_back")])
def test_a_queue_is_told_from_lunch_and_staying_is_weighed_by_takings(stay_min, better):
    (queue,) = describe_queues(day := day_with_an_airport(stay_min)[0], NETWORK, Waits.of(day, STREETS))
    assert (queue["stayed"], queue["left"], queue["takings_unit"]) == (40, 40, "fare")
    assert (queue["stay"]["minutes"][3], queue["go_back"]["minutes"][3]) == (stay_min, 30)
    assert queue["stay"]["takings_per_hour"][3] == pytest.approx(60 * 40 / (stay_min + 10), abs=0.01)
    assert max(("stay", "go_back"), key=lambda one: queue[one]["takings_per_hour"][3]) == better


def test_a_forecast_of_cruising_is_named_as_far_off_at_the_airport_until_long_waits_are_added():
    activity, waits = day_with_an_airport(60)
    calendar, cruising = FineCalendar.over(activity.calendar), np.full((200, 16), 10, np.float32)
    (worst,) = check_forecasts(waits, NETWORK, calendar, cruising)["worst"]
    assert (worst["slot"], worst["real_minutes"], worst["forecast_minutes"]) == ("weekday 09-12", 45, 10)
    expected = cruising + extra_minutes(waits, NETWORK, calendar, cruising)
    assert expected[AIRPORT, 3] == pytest.approx(45, rel=0.03)
    assert expected[85, 3] == pytest.approx(10, rel=0.1)
    assert check_forecasts(waits, NETWORK, calendar, expected)["far_off"] == 0
