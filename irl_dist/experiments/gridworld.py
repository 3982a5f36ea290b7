"""The Rank IRL paper's 16 x 16 room, reconstructed from its prose.

The prose gives: even rows are better than odd ones, which the optimal policy does not show; four ranked
policies; one feature for each cell; a uniform start; C = 1. The goal in the last corner follows from the
second policy. The numbers below are ours, chosen so that those statements hold before any learner was run.
"""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from irl_dist.arrays import Floats, Ints
from irl_dist.experiments.tables import write_table
from irl_dist.irl import fit_apprenticeship, fit_bradley_terry, fit_max_margin_planning, fit_rank_irl
from irl_dist.mdp import evaluate_policy, solve_mdp, trajectory_features

log = logging.getLogger(__name__)

SIDE, DISCOUNT = 16, 0.95
SLIP = 0.3  # The chance that a move goes in a random direction.
GOAL_REWARD, ODD_ROW_REWARD = 1.0, -0.1  # Even rows give 0, but for the last.
LAST_ROW_REWARD = 0.2  # Draws the optimal policy straight down, so that it does not show the rows.
STEPS = 100  # In a trajectory; the discount leaves under 1% for later ones.
SAMPLE_SIZES = (10, 100, 1000)  # Trajectories of each policy.
SEEDS = 20

UP, DOWN, LEFT, RIGHT = range(4)
CELLS = np.arange(SIDE * SIDE)
ROW, COLUMN = np.divmod(CELLS, SIDE)
ODD = ROW % 2 == 0  # The paper counts rows from 1.
REWARDS = np.select([CELLS[-1] == CELLS, ROW == SIDE - 1, ODD], [GOAL_REWARD, LAST_ROW_REWARD, ODD_ROW_REWARD])
START = np.full(len(CELLS), 1 / len(CELLS))
STATES = np.repeat(CELLS, 4)
NEIGHBOURS = SIDE * np.clip(ROW[:, None] + [-1, 1, 0, 0], 0, SIDE - 1) + np.clip(
    COLUMN[:, None] + [0, 0, -1, 1], 0, SIDE - 1
)
CELL_FEATURES = np.eye(len(CELLS))
TRANSITIONS = csr_array(((SLIP / 4 + (1 - SLIP) * np.eye(4)) @ CELL_FEATURES[NEIGHBOURS]).reshape(-1, len(CELLS)))
FEATURES = csr_array(CELL_FEATURES[STATES])


@dataclass(frozen=True)
class LearnedReward:
    method: str
    trajectories: int
    seed: int
    weights: Floats  # Centred and of length 1: neither a shift nor a scale changes the policy.
    performance: float  # The true value of the weights' best policy, as a share of the optimum.
    converged: bool


def best_moves(rewards: Floats) -> Ints:
    return solve_mdp(rewards[STATES], TRANSITIONS, STATES, DISCOUNT).policy % 4


def true_value(moves: Ints) -> float:
    return float(START @ evaluate_policy(REWARDS[STATES], TRANSITIONS, STATES, 4 * CELLS + moves, DISCOUNT))


def ranked_moves() -> list[Ints]:
    """The optimal policy; right along even rows; right along odd rows; left along odd rows."""
    last_column, leave_row = COLUMN == SIDE - 1, np.where(ROW == SIDE - 1, UP, DOWN)
    return [
        best_moves(REWARDS),
        np.where(last_column | ODD, DOWN, RIGHT),
        np.where(last_column, DOWN, np.where(ODD, RIGHT, leave_row)),
        np.where(ODD, LEFT, leave_row),
    ]


def sampled_expectations(moves: Ints, trajectories: int, rng: np.random.Generator) -> Floats:
    paths = [rng.choice(CELLS, trajectories)]
    for _ in range(STEPS - 1):
        made = np.where(rng.random(trajectories) < SLIP, rng.integers(4, size=trajectories), moves[paths[-1]])
        paths.append(NEIGHBOURS[paths[-1], made])
    return trajectory_features(CELL_FEATURES, list(np.transpose(paths)), DISCOUNT).mean(axis=0)


def run_trials(trajectories: int, seed: int) -> list[LearnedReward]:
    """Every method on the same sample. Those that take only an expert get the first rank's."""
    rng, policies = np.random.default_rng([seed, trajectories]), ranked_moves()
    met = np.array([sampled_expectations(moves, trajectories, rng) for moves in policies])
    ranks, problem = np.arange(len(met)) + 1, (FEATURES, TRANSITIONS, STATES, met[0], DISCOUNT, START)
    apprentice = fit_apprenticeship(*problem, seed=seed)
    unlike_expert = 1.0 * (np.arange(len(STATES)) % 4 != policies[0][STATES])
    planned = fit_max_margin_planning(*problem, loss=unlike_expert)
    ranked = fit_rank_irl(met, ranks, c=1)
    learned = {
        "Rank IRL": (ranked.weights, ranked.status == "optimal"),
        "Bradley-Terry": (fit_bradley_terry(met, ranks), True),
        "Abbeel-Ng, nearest": (apprentice.weights, apprentice.converged),
        "Abbeel-Ng, last": (apprentice.history[-1], apprentice.converged),
        "Max margin planning": (planned.weights, planned.converged),
    }
    optimum = true_value(policies[0])
    return [
        LearnedReward(name, trajectories, seed, _unit(weights), true_value(best_moves(weights)) / optimum, converged)
        for name, (weights, converged) in learned.items()
    ]


def even_row_share(weights: Floats) -> float:
    """The share of vertically adjacent cells in which the even row's weighs more; a tie counts half."""
    rises = np.diff(weights.reshape(SIDE, SIDE), axis=0) * np.where(ODD[::SIDE], 1, -1)[:-1, None]
    return float((1 + np.sign(rises).mean()) / 2)


def reproduce_gridworld(out: Path, seeds: int = SEEDS, sample_sizes: tuple[int, ...] = SAMPLE_SIZES) -> str:
    """Write the tables and figures into `out`, and return their account."""
    groups: dict[tuple[int, str], list[LearnedReward]] = {}
    for size in sample_sizes:
        log.info("Learning from %d trajectories of each policy, with %d seeds.", size, seeds)
        for seed in range(seeds):
            for trial in run_trials(size, seed):
                groups.setdefault((size, trial.method), []).append(trial)
    trials = [vars(trial) for group in groups.values() for trial in group]
    write_table(out / "gridworld-trials.csv", [{k: v for k, v in row.items() if k != "weights"} for row in trials])
    summary = [_summary(group, groups[size, "Rank IRL"]) for (size, _), group in groups.items()]
    _draw_maps({name: group[0] for (size, name), group in groups.items() if size == max(sample_sizes)}, out)
    _draw_performance(groups, out)
    values = ", ".join(f"{true_value(moves):.2f}" for moves in ranked_moves())
    return (
        "The 16 x 16 room (Castro, Li and Zhang), a reconstruction: its figures were not available.\n"
        f"The four ranked policies are truly worth {values}. Means over {seeds} seeds:\n\n"
        f"{write_table(out / 'gridworld.csv', summary)}\n\n"
        "performance: the true value of the learned reward's best policy, as a share of the optimum.\n"
        "Rank IRL's lead: its performance less this one; the paper claims at least 20% over Abbeel and Ng.\n"
        "even rows: how often a cell of an even row weighs more than the one above or below; 50% is chance.\n"
        "spread: the mean distance of the seeds' weights, of length 1, from their mean."
    )


def _unit(weights: Floats) -> Floats:
    return (weights - weights.mean()) / np.linalg.norm(weights - weights.mean())


def _summary(group: list[LearnedReward], rank_irl: list[LearnedReward]) -> dict[str, object]:
    weights = np.array([trial.weights for trial in group])
    performance = np.array([trial.performance for trial in group])
    return {
        "trajectories": group[0].trajectories,
        "method": group[0].method,
        "performance": f"{performance.mean():.1%}",
        "worst seed": f"{performance.min():.1%}",
        "Rank IRL's lead": f"{np.mean([trial.performance for trial in rank_irl] - performance):+z.1%}",
        "even rows": f"{np.mean([even_row_share(one) for one in weights]):.0%}",
        "spread": f"{np.linalg.norm(weights - weights.mean(axis=0), axis=1).mean():.2f}",
        "converged": f"{sum(trial.converged for trial in group)}/{len(group)}",
    }


def _draw_maps(trials: dict[str, LearnedReward], out: Path) -> None:
    from matplotlib.colors import AsinhNorm
    from matplotlib.figure import Figure

    maps = {"True reward": _unit(REWARDS)} | {name: trial.weights for name, trial in trials.items()}
    figure = Figure(figsize=(12, 7.5), layout="constrained")
    colours = AsinhNorm(linear_width=0.02, vmin=-1, vmax=1)  # The goal would wash out the rows.
    for axes, (name, weights) in zip(figure.subplots(2, 3).flat, maps.items(), strict=True):
        image = axes.pcolormesh(*[np.arange(SIDE) + 1] * 2, weights.reshape(SIDE, SIDE), norm=colours, cmap="RdBu")
        across, upwards = np.array([[0, 0, -1, 1], [1, -1, 0, 0]])[:, best_moves(weights)]
        axes.quiver(COLUMN + 1, ROW + 1, across, upwards, pivot="middle", scale=30)
        axes.set(title=name, aspect=1, ylim=(SIDE + 0.5, 0.5), xticks=[], yticks=range(2, SIDE + 1, 2))
    figure.colorbar(image, ax=figure.axes, label="Reward, centred and of length 1", shrink=0.6)
    figure.suptitle("Rewards and their best policies, from the largest sample and the first seed")
    figure.savefig(out / "gridworld-rewards.png", dpi=120)


def _draw_performance(groups: dict[tuple[int, str], list[LearnedReward]], out: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.subplots()
    for method in dict.fromkeys(name for _, name in groups):
        sizes = [size for size, name in groups if name == method]
        shares = np.array([[trial.performance for trial in groups[size, method]] for size in sizes])
        axes.plot(sizes, shares.mean(axis=1), marker="o", label=method)
        axes.fill_between(sizes, shares.min(axis=1), shares.max(axis=1), alpha=0.15)
    axes.set(xscale="log", xlabel="Trajectories of each policy", ylabel="Share of the optimal value")
    axes.legend(title="Mean and range over seeds", frameon=False)
    figure.savefig(out / "gridworld-performance.png", dpi=120)
