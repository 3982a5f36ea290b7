"""Refusing two files that hold the same fixes and disagree about them, as a log and its corrected copy do."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from irl_dist.arrays import Ints
from irl_dist.errors import InputError
from irl_dist.traces.fixes import offsets_m
from irl_dist.traces.values import CodedText

MOVED_M = 100  # more than rounding to three decimals moves a position
# Parts of one log share a second here and there, since a cab may report twice in it. Copies share nearly all.
COPIED_SHARE, LEAST_SHARED = 0.8, 2


def check_copies_agree(columns: dict[str, NDArray[Any]], files: CodedText, clashes: Ints) -> None:
    """`columns` and `files` are sorted by `clock_ms`. Each of `clashes` differs from the row before, of its time."""
    clock_ms, file = columns["clock_ms"], files.codes
    moved = np.hypot(*offsets_m(columns["lon"], columns["lat"], clashes - 1, clashes)) > MOVED_M
    flipped = columns["state"][clashes] != columns["state"][clashes - 1]
    disputed = clashes[(moved | flipped) & (file[clashes] != file[clashes - 1])]
    # Where one file has both rows, the cab reported twice, and a true copy has both too.
    tied = np.flatnonzero(np.isin(clock_ms, clock_ms[disputed]))
    by_file = tied[np.lexsort((file[tied], clock_ms[tied]))]
    one, two = by_file[:-1], by_file[1:]
    differ = np.any([columns[name][one] != columns[name][two] for name in ("lon", "lat", "state")], axis=0)
    twice_ms = clock_ms[one[differ & (clock_ms[one] == clock_ms[two]) & (file[one] == file[two])]]
    disputed = disputed[~np.isin(clock_ms[disputed], twice_ms)]
    if not len(disputed):
        return
    by_file = np.argsort(file, kind="stable")
    rows_of = np.split(by_file, np.cumsum(np.bincount(file))[:-1])
    pairs, first = np.unique(np.sort([file[disputed - 1], file[disputed]], axis=0), axis=1, return_index=True)
    for (one, two), row in zip(pairs.T.tolist(), disputed[first].tolist(), strict=True):
        if _are_copies(clock_ms, columns["vehicle"], rows_of[one], rows_of[two]):
            what = "flag" if columns["state"][row] != columns["state"][row - 1] else "position"
            raise InputError(
                f"{files.names[one]} and {files.names[two]} hold the same fixes, but disagree on their {what}, "
                f"as at {np.datetime64(int(columns['time_ms'][row]) // 1000, 's')} UTC. "
                "Keep the file that is right, and move the other away. If they are two cabs, give each its own id."
            )


def _are_copies(clock_ms: Ints, vehicle: Ints, one: Ints, two: Ints) -> bool:
    """Whether two files share nearly all of the smaller one's times, or nearly all times where they overlap."""
    shared_ms, at, _ = np.intersect1d(clock_ms[one], clock_ms[two], return_indices=True)
    own_ms = [np.unique(clock_ms[rows]) for rows in (one, two)]
    if len(shared_ms) >= max(LEAST_SHARED, COPIED_SHARE * min(map(len, own_ms))):
        return True
    steps = np.diff(np.searchsorted(np.union1d(*own_ms), shared_ms))[np.diff(vehicle[one[at]]) == 0]
    return len(steps) >= LEAST_SHARED and bool(len(steps) >= COPIED_SHARE * steps.sum())
