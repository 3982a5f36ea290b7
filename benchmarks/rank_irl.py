"""`fit_rank_irl` at its defaults beside the same programme in cvxpy with ECOS.

Its interior-point method is also timed alone, beside Clarabel called directly on the same quadratic programme.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import clarabel
import numpy as np
import pyarrow.parquet as pq
from scipy.sparse import block_array, csc_array, csr_array, diags_array, eye_array, load_npz

from benchmarks.cpu import best_time
from irl_dist.arrays import Ints
from irl_dist.irl import fit_rank_irl
from irl_dist.irl.cone import solve_in_unit
from irl_dist.irl.features import standardise
from irl_dist.irl.interior import solve_interior
from irl_dist.irl.programme import Programme, build_programme, price_of_slack
from irl_dist.irl.rank import TOLERANCE

AGREEMENT = 1e-3  # Of the optimum.


def real_shifts(folder: Path, count: int, rng: np.random.Generator) -> tuple[csr_array, Ints]:
    """Shifts drawn from `irl-dist export --features`, in three ranks of equal size by their score."""
    scores = pq.read_table(folder / "demonstrators.parquet")["score"].to_numpy()
    drawn = rng.permutation(np.flatnonzero(np.isfinite(scores)))[:count]
    rows = drawn[np.argsort(scores[drawn], kind="stable")]
    features = csr_array(load_npz(folder / "features.npz"), dtype=np.float64)[rows]
    return features[:, np.unique(features.indices)], 1 + 3 * np.arange(len(rows)) // len(rows)


def synthetic_shifts(count: int, rng: np.random.Generator) -> tuple[csr_array, Ints]:
    """Shares of 800 passes over 24,000 roads, drawn from a shift's own mix of 40 districts."""
    roads, districts, passes = 24_000, 40, 800
    popularity = np.cumsum(rng.lognormal(sigma=1.5, size=roads))
    mixes = rng.dirichlet(np.full(districts, 0.5), count)
    district = np.concatenate([rng.choice(districts, passes, p=mix) for mix in mixes])
    road = np.searchsorted(popularity, (district + rng.random(len(district))) / districts * popularity[-1])
    shares = csr_array((np.full(len(road), 1 / passes), (np.repeat(np.arange(count), passes), road)))
    features = csr_array(shares * (shares.mean(axis=0) + 1e-4) ** -0.5)
    scores = mixes @ rng.normal(size=districts) + rng.normal(scale=0.2, size=count)
    return features, 1 + 3 * np.argsort(np.argsort(scores)) // count


def papers_size(features: csr_array, ranks: Ints) -> tuple[csr_array, Ints]:
    """Ten demonstrators of each rank, on the 130 most driven roads."""
    rows = np.concatenate([np.flatnonzero(ranks == rank)[:10] for rank in (1, 2, 3)])
    return features[rows][:, np.argsort(np.bincount(features.indices))[-130:]], ranks[rows]


def narrow_margins(rng: np.random.Generator) -> tuple[csr_array, Ints]:
    """A thousand dense rows of 20 features, in ranks that all but touch: the pairwise moves' hardest case."""
    features = rng.normal(size=(1000, 20))
    return csr_array(features), 1 + 3 * np.argsort(np.argsort(features @ rng.normal(size=20))) // len(features)


def mixed_scales(rng: np.random.Generator) -> tuple[csr_array, Ints]:
    """Six hundred dense rows of 100 features, whose scales span four orders of magnitude."""
    features = rng.normal(size=(600, 100))
    ranks = 1 + 3 * np.argsort(np.argsort(features @ rng.normal(size=100))) // len(features)
    return csr_array(features * np.logspace(0, 4, 100)), ranks


def compare(features: csr_array, ranks: Ints) -> None:
    """Our time includes checking the input. ECOS gets the checked programme, and is called once."""
    standard = standardise(features, ranks)
    ours_s, ours = best_time(partial(fit_rank_irl, features, ranks))
    theirs_s, theirs = best_time(partial(solve_in_unit, build_programme(standard, 1.0), "ecos", 1.0))
    report(features, "C = 1", (ours_s, ours.optimum - ours.gap), "ECOS", (theirs_s, theirs.optimum * standard.unit))


def compare_interior(features: csr_array, ranks: Ints, nu: float | None = None) -> None:
    programme = build_programme(standardise(features, ranks), price_of_slack(1.0, nu, ranks))
    ours_s, ours = best_time(partial(solve_interior, programme, TOLERANCE))
    case = f"C = {programme.c:.2g}, interior point alone"
    report(features, case, (ours_s, ours.optimum), "Clarabel", best_time(clarabel_optimum(programme)))


def clarabel_optimum(programme: Programme) -> Callable[[], float]:
    """Minimise |v|^2 / 2 - margins + prices.slack, which gives -optimum^2 / 2. Building it is not timed."""
    width, groups, constraints = programme.features.shape[1], len(programme.sizes), len(programme.row)
    sides, thresholds, slacks = diags_array(programme.sign), eye_array(groups, format="csr"), eye_array(constraints)
    rows = block_array(
        [
            [-sides @ programme.features[programme.row], sides @ thresholds[programme.group], -slacks],
            [None, thresholds[1:] - thresholds[:-1], None],
            [None, None, -slacks],
        ],
        format="csc",
    )
    curvature = csc_array(diags_array(np.r_[np.ones(width), np.zeros(groups + constraints)]))
    costs = np.r_[np.zeros(width), np.tile([-1, 1], groups // 2), programme.prices]
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_threads = False, 1
    settings.tol_gap_abs = settings.tol_gap_rel = TOLERANCE * solve_interior(programme, TOLERANCE).optimum ** 2
    problem = curvature, costs, rows, np.zeros(rows.shape[0]), [clarabel.NonnegativeConeT(rows.shape[0])], settings
    return lambda: float(np.sqrt(-2 * clarabel.DefaultSolver(*problem).solve().obj_val))


def report(features: csr_array, case: str, ours: tuple[float, float], peer: str, theirs: tuple[float, float]) -> None:
    """`ours` and `theirs` are CPU seconds and the objective."""
    miss = abs(ours[1] / theirs[1] - 1)
    if miss > AGREEMENT:
        raise SystemExit(f"The objectives differ: {ours[1]} and {theirs[1]}.")
    print(
        f"{features.shape[0]:,} x {features.shape[1]:,}, {features.nnz:,} entries, {case}: {ours[0]:.4f} s; "
        f"{peer} {theirs[0]:.4f} s; ratio {theirs[0] / ours[0]:.1f}; objectives differ by {miss:.0e}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", nargs="?", type=Path, help="A folder written by export --features.")
    parser.add_argument("--shifts", type=int, default=2100)
    arguments, rng = parser.parse_args(), np.random.default_rng(0)
    if arguments.features:
        features, ranks = real_shifts(arguments.features, arguments.shifts, rng)
    else:
        print("Synthetic shifts: no folder was given.")
        features, ranks = synthetic_shifts(arguments.shifts, rng)
    compare(*papers_size(features, ranks))
    for hard in narrow_margins(rng), mixed_scales(rng):
        compare(*hard)
        compare_interior(*hard)
    compare(features, ranks)


if __name__ == "__main__":
    main()
