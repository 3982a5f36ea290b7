"""The exact values of a fixed policy, by the cheapest method that its structure allows."""

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.errors import InputError
from irl_dist.mdp import kernels
from irl_dist.mdp.model import Mdp, lay_out

ALWAYS_FACTORISE = 500  # States. Up to here even a full factorisation takes a few milliseconds.
KRYLOV_STEPS = 60  # Enough for well-connected chains, whose factors fill in. Those of the others stay sparse.
KRYLOV_RESIDUAL = 1e-14  # As a share of the largest value: little more than a factorisation leaves.


def solve_acyclic(mdp: Mdp) -> tuple[Floats, Ints] | None:
    """Optimal values and policy in one backward pass, or None if the MDP has a cycle."""
    values = np.full(mdp.state_count, np.nan)
    policy = np.full(mdp.state_count, -1, np.int32)
    pending = np.empty(len(mdp.next_state) + 1, np.int32)  # Only the part that is touched takes memory.
    return (values, policy) if kernels.backward_pass(mdp, values, policy, pending, _leads_upwards(mdp)) else None


def _leads_upwards(mdp: Mdp) -> bool:
    """A guess, from one early row, at whether later states have higher numbers. A wrong one only costs time."""
    row = np.uint32(len(mdp.rewards) // 8)  # Of the starts' own type, or the search would convert them all.
    state = np.searchsorted(mdp.state_start, row, "right") - 1
    return bool(mdp.next_state[mdp.row_start[row]] >= state)


def chain_of(mdp: Mdp, policy: Ints) -> Mdp:
    """The MDP that keeps only the policy's rows."""
    acting = np.flatnonzero(policy >= 0)
    return lay_out(mdp.rewards[policy[acting]], mdp.transitions()[policy[acting]], acting, mdp.discount)


def policy_values(mdp: Mdp, policy: Ints) -> Floats:
    """With a discount of 1, states from which the policy cannot reach a terminal one get infinity."""
    return kernels.walk(mdp, policy) if mdp.deterministic else chain_values(chain_of(mdp, policy))


def chain_values(chain: Mdp) -> Floats:
    """The same for an MDP with at most one row for each state."""
    if chain.deterministic:
        has_row = np.diff(chain.state_start) > 0
        return kernels.walk(chain, np.where(has_row, chain.state_start[:-1].view(np.int32), -1))
    if solved := solve_acyclic(chain):
        return solved[0]
    if chain.discount == 1 and (endless := way_out(chain)[1]).any():
        return np.where(endless, np.inf, 0)
    rewards = np.zeros(chain.state_count)
    rewards[chain.row_states()] = chain.rewards
    return solve_linear(bellman_matrix(chain, stopping_rows(chain)), rewards)


def bellman_matrix(chain: Mdp, stopping: Bools) -> csr_array:
    """I - discount P, in which terminal states and those of the `stopping` rows lead nowhere."""
    size = chain.state_count
    spread = eye_array(size, format="csr")[chain.row_states()].T @ diags_array(chain.discount * ~stopping)
    return csr_array(eye_array(size) - spread @ chain.transitions())


def solve_linear(matrix: csr_array, target: Floats) -> Floats:
    from scipy.sparse.linalg import bicgstab, splu

    if len(target) > ALWAYS_FACTORISE:
        solution = np.zeros(len(target))
        for _ in range(3):  # Each restart mends the drift of the last.
            residual = target - matrix @ solution
            scale = np.abs(residual).max()
            if scale <= KRYLOV_RESIDUAL * np.abs(solution).max():
                return solution
            step, failed = bicgstab(matrix, residual / scale, rtol=1e-8, maxiter=KRYLOV_STEPS)
            if failed:
                break
            solution += scale * step
    # The matrix is diagonally dominant, so it needs no pivoting.
    return splu(matrix.tocsc(), diag_pivot_thresh=0, panel_size=1, relax=1).solve(target)


def stopping_rows(mdp: Mdp) -> Bools:
    """The rows that stay in their state for ever, and earn nothing."""
    stays = (np.diff(mdp.row_start) == 1) & (mdp.next_state[mdp.row_start[:-1]] == mdp.row_states())
    return stays & (mdp.rewards == 0)


def way_out(mdp: Mdp) -> tuple[Ints, Bools]:
    """A policy that heads for the nearest terminal state, and the states from which none can be reached."""
    from scipy.sparse.csgraph import dijkstra

    states, stopping = mdp.row_states(), stopping_rows(mdp)
    terminal = np.diff(mdp.state_start) == 0
    terminal[states[stopping]] = True
    arrays = mdp.probability, mdp.next_state.view(np.int32), mdp.row_start[mdp.state_start].view(np.int32)
    graph = csr_array(arrays, shape=(mdp.state_count,) * 2).T
    steps = dijkstra(graph, indices=np.flatnonzero(terminal), unweighted=True, min_only=True)
    nearer = steps[mdp.next_state] < np.repeat(steps[states], np.diff(mdp.row_start))
    progress = np.add.reduceat(mdp.probability * nearer, mdp.row_start[:-1]) + stopping
    by_progress = np.lexsort((progress, states))
    acting = np.diff(mdp.state_start) > 0
    policy = np.full(mdp.state_count, -1, np.int32)
    policy[acting] = by_progress[mdp.state_start[1:][acting] - 1]
    return policy, np.isinf(steps)


def require_ending(endless: Bools, cause: str) -> None:
    if endless.any():
        raise InputError(
            f"With a discount of 1, state {endless.argmax()} has no finite value: {cause}. Give a discount "
            "below 1, or let every episode end in a terminal state: one with no rows, or that stays for 0."
        )
