"""Regions with no Ray: the same hands and borders, in one process."""

import numpy as np

from irl_dist.roads.partition import Borders, Hand, Shares


def run_together(regions, states, step, *arguments, hands=None):
    """The result of `step(state, *arguments)` in each region."""
    hands = hands or [list(range(len(regions)))]
    held = [Hand([regions[one] for one in hand], [states[one] for one in hand]) for hand in hands]
    borders = Borders([region.keys for region in regions], hands)
    replies = [hand.begin(step, *arguments) for hand in held]
    while isinstance(replies[0], Shares):
        replies = [hand.resume(sums) for hand, sums in zip(held, borders.add(replies), strict=True)]
    results = {
        one: result for hand, own in zip(hands, replies, strict=True) for one, result in zip(hand, own, strict=True)
    }
    return [results[one] for one in range(len(regions))]


def stitched(regions, parts, rows="roads"):
    return np.concatenate(parts)[np.argsort(np.concatenate([getattr(region, rows) for region in regions]))]
