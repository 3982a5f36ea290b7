import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from irl_dist.advice.ways import U_TURN_MIN, Place, both_sides, cheapest_way
from tests.roads.maps import both_ways, grid, network_of

PLACES, STREETS = grid(4)
BLOCK = network_of(PLACES, [(0, 1), (1, 5), (5, 4), (4, 0)])


@given(st.integers(0, 10_000))
def test_a_way_is_legal_and_as_cheap_as_any(seed):
    rng = np.random.default_rng(seed)
    paths = both_ways(STREETS)
    meeting = [(one, other) for one, a in enumerate(paths) for other, b in enumerate(paths) if a[1] == b[0]]
    banned = [pair for pair in meeting if rng.random() < 0.25]
    network, cost = network_of(PLACES, paths, np.array(banned)), rng.uniform(0.1, 2, len(paths))
    turn_cost = np.full((len(paths), len(paths)), np.inf)
    for one, other in set(meeting) - set(banned):
        turn_cost[one, other] = U_TURN_MIN * (paths[one][0] == paths[other][1])
    between = turn_cost.copy()  # From one road's end to another's start, by Floyd and Warshall's method.
    for via in range(len(paths)):
        between = np.minimum(between, between[:, via, None] + cost[via] + between[via])
    origins, ends = (
        both_sides(network, road, rng.uniform(0, 100)) for road in rng.choice(np.flatnonzero(network.core), 2)
    )
    assume(not {place.road for place in origins} & {place.road for place in ends})

    roads, driven = cheapest_way(network, cost, origins, ends)

    best = min(
        (1 - a.share) * cost[a.road] + between[a.road, b.road] + b.share * cost[b.road] for a in origins for b in ends
    )
    assert driven @ cost[roads] + turn_cost[roads[:-1], roads[1:]].sum() == pytest.approx(best)
    assert network.core[roads].all()


def test_a_place_further_along_the_road_is_reached_on_it():
    roads, driven = cheapest_way(BLOCK, np.ones(4), [Place(0, 0.25)], [Place(0, 0.75)])
    assert (roads.tolist(), driven.tolist()) == ([0], [0.5])


def test_a_place_behind_on_a_one_way_street_is_reached_round_the_block():
    roads, driven = cheapest_way(BLOCK, np.ones(4), [Place(0, 0.75)], [Place(0, 0.25)])
    assert (roads.tolist(), driven.tolist()) == ([0, 1, 2, 3, 0], [0.25, 1, 1, 1, 0.25])


def test_a_place_behind_on_a_two_way_street_is_reached_on_its_other_side():
    street = network_of(PLACES, [(0, 1), (1, 0)])
    roads, driven = cheapest_way(street, np.ones(2), both_sides(street, 0, 75), both_sides(street, 0, 25))
    assert (roads.tolist(), driven.tolist()) == ([1], [pytest.approx(0.5, abs=0.01)])
