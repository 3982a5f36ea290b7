"""The programmes that choose weights on the simplex, given linear constraints; all run on HiGHS.

The MILP has a binary c for each group of constraints, and minimises Σ count × c subject to

    leads · w + M c ≥ margin,        Σ w = 1,        w ≥ 0.

A constraint's M is the margin less its smallest lead, which is the most by which it can fail on the simplex.
"""

from typing import Any, NamedTuple

import highspy
import numpy as np
from scipy import sparse

from irl_dist.arrays import Floats
from irl_dist.errors import SolverError
from irl_dist.irl.explain.constraints import Constraints
from irl_dist.irl.explain.search import search_weights

STRICT_MARGIN = 1e-4  # Of a constraint's largest lead. Above 0, so that a tie does not count as met.
TIE_BREAK_WORTH = 0.5  # Of one violation.
REACHES = 0.7 ** np.arange(20)  # Shares of the simplex's width; below these, HiGHS's tolerance would decide.
RELAXATION_GROUPS = 200  # Relaxing blocks apart takes linear time, and gives a bound at least as high.
LEADS_AT_ONCE = 200
NG_RUSSELL_PENALTY = 2.0  # Their figure: a shortfall costs twice what a lead earns.

# The seed is nearly always the optimum, so HiGHS's own heuristics and preparations cost more than they find.
HIGHS_OPTIONS = {
    "output_flag": False,
    "presolve": "off",
    "mip_rel_gap": 0.0,
    "mip_heuristic_effort": 0.0,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_pscost_minreliable": 0,
    "mip_allow_restart": False,
    "mip_allow_cut_separation_at_nodes": False,
    "mip_detect_symmetry": False,
}


class Limits(NamedTuple):
    """How much work a fit may do. No limit is a time, so results repeat on any machine.

    Attributes
    ----------
    rounds : int
        Of solving the MDP and then the programme.
    nodes : int
        Of branch and bound, in each round.
    binaries : int
        With more, the MILP covers only the part of the simplex around its seed.
    """

    rounds: int = 8
    nodes: int = 500
    binaries: int = 100


def fewest_violations(constraints: Constraints, start: Floats, limits: Limits) -> Floats:
    """Meet the most constraints strictly, then by the widest margin."""
    strict = constraints.normalised(STRICT_MARGIN)
    return widest_margin(strict, _solve_milp(strict, start, np.zeros_like(start), limits))


def fewest_violations_or_ties(constraints: Constraints, start: Floats, limits: Limits) -> Floats:
    """The thesis's objective: a tie counts as met, and the sum of all leads decides between equals."""
    total = constraints.counts[constraints.group] @ constraints.leads
    tie_break = TIE_BREAK_WORTH * (total.max() - total) / (np.ptp(total) or 1)
    return _solve_milp(constraints.normalised(0), start, tie_break, limits)


def largest_total_lead(constraints: Constraints, start: Floats, limits: Limits) -> Floats:
    """Ng and Russell's linear programme: the largest sum of the groups' least leads, shortfalls penalised."""
    groups = len(constraints.counts)
    leads = constraints.leads / (np.abs(constraints.leads).max() or 1)
    worth = _by_group(constraints, np.full(len(leads), -1.0))
    highs = _programme(
        sparse.vstack([sparse.hstack([factor * leads, worth]) for factor in (1, NG_RUSSELL_PENALTY)]),
        0.0,
        np.concatenate([np.zeros_like(start), -constraints.counts]),
        extras=groups,
        least_extra=-NG_RUSSELL_PENALTY,
    )
    highs.setOptionValue("solver", "ipm")  # The simplex method would take a step for nearly every group.
    return _run(highs, len(start))


def lower_bound(constraints: Constraints, weights: Floats, limits: Limits) -> int:
    """A count of violations that no weights go below. Good `weights` make the proof quicker."""
    contested, hopeless = constraints.contested()
    if not contested.violations(weights):
        return round(hopeless)
    if len(contested.counts) <= limits.binaries:
        return round(hopeless + _branch_and_bound(contested, weights, np.zeros_like(weights), limits.nodes)[1])
    block = contested.group // RELAXATION_GROUPS
    return round(hopeless + sum(_relaxed_bound(contested.only(block == n)) for n in range(block[-1] + 1)))


def widest_margin(constraints: Constraints, weights: Floats) -> Floats:
    """Among the weights that meet the same groups as these, those whose narrowest lead is widest."""
    leads = constraints.leads[constraints.met(weights)[constraints.group]]
    if not len(leads):
        return weights
    # Few leads decide, so the programme starts with the narrowest, and takes in others as they turn out narrower.
    taken = np.zeros(len(leads), bool)
    while True:
        lead = leads @ weights
        missing = np.flatnonzero(lead < lead[taken].min(initial=np.inf))
        if not len(missing):
            return weights
        taken[missing[np.argsort(lead[missing])[:LEADS_AT_ONCE]]] = True
        matrix = np.column_stack([leads[taken], np.full(taken.sum(), -1.0)])
        weights = _run(_programme(matrix, 0.0, np.append(np.zeros_like(weights), -1.0), extras=1), len(weights))


def _solve_milp(constraints: Constraints, start: Floats, tie_break: Floats, limits: Limits) -> Floats:
    """Over the whole simplex, or the widest part around the seed that needs few enough binaries."""
    contested = constraints.contested()[0]
    seed = search_weights(contested, np.random.default_rng(0), start)
    for reach in REACHES:
        part = contested.near(seed, reach).contested()[0]
        if len(part.counts) <= limits.binaries:
            return (1 - reach) * seed + reach * _branch_and_bound(part, seed, tie_break, limits.nodes)[0]
    return seed


def _branch_and_bound(constraints: Constraints, seed: Floats, tie_break: Floats, nodes: int) -> tuple[Floats, float]:
    rewards, groups = len(seed), len(constraints.counts)
    if not groups and not tie_break.any():
        return seed, 0.0
    highs = _relaxation(constraints, tie_break)
    highs.changeColsIntegrality(groups, rewards + np.arange(groups), np.ones(groups, np.uint8))
    highs.setSolution(rewards + groups, np.arange(rewards + groups), np.append(seed, ~constraints.met(seed)))
    highs.setOptionValue("mip_max_nodes", nodes)
    weights = _run(highs, rewards)
    if constraints.violations(weights) > constraints.violations(seed):
        weights = seed
    return weights, _whole(highs.getInfo().mip_dual_bound)


def _relaxed_bound(constraints: Constraints) -> float:
    rewards = constraints.leads.shape[1]
    highs = _relaxation(constraints, np.zeros(rewards))
    _run(highs, rewards)
    return _whole(highs.getInfo().objective_function_value)


def _whole(bound: float) -> float:
    """Counts are whole numbers, so a bound on them rounds up, once past the solver's error."""
    return max(0.0, float(np.ceil(bound - 1e-3)))


def _relaxation(constraints: Constraints, tie_break: Floats) -> Any:
    big_m = _by_group(constraints, constraints.margin - constraints.leads.min(axis=1))
    costs = np.concatenate([tie_break, constraints.counts])
    matrix = sparse.hstack([constraints.leads, big_m])
    return _programme(matrix, constraints.margin, costs, extras=len(constraints.counts))


def _by_group(constraints: Constraints, values: Floats) -> sparse.coo_array:
    """A row for each constraint, with its value in its group's column."""
    places = np.arange(len(values)), constraints.group
    return sparse.coo_array((values, places), shape=(len(values), len(constraints.counts)))


def _programme(matrix: Any, floor: float, costs: Floats, extras: int, least_extra: float = 0.0) -> Any:
    """Minimise `costs` with `matrix @ x >= floor`, where x is weights on the simplex, then extras up to 1."""
    rows = sparse.csr_array(matrix)
    count, columns = rows.shape
    rewards = columns - extras
    highs: Any = highspy.Highs()
    for option, value in HIGHS_OPTIONS.items():
        highs.setOptionValue(option, value)
    highs.addVars(columns, np.repeat([0.0, least_extra], [rewards, extras]), np.ones(columns))
    highs.changeColsCost(columns, np.arange(columns), costs)
    highs.addRow(1.0, 1.0, rewards, np.arange(rewards), np.ones(rewards))
    highs.addRows(count, np.full(count, floor), np.full(count, np.inf), rows.nnz, rows.indptr, rows.indices, rows.data)
    return highs


def _run(highs: Any, rewards: int) -> Floats:
    highs.run()
    solution = highs.getSolution()
    if not solution.value_valid:
        raise SolverError(f"HiGHS found no weights: {highs.modelStatusToString(highs.getModelStatus())}.")
    weights = np.maximum(solution.col_value[:rewards], 0)
    return weights / weights.sum()
