"""Directions on a terminal."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any


def print_steps(steps: Sequence[Mapping[str, Any]]) -> None:
    """Each instruction, with how far the cab then drives."""
    from irl_dist.advice.directions import spoken_distance

    for step, following in pairwise(steps):
        print(f"{step['instruction']} ({spoken_distance(following['ahead_m'] - step['ahead_m'])}).")
    print(f"{steps[-1]['instruction']}.\n")
