"""The walk, bus and taxi study of Araújo (2012), chapter 4.

The thesis shows its network only in figures that were not available, so this one is made to fit its text:
places A to P, the stated times and prices, a right-hand side that is safer, and a passenger who walks from F
to J where a taxi goes straight to K. Every connection leads towards P, so no journey can go on for ever.
"""

from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from irl_dist.arrays import Floats, Ints
from irl_dist.experiments.tables import write_table
from irl_dist.irl.explain import Explanation, Study, explain_decisions, refine_rewards
from irl_dist.mdp import solve_mdp

PLACES, WIDTH = "ABCDEFGHIJKLMNOP", 4  # Row by row, from the origin at the top left.
FOOTPATHS = ("ABCD", "AEIM", "BFJN", "CGK", "EF", "IJKLP", "MN", "GH", "OP")
BUS_LINES = ("ABCDHLP", "AEIMNOP", "BGL", "JO")
MINUTES = {"walk": 10, "bus": 2, "taxi": 1}  # For each connection.
BUS_FARE, TAXI_FARE = 2, 3  # For a ride of any length, and for each connection.
COLOURS = {"walk": "tab:green", "bus": "tab:blue", "taxi": "tab:orange"}

DISCOUNT = 0.99
TRUE_WEIGHTS = {"cost": 0.5, "safety": 0.5}
STEPS = (("time", "distance"), ("time", "distance", "cost"), ("time", "distance", "cost", "safety"))
METHODS = ("thesis", "milp")

Table = list[dict[str, Any]]


class Leg(NamedTuple):
    """One action: a way to get from a place to another."""

    mode: str
    origin: int
    destination: int
    connections: int = 1


class Town(NamedTuple):
    legs: list[Leg]
    rewards: dict[str, Floats]
    transitions: csr_array
    states: Ints

    def behaviour(self, weights: dict[str, float]) -> Ints:
        """The leg that a passenger with these weights takes from each place but the last."""
        scales = Study(self.rewards, self.transitions, self.states, [0], DISCOUNT).scales
        mixed = sum(weight * self.rewards[name] / scales[name] for name, weight in weights.items())
        return solve_mdp(mixed, self.transitions, self.states, DISCOUNT).policy[:-1]

    def explain(self, names: tuple[str, ...], decisions: Ints, method: str) -> Explanation:
        rewards = {name: self.rewards[name] for name in names}
        return explain_decisions(
            rewards, self.transitions, self.states, decisions, DISCOUNT, method=method, binaries="action"
        )


def build_town() -> Town:
    legs = [
        Leg(mode, PLACES.index(line[first]), PLACES.index(line[last]), last - first)
        for mode, lines in (("walk", FOOTPATHS), ("bus", BUS_LINES))
        for line in lines
        for first, last in combinations(range(len(line)), 2)
        if mode == "bus" or last == first + 1
    ]
    legs += [
        Leg("taxi", place, place + down * WIDTH + right)
        for place in range(len(PLACES))
        for down, right in ((0, 1), (1, 0), (1, 1))
        if place // WIDTH + down < WIDTH and place % WIDTH + right < WIDTH
    ]
    costs = {
        "time": [MINUTES[leg.mode] * leg.connections for leg in legs],
        "distance": [leg.connections for leg in legs],
        "cost": [{"walk": 0, "bus": BUS_FARE, "taxi": TAXI_FARE}[leg.mode] for leg in legs],
        "safety": [leg.connections * (WIDTH - leg.destination % WIDTH) for leg in legs],
    }
    # A last row stays at P for nothing. Were P to end the MDP, the thesis's z-scores would make detours pay.
    last = len(PLACES) - 1
    transitions = csr_array(np.eye(len(PLACES))[[*(leg.destination for leg in legs), last]])
    rewards = {name: -np.array([*cost, 0], float) for name, cost in costs.items()}
    return Town(legs, rewards, transitions, np.array([*(leg.origin for leg in legs), last]))


def methodology(town: Town) -> Table:
    """Section 4.5: explain the passenger by time and distance, then add cost, then safety."""
    observed = town.behaviour(TRUE_WEIGHTS)
    return [
        {"method": method, "step": number, **_row(town.explain(names, observed, method))}
        for method in METHODS
        for number, names in enumerate(STEPS, 1)
    ]


def automatic(town: Town) -> Table:
    """Algorithm 3.1 with no analyst: from time and distance, add the reward that helps most, then drop."""
    study = Study(town.rewards, town.transitions, town.states, town.behaviour(TRUE_WEIGHTS), DISCOUNT)
    return [{"step": step.change, **_row(step.explanation)} for step in refine_rewards(study, STEPS[0])]


def single_rewards(town: Town) -> Table:
    """Table 4.1: explain, with all four rewards, a passenger who heeds only one."""
    return [
        {"method": method, "heeds": name, **_row(town.explain(STEPS[-1], town.behaviour({name: 1}), method))}
        for method in METHODS
        for name in town.rewards
    ]


def reproduce_passenger(out: Path) -> str:
    """Write the study's tables and figures into `out`, and return its account."""
    town = build_town()
    steps = write_table(out / "passenger-steps.csv", methodology(town))
    refined = write_table(out / "passenger-automatic.csv", automatic(town))
    singles = write_table(out / "passenger-single-rewards.csv", single_rewards(town))

    by_mode = {mode: [leg for leg in town.legs if leg.mode == mode and leg.connections == 1] for mode in COLOURS}
    _draw(by_mode, out / "passenger-network.png")
    passengers = {"observed": TRUE_WEIGHTS} | {f"{name} alone": {name: 1.0} for name in town.rewards}
    taken = {title: [town.legs[row] for row in town.behaviour(mix)] for title, mix in passengers.items()}
    _draw(taken, out / "passenger-policies.png")

    truth = " and ".join(f"{weight} × {name}" for name, weight in TRUE_WEIGHTS.items())
    return "\n\n".join(
        [
            "Passenger motivations (Araújo, 2012, chapter 4). The thesis gives its network only in\n"
            "figures that were not available, so this one is made to fit its text, and the numbers differ.",
            f"Adding rewards to explain a passenger who follows {truth}:\n{steps}",
            f"Fifteen decisions allow many mixes. Adding and dropping automatically:\n{refined}",
            f"Table 4.1, passengers who heed one reward:\n{singles}",
            "'thesis' is the MILP as published, and 'milp' the default. 'objective' is the programme's own\n"
            "count of unmet constraints, which for 'milp' includes ties. Strict, tied and violated judge\n"
            "each decision by the MDP solved for the weights; 'at' lists the places of the violated ones.",
        ]
    )


def _row(explanation: Explanation) -> dict[str, Any]:
    weights = {name: f"{weight:.2f}" for name, weight in explanation.weights.items()}
    return {name: weights.get(name, "") for name in STEPS[-1]} | {
        "objective": explanation.violations,
        "strict": explanation.decisions.strict,
        "tied": explanation.decisions.tied,
        "violated": explanation.decisions.violated,
        "at": "".join(PLACES[state] for state in explanation.violating_states),
    }


def _draw(panels: dict[str, list[Leg]], path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

    figure = Figure(figsize=(3 * len(panels), 3.5), layout="constrained")
    spots = [(place % WIDTH, place // WIDTH) for place in range(len(PLACES))]
    for axes, (title, legs) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        for leg in legs:
            bend = f"arc3,rad={-0.2 * (leg.connections > 1)}"  # A ride curves past the stops that it skips.
            arrow = {"arrowstyle": "->", "color": COLOURS[leg.mode], "shrinkA": 9, "shrinkB": 9}
            axes.annotate("", spots[leg.destination], spots[leg.origin], arrowprops=arrow | {"connectionstyle": bend})
        for name, (x, y) in zip(PLACES, spots, strict=True):
            axes.text(x, y, name, ha="center", va="center")
        axes.set(title=title, xlim=(-0.5, WIDTH - 0.5), ylim=(WIDTH - 0.5, -0.5), xticks=[], yticks=[])
    keys = [Line2D([], [], color=colour, label=mode) for mode, colour in COLOURS.items()]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
    figure.savefig(path, dpi=120)
