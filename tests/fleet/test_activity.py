import numpy as np
import pytest

from irl_dist.fleet.stands import stand_waits
from irl_dist.learning.demonstrators import find_stints, rank_thirds
from irl_dist.traces.fixes import OCCUPIED, VACANT
from irl_dist.traces.runs import Flaw
from tests.fleet.toy import activity_of


def run(start_min, minutes, state=VACANT, **fields):
    return {"start_min": start_min, "minutes": minutes, "state": state, **fields}


def long_stops(x, after_stop_m, vehicles):
    stop = {"stop_s": 1800.0, "stop_x": x, "after_stop_m": after_stop_m}
    return [run(100 * turn, 40, vehicle=vehicle, **stop) for vehicle in vehicles for turn in range(3)]


def test_a_depot_is_told_from_a_stand_a_holding_lot_and_a_home():
    places = [
        (0.0, 4000.0, range(5)),
        (3000.0, 20.0, range(5)),
        (6000.0, 800.0, range(5)),
        (9000.0, 4000.0, [7]),
    ]
    activity = activity_of([stop for place in places for stop in long_stops(*place)])
    assert activity.depots.tolist() == [[0, 0]]
    flaws = {x: set(activity.runs.flaw[activity.runs.stop_x == x]) for x, _, _ in places}
    assert flaws == {0: {Flaw.DEPOT}, 3000: {Flaw.NONE}, 6000: {Flaw.BREAK}, 9000: {Flaw.BREAK}}


def test_a_shift_ends_at_a_new_driver_a_long_gap_or_twelve_hours():
    starts_and_drivers = [
        (0, 0),
        (30, 0),
        (60, 1),
        (200, 1),
        *((200 + 60 * hour, 1) for hour in range(1, 14)),
    ]
    activity = activity_of([run(start, 20, OCCUPIED, driver=driver) for start, driver in starts_and_drivers])
    assert activity.shift.tolist() == [0, 0, 1, *[2] * 12, 3, 3]


def test_a_depot_visit_ends_a_shift_and_a_break_does_not():
    others = long_stops(0.0, 4000.0, [1, 2, 3])
    visit, meal = {"stop_s": 300.0, "stop_x": 100.0}, {"stop_s": 1500.0, "stop_x": 5000.0}
    own = [
        run(0, 10, OCCUPIED),
        run(10, 30, **meal),
        run(40, 10, OCCUPIED),
        run(50, 20, **visit),
        run(70, 10, OCCUPIED),
    ]
    assert activity_of(own + others).shift[:5].tolist() == [0, -1, 0, -1, 1]


def test_stints_are_ranked_within_their_hours_so_busy_hours_are_no_skill():
    rows = [
        run(60 * hour + 20 * search, base + cab, vehicle=cab)
        for cab in range(6)
        for hour, base in ((6, 2), (12, 12))
        for search in range(6)
    ]
    stints = find_stints(activity_of(rows))
    assert stints.score == pytest.approx(np.repeat(np.arange(6) - 2.5, 2))
    assert rank_thirds(stints, np.ones(12, bool)).tolist() == [1, 1, 1, 1, 0, 0, 0, 0, 2, 2, 2, 2]


def test_equal_scores_get_no_ranks():
    stints = find_stints(activity_of([run(20 * search, 5, vehicle=cab) for cab in range(6) for search in range(6)]))
    assert not rank_thirds(stints, np.ones(6, bool)).any()


def test_a_stands_wait_includes_the_waits_in_vain():
    waits = [run(turn, 6, stop_s=300.0, stop_road=1, after_stop_m=10.0) for turn in range(30)]
    in_vain = [run(turn, 20, stop_s=600.0, stop_road=road) for turn in range(15) for road in (1, 2)]
    wait_min = stand_waits(activity_of(waits + in_vain), roads=3)
    assert wait_min[1, 0] == pytest.approx((30 * 5 + 15 * 10) / 30)
    assert np.isnan(wait_min).sum() == wait_min.size - 1
