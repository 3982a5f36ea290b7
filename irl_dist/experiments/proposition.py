"""Proposition 1 of the Rank IRL paper, reconstructed from its prose: an expert alone can hide a bad action.

One state has three actions, worth 1, 0 and -delta, and each ends the episode. A reward of 1, 0 and 0 makes
the same expert optimal, yet rates the two non-experts equal, however far apart they truly are.
"""

from pathlib import Path

import numpy as np

from irl_dist.arrays import Floats
from irl_dist.experiments.tables import write_table
from irl_dist.irl import fit_max_margin_planning, fit_rank_irl
from irl_dist.mdp import evaluate_policy, feature_expectations, solve_mdp

TRANSITIONS, STATES, START = np.eye(4)[1:], np.zeros(3, int), np.eye(4)[0]
FEATURES = np.eye(3)  # One for each action.
POLICIES = [np.array([action, -1, -1, -1]) for action in range(3)]  # The expert, then the non-experts.
DELTAS = (1, 10, 100, 1000)


def start_values(rewards: Floats) -> Floats:
    return np.array([evaluate_policy(rewards, TRANSITIONS, STATES, policy, 1)[0] for policy in POLICIES])


def candidate_rewards() -> dict[str, Floats]:
    met = [feature_expectations(FEATURES, TRANSITIONS, STATES, policy, 1, START) for policy in POLICIES]
    planned = fit_max_margin_planning(FEATURES, TRANSITIONS, STATES, met[0], 1, START, loss=1 - met[0], tolerance=1e-6)
    return {f"true, delta = {delta}": np.array([1.0, 0, -delta]) for delta in DELTAS} | {
        "the proposition's approximation": np.array([1.0, 0, 0]),
        "maximum margin planning": planned.weights,
        "Rank IRL": fit_rank_irl(met, [1, 2, 3]).weights,
    }


def reproduce_proposition(out: Path) -> str:
    """Write the table and figure into `out`, and return their account."""
    rewards = candidate_rewards()
    values = {name: start_values(reward) for name, reward in rewards.items()}
    table = [
        {
            "reward": name,
            "expert is optimal": solve_mdp(rewards[name], TRANSITIONS, STATES, 1).policy[0] == 0,
            "expert": f"{expert:z.2f}",
            "second": f"{second:z.2f}",
            "third": f"{third:z.2f}",
            "second less third": f"{second - third:z.2f}",
        }
        for name, (expert, second, third) in values.items()
    ]
    _draw(values, out / "proposition.png")
    return (
        "Proposition 1 (Castro, Li and Zhang), a reconstruction: its formulas and figure were missing.\n"
        "The values of three policies, which take actions truly worth 1, 0 and -delta:\n\n"
        f"{write_table(out / 'proposition.csv', table)}\n\n"
        "Ranks tell the order of the non-experts, which the expert alone does not. They do not tell delta."
    )


def _draw(values: dict[str, Floats], path: Path) -> None:
    from matplotlib.figure import Figure

    shown = list(values.items())[len(DELTAS) :]
    shown.insert(0, next(iter(values.items())))
    figure = Figure(figsize=(3 * len(shown), 3), layout="constrained")
    for axes, (name, heights) in zip(figure.subplots(1, len(shown), sharey=True), shown, strict=True):
        axes.bar_label(axes.bar(["expert", "second", "third"], heights), fmt="{:z.2f}")
        axes.set(title=name, ymargin=0.15)
    figure.supylabel("Value of the policy")
    figure.savefig(path, dpi=120)
