import numpy as np
import pytest
from scipy.sparse import csr_array, identity
from scipy.sparse.linalg import spsolve

from irl_dist.planning import equilibrium
from irl_dist.planning.equilibrium import Problem, expected_minutes, plan_region
from irl_dist.planning.sweeps import Chances, Graph, Supply, find_chances, sweep_flows
from irl_dist.roads.partition import alone, cut_regions, whole_city
from irl_dist.roads.streets import Streets
from tests.fleet.toy import network_of
from tests.planning.regions import run_together, stitched

SIDE, COLUMNS = 8, 3


def single(array):
    return np.array(array, np.float32)


@pytest.fixture(scope="module")
def streets():
    """A grid of two-way streets in four regions, with a cul-de-sac at one corner."""
    points = [(200 * x, 200 * y) for y in range(SIDE) for x in range(SIDE)] + [(-200, 0)]
    pairs = [(one, one + 1) for one in range(SIDE**2) if (one + 1) % SIDE]
    pairs += [(one, one + SIDE) for one in range(SIDE**2 - SIDE)] + [(0, SIDE**2)]
    network = network_of(points, pairs + [pair[::-1] for pair in pairs])
    x, y = network.project(network.mid_lon, network.mid_lat)
    return Streets.of(network, 2 * (x > 130) + (y > 30))


def problem_of(streets, hails):
    ones = np.ones((len(streets.network), COLUMNS), np.float32)
    fleet = streets.as_policy(np.ones((len(streets.open_turn), COLUMNS), np.float32))
    return Problem(0.5 * ones, 0.2 * ones, 0.01 * ones, hails * ones, 0 * ones, fleet)


def rich_in_the_east(streets):
    return problem_of(streets, np.where(streets.network.mid_lon > streets.network.mid_lon.mean(), 0.02, 0.002)[:, None])


def plan_in_regions(streets, problem, hands=None, adoption=1.0):
    regions = cut_regions(streets)
    states = [(one, Problem(*(part[one.roads] for part in problem[:5]), problem.fleet[one.turns])) for one in regions]
    plans = run_together(regions, states, lambda state: plan_region(*state, adoption, 0.12), hands=hands)
    return stitched(regions, [plan.probability for plan in plans], "turns")


def chain(streets, policy):
    network = streets.network
    return csr_array((policy, network.turn_to, network.turn_start), (len(network),) * 2)


def share_in_the_east(streets, policy):
    """Of the passes of cabs that never find a fare."""
    passes = np.ones(len(streets.network))
    for _ in range(500):
        passes = passes @ chain(streets, policy[:, 0])
    return passes[streets.network.mid_lon > streets.network.mid_lon.mean()].sum() / passes.sum()


def test_cabs_lean_to_the_passengers_and_fewer_followers_lean_further(streets):
    problem = rich_in_the_east(streets)
    whole_fleet, few = (
        share_in_the_east(streets, plan_in_regions(streets, problem, adoption=one)) for one in (1, 0.05)
    )
    assert 0.6 < whole_fleet < few


def test_no_turn_is_a_u_turn_or_enters_the_cul_de_sac_and_a_cab_inside_is_led_out(streets):
    network, policy = streets.network, plan_in_regions(streets, rich_in_the_east(streets))
    (dead_end,) = np.flatnonzero(np.bincount(network.turn_from, ~network.u_turn) == 0)
    assert network.turn_from[network.u_turn & policy.any(axis=1)].tolist() == [dead_end]
    assert not policy[network.turn_to == dead_end].any()
    assert chain(streets, policy[:, 0]).sum(axis=1) == pytest.approx(1, abs=1e-5)


def test_who_holds_which_region_changes_no_bit(streets):
    problem = rich_in_the_east(streets)
    assert np.array_equal(plan_in_regions(streets, problem), plan_in_regions(streets, problem, [[3, 0], [2], [1]]))


def test_regions_reach_the_equilibrium_of_the_whole_city(streets, monkeypatch):
    monkeypatch.setattr(equilibrium, "ROUNDS", 500)
    problem = rich_in_the_east(streets)
    citywide = alone(plan_region(whole_city(streets), problem, 1.0, 0.12))
    assert citywide.residual_min.max() < 1e-3
    assert plan_in_regions(streets, problem) == pytest.approx(citywide.probability, abs=0.01)


def test_expected_minutes_in_regions_solve_the_linear_system(streets, monkeypatch):
    monkeypatch.setattr(equilibrium, "FORECAST_TOLERANCE", 1e-5)
    rng, regions = np.random.default_rng(0), cut_regions(streets)
    policy = streets.as_policy(rng.random((len(streets.open_turn), 1)))
    minutes, chance = rng.uniform(0.2, 1, (len(streets.network), 1)), rng.uniform(0.1, 0.3, (len(streets.network), 1))
    parts = run_together(
        regions,
        regions,
        lambda one: expected_minutes(
            one, policy[one.turns], minutes[one.roads], chance[one.roads], np.ones((len(one), 1))
        ),
    )
    exact = spsolve((identity(len(minutes)) - chain(streets, policy[:, 0]) * (1 - chance)).tocsc(), minutes[:, 0])
    assert stitched(regions, parts)[:, 0] == pytest.approx(exact, rel=1e-3)


def test_flows_solve_the_linear_system(streets):
    rng, city = np.random.default_rng(1), whole_city(streets)
    policy = streets.as_policy(rng.random((len(streets.open_turn), 1)))
    entering, chance = rng.uniform(0.1, 0.3, (2, len(city), 1))
    flow = single(0 * chance)
    sweep_flows(Graph.of(city, city.open_turn), *map(single, (policy[city.open_turn], entering, chance)), flow, 100)
    exact = spsolve((identity(len(city)) - (chain(streets, policy[:, 0]) * (1 - chance)).T).tocsc(), entering[:, 0])
    assert flow[:, 0] == pytest.approx(exact, rel=1e-4)


def test_chances_are_those_of_the_equations(streets):
    network, city, sight_min = streets.network, whole_city(streets), 7.0
    passes, hails, boardings = np.random.default_rng(2).uniform(0.001, 0.05, (3, len(city)))
    supply = [single(one[:, None]) for one in (passes, hails, boardings + boardings[network.reverse])]
    chances = Chances(0 * supply[0], 0 * supply[0], *np.zeros((2, 3, len(city.road_ends), 1), np.float32))
    find_chances(Graph.of(city, city.open_turn), Supply(*supply, single([1]), *single([sight_min, 0])), chances)

    same_street = np.eye(len(city)) + np.eye(len(city))[network.reverse]
    in_sight = (network.head == network.head[:, None]) | (network.head == network.tail[:, None])
    cabs, at_stand = sight_min * (in_sight - same_street) @ passes, sight_min * same_street @ passes
    for found, share in ((chances.true, lambda k: -np.expm1(-k) / k), (chances.planned, lambda k: np.exp(-k))):
        met = (in_sight.T - same_street) @ (hails * share(cabs)) + (same_street @ boardings) * share(at_stand)
        assert found[:, 0] == pytest.approx(-np.expm1(-sight_min * met), rel=2e-3)
