import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irl_dist.traces.matching import build_matcher, match_fixes, matcher
from tests.roads.maps import both_ways, network_of
from tests.traces.matching.drives import along, fixes_of, matched_on, pieces, roads_of, rough_town, town

TOWN, PLACES = town()
EAST = [(50, 100), (450, 100)]
EAST_NODES = [6, 7, 8, 9, 10, 11]


def jitter(shape, error_m, seed=0):
    return np.random.default_rng(seed).normal(0, error_m, shape)


@pytest.mark.parametrize("every_s", [1, 5, 15])
def test_a_noisy_drive_with_turns_is_recovered(every_s):
    track = along([(40, 0), (200, 0), (200, 300), (500, 300), (500, 460)], 8 * every_s)
    matched = matched_on(TOWN, track + jitter(track.shape, 4), every_s=every_s)
    assert pieces(TOWN, matched) == [[0, 1, 2, 8, 14, 20, 21, 22, 23, 29, 35]]


def test_roads_are_entered_at_the_times_of_a_steady_drive():
    matched = matched_on(TOWN, along(EAST, 200), every_s=20)
    assert matched.entered_s == pytest.approx([0, 5, 15, 25, 35], abs=0.01)
    assert matched.seconds == pytest.approx([5, 10, 10, 10, 5], abs=0.01)
    assert matched.fix_pass.tolist() == [0, 2, 4]


@pytest.mark.parametrize(("every_s", "error_m"), [(1, 4), (10, 8), (60, 12)])
@pytest.mark.parametrize("seed", range(5))
def test_standing_with_jitter_adds_no_turn_and_its_time_stays_on_that_road(every_s, error_m, seed):
    count, step_m = 1200 // every_s, min(10 * every_s, 100)
    stand = np.add((280, 100), jitter((count, 2), error_m, seed))
    track = [*along([EAST[0], (280, 100)], step_m), *stand, *along([(280, 100), EAST[1]], step_m)]
    matched = matched_on(TOWN, track, every_s=every_s)
    assert pieces(TOWN, matched) == [EAST_NODES]
    assert matched.seconds[2] > 1100


@pytest.mark.parametrize("back", [(225, 100), (190, 100)])
def test_a_small_step_backwards_adds_no_turn_even_across_a_junction(back):
    track = [(50, 100), (150, 100), (back[0] + 25, 100), back, (350, 100), (450, 100)]
    assert pieces(TOWN, matched_on(TOWN, track, every_s=30)) == [EAST_NODES]


@pytest.mark.parametrize("every_s", [1, 10])
def test_a_real_u_turn_is_kept(every_s):
    track = along([(50, 100), (295, 100), (50, 100)], 7 * every_s)
    assert pieces(TOWN, matched_on(TOWN, track, every_s=every_s)) == [[6, 7, 8, 9, 8, 7, 6]]


@pytest.mark.parametrize("every_s", [1, 2, 4])
@pytest.mark.parametrize("speed_m_s", [3, 5, 8])
@pytest.mark.parametrize("street_m", [70, 300])
def test_a_short_drive_up_a_side_street_and_back_is_kept(street_m, speed_m_s, every_s):
    places = {0: (0, 0), 1: (300, 0), 2: (600, 0), 3: (300, street_m)}
    network = network_of(places, both_ways([(0, 1), (1, 2), (1, 3)]))
    track = along([(20, 0), (300, 0), (300, 70), (300, 0), (580, 0)], speed_m_s * every_s)
    assert pieces(network, matched_on(network, track, every_s=every_s)) == [[0, 1, 3, 1, 2]]


def test_a_road_that_ran_beside_a_nearer_one_is_found_once_they_part():
    places = {0: (-500, 0), 1: (0, 0), 2: (1500, 0), 3: (1500, 900), 4: (100, -22), 5: (1400, -22), 6: (1400, -900)}
    network = network_of(places, [(0, 1), (1, 2), (2, 3), (1, 4, 5, 6)])
    track = along([(-400, 0), (0, 0), (100, -19), (1350, -19), (1500, 0), (1500, 800)], 200)
    assert pieces(network, matched_on(network, track, every_s=15)) == [[0, 1, 2, 3]]


def test_a_u_turn_in_the_middle_of_a_long_road_is_kept():
    network, _ = town(2, 2000)
    matched = matched_on(network, along([(100, 0), (600, 0), (100, 0)], 10))
    assert pieces(network, matched) == [[0, 1, 0]]
    assert matched.seconds == pytest.approx([50, 50], abs=2)


@pytest.mark.parametrize("every_s", [1, 15])
def test_a_second_lap_of_a_block_is_kept(every_s):
    lap = [8, 14, 13, 7]
    track = along([(50, 100), *(PLACES[node] for node in 2 * lap), (350, 100)], 7 * every_s)
    assert pieces(TOWN, matched_on(TOWN, track, every_s=every_s)) == [[6, 7, *lap, *lap, 8, 9, 10]]


def test_a_lap_between_two_fixes_on_one_road_is_found():
    ring = network_of({0: (0, 0), 1: (300, 0), 2: (300, 80), 3: (0, 80)}, [(0, 1), (1, 2), (2, 3), (3, 0)])
    assert pieces(ring, matched_on(ring, [(250, 0), (50, 0)], every_s=90)) == [[0, 1, 2, 3, 0, 1]]


@pytest.mark.parametrize("step_m", [10, 100])
@pytest.mark.parametrize(("first", "last"), [((96, 100), (405, 100)), ((101, 106), (399, 93))])
def test_a_first_or_last_fix_just_past_a_junction_adds_no_spur(first, last, step_m):
    track = [first, *along([(130, 100), (370, 100)], step_m), last]
    assert pieces(TOWN, matched_on(TOWN, track, every_s=step_m / 10)) == [[7, 8, 9, 10]]


@pytest.mark.parametrize("bad", [(250, 400), (9000, 9000)])
@pytest.mark.parametrize("every_s", [1, 5])
@pytest.mark.parametrize("where", [0, 4, -1])
def test_a_bad_fix_is_skipped_and_the_rest_is_matched(bad, every_s, where):
    track = along([(20, 100), (480, 100)], 10 * every_s)
    track[where] = bad
    matched = matched_on(TOWN, track, every_s=every_s)
    assert pieces(TOWN, matched) == [EAST_NODES]
    assert np.flatnonzero(matched.fix_pass < 0).tolist() == [where % len(track)]


@pytest.mark.parametrize(("gap_s", "found"), [(300, [EAST_NODES]), (301, [[6, 7, 8], [9, 10, 11]])])
def test_no_route_is_invented_across_a_gap_of_over_five_minutes(gap_s, found):
    track = [(50, 100), (150, 100), (350, 100), (450, 100)]
    assert pieces(TOWN, matched_on(TOWN, track, time_s=[0, 10, 10 + gap_s, 20 + gap_s])) == found


@pytest.mark.parametrize("every_s", [1, 20])
def test_a_stretch_off_the_map_splits_the_trace(every_s):
    track = along([(100, 280), (100, -400), (400, -400), (400, 280)], 6 * every_s)
    matched = matched_on(TOWN, track, every_s=every_s)
    before, after = pieces(TOWN, matched)
    assert (before[:3], after[-3:]) == ([19, 13, 7], [10, 16, 22])
    assert not {2, 3} & {*before, *after}
    assert (matched.fix_pass[track[:, 1] < -80] < 0).all()


@pytest.mark.parametrize("every_s", [1, 15, 60])
@pytest.mark.parametrize(("yard_m", "found"), [(120, [[0, 1, 2, 3, 4, 5]]), (220, [[0, 1, 2, 3], [2, 3, 4, 5]])])
def test_a_stop_in_a_yard_counts_as_standing_on_the_road_beside_it(yard_m, found, every_s):
    gate, yard = (250, 0), (250, -yard_m)
    stand = np.add(yard, jitter((600 // every_s, 2), 5))
    step_m = min(4 * every_s, 100)
    track = [*along([(50, 0), gate], step_m), *along([gate, yard], step_m), *stand]
    track += [*along([yard, gate], step_m), *along([gate, (450, 0)], step_m)]
    matched = matched_on(TOWN, track, every_s=every_s)
    assert pieces(TOWN, matched) == found
    assert (matched.seconds[2] > 600) == (len(found) == 1)


@pytest.mark.parametrize("every_s", [1, 15, 60])
def test_a_drive_along_an_unmapped_street_is_not_put_on_the_road_beside_it(every_s):
    network, _ = town(2, 3000)
    assert not len(matched_on(network, along([(500, -100), (2500, -100)], 7 * every_s), every_s=every_s).road)


@pytest.mark.parametrize("driven", [1, 2])
def test_of_two_roads_between_the_same_junctions_the_one_driven_is_found(driven):
    places = {0: (-200, 0), 1: (0, 0), 2: (400, 0), 3: (600, 0), 4: (60, 35), 5: (340, 35)}
    paths = [(0, 1), (1, 2), (1, 4, 5, 2), (2, 3)]
    track = along([(-100, 0), *(places[node] for node in paths[driven]), (500, 0)], 150)
    assert matched_on(network_of(places, paths), track, every_s=15).road.tolist() == [0, driven, 3]


@pytest.mark.parametrize("every_s", [1, 15, 60])
@pytest.mark.parametrize("driven", [1, 2])
def test_a_frontage_road_is_told_from_the_motorway_beside_it(driven, every_s):
    places = {0: (-500, 0), 1: (0, 0), 2: (3000, 0), 3: (3500, 0), 4: (100, 25), 5: (2900, 25)}
    paths = [(0, 1), (1, 2), (1, 4, 5, 2), (2, 3)]
    network = network_of(places, paths, highway=["motorway", "motorway", "service", "motorway"])
    track = along([(-300, 0), *(places[node] for node in paths[driven]), (3300, 0)], 12 * every_s)
    matched = matched_on(network, track + jitter(track.shape, 4), every_s=every_s)
    assert matched.road.tolist() == [0, driven, 3]


def test_a_banned_turn_is_driven_round():
    track = [(50, 100), (150, 100), (200, 350), (200, 450)]
    assert pieces(TOWN, matched_on(TOWN, track, every_s=60)) == [[6, 7, 8, 14, 20, 26, 32]]
    network, _ = town(banned=[roads_of(TOWN, [7, 8, 14])])
    (nodes,) = pieces(network, matched_on(network, track, every_s=60))
    assert (nodes[:3], nodes[-2:]) == ([6, 7, 8], [26, 32])
    assert nodes[3] != 14


def test_a_freeway_of_short_roads_is_matched_at_one_fix_in_two_minutes():
    network = network_of({node: (20 * node, 0) for node in range(1001)}, [(n, n + 1) for n in range(1000)])
    matched = matched_on(network, along([(5, 3), (19995, 3)], 4000), every_s=120)
    assert matched.road.tolist() == list(range(1000))


@pytest.mark.parametrize("big", [0, 1])
def test_of_two_equal_ways_the_bigger_road_is_taken(big):
    places = {0: (-200, 0), 1: (0, 0), 2: (600, 0), 3: (800, 0), 4: (300, 100), 5: (300, -100)}
    highway = ["residential"] * 4
    highway[big] = "primary"
    network = network_of(places, [(1, 4, 2), (1, 5, 2), (0, 1), (2, 3)], highway=highway)
    assert matched_on(network, [(-100, 0), (700, 0)], every_s=90).road.tolist() == [2, big, 3]


def test_headings_settle_a_doubtful_fix_unless_the_cab_stands_or_they_are_nonsense():
    places = {0: (-900, 0), 1: (0, 0), 2: (400, 0), 3: (1300, 0), 4: (180, -30), 5: (220, 60)}
    network = network_of(places, [(0, 1), (1, 2), (1, 4, 5, 2), (2, 3)])
    track = [(-800, 0), (-300, 0), (196, 1), (700, 0), (1200, 0)]

    def middle(heading, speed=(9, 9, 9, 9, 9)):
        columns = {"heading": np.float32(heading), "speed": np.float32(speed)}
        return matched_on(network, track, every_s=50, **columns).road[1]

    assert middle([90, 90, 90, 90, 90]) == 1
    assert middle([90, 90, 350, 90, 90]) == 2
    assert middle([90, 90, 350, 90, 90], speed=[9, 9, 0, 9, 9]) == 1
    assert middle([350] * 5) == 1
    headings = np.float32([90, 90, 350, 90, 90, *[350] * 5])  # each vehicle's are judged alone
    assert matched_on(network, track, track, every_s=50, heading=headings).road.tolist() == [0, 2, 3, 0, 1, 3]


def test_a_lone_fix_or_a_fix_that_cannot_be_projected_is_unmatched():
    fixes = fixes_of([(50, 100)], along(EAST, 50), every_s=5)
    fixes.lat[4] = 95
    matched = match_fixes(build_matcher(TOWN), fixes)
    assert np.flatnonzero(matched.fix_pass < 0).tolist() == [0, 4]
    assert matched.pass_start.tolist() == [0, 0, 5]


def test_a_vehicle_is_matched_alike_alone_in_company_and_after_pickling(monkeypatch):
    rng = np.random.default_rng(1)
    tracks = [rng.uniform(0, 500, (40, 2)) for _ in range(3)]
    built = build_matcher(TOWN)
    alone = [match_fixes(built, fixes_of(track, every_s=60)) for track in tracks]
    monkeypatch.setattr(matcher, "PASSES_PER_FIX", 1)  # too little room, so that it must grow
    monkeypatch.setattr(matcher, "MAX_ROUTE_ROADS", matcher.MAX_ROUTE_ROADS // 2)
    together = match_fixes(pickle.loads(pickle.dumps(built, protocol=4)), fixes_of(*tracks, every_s=60))
    for name in ("road", "entered_s", "seconds", "turn"):
        np.testing.assert_array_equal(getattr(together, name), np.concatenate([getattr(one, name) for one in alone]))


def test_a_network_with_no_turns_works():
    network = network_of({0: (0, 0), 1: (500, 0), 2: (0, 900), 3: (9, 900)}, [(0, 1), (2, 3)])
    assert matched_on(network, along([(10, 0), (400, 0)], 30)).road.tolist() == [0]


def test_a_dead_end_is_driven_in_and_out():
    network = network_of({0: (0, 0), 1: (300, 0), 2: (600, 0), 3: (300, 150)}, both_ways([(0, 1), (1, 2), (1, 3)]))
    matched = matched_on(network, [(100, 0), (300, 140), (500, 0)], every_s=45)
    assert pieces(network, matched) == [[0, 1, 3, 1, 2]]


@given(st.integers(0, 2**32), st.sampled_from([1, 10, 60, 120]), st.sampled_from([3, 30, 200]))
def test_any_trace_gives_a_connected_legal_route_in_time_order(seed, every_s, stride_m):
    rng = np.random.default_rng(seed)
    network, legal = rough_town(rng)
    walks = [rng.normal(0, stride_m, (150, 2)).cumsum(axis=0) + rng.uniform(0, 700, 2) for _ in range(3)]
    time_s = rng.choice([every_s, 400], 450, p=[0.98, 0.02]).cumsum()
    matched = matched_on(network, *(abs(walk % 1400 - 700) - 50 for walk in walks), time_s=time_s)

    joined = np.flatnonzero(matched.turn >= 0)
    assert set(zip(matched.road[joined], matched.road[joined + 1], strict=True)) <= legal
    assert (network.turn_from[matched.turn[joined]] == matched.road[joined]).all()
    assert (network.turn_to[matched.turn[joined]] == matched.road[joined + 1]).all()
    assert (matched.turn[matched.pass_start[1:] - 1] == -1).all()
    assert (matched.seconds >= 0).all()
    left_s = matched.entered_s + matched.seconds
    assert left_s[joined] == pytest.approx(matched.entered_s[joined + 1], abs=0.01)

    found = np.flatnonzero(matched.fix_pass >= 0)
    on = matched.fix_pass[found]
    assert len(found) > 0
    assert (np.diff(on) >= 0).all()
    assert (np.searchsorted(matched.pass_start, on, side="right") - 1 == found // 150).all()
    assert ((matched.entered_s[on] <= time_s[found]) & (time_s[found] <= left_s[on] + 0.01)).all()
    piece = np.append(0, matched.turn < 0).cumsum()[on]
    assert (np.diff(piece)[np.diff(time_s[found]) > 300] > 0).all()
