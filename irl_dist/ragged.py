"""Lists of unequal length, held as one array of values and the position at which each list starts."""

import numpy as np

from irl_dist.arrays import Ints


def starts(counts: Ints) -> Ints:
    """Where lists of these lengths start, followed by where the last one ends."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def owners(start: Ints) -> Ints:
    """The list to which each value belongs."""
    return np.repeat(np.arange(len(start) - 1, dtype=np.int32), np.diff(start))


def spans(first: Ints, counts: Ints, step: Ints | int = 1) -> Ints:
    """The runs `first, first + step, …` of these lengths, joined."""
    start = starts(counts)
    run = owners(start)
    return first[run] + (np.arange(start[-1]) - start[run]) * np.broadcast_to(step, len(first))[run]


def join(left: Ints, right: Ints) -> tuple[Ints, Ints]:
    """Every pair of positions (i, j) with left[i] == right[j], ordered by i and then j."""
    order = np.argsort(right, kind="stable")
    ordered = right[order]
    first = np.searchsorted(ordered, left)
    counts = np.searchsorted(ordered, left, side="right") - first
    return owners(starts(counts)), order[spans(first, counts)]


def members(group: Ints) -> list[Ints]:
    """The positions that hold each group number, from 0 to the highest."""
    return np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))[:-1])
