import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irl_dist.advice.directions import Directions
from irl_dist.advice.routes import Guide, find_routes
from irl_dist.roads.streets import Streets
from tests.roads.maps import CROSS, both_ways, grid, network_of


def told(places, paths, route, names, **columns):
    network = network_of(places, paths, name=names, **columns)
    return Directions(network).steps(np.array(route), network.length_m[route].tolist())


def words(steps):
    return [step.instruction for step in steps]


ARMS = [(1, 0), (0, 2), (0, 3), (0, 4), (0, 1)]


@pytest.mark.parametrize(
    ("road", "instruction", "maneuver"),
    [
        (1, "Continue onto East", ("new name", "straight")),
        (2, "Turn left onto North", ("turn", "left")),
        (3, "Turn right onto South", ("turn", "right")),
        (4, "Make a U-turn onto West", ("continue", "uturn")),
    ],
)
def test_each_way_out_of_a_crossroads_is_told_with_its_side(road, instruction, maneuver):
    depart, step, arrive = told(CROSS, ARMS, [0, road], ["West", "East", "North", "South", "West"])
    assert depart.instruction.startswith(f"Head east on West, bound for {step.name}")
    assert (step.instruction, tuple(step.maneuver.values())) == (instruction, maneuver)
    assert [(one.distance_m, one.ahead_m) for one in (depart, step, arrive)] == [(100, 0), (100, 100), (0, 200)]


def test_going_straight_along_one_street_needs_no_instruction():
    steps = told(CROSS, ARMS, [0, 1], ["High", "High", "Cross", "Cross", "High"])
    assert [(step.maneuver.type, step.distance_m) for step in steps] == [("depart", 200), ("arrive", 0)]


def test_an_unnamed_road_is_told_by_where_it_leads_even_beyond_the_route():
    places, paths = CROSS | {5: (0, 200), 6: (100, 200)}, [(1, 0), (0, 3), (3, 5), (5, 6)]
    for route in ([0, 1], [0, 1, 2, 3]):
        assert words(told(places, paths, route, ["West", None, " ", "Far"]))[1] == "Turn left towards Far"


def test_a_map_with_no_names_is_told_by_the_compass():
    assert words(told(CROSS, ARMS, [0, 2], [None] * 5)) == [
        "Head east, bound for a point 140 m to the north-east",
        "Turn left, heading north",
        "Ask for a new route",
    ]


def test_an_exit_and_a_fork_are_told_by_the_side_of_the_other_branch():
    places, paths = {0: (0, 0), 1: (0, 500), 2: (100, 1000), 3: (170, 1000)}, [(0, 1), (1, 2), (1, 3)]
    kinds = ["motorway", "motorway", "motorway_link"]
    assert words(told(places, paths, [0, 2], ["M1", "M1", "Docks"], highway=kinds))[1] == (
        "Take the exit on the right onto Docks"
    )
    assert len(told(places, paths, [0, 1], ["M1", "M1", "Docks"], highway=kinds)) == 2
    assert words(told(places, paths, [0, 1], ["Stem", "One", "Other"]))[1] == "Keep left onto One"


def test_escape_codes_and_line_breaks_in_a_name_are_not_spoken():
    assert words(told(CROSS, ARMS, [0, 2], ["a", "b", "Rua\n\x1b\x9bda Sé", "d", "a"]))[1] == "Turn left onto Rua da Sé"


@given(st.lists(st.integers(0, 3), min_size=1, max_size=12))
def test_a_driver_who_obeys_the_steps_ends_where_the_route_does(choices):
    places, streets = grid(5)
    paths = both_ways(streets)
    network, route = network_of(places, paths), [0]
    for choice in choices:
        turns = network.turn_to[network.turn_start[route[-1]] : network.turn_start[route[-1] + 1]]
        route.append(turns[choice % len(turns)])
    place, facing = 0j, 1
    for step in Directions(network).steps(np.array(route), network.length_m[route].tolist()):
        facing *= {"straight": 1, "left": 1j, "right": -1j, "uturn": -1}[step.maneuver.modifier]
        place += facing * step.distance_m
    assert place == pytest.approx(complex(*places[paths[route[-1]][1]]), abs=1)


# A divided avenue: east along 0-1-2, back along 3-4-5, with a gap in its median from 1 to 4 and a block at its end.
AVENUE = {0: (0, 0), 1: (200, 0), 2: (400, 0), 3: (400, 100), 4: (200, 12), 5: (0, 12), 6: (-100, 6)}
CARRIAGEWAYS = [(0, 1), (1, 4), (4, 5), (5, 6, 0), (1, 2), (2, 3), (3, 4)]


def likeliest(paths):
    network = network_of(AVENUE, paths)
    streets, each = Streets.of(network, np.zeros(len(paths), np.uint64)), np.ones((len(paths), 1))
    policy = streets.as_policy(np.where(network.turn_to == 1, 99.0, 1.0)[:, None])
    guide = Guide.of(network, streets.advised_turn, each, 0.25 * each, policy)
    return find_routes(guide, *np.zeros((3, 1), int)).roads.tolist()


def test_a_route_crosses_a_median_only_where_there_is_no_other_way():
    assert likeliest(CARRIAGEWAYS) == [0, 4, 5]
    assert likeliest(CARRIAGEWAYS[:4]) == [0, 1, 2]


def test_two_left_turns_across_a_median_are_one_u_turn():
    assert words(told(AVENUE, CARRIAGEWAYS, [0, 1, 2], ["Avenue", None, *["Avenue"] * 5]))[1:-1] == [
        "Make a U-turn onto Avenue"
    ]
