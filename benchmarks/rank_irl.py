"""`fit_rank_irl` at its defaults beside the same programme in cvxpy with ECOS."""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from scipy.sparse import csr_array, load_npz

from benchmarks.cpu import best_time
from irl_dist.arrays import Ints
from irl_dist.irl import fit_rank_irl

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


def compare(features: csr_array, ranks: Ints) -> None:
    ours_s, ours = best_time(partial(fit_rank_irl, features, ranks))
    theirs_s, theirs = best_time(partial(fit_rank_irl, features, ranks, solver="ecos"))
    miss = abs(ours.optimum - ours.gap - theirs.optimum) / theirs.optimum
    if miss > AGREEMENT:
        raise SystemExit(f"The objectives differ: {ours.optimum - ours.gap} and {theirs.optimum}.")
    print(
        f"{features.shape[0]:,} x {features.shape[1]:,}, {features.nnz:,} entries, C = 1: {ours_s:.4f} s; "
        f"ECOS {theirs_s:.4f} s; ratio {theirs_s / ours_s:.1f}; objectives differ by {miss:.0e}"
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
    compare(*narrow_margins(rng))
    compare(features, ranks)


if __name__ == "__main__":
    main()
