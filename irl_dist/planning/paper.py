"""The paper's plan: greedy for the learned reward, with no regard for the fleet's turns or for other cabs."""

import numpy as np
from scipy.sparse import csr_array

from irl_dist.arrays import Floats
from irl_dist.learning.demonstrators import PAPER_DISCOUNT
from irl_dist.mdp import solve_mdp
from irl_dist.roads.streets import Streets


def plan_greedily(streets: Streets, reward: Floats) -> tuple[Floats, Floats]:
    """[roads] of values and [turns] of probabilities, for a reward on each road."""
    network, turns = streets.network, np.flatnonzero(streets.advised_turn)
    source, target = network.turn_from[turns], network.turn_to[turns]
    moves = csr_array((np.ones(len(turns)), target, np.arange(len(turns) + 1)), (len(turns), len(network)))
    solution = solve_mdp(reward[source].astype(np.float64), moves, source, PAPER_DISCOUNT)
    probability = np.zeros(len(network.turn_to), np.float32)
    probability[turns[solution.policy[solution.policy >= 0]]] = 1
    return solution.values.astype(np.float32), probability
