"""How well and how fast each method recovers known weights, and what a large assessment costs."""

import argparse
import resource
import time

import numpy as np
from scipy.sparse import csr_array

from irl_dist.arrays import Floats, Ints
from irl_dist.irl.explain import Study, assess, explain_decisions
from irl_dist.mdp import solve_mdp

ACTIONS, STEPS, DISCOUNT = 3, 60, 0.99
WEIGHTS = {"a": 0.4, "b": 0.25, "c": 0.2, "d": 0.1, "e": 0.05, "f": 0.0}


def place_and_time(places: int, rng: np.random.Generator) -> tuple[dict[str, Floats], csr_array, Ints]:
    """Random costs on an acyclic MDP: each row leads to one of two places at the next time."""
    rows = places * STEPS * ACTIONS
    states = np.arange(rows, dtype=np.int32) // ACTIONS
    onward = np.tile(rng.integers(places, size=(places * ACTIONS, 2), dtype=np.int32), (STEPS, 1))
    onward += (states // places + 1)[:, None] * places
    arrays = np.tile([0.875, 0.125], rows), onward.ravel(), np.arange(0, 2 * rows + 1, 2, dtype=np.int32)
    costs = {name: rng.exponential(size=places * ACTIONS) for name in WEIGHTS}
    rewards = {name: np.tile(-cost / np.sqrt(np.mean(cost**2)), STEPS) for name, cost in costs.items()}
    return rewards, csr_array(arrays, shape=(rows, places * (STEPS + 1))), states


def observe(policy: Ints, count: int, noise: float, rng: np.random.Generator) -> Ints:
    states = rng.choice(np.flatnonzero(policy >= 0), count)
    return np.where(rng.random(count) < noise, states * ACTIONS + rng.integers(ACTIONS, size=count), policy[states])


def error(weights: dict[str, float]) -> float:
    return max(abs(weights[name] - weight) for name, weight in WEIGHTS.items())


def problem(places: int, count: int, noise: float, seed: int) -> tuple[dict[str, Floats], csr_array, Ints, Ints]:
    rng = np.random.default_rng(seed)
    rewards, transitions, states = place_and_time(places, rng)
    mixed = sum(weight * rewards[name] for name, weight in WEIGHTS.items())
    policy = solve_mdp(mixed, transitions, states, DISCOUNT).policy
    return rewards, transitions, states, observe(policy, count, noise, rng)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--states", type=int, default=1_000_000, help="of the large assessment")
    places = parser.parse_args().states // STEPS

    print("random  method      largest weight error  violated  CPU s   (2,000 decisions; mean of 3 seeds)")
    for noise in (0.0, 0.1, 0.6):
        problems = [problem(500, 2000, noise, seed) for seed in range(3)]
        for method in ("milp", "thesis", "ng-russell"):
            began = time.process_time()
            found = [explain_decisions(*given, DISCOUNT, method=method) for given in problems]
            seconds = (time.process_time() - began) / len(found)
            miss, violated = np.mean([(error(one.weights), one.decisions.violated) for one in found], axis=0)
            print(f"{noise:6.0%}  {method:10}  {miss:20.3f}  {violated:8.0f}  {seconds:5.2f}")

    given = problem(places, 4000, 0.6, 0)
    began = time.process_time()
    study, half = Study(*given, DISCOUNT), np.arange(4000) % 2 == 0
    errors = [error(assess(study, among).explanation.weights) for among in (None, half, ~half)]
    print(
        f"{places * STEPS:,} states, 4,000 decisions, assessed whole and in two halves: "
        f"{time.process_time() - began:.1f} s of CPU, largest weight error {max(errors):.3f}, "
        f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB"
    )


if __name__ == "__main__":
    main()
