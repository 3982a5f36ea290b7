"""`solve_mdp` beside QuantEcon's fastest method, on the same problems and to the same accuracy.

Our time includes checking the input; QuantEcon's leaves out building its DiscreteDP.
"""

import argparse
from functools import partial

import numpy as np
from quantecon.markov import DiscreteDP, backward_induction
from scipy.sparse import csr_array, kron, vstack

from benchmarks import data
from benchmarks.cpu import best_time
from irl_dist.arrays import Floats, Ints
from irl_dist.mdp import solve_mdp

Problem = tuple[Floats, csr_array, Ints]
TOLERANCE = 1e-8  # Ours by default. QuantEcon's values are within half its epsilon.
ALL_METHODS = ("modified_policy_iteration", "policy_iteration", "value_iteration")


def road_mdp(rng: np.random.Generator) -> Problem:
    """San Francisco's largest strong component: a state is a road, and an action is a turn."""
    from irl_dist.roads.reading.read import read_roads

    network = read_roads(str(data.folder() / "san-francisco/roads.parquet"))
    inside = network.core[network.turn_from] & network.core[network.turn_to]
    number = np.cumsum(network.core) - 1
    states, onward = number[network.turn_from[inside]], number[network.turn_to[inside]]
    transitions = csr_array((np.ones(len(onward)), onward, np.arange(len(onward) + 1)))
    return rng.normal(size=transitions.shape[1])[states], transitions, states


def _dynamics(targets: Ints, chances: Floats, size: int) -> tuple[csr_array, Ints]:
    rows = np.repeat(np.arange(len(targets), dtype=np.int32), targets.shape[1])
    places = rows, targets.ravel().astype(np.int32)
    transitions = csr_array((chances.ravel(), places), shape=(len(targets), size))
    return transitions, np.repeat(np.arange(size), len(targets) // size)


def random_mdp(rng: np.random.Generator, size: int, actions: int = 4, branches: int = 5) -> Problem:
    targets = rng.integers(size, size=(size * actions, branches))
    dynamics = _dynamics(targets, rng.dirichlet(np.ones(branches), len(targets)), size)
    return rng.normal(size=len(targets)), *dynamics


def slippery_grid(rng: np.random.Generator, side: int) -> Problem:
    """Four moves, each of which goes one of the other three ways in three cases out of ten."""
    cells = np.indices((side, side)).reshape(2, -1, 1)
    row, column = np.clip(cells + np.array([[[-1, 1, 0, 0]], [[0, 0, -1, 1]]]), 0, side - 1)
    targets = np.repeat(row * side + column, 4, axis=0)
    return rng.normal(size=len(targets)), *_dynamics(targets, np.tile(0.1 + 0.6 * np.eye(4), (side**2, 1)), side**2)


def inventory(source: int, most_ordered: int = 19, most_sold: int = 14) -> Problem:
    """A shop orders stock at a fixed cost, pays to hold it, and meets a uniform demand."""
    stock, order = np.indices((source, most_ordered + 1)).reshape(2, -1)
    demand = np.arange(most_sold + 1)
    targets = np.clip((stock + order)[:, None] - demand, 0, source - 1)
    sold = np.minimum((stock + order)[:, None], demand).mean(axis=1)
    return sold - 0.02 * stock - 2.0 * (order > 0), *_dynamics(targets, np.full(targets.shape, 1 / len(demand)), source)


def with_goal(problem: Problem, goal: int) -> Problem:
    """Every move costs 1 until the goal, which is never left."""
    _, transitions, states = problem
    moving = states != goal
    stays = csr_array((~moving, (np.arange(len(states)), np.full(len(states), goal))), transitions.shape)
    return -1.0 * moving, csr_array(transitions * moving[:, None]) + stays, states


def compare(name: str, problem: Problem, discount: float, methods: tuple[str, ...]) -> None:
    rewards, transitions, states = problem
    actions = np.arange(len(states)) - np.searchsorted(states, states)
    peer = DiscreteDP(rewards, transitions, discount, states, actions)
    ours_s, ours = best_time(partial(solve_mdp, *problem, discount, tolerance=TOLERANCE))
    times = {}
    for method in methods:
        peer.solve(method, max_iter=1)  # Compiles.
        times[method], theirs = best_time(partial(peer.solve, method, epsilon=2 * TOLERANCE, max_iter=10**6))
        np.testing.assert_allclose(ours.values, theirs.v, rtol=0, atol=10 * TOLERANCE)
    fastest = min(times, key=times.__getitem__)
    report(f"{name}, {len(ours.values):,} states, discount {discount}", ours_s, fastest, times[fastest])


def compare_acyclic(rng: np.random.Generator, places: int, periods: int) -> None:
    """QuantEcon on the same MDP, and at its best: on one period's matrix, since all periods are alike."""
    rewards, transitions, states = random_mdp(rng, places, actions=3, branches=2)
    peer = DiscreteDP(rewards, transitions, 0.999, states, np.tile(np.arange(3), places))
    onward = csr_array(np.eye(periods, periods + 1, 1))
    unrolled = kron(onward, transitions, format="csr")
    problem = np.tile(rewards, periods), unrolled, np.repeat(np.arange(places * periods), 3)
    ours_s, ours = best_time(partial(solve_mdp, *problem, 0.999))
    theirs_s, (values, _) = best_time(partial(backward_induction, peer, periods))
    np.testing.assert_allclose(ours.values, values.ravel(), rtol=0, atol=TOLERANCE)
    name = f"Acyclic, {places:,} places x {periods} periods"
    report(name, ours_s, "backward_induction on one period's matrix", theirs_s)

    # backward_induction would keep every sweep's values and policy, 14 GB here, so only its loop is run.
    ends = np.arange(places * periods, places * (periods + 1))
    stays = csr_array((np.ones(places), (np.arange(places), ends)))
    owners = np.r_[problem[2], ends]
    actions = np.r_[np.tile(np.arange(3), places * periods), np.zeros(places, int)]
    whole = DiscreteDP(np.r_[problem[0], np.zeros(places)], vstack([unrolled, stays]), 0.999, owners, actions)
    values = np.zeros(whole.num_states)
    theirs_s, _ = best_time(partial(whole.operator_iteration, whole.bellman_operator, values, periods), repeats=1)
    np.testing.assert_allclose(ours.values, values, rtol=0, atol=TOLERANCE)
    report(name, ours_s, "backward induction on the same MDP", theirs_s)


def report(name: str, ours_s: float, method: str, theirs_s: float) -> None:
    print(f"{name}: {ours_s:.4f} s; QuantEcon's {method} {theirs_s:.4f} s; ratio {theirs_s / ours_s:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["roads", "random", "grid", "inventory", "acyclic"])
    cases, rng = parser.parse_args().cases, np.random.default_rng
    if "roads" in cases:
        compare("San Francisco", road_mdp(rng(0)), 0.999, ALL_METHODS)
    if "random" in cases:
        # At the larger sizes, QuantEcon's policy iteration would factorise a matrix that fills in completely.
        compare("Random", random_mdp(rng(0), 2_000), 0.95, ALL_METHODS)
        compare("Random", random_mdp(rng(0), 20_000), 0.95, ALL_METHODS[:1])
        compare("Random", random_mdp(rng(0), 200_000), 0.999, ALL_METHODS[:1])
    if "grid" in cases:
        for discount in (0.95, 0.999):
            compare("Slippery grid", slippery_grid(rng(0), 150), discount, ALL_METHODS[:2])
        # QuantEcon's policy iteration does not end here: it keeps changing between tied moves.
        compare("Slippery grid with a goal", with_goal(slippery_grid(rng(0), 150), 11_325), 0.999, ALL_METHODS[:1])
    if "inventory" in cases:
        compare("Inventory", inventory(1000), 0.99, ALL_METHODS[:2])
    if "acyclic" in cases:
        compare_acyclic(rng(0), 22_000, 200)


if __name__ == "__main__":
    main()
